// Parses and checks the retpoline and randpoline items of a selection.

#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

template <uint64_t RandpolinePolicy::*Field, uint64_t Min, uint64_t Max>
static Error setNumber(Policy &P, StringRef Value) {
  return parseNumber(P.Indirect.Randpoline.*Field, Value, Min, Max);
}

template <bool RandpolinePolicy::*Field>
static constexpr auto SetRandpolineFlag =
    setFlag<&Policy::Indirect, &IndirectPolicy::Randpoline, Field>;

static constexpr Option Options[] = {
    {"retpoline", "Turn indirect branches into returns; needs no run-time",
     setFlag<&Policy::Indirect, &IndirectPolicy::Retpoline>,
     Audience::Everyone},
    {"retpoline-jump-tables",
     "Keep jump tables and computed gotos. Otherwise those of up to 1,024\n"
     "targets become comparisons, which are faster unless the case taken is\n"
     "unpredictable",
     setFlag<&Policy::Indirect, &IndirectPolicy::KeepsJumpTables>},
    {"randpoline",
     "Branch from a random address: direct (default), register (weaker)",
     [](Policy &P, StringRef Value) {
       return parseChoice(
           P.Indirect.Randpoline.Kind, Value,
           {{"direct", Hop::Direct}, {"register", Hop::Register}});
     },
     Audience::Everyone,
     [](const Policy &P) {
       return weakensIf(
           P.Indirect.usesRandpoline() &&
               P.Indirect.Randpoline.Kind == Hop::Register,
           "randpoline=register",
           "the hop is itself an indirect branch at a known address");
     }},
    {"randpoline-bits",
     "=N, from 9 to 18: the pad has 2^N slots of 8 bytes (default 12)",
     setNumber<&RandpolinePolicy::Bits, 9, 18>, Audience::Tuning,
     [](const Policy &P) {
       uint64_t Bits = P.Indirect.Randpoline.Bits;
       return weakensIf(P.Indirect.usesRandpoline() &&
                            Bits < RandpolinePolicy::DefaultBits,
                        "randpoline-bits=" + Twine(Bits),
                        "one guess in " + Twine(1 << Bits) + " finds a slot");
     }},
    {"randpoline-levels",
     "=N, up to 4: chain N direct hops (default 1). That randomises the\n"
     "branch history, but not the slot's address any further.\n"
     "-Rpass=fenceline gives each site's entropy as bits times levels",
     setNumber<&RandpolinePolicy::Levels, 1, 4>, Audience::Experiment},
    {"randpoline-seed",
     "=N: seed of the compile-time part (default 0); the same seed gives the\n"
     "same object",
     setNumber<&RandpolinePolicy::Seed, 0, UINT64_MAX>},
    {"randpoline-rerandomize",
     "Register hop: draw new slots for each process (default), routine (on\n"
     "entry to a function with an indirect branch), or branch",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.Indirect.Randpoline.Renew, Value,
                          {{"process", Renewal::Process},
                           {"routine", Renewal::Routine},
                           {"branch", Renewal::Branch}});
     },
     Audience::Experiment},
    {"randpoline-every",
     "=N, up to 65,536: the register hop draws new slots every N branches\n"
     "of a thread",
     setNumber<&RandpolinePolicy::EveryBranches, 1, 65536>,
     Audience::Experiment},
    {"randpoline-timer",
     "=N: a thread draws new slots for the direct hop every N milliseconds",
     setNumber<&RandpolinePolicy::EveryMilliseconds, 1, 86'400'000>},
    {"randpoline-flush",
     "Have Linux flush the predictor whenever it switches between another\n"
     "process and the thread that loads the module, or its descendants",
     SetRandpolineFlag<&RandpolinePolicy::FlushesPredictor>},
    {"randpoline-require",
     "Exit with status 127 at start-up instead of taking the slow path",
     SetRandpolineFlag<&RandpolinePolicy::RefusesFallback>},
};

static bool isRefined(const RandpolinePolicy &R) {
  return R.Bits != RandpolinePolicy::DefaultBits || R.Levels != 1 || R.Seed ||
         R.Renew != Renewal::Process || R.EveryBranches ||
         R.EveryMilliseconds || R.FlushesPredictor || R.RefusesFallback;
}

static Error validate(const Policy &P) {
  const RandpolinePolicy &R = P.Indirect.Randpoline;
  if (P.Indirect.KeepsJumpTables && !P.Indirect.Retpoline)
    return createStringError(
        "'retpoline-jump-tables' refines 'retpoline'; add it or drop this");
  if (R.Kind == Hop::None && isRefined(R))
    return createStringError("the 'randpoline-...' options refine "
                             "'randpoline'; add it or drop them");
  if (R.Kind == Hop::Direct && (R.Renew != Renewal::Process || R.EveryBranches))
    return createStringError(
        "the direct hop cannot re-randomise by routine or by branch; use "
        "'randpoline=register', or 'randpoline-timer'");
  if (R.Kind == Hop::Register && R.EveryMilliseconds)
    return createStringError(
        "a timer cannot reach other threads' registers; use "
        "'randpoline=direct', or 'randpoline-every'");
  if (R.Kind == Hop::Register && R.Levels != 1)
    return createStringError("the register hop has one level; use "
                             "'randpoline=direct', or 'randpoline-bits'");
  if (R.Renew == Renewal::Branch && R.EveryBranches)
    return createStringError("'randpoline-rerandomize=branch' contradicts "
                             "'randpoline-every'; drop one");
  return Error::success();
}

OptionGroup indirectOptions() { return {Options, validate}; }

} // namespace fenceline
