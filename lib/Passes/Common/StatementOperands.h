// The operands of an `asm` statement, once they have their registers.

#ifndef FENCELINE_PASSES_COMMON_STATEMENTOPERANDS_H
#define FENCELINE_PASSES_COMMON_STATEMENTOPERANDS_H

#include "X86/Instructions.h"

namespace fenceline {

class StatementOperands {
public:
  StatementOperands(const Target &X, const llvm::MachineInstr &MI);

  /// The statement's text, with stand-ins for addresses, labels and symbols.
  /// Nothing for Intel's syntax, or for an operand in a rare form.
  std::optional<std::string> fillIn() const;

  /// The registers that it says it reads, and those that it says it may write.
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
  /// For each operand, the index of the word that says what kind it is.
  llvm::SmallVector<unsigned> Groups;
};

} // namespace fenceline

#endif
