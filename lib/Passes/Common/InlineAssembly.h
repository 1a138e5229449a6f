// Hands the `asm` of a C file to lib/Asm.

#ifndef FENCELINE_PASSES_COMMON_INLINEASSEMBLY_H
#define FENCELINE_PASSES_COMMON_INLINEASSEMBLY_H

#include "Passes/Context.h"

namespace fenceline {

namespace assembly {
class Hardener;
} // namespace assembly

const assembly::Hardener &threadHardener();

/// Before register allocation: leaves %r11 free in each statement that may have
/// to load a divisor or a branch target.
void reserveAssemblyScratch(const Context &C);

/// On final code: replaces simple statements by their instructions.
void liftSimpleAssembly(const Context &C);

/// Says that the code around the straight statement \p MI protects it.
void noteAsCovered(llvm::MachineInstr &MI, bool HasOutOfLinePart);

/// Has the statement \p MI, which branches, keep SLH's state up to date.
void shareState(const Context &C, llvm::MachineInstr &MI);

/// Last of all: has each statement hardened when it is printed.
void hardenInlineAssembly(const Context &C);

/// Rewrites the assembly outside any function, unless that has been done.
void hardenModuleAssembly(llvm::Module &M, const Policy &P);

/// Whether the assembly outside any function may define a macro.
bool definesMacros(const llvm::Module &M);

/// Before anything is printed. Also signs the output, so that fenceline-as
/// leaves it alone.
void prepareAssembly(llvm::Module &M, const llvm::TargetMachine &TM);

} // namespace fenceline

#endif
