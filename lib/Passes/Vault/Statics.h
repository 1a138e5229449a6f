// Static variables: those that live in the vault, and those that a gate would
// fill outside it.

#ifndef FENCELINE_PASSES_VAULT_STATICS_H
#define FENCELINE_PASSES_VAULT_STATICS_H

#include "Passes/Vault/Fills.h"
#include "Passes/Vault/Gates.h"
#include "llvm/IR/InstrTypes.h"

namespace fenceline {

/// Whether \p V is a variable that is marked FENCELINE_VAULT_DATA, or a part of
/// one.
bool livesInVault(const llvm::Value &V);

/// The attribute of a variable that is marked FENCELINE_PUBLIC.
constexpr llvm::StringLiteral PublicAttribute = "fenceline-public";

/// Before optimising: keeps the vault's variables from being read early or from
/// another module, and has them constructed and destroyed by \p Gates.
llvm::Error adoptVaultData(llvm::Module &M,
                           llvm::SmallVectorImpl<llvm::Function *> &Gates);

/// Whether \p Call takes the destructor of a static object, and then the
/// object.
bool registersDestructor(const llvm::CallBase &Call);

/// If \p Call registers the destructor of a static object, gives that a gate of
/// its own, and returns true. The object may hold what a gate has allocated.
bool destroyBehindGate(llvm::CallBase &Call);

/// After optimising: gives each of the vault's variables pages of its own.
void padVaultData(llvm::Module &M);

/// The destructor of a static std::unique_ptr, say, reads what a gate has made.
/// Gives a gate to each such destructor that has none, and returns those.
llvm::SmallVector<llvm::Function *>
destroyBehindGates(const StaticWrites &Found);

/// Refuses a variable that one of \p Reached fills. Whether a gate
/// reaches any other function that fills one is left to the link.
llvm::Error checkFills(const StaticWrites &Found, const FunctionSet &Reached);

} // namespace fenceline

#endif
