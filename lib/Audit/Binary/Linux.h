// Linux rewrites its own text at boot. Its tables say where, and with what, so
// the audit can follow every form that the code may take.

#ifndef FENCELINE_AUDIT_BINARY_LINUX_H
#define FENCELINE_AUDIT_BINARY_LINUX_H

#include "Audit/Instructions/Instruction.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"
#include <map>
#include <set>

namespace fenceline::audit {

struct Image;

/// All is empty for a file that is not Linux.
struct LinuxText {
  /// Code that may be copied over a site.
  struct Patch {
    uint64_t End;
    /// The end of that site.
    uint64_t GoesOnAt;
  };

  bool IsLinux = false;
  /// Where else control may go that arrives at an address: into a patch, past
  /// the site, or to the other side of a static key.
  std::multimap<uint64_t, uint64_t> Variants;
  /// By the address of the instruction that may fault.
  std::multimap<uint64_t, uint64_t> FaultHandlers;
  /// By their starts.
  std::map<uint64_t, Patch> Patches;
  /// Each branch to one of these is rewritten to suit the CPU, so it stands for
  /// a return, or for a protected branch through the register.
  uint64_t ReturnThunk = 0;
  std::map<uint64_t, Reg> Thunks;

  /// The tests of CPU features that run until their sites are patched.
  uint64_t TestsStart = 0, TestsEnd = 0;
  /// The table of the calls that ftrace patches. In vmlinux it has no section.
  uint64_t TracedStart = 0, TracedEnd = 0;
  /// The trampolines of static calls, which Linux points at any function.
  std::set<uint64_t> Trampolines;
  /// The calls through a pointer that become direct at boot.
  std::set<uint64_t> DirectCalls;
  /// The immediates that only stand in for what boot code writes there.
  std::set<uint64_t> Placeholders;
  /// Where a stretch of code starts, such as the scheduler's. Linux compares
  /// with that address, which is no pointer to the stretch's first function.
  std::set<uint64_t> Bounds;

  /// Whether \p Address is in code that belongs to the site that leads to it,
  /// and to no function of its own.
  bool isOutOfLine(uint64_t Address) const {
    return patchAround(Address) ||
           (Address >= TestsStart && Address < TestsEnd);
  }
  /// Whether \p Place is in the table of the calls that ftrace patches.
  bool listsTracedCall(uint64_t Place) const {
    return Place >= TracedStart && Place < TracedEnd;
  }
  /// The bits that are set in every return address: all of Linux's code is in
  /// the upper half of memory.
  uint64_t onesOfReturnAddress() const { return uint64_t(IsLinux) << 63; }
  /// Makes of \p I what Linux does at boot, whatever the CPU.
  void rewrite(Instruction &I) const;
  const Patch *patchAround(uint64_t Address) const;
  /// Every place where the instruction at \p From may find the code of \p To.
  llvm::SmallVector<uint64_t, 2> formsOf(uint64_t From, uint64_t To) const;
};

/// From the banner of vmlinux, or a module's vermagic. Other objects have none.
std::optional<llvm::VersionTuple> findLinuxVersion(const Image &File);

/// \p File is vmlinux, a module, or an object of either.
llvm::Error readAsLinux(Image &File);

} // namespace fenceline::audit

#endif
