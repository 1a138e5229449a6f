// Parses and checks the seses items of a selection.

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
     },
     Audience::Everyone},
    {"seses-only-first-lfence", "Keep only the first fence of a block (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::OnlyFirstFence>,
     Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(
           P.SESES.OnlyFirstFence, "seses-only-first-lfence",
           "a value injected inside a block can reach an address or a branch");
     }},
    {"seses-only-lfence-non-const",
     "No fence before a direct, unconditional jump",
     setFlag<&Policy::SESES, &SESESPolicy::OnlyNonConstantBranches>,
     Audience::Experiment},
    {"seses-omit-branch-lfences", "No fence before direct branches (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::OmitBranchFences>,
     Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(P.SESES.OmitBranchFences, "seses-omit-branch-lfences",
                        "a branch can reveal a speculative value");
     }},
    {"seses-do-not-lfence-bb-without-loads",
     "No fence in a block that loads nothing (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::SkipBlocksWithoutLoads>,
     Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(
           P.SESES.SkipBlocksWithoutLoads,
           "seses-do-not-lfence-bb-without-loads",
           "a store or a branch can reveal a value loaded in an earlier block");
     }},
    {"seses-one-load-no-stores",
     "No fence in a block with one load and no store (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::SkipBlocksWithOneLoad>,
     Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(P.SESES.SkipBlocksWithOneLoad,
                        "seses-one-load-no-stores",
                        "a load or a branch can reveal a speculative value");
     }},
    {"seses-lfence-data-invariant",
     "=false: no fence before a load by a data-invariant instruction, vector\n"
     "ones included (weaker)",
     setFlag<&Policy::SESES, &SESESPolicy::FenceDataInvariant>,
     Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(
           !P.SESES.FenceDataInvariant, "seses-lfence-data-invariant=false",
           "a load can reveal a speculative value through its address");
     }},
};

static Error validate(const Policy &P) {
  const SESESPolicy &S = P.SESES;
  bool HasExperiment = S.OnlyFirstFence || S.OnlyNonConstantBranches ||
                       S.OmitBranchFences || S.SkipBlocksWithoutLoads ||
                       S.SkipBlocksWithOneLoad || !S.FenceDataInvariant;
  if (S.Level != SESESLevel::Full && HasExperiment)
    return createStringError(
        "the 'seses-...' options refine 'seses=full'; add it or drop them");
  return Error::success();
}

OptionGroup sesesOptions() { return {Options, validate}; }

} // namespace fenceline
