#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

static constexpr Option Options[] = {
    {"seses",
     "Suppress side effects: full (default), minimal, lvi or control-flow",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.SESES.Level, Value,
                          {{"full", SESESLevel::Full},
                           {"minimal", SESESLevel::Minimal},
                           {"lvi", SESESLevel::LVI},
                           {"control-flow", SESESLevel::ControlFlow}});
     }},
    {"seses-only-first-lfence", "Keep only the first fence of a block (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::OnlyFirstFence>},
    {"seses-only-lfence-non-const", "No fence before a direct jump",
     setFlag<&Policy::SESES, &SESESPolicy::OnlyNonConstantBranches>},
    {"seses-omit-branch-lfences", "No fence before direct branches (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::OmitBranchFences>},
    {"seses-do-not-lfence-bb-without-loads",
     "No fence in a block that loads nothing (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::SkipBlocksWithoutLoads>},
    {"seses-one-load-no-stores",
     "No fence in a block with one load and no store (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::SkipBlocksWithOneLoad>},
    {"seses-lfence-data-invariant",
     "=false: no fence before a load by a data-invariant instruction (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::FenceDataInvariant>},
};

static void listWeakenings(const Policy &P, std::vector<std::string> &Out) {
  auto Add = [&Out](bool IsSet, StringRef Item, StringRef Opening) {
    if (IsSet)
      Out.push_back(
          ("'seses-" + Item + "' weakens the guarantee: " + Opening).str());
  };
  const SESESPolicy &S = P.SESES;
  Add(S.OnlyFirstFence, "only-first-lfence",
      "a value injected inside a block can reach an address or a branch");
  Add(S.OmitBranchFences, "omit-branch-lfences",
      "a branch can reveal a speculative value");
  Add(S.SkipBlocksWithoutLoads, "do-not-lfence-bb-without-loads",
      "a store or a branch can reveal a value loaded in an earlier block");
  Add(S.SkipBlocksWithOneLoad, "one-load-no-stores",
      "a load or a branch can reveal a speculative value");
  Add(!S.FenceDataInvariant, "lfence-data-invariant=false",
      "a load can reveal a speculative value through its address");
}

static Error validate(const Policy &P) {
  std::vector<std::string> Weakenings;
  listWeakenings(P, Weakenings);
  if (P.SESES.Level != SESESLevel::Full &&
      (P.SESES.OnlyNonConstantBranches || !Weakenings.empty()))
    return createStringError(
        "the 'seses-...' options refine 'seses=full'; add it or drop them");
  return Error::success();
}

OptionGroup sesesOptions() { return {Options, validate, listWeakenings}; }

} // namespace fenceline
