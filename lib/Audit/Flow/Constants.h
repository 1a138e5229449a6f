// Constant propagation on the right path.

#ifndef FENCELINE_AUDIT_FLOW_CONSTANTS_H
#define FENCELINE_AUDIT_FLOW_CONSTANTS_H

#include "Audit/Flow/Machine.h"

namespace fenceline::audit {

struct JumpTable {
  uint64_t Address;
  unsigned EntrySize;
  /// Whether entries count from the table.
  bool IsRelative;
};

struct IndirectJump {
  uint64_t Address;
  std::optional<JumpTable> Table;
  /// Whether the stack pointer is back where it was on entry.
  bool HasNoFrame;
};

/// Where each indirect jump gets its target. Nothing if the budget ran out.
std::optional<std::vector<IndirectJump>> traceJumps(const Program &P,
                                                    const Body &F);

/// For each block, the registers that hold a constant or an address in the
/// frame at its end.
std::vector<RegSet> findPinnedRegisters(const Program &P, const Body &F);

/// The value of \p Holder before each instruction that is \p Wanted, by the
/// instruction's address, where it is a constant or an address in the image.
std::map<uint64_t, uint64_t>
findConstants(const Program &P, const Body &F, World In, Reg Holder,
              llvm::function_ref<bool(const Instruction &)> Wanted);

} // namespace fenceline::audit

#endif
