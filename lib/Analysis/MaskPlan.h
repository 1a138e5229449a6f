// Where one block needs SLH's masks. The plan is plain data; it changes no
// code.
//
// The state register is 0 on the right path and all ones on a wrong one, so
// OR-ing it into a register ("masking") changes nothing or destroys the value.
// On a wrong path, a block that follows its plan
//  - stores only to constant addresses, or to within 32 KiB of address zero;
//  - lets no value that it loaded from a variable address reach an address, the
//    flags of a branch, a variable-time instruction, memory, or its own end;
//  - hands only masked arguments to code that may be plain;
//  - at the strong level, also reveals nothing that was in a register before.

#ifndef FENCELINE_ANALYSIS_MASKPLAN_H
#define FENCELINE_ANALYSIS_MASKPLAN_H

#include "X86/Instructions.h"
#include "llvm/CodeGen/MachineBasicBlock.h"

namespace fenceline {

struct MaskRules {
  llvm::MCRegister State;
  /// Whether values that were in registers before the wrong path are secret.
  bool ProtectsRegisters;
  bool PassesStateToCallees;
  bool PassesStateToCaller;
  /// Whether shrx is there to mask without changing the flags.
  bool HasShiftWithoutFlags;
  /// Registers that may be overwritten wherever they are not live.
  RegisterSet Volatile;
  /// The stack pointer, and the frame and base pointers if they are in use.
  RegisterSet Frame;
  llvm::function_ref<bool(const llvm::MachineInstr &)> MayReachPlainCode;
};

struct MaskEdit {
  enum class Action : uint8_t {
    Fence,
    /// Reg |= state.
    Mask,
    /// Reg >>= state, which leaves its top bit at most.
    Shift,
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
};

/// Edits at the same position apply in the order given.
using MaskPlan = std::vector<MaskEdit>;

MaskPlan planMasks(const Target &X, const MaskRules &Rules,
                   llvm::MachineBasicBlock &Block);

} // namespace fenceline

#endif
