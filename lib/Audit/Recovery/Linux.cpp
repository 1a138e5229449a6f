// The control flow that Linux has beyond what its instructions say: into the
// code that it patches in at boot, to the handlers of faults, and on after a
// trap. Binary/Linux.h has the tables.

#include "Audit/Code/Thunks.h"
#include "Audit/Recovery/ControlFlow.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

/// A call that ends a patch returns to the site that was patched, so it is no
/// sign of a callee that never returns.
bool Recovery::isInLinuxPatch(const Instruction &I) const {
  return P.File.Linux.patchAround(I.Address);
}

/// Replaces each of \p All, the destinations of \p I, with every form that the
/// code there may take, and adds the handlers of a fault in \p I.
void Recovery::addLinuxVariants(const Instruction &I, Destinations &All) const {
  const LinuxText &Linux = P.File.Linux;
  if (Linux.Variants.empty() && Linux.FaultHandlers.empty())
    return;
  for (Destination To : std::exchange(All, {}))
    for (uint64_t Form : Linux.formsOf(I.Address, To.Address))
      All.push_back({Form, To.Kind});
  for (auto [At, Handler] :
       make_range(Linux.FaultHandlers.equal_range(I.Address)))
    for (uint64_t Form : Linux.formsOf(Handler, Handler))
      All.push_back({Form, EdgeKind::Fault});
}

/// The patches for \p Root are found from the edges that lead there. An entry
/// or an orphan has no such edge, so its patches become orphans.
void Recovery::adoptLinuxVariants(uint64_t Root) {
  auto Forms = P.File.Linux.formsOf(Root, Root);
  for (uint64_t Form : drop_begin(Forms)) {
    descend(Form);
    if (Numbers.count(Form) && !is_contained(Orphans, Form))
      Orphans.push_back(Form);
  }
}

/// Its .rodata has the write flag, for the variables that boot code sets. So
/// that flag does not tell a switch's table from an array of labels.
bool Recovery::linuxKeepsSwitchesWritable() const {
  return P.File.Linux.IsLinux;
}

/// Linux names each target of a jump that has no table, so control runs on into
/// code that nothing names. It also runs an iret to the next instruction, to
/// flush the pipeline. That one is named, and has to be a fence.
bool Recovery::linuxResumesAt(uint64_t TrapEnd) const {
  return P.File.Linux.IsLinux &&
         (!binary_search(P.Referenced, TrapEnd) || isTrap(P, TrapEnd));
}

/// Linux carries on after the trap of a WARN. That code may start with a nop,
/// which is a static key or a mark for objtool, and may jump to any other gap.
void Recovery::resumeAfterLinuxWarnings() {
  if (!P.File.Linux.IsLinux)
    return;
  constexpr uint8_t Int3 = 0xcc;
  for (size_t Before = ~0ULL;
       std::exchange(Before, Resumed.size()) != Resumed.size();)
    for (Range Gap : findGaps())
      if (followsResumableTrap(Gap.Start) && !Numbers.count(Gap.Start) &&
          P.File.read(Gap.Start, 1) != Int3 && Resumed.insert(Gap.Start).second)
        descend(Gap.Start);
}

} // namespace fenceline::audit
