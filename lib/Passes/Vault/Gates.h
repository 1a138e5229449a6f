// What is done for the vault before any inlining, once each function has its
// selection: gates are made, what they reach is hardened, and static variables
// are checked.

#ifndef FENCELINE_PASSES_VAULT_GATES_H
#define FENCELINE_PASSES_VAULT_GATES_H

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace fenceline {

/// Every symbol of the vault's run-time starts with this.
constexpr llvm::StringLiteral VaultPrefix = "__fenceline_vault_";

using FunctionSet = llvm::SmallPtrSet<const llvm::Function *, 16>;

/// Does all of the following, for a file whose selection has 'vault'.
llvm::Error makeGates(llvm::Module &M, llvm::ArrayRef<llvm::Function *> Marked);

/// Moves the body of \p F to where it runs with the vault open.
void splitGate(llvm::Function &F);

/// Hardens \p Gates and all that they may reach in \p M, and checks what that
/// code writes to static variables.
llvm::Error hardenBehindGates(llvm::Module &M,
                              llvm::SmallVector<llvm::Function *> Gates);

} // namespace fenceline

#endif
