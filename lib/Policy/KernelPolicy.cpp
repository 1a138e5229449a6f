// Parses the kernel items of a selection, and refuses what a kernel cannot run.

#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

static constexpr Option Options[] = {
    {"kernel", "The code runs in a kernel, in the upper half of memory",
     setFlag<&Policy::Kernel, &KernelPolicy::IsDeclared>},
    {"linux", "The code is Linux, built by its own makefiles",
     setFlag<&Policy::Kernel, &KernelPolicy::IsLinux>, Audience::Everyone},
    {"kernel-entry",
     "Make entry and exit code that unmaps the kernel while user code runs",
     setFlag<&Policy::Kernel, &KernelPolicy::MakesEntries>},
    {"kernel-entry-switch", "=false: that code leaves the kernel mapped",
     setFlag<&Policy::Kernel, &KernelPolicy::Switches>, Audience::Experiment,
     [](const Policy &P) -> std::string {
       return P.Kernel.Switches
                  ? ""
                  : "'kernel-entry-switch=false' drops the guarantee: the "
                    "kernel stays mapped while user code runs";
     }},
};

static Error validate(const Policy &P) {
  const KernelPolicy &K = P.Kernel;
  if (!K.Switches && !K.MakesEntries)
    return createStringError(
        "'kernel-entry-switch' refines 'kernel-entry'; add it or drop this");
  if (!K.isKernel())
    return Error::success();

  const RandpolinePolicy &R = P.Indirect.Randpoline;
  const CallDepthPolicy &D = P.CallDepth;
  bool Counts = D.Mode == CallDepthMode::Stuff;
  bool IsExtern = D.Thunks == CallDepthThunks::Extern;
  bool IsPerCPU =
      D.Counter && D.Counter->Segment == "gs" && D.Counter->Symbol.empty();
  const std::pair<bool, const char *> Conflicts[] = {
      {R.Kind == Hop::Register,
       "a kernel needs the GS base for itself; use 'randpoline=direct'"},
      {R.EveryMilliseconds || R.FlushesPredictor || R.RefusesFallback,
       "'randpoline-timer', '-flush' and '-require' need Linux; drop them in a "
       "kernel"},
      {D.When == CallDepthWhen::Affected,
       "'call-depth-when=affected' needs Linux; in a kernel, patch the sites "
       "of 'call-depth-list-sites'"},
      {Counts && !K.MakesEntries && !D.Counter && !IsExtern,
       "a kernel has no TLS for the depth counter; add "
       "'call-depth-counter=gs:OFFSET'"},
      {K.MakesEntries && D.Counter && !IsPerCPU,
       "'kernel-entry' resets a depth counter for each CPU; use "
       "'call-depth-counter=gs:OFFSET', or drop that option"},
      {K.MakesEntries && IsExtern && !D.Counter,
       "'kernel-entry' has to reset the counter of your thunks; add "
       "'call-depth-strict' and 'call-depth-counter=gs:OFFSET'"}};
  const auto *Found = find_if(Conflicts, [](auto &C) { return C.first; });
  return Found == std::end(Conflicts) ? Error::success()
                                      : createStringError(Found->second);
}

OptionGroup kernelOptions() { return {Options, validate}; }

} // namespace fenceline
