// Which addresses and arguments one block masks, and which of its loads it
// leaves to the cut (Cut.h). The plan is only data; it changes no code.
//
// The state register is 0 on the right path and all ones on a wrong one, so
// OR-ing it into a register ("masking") changes nothing or destroys the value.
// On a wrong path, a block that follows its plan
//  - stores only to constant addresses, to the first page or to the last
//    32 KiB;
//  - loads from other addresses only in the plan's sources;
//  - masks or clears every argument register for code that may be plain;
//  - at the strong level, also reveals nothing that was in a register before.

#ifndef FENCELINE_ANALYSIS_MASKS_PLAN_H
#define FENCELINE_ANALYSIS_MASKS_PLAN_H

#include "Analysis/Planning.h"
#include "llvm/CodeGen/MachineBasicBlock.h"

namespace fenceline {

/// An `asm` statement in which no wrong path can start.
struct StatementModel {
  /// Whether the rest of this model leaves out something that it may reveal.
  bool NeedsFence = false;
  /// The statement may reveal these, so they must hold no secret.
  RegisterSet Reads;
  /// The statement overwrites these whole.
  RegisterSet Replaces;
  /// Its accesses, but for some with constant addresses.
  llvm::SmallVector<Address, 1> Addresses;
  /// Whether the one address is that of all its operands in memory.
  bool CanRedirect = false;
};
using StatementModels =
    llvm::DenseMap<const llvm::MachineInstr *, StatementModel>;

struct MaskRules {
  llvm::MCRegister State;
  /// Whether values that were in registers before the wrong path are secret.
  bool ProtectsRegisters;
  /// Whether the stack pointer has the state when the function starts.
  bool StackHasStateOnEntry;
  /// Whether shrx is there to mask without changing the flags.
  bool HasShiftWithoutFlags;
  /// Registers that may be overwritten wherever they are not live.
  RegisterSet Volatile;
  /// The stack pointer, and the frame and base pointers if they are in use.
  RegisterSet Frame;
  /// The registers that plain code may read when it is called, and when it is
  /// returned to. Machine code has no prototypes, so all of them are protected.
  RegisterSet Arguments, Results;
  /// Whether an instruction that clears a vector may be used.
  bool HasVectors;
  /// How many steps the search for the cut may take for each edge of its graph.
  unsigned Budget;
  /// Whether the cut's edits need their reasons.
  bool Explains;

  using Test = std::function<bool(const llvm::MachineInstr &)>;
  Test MayReachPlainCode;
  /// Whether a call or a return hands the state over in the stack pointer.
  Test PassesStateInStack;
  /// Whether a conditional jump can be guarded. Empty once it is too late.
  Test MayGuard;

  /// The blocks that no wrong path reaches, by their numbers.
  llvm::BitVector StartsRight;

  StatementModels Statements;
  /// Null for a statement that needs a fence at each end.
  const StatementModel *modelOf(const llvm::MachineInstr &MI) const {
    auto Found = Statements.find(&MI);
    return Found == Statements.end() ? nullptr : &Found->second;
  }
};

struct MaskEdit {
  enum class Action : uint8_t {
    Fence,
    /// Reg |= state.
    Mask,
    /// Reg >>= state, which leaves its top bit at most.
    Shift,
    /// Reg, which is dead, = 0.
    Clear,
    /// The jump at Position tests the next state, not its own condition.
    Guard,
    /// Reg |= the state that the guard of the jump at Position has saved.
    MaskInGuard,
    /// Reg = the address Where.
    ComputeAddress,
    /// The instruction at Position now uses the address Where.
    Redirect,
    /// Reg = Source | state in every lane. Scratch holds the lanes on the way.
    MaskVector,
    /// The comparison at Position loads into Reg, masks it, and compares that.
    Unfold,
    /// Moves the state into the stack pointer's high bits.
    PassState
  };

  Action What;
  /// The edit goes before this instruction, or at the end if it is null.
  llvm::MachineInstr *Position;
  llvm::MCRegister Reg = {};
  Address Where = {};
  llvm::MCRegister Source = {};
  llvm::MCRegister Scratch = {};
  Reason Why = {};
  bool IsFromCut = false;
};

/// A load that may read a secret.
struct MaskSource {
  llvm::MachineInstr *Load;
  /// Whether its result is a register that a mask could follow at once.
  bool IsMaskableAtOnce;
  /// For a comparison, a free register that it could load into.
  llvm::MCRegister Scratch = {};
  /// Whether it is a comparison that a guard follows already.
  bool IsGuarded = false;
};

/// Both are in the order of the block. Edits at one position apply in order.
struct MaskPlan {
  std::vector<MaskEdit> Edits;
  std::vector<MaskSource> Sources;
};

MaskPlan planBlock(const Target &X, const MaskRules &Rules,
                   llvm::MachineBasicBlock &Block);

} // namespace fenceline

#endif
