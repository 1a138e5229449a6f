// Parses and checks the slh items of a selection.

#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

static constexpr Option Options[] = {
    {"slh", "Speculative load hardening: loads (default), strong or lfence",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.SLH.Level, Value,
                          {{"loads", SLHLevel::Loads},
                           {"strong", SLHLevel::Strong},
                           {"lfence", SLHLevel::Fences}});
     },
     Audience::Everyone},
    {"slh-fence-calls",
     "Fence entries and return sites; leave the stack pointer alone",
     setFlag<&Policy::SLH, &SLHPolicy::FenceCalls>, Audience::Experiment},
    {"slh-track-calls", "=false: track wrong paths within a function only",
     setFlag<&Policy::SLH, &SLHPolicy::TrackCalls>, Audience::Experiment,
     [](const Policy &P) {
       return weakensIf(
           !P.SLH.TrackCalls, "slh-track-calls=false",
           "a wrong path that crosses a call or a return is not stopped");
     }},
    {"slh-register-calls",
     "=false: use the stack pointer for calls to internal functions too",
     setFlag<&Policy::SLH, &SLHPolicy::UsesRegisterForCalls>},
    {"slh-budget",
     "Steps for each edge in the search for the cheapest masks (default\n"
     "400); past that, every load is masked",
     [](Policy &P, StringRef Value) {
       return parseNumber(P.SLH.Budget, Value, 0, 1000000);
     }},
};

static Error validate(const Policy &P) {
  if (!P.SLH.masks() && (P.SLH.FenceCalls || !P.SLH.TrackCalls))
    return createStringError("'slh-fence-calls' and 'slh-track-calls' need "
                             "'slh=loads' or 'slh=strong'; add one of them");
  if (P.SLH.FenceCalls && !P.SLH.TrackCalls)
    return createStringError("'slh-fence-calls' contradicts "
                             "'slh-track-calls=false'; choose one");
  return Error::success();
}

OptionGroup slhOptions() { return {Options, validate}; }

} // namespace fenceline
