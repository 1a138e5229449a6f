// Questions about one machine instruction, after register allocation.

#ifndef FENCELINE_X86_INSTRUCTIONS_H
#define FENCELINE_X86_INSTRUCTIONS_H

#include "X86/View.h"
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

  bool sumsSameRegisters(const Address &O) const {
    return Base == O.Base && Index == O.Index && Scale == O.Scale;
  }
};

std::optional<Address> addressOf(const Target &X, const llvm::MachineInstr &MI);

/// Never one of the kinds that only assembly text tells apart. The compiler
/// emits few of those, and knows where control goes from each, so they count as
/// None, Return or Hidden.
Transfer transferOf(const Target &X, const llvm::MachineInstr &MI);

/// The inputs of a call include its arguments, but its results leave out what
/// the callee changes.
InstructionView viewOf(const Target &X, const llvm::MachineInstr &MI);

/// The conditional jump of \p Block, if that alone chooses between two edges.
llvm::MachineInstr *soleConditionalJump(const Target &X,
                                        llvm::MachineBasicBlock &Block);

/// Labels, debug values, empty inline assembly.
bool emitsNoCode(const llvm::MachineInstr &MI);

/// Whether CET lets the indirect branch \p MI land without an endbr64.
bool isNoTrack(const Target &X, const llvm::MachineInstr &MI);

/// Whether \p MI sets a register to a number that is part of the instruction.
bool setsToImmediate(const Target &X, const llvm::MachineInstr &MI);

/// Whether \p MI sets a register to a symbol's address, or to its GOT entry.
bool setsToSymbol(const Target &X, const llvm::MachineInstr &MI);

/// The most that \p MI can leave in its register, if its width, an `and` or a
/// shift limits that.
std::optional<uint32_t> greatestResult(const Target &X,
                                       const llvm::MachineInstr &MI);

/// Such an instruction cannot also name %r8 to %r15.
bool usesHighByte(const Target &X, const llvm::MachineInstr &MI);

/// The size of the memory operand, if \p MI is a cmp or test that has one.
std::optional<RegisterKind> comparedWidth(const Target &X,
                                          const llvm::MachineInstr &MI);

/// Whether Builder::maskLanes() can read \p Vector in the function of \p MI.
bool canMaskLanes(const Target &X, const llvm::MachineInstr &MI,
                  llvm::MCRegister Vector);

/// Only for a conditional jump or move.
Condition conditionOf(const llvm::MachineInstr &MI);

/// The flags under which \p Jump should not have led to \p To.
Condition wrongCondition(const llvm::MachineInstr &Jump,
                         const llvm::MachineBasicBlock &To);

/// The number of a relocation flag, from its name in MIR, such as "x86-plt".
unsigned operandFlag(const llvm::MachineFunction &MF, llvm::StringRef Name);

/// Whether \p A is an entry of the GOT, which the program never writes.
bool isGOTEntry(const llvm::MachineFunction &MF, const Address &A);

/// Whether the function is compiled for a CPU with \p Feature, such as "+bmi2".
bool hasFeature(const llvm::MachineFunction &MF, llvm::StringRef Feature);

} // namespace fenceline

#endif
