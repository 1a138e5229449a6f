// Keeps hardened code out of PLT stubs, whose indirect jumps no pass sees.

#ifndef FENCELINE_PASSES_INDIRECT_STUBS_H
#define FENCELINE_PASSES_INDIRECT_STUBS_H

#include "Passes/Context.h"

namespace fenceline {

/// Does for bitcode what -fno-plt has clang's front end do for C.
void avoidPLT(llvm::Module &M);

/// Whether the linker may put a PLT stub in the place of \p Global.
bool mayBeStub(const llvm::GlobalValue &Global);

/// Makes the function that is defined as \p Name the resolver of an ifunc of
/// that name. Returns whether \p M has such an ifunc afterwards.
bool turnIntoIFunc(llvm::Module &M, llvm::StringRef Name);
/// Gives other files a hardened way to each ifunc that they may call directly.
void putStubsBeforeIFuncs(llvm::Module &M, const llvm::TargetMachine &TM);

/// Has the loader fill in the constants that name an imported function.
void relocateFunctionTables(llvm::Module &M, const llvm::TargetMachine &TM);
/// The same for the function's personality routine.
void relocatePersonality(const Context &C);

} // namespace fenceline

#endif
