#include "Audit/Checks/Finding.h"

using namespace llvm;

namespace fenceline::audit {

/// The most instructions shown between a source and its sink.
static constexpr size_t LongestFlow = 12;

ArrayRef<RuleInfo> allRules() {
  static constexpr RuleInfo Rules[] = {
#define RULE(Name, ID, Problem, Fix) {ID, Problem, Fix},
#include "Audit/Checks/Rules.def"
  };
  return Rules;
}

void FindingList::add(Rule Broken, uint32_t At, Trail Path, StringRef Detail) {
  Found.try_emplace({F.Code[At].Address, Broken}, Path, Detail.str());
}

void FindingList::addOutOfBudget() {
  add(Rule::NotUnderstood, F.Blocks[0].First, "the analysis did not settle");
}

std::vector<Finding> FindingList::take() {
  std::vector<Finding> All;
  for (auto &[Key, Entry] : Found) {
    auto &[Path, Detail] = Entry;
    Finding Result = {Key.second, Key.first, std::move(Detail)};
    SmallVector<uint32_t> Chain;
    for (uint32_t At = Path.Source;
         At != NoIndex && At != Path.Sink && At != Path.Start &&
         !is_contained(Chain, At) && Chain.size() != 100 * LongestFlow;
         At = Feeds.lookup_or(At, NoIndex))
      Chain.push_back(At);
    if (Chain.size() > LongestFlow)
      Chain.erase(Chain.begin() + LongestFlow - 1, Chain.end() - 1);
    if (Path.Start != NoIndex && Path.Start != Path.Sink)
      Result.Steps.push_back({F.Code[Path.Start].Address, "start"});
    for (uint32_t At : reverse(Chain))
      Result.Steps.push_back(
          {F.Code[At].Address,
           At == Chain.back() && F.Code[At].Loads ? "source" : "carrier"});
    Result.Steps.push_back(
        {F.Code[Path.Sink].Address, Result.Steps.empty() ? "here" : "sink"});
    All.push_back(std::move(Result));
  }
  return All;
}

} // namespace fenceline::audit
