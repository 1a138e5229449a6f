// Speculative load hardening: what its files share.
//
// Guarantee: on a mispredicted path, `loads` reveals nothing that it read from
// a variable address, and `strong` nothing at all. `lfence` stops the path.
// Assumes that cmov is not predicted, and that no attacker can map the first
// page or the top half of memory. Leaves open: store bypass, injected loads,
// and targets that an attacker put into the predictor.
//
//     cmpq   %rsi, %rdi            movq    %rsp, %r10     # the caller's state
//     jae    .Lout                 sarq    $63, %r10
//     movzbl (%rdx,%rdi), %eax     cmpq    %rsi, %rdi
//     retq                         jae     .Lout
//                                  cmovaeq ones, %r10     # wrong edge: poison
//                                  movzbl  (%rdx,%rdi), %eax
//                                  orq     %r10, %rax     # mask
//                                  shlq    $47, %r10
//                                  orq     %r10, %rsp     # tell the caller
//                                  retq
//
// The state stays in %r10 from the first instruction to the last, so no store
// can reach it, and all the rest is done on final code: see docs/design.md.

#ifndef FENCELINE_PASSES_SLH_SLH_H
#define FENCELINE_PASSES_SLH_SLH_H

#include "Analysis/Masks/Plan.h"
#include "Passes/Context.h"
#include "X86/Builder.h"

namespace fenceline::slh {

/// Marks a call after which the popped word says nothing: its callee pops
/// arguments too, or returns a second time by a jump. LLVM has no use for this
/// flag on a call.
constexpr auto Uncheckable = llvm::MachineInstr::Unpredictable;

/// Drops what has kept the allocator from using %r11 across branches.
void takeRoomAtBranches(const Context &C);

void poisonIf(const Context &C, const Builder &B, Condition When);

/// Ends any wrong path. The state is then known to be clean.
void fenceAndReset(const Context &C, const Builder &B, RegisterSet Live);
bool isFenceAndReset(const Context &C, const llvm::MachineInstr &First);

/// After a mispredicted return or jump, the frame pointer is another
/// function's, and may hold anything.
void maskFramePointers(const Context &C, const Builder &B);

/// Whether the edge from \p Block to \p Successor updates the state at once.
bool isTraced(const Context &C, const llvm::MachineBasicBlock &Block,
              const llvm::MachineBasicBlock &Successor);

/// Whether \p MI is the first of the check at \p Block, a jump's destination.
bool startsJumpCheck(const Target &X, const llvm::MachineInstr &MI,
                     const llvm::MachineBasicBlock &Block);

/// Fences a store that plain code could take for an argument on the stack.
void fenceUnreadStores(const Context &C);

/// Fences each place that a wrong path can reach without the state showing it.
void fenceUntracedPaths(const Context &C, const StatementModels &Statements);

/// How the state crosses calls and returns: see Conventions.cpp.
struct Convention {
  /// Puts the state into the stack pointer. The state register is then spent.
  void (*Pass)(const Context &, const Builder &);
  /// Sets the state from the stack pointer.
  void (*Read)(const Context &, const Builder &);
  /// Sets the state after a call, which leaves the given registers free.
  void (*CheckReturn)(const Context &, llvm::MachineInstr &, RegisterSet);
  /// Leaves something in %r11 for that check, and says if it did. May be null.
  bool (*HandOver)(const Context &, const Builder &);
  bool IsKernel;
};
const Convention &conventionOf(const Context &C);

void checkPoppedAddress(const Context &C, llvm::MachineInstr &Call,
                        RegisterSet Free);
void checkHandedAddress(const Context &C, llvm::MachineInstr &Call,
                        RegisterSet Free);
void checkReturnInLinux(const Context &C, llvm::MachineInstr &Call,
                        RegisterSet Free);
bool handOverAddress(const Context &C, const Builder &B);
bool handOverStack(const Context &C, const Builder &B);
/// Before register allocation, which hides where a target comes from.
void markIfThroughPointer(const Context &C, llvm::MachineInstr &Call);
bool expectsHandedStack(const Context &C, const llvm::MachineInstr &Call);
/// Extends the block of \p Call, and returns the one at whose end %r11 is the
/// stack pointer unless the state is poisoned.
llvm::MachineBasicBlock &checkHandedStack(const Context &C,
                                          llvm::MachineInstr &Call,
                                          llvm::MCRegister Scratch);

/// Makes the state all ones if it is negative, and otherwise zero.
void spreadSignBit(const Context &C, const Builder &B);
/// Sets the overflow and carry flags if a kernel's stack pointer is poisoned.
void testKernelStack(const Context &C, const Builder &B,
                     llvm::MCRegister Scratch);

/// The blocks that a profile or the source says seldom run.
llvm::BitVector findColdBlocks(llvm::MachineFunction &MF);
/// Whether that is all of the function, which then needs no state.
bool isColdThroughout(const llvm::Function &F);
/// Starts \p Block, and what follows each of its calls, with a fence.
void fenceColdBlock(const Context &C, llvm::MachineBasicBlock &Block,
                    bool IsPredictedInto);

/// The function that \p MI calls, if that takes the state in its register.
const llvm::Function *calleeWithConvention(const llvm::MachineInstr &MI);
bool takesStateInRegister(const llvm::Function &F);
bool returnsStateInRegister(const llvm::Function &F);
/// Whether the call or return \p MI leaves the state in its register.
bool handsOverInRegister(const Target &X, const llvm::MachineInstr &MI);

MaskRules maskRules(const Context &C);
void applyMasks(const Context &C, StatementModels Statements);
void explainEdit(const Context &C, llvm::MachineBasicBlock &Block,
                 const MaskEdit &Edit);

/// Linux's objtool knows a jump table by the instruction that loads from it, so
/// that instruction has to stay as it is.
bool objtoolReadsJumpTables(const Context &C);

/// Whether \p Call will go through a thunk that LLVM has chosen.
bool usesStockThunk(const Context &C, const llvm::MachineInstr &Call);
/// The address just after \p Call.
Address returnSiteOf(const Context &C, llvm::MachineInstr &Call);
struct ReturnSite {
  llvm::MachineInstr *Call;
  RegisterSet Live;
};
/// The last comes first, so that splitting the block at each stays linear.
llvm::SmallVector<ReturnSite> findReturnSites(const Target &X,
                                              llvm::MachineBasicBlock &Block);
void checkReturns(const Context &C);
/// Keeps the register convention at each call and return that has it.
void handOverState(const Context &C);
/// Comes last, when it is known whether anything uses the state.
void receiveState(const Context &C);

} // namespace fenceline::slh

#endif
