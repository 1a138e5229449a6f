// Where a function has to count its frame.
//
// A frame loses its entry in the return stack only to the calls that it makes.
// So it needs to add itself to the counter (a *credit*) before its first deep
// call, and to take itself off (a *debit*) after its last, once each. A path
// that makes no deep call needs neither:
//
//     if (cached)
//       return value;      // not counted
//     credit
//     value = compute();
//     debit
//     return value;

#ifndef FENCELINE_ANALYSIS_CALLDEPTH_PLAN_H
#define FENCELINE_ANALYSIS_CALLDEPTH_PLAN_H

#include "X86/Target.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace fenceline {

/// The flags are dead, and the stack below %rsp is free, at each place.
struct CallDepthPlan {
  struct Place {
    llvm::MachineBasicBlock *Block;
    llvm::MachineBasicBlock::iterator Before;
  };

  /// The deep calls after which the function may still return.
  llvm::SmallVector<llvm::MachineInstr *> DeepCalls;
  bool CreditsAtEntry = false;
  llvm::SmallVector<Place, 2> Credits;
  llvm::SmallVector<Place, 2> Debits;
  /// The returns and tail calls that debit, in layout order.
  llvm::SmallVector<llvm::MachineInstr *> Exits;
  /// The one of them, if any, at which speed is worth more than size.
  llvm::MachineInstr *HotReturn = nullptr;
};

CallDepthPlan
planCallDepth(const Target &X, llvm::MachineFunction &MF,
              llvm::function_ref<bool(const llvm::MachineInstr &)> IsDeepCall);

/// The plan that counts the frame from its entry to each of its exits.
CallDepthPlan planWholeFunction(const Target &X, llvm::MachineFunction &MF);

} // namespace fenceline

#endif
