// The taint analysis behind the fence modes. They need no values: a register is
// either *tainted*, since it may hold something speculative, or *settled*.
//
//     movq (%rdi), %rax        # taints %rax
//     leaq 8(%rax), %rcx       # and so %rcx
//     lfence                   # settles both
//
// It runs forwards to a fixed point. Where paths meet, their taint adds up.

#ifndef FENCELINE_AUDIT_FLOW_SPECULATION_H
#define FENCELINE_AUDIT_FLOW_SPECULATION_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include <array>

namespace fenceline::audit {

struct Speculation {
  /// The word at %rsp: anything, just stored to, or stored to and then fenced.
  enum class Top : uint8_t { Settled, Written, Stale };

  /// May hold an injected value, or one that a wrong path must not reveal.
  RegSet Tainted = 0;
  /// The general registers whose low byte is settled all the same.
  RegSet CleanBytes = 0;
  /// Tainted by the last branch alone, which went wrong if the flags meet
  /// WrongIf. A conditional move of a settled value makes one harmless.
  RegSet Armed = 0;
  uint8_t WrongIf = NoCondition;
  bool InBranch = false, AfterLoad = false, AfterStore = false;
  bool StoredTaint = false;
  Top ReturnAddress = Top::Stale;
  /// The latest branch or access, and what last wrote each general register
  /// and any other.
  uint32_t Start = NoIndex;
  std::array<uint32_t, FirstVector + 1> Sources;

  Speculation() { Sources.fill(NoIndex); }

  bool join(const Speculation &Other);
  RegSet taintedAmong(RegSet Regs, const Instruction &I) const {
    return Tainted & Regs & ~(CleanBytes & I.ByteReads & ~I.addressRegs());
  }
  uint32_t sourceOf(RegSet Regs) const {
    return Sources[std::min<Reg>(firstReg(Regs), FirstVector)];
  }
};

struct SpeculationRules {
  /// Whether branches start wrong paths, and whether loads can be injected.
  bool Mispredicts, Injects;
  /// Whether it pays to find out which registers hold constants.
  bool SparesConstants;
};

/// The state on entry to a function that anything may be predicted into.
Speculation unknownEntry(const SpeculationRules &Rules);

/// Shows \p Visit the final state before each instruction. Returns false if the
/// budget ran out.
bool followSpeculation(
    const Program &P, const Body &F, const Speculation &Entry,
    const SpeculationRules &Rules,
    llvm::function_ref<void(const Instruction &, const Speculation &)> Visit);

/// Whether \p I reads memory, the stack included.
bool readsMemory(const Instruction &I);
bool writesMemory(const Instruction &I);

} // namespace fenceline::audit

#endif
