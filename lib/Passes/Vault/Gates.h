// Turns the functions that are marked FENCELINE_VAULT into gates.

#ifndef FENCELINE_PASSES_VAULT_GATES_H
#define FENCELINE_PASSES_VAULT_GATES_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace fenceline {

/// Every symbol of the vault's run-time starts with this.
constexpr llvm::StringLiteral VaultPrefix = "__fenceline_vault_";

/// Call this before any inlining, once each function has its selection.
llvm::Error makeGates(llvm::ArrayRef<llvm::Function *> Marked);

/// Hardens \p Gates, and all that they reach in their module.
void hardenBehindGates(llvm::ArrayRef<llvm::Function *> Gates);

} // namespace fenceline

#endif
