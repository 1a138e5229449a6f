// The operands of an `asm` statement, once they have their registers, and the
// one that we add to say how it is protected.

#ifndef FENCELINE_PASSES_COMMON_STATEMENTOPERANDS_H
#define FENCELINE_PASSES_COMMON_STATEMENTOPERANDS_H

#include "Asm/Harden.h"
#include "X86/Instructions.h"

namespace fenceline {

/// The statement's text, with `$0` and the like for its operands.
llvm::StringRef templateOf(const llvm::MachineInstr &MI);
void setTemplate(llvm::MachineInstr &MI, const llvm::Twine &Text);

/// `Separate` unless setProtection() has said otherwise.
assembly::Protection protectionOf(const llvm::MachineInstr &MI);
void setProtection(llvm::MachineInstr &MI, assembly::Protection Chosen);

class StatementOperands {
public:
  StatementOperands(const Target &X, const llvm::MachineInstr &MI);

  /// The statement's text, with stand-ins for addresses, labels and symbols.
  /// Nothing for Intel's syntax, or for an operand in a rare form.
  std::optional<std::string> fillIn() const;

  /// The registers that the statement declares as inputs, and those that it
  /// declares as outputs or clobbers.
  RegisterSet Given, Changeable;
  /// The outputs that the program uses.
  RegisterSet Expected;
  /// For each operand in memory, the index of the first part of its address.
  llvm::SmallVector<unsigned, 2> Addresses;

private:
  std::optional<std::string> spell(unsigned Number,
                                   llvm::StringRef Modifier) const;
  std::optional<std::string> spellRegister(llvm::MCRegister R,
                                           llvm::StringRef Modifier) const;

  const Target &X;
  const llvm::MachineInstr &MI;
  /// For each operand, the index of its InlineAsm::Flag. Its parts follow that.
  llvm::SmallVector<unsigned> Groups;
};

} // namespace fenceline

#endif
