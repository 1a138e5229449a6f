// Collects a function's findings, traces the flow of each, and packs them.

#include "Audit/Checks/Finding.h"

using namespace llvm;

namespace fenceline::audit {

/// The most instructions shown between a source and its sink.
static constexpr size_t LongestFlow = 12;

ArrayRef<RuleInfo> allRules() {
  static constexpr RuleInfo Rules[] = {
#define RULE(Name, ID, Problem, Fix) {ID, Problem, Fix},
#include "Policy/Rules.def"
  };
  return Rules;
}

PackedFindings::PackedFindings(ArrayRef<Finding> All) {
  uint64_t Address = 0;
  for (const Finding &F : All) {
    pack(Numbers, {int64_t(F.Broken), int64_t(F.Address - Address),
                   int64_t(F.Detail.size()), int64_t(F.Steps.size())});
    Address = F.Address;
    for (char C : F.Detail)
      pack(Numbers, {C - '@'}); // Text then takes a byte for each character.
    for (Finding::Step S : F.Steps)
      pack(Numbers, {int64_t(S.Address - Address), int64_t(S.Plays)});
  }
  Numbers.shrink_to_fit();
}

std::vector<Finding> PackedFindings::unpack() const {
  std::vector<Finding> All;
  uint64_t Address = 0;
  for (Unpacker In(Numbers); !In.isDone();) {
    Finding &F = All.emplace_back();
    F.Broken = Rule(In.next());
    F.Address = Address += In.next();
    F.Detail.resize(In.next());
    F.Steps.resize(In.next());
    for (char &C : F.Detail)
      C = char(In.next() + '@');
    for (Finding::Step &S : F.Steps) {
      S.Address = Address + In.next();
      S.Plays = Finding::Part(In.next());
    }
  }
  return All;
}

void FindingList::add(Rule Broken, uint32_t At, Trail Path, StringRef Detail) {
  Found.try_emplace({F.Code[At].Address, Broken}, Path, Detail.str());
}

void FindingList::addOutOfBudget() {
  add(Rule::NotUnderstood, F.Blocks[0].First, "the analysis did not settle");
}

PackedFindings FindingList::take() {
  using Part = Finding::Part;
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
      Result.Steps.push_back({F.Code[Path.Start].Address, Part::Start});
    for (uint32_t At : reverse(Chain))
      Result.Steps.push_back(
          {F.Code[At].Address, At == Chain.back() && F.Code[At].Loads
                                   ? Part::Source
                                   : Part::Carrier});
    Result.Steps.push_back({F.Code[Path.Sink].Address,
                            Result.Steps.empty() ? Part::Here : Part::Sink});
    All.push_back(std::move(Result));
  }
  return PackedFindings(All);
}

} // namespace fenceline::audit
