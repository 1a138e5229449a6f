// An indirect jump may go anywhere, unless it is seen to take its target from a
// table. Constant propagation finds the table's address, whatever instructions
// lie between:
//
//     leaq   .Ltable(%rip), %rcx       # %rcx: an address in the image
//     movslq (%rcx,%rax,4), %rax       # %rax: some entry of that table
//     addq   %rcx, %rax                # %rax: some target of that table
//     jmpq   *%rax

#ifndef FENCELINE_AUDIT_RECOVERY_JUMPTABLES_H
#define FENCELINE_AUDIT_RECOVERY_JUMPTABLES_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

struct JumpTable {
  uint64_t Address;
  unsigned EntrySize;
  /// Whether entries count from the table.
  bool IsRelative;
  /// Known if every index into it is checked.
  uint64_t MostEntries = UINT64_MAX;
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

/// The targets in \p Table. Empty if it holds none of a jump in \p F.
std::vector<uint64_t> readTable(const Program &P, const Function &F,
                                const JumpTable &Table);

} // namespace fenceline::audit

#endif
