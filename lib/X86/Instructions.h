// Questions about one machine instruction, after register allocation.

#ifndef FENCELINE_X86_INSTRUCTIONS_H
#define FENCELINE_X86_INSTRUCTIONS_H

#include "X86/Target.h"
#include "llvm/CodeGen/MachineInstr.h"

namespace fenceline {

/// Segment:Displacement(Base, Index, Scale).
struct Address {
  llvm::MCRegister Base;
  llvm::MachineOperand Displacement = llvm::MachineOperand::CreateImm(0);
  llvm::MCRegister Index = {};
  unsigned Scale = 1;
  llvm::MCRegister Segment = {};

  /// Reads the five operands of \p MI from \p First on.
  static Address read(const llvm::MachineInstr &MI, unsigned First);
  void write(llvm::MachineInstr &MI, unsigned First) const;
};

std::optional<Address> addressOf(const Target &X, const llvm::MachineInstr &MI);

enum class Transfer : uint8_t {
  None,
  ConditionalJump,
  Jump,
  IndirectJump,
  Call,
  IndirectCall,
  TailCall,
  ConditionalTailCall,
  IndirectTailCall,
  Return,
  /// The fixed sequence that finds a thread-local variable. It calls, unless
  /// the linker rewrites it.
  TLSCall,
  /// Inline assembly, or a pseudo-instruction that expands to branches.
  Hidden
};

Transfer transferOf(const Target &X, const llvm::MachineInstr &MI);

inline bool isIndirect(Transfer T) {
  return T == Transfer::IndirectJump || T == Transfer::IndirectCall ||
         T == Transfer::IndirectTailCall;
}

/// Labels, debug values, empty inline assembly.
bool emitsNoCode(const llvm::MachineInstr &MI);

/// Whether CET lets the indirect branch \p MI land without an endbr64.
bool isNoTrack(const Target &X, const llvm::MachineInstr &MI);

/// Only for Transfer::ConditionalJump.
Condition conditionOf(const llvm::MachineInstr &Jump);

/// The number of a relocation flag, from its name in MIR, such as "x86-plt".
unsigned operandFlag(const llvm::MachineFunction &MF, llvm::StringRef Name);

/// Whether \p A is an entry of the GOT, which the program never writes.
bool isGOTEntry(const llvm::MachineFunction &MF, const Address &A);

/// Whether the function is compiled for a CPU with \p Feature, such as "+bmi2".
bool hasFeature(const llvm::MachineFunction &MF, llvm::StringRef Feature);

} // namespace fenceline

#endif
