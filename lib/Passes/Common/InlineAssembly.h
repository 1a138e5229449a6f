// The route of an `asm` statement:
//
// 1. planStatements() reads it and chooses its assembly::Protection, which is
//    recorded in the instruction. Where no plan could use the answer, as under
//    `seses` or `retpoline` alone, it is not read and stays Separate.
// 2. The mitigations protect the code around it to match.
// 3. hardenInlineAssembly() has lib/Asm harden whatever that leaves open, once
//    LLVM's printer has made the final text.
//
// Under `slh`:
//
//     addq %1, %0                      Lifted: planned as compiled code is
//     1: lock; incl %0                 Covered: a mask goes before it
//     1: incl (%0); decl %1; jnz 1b    SharesState: masks go inside it
//     syscall                          Separate: a fence at each end

#ifndef FENCELINE_PASSES_COMMON_INLINEASSEMBLY_H
#define FENCELINE_PASSES_COMMON_INLINEASSEMBLY_H

#include "Analysis/Masks/Plan.h"
#include "Passes/Common/AssemblyMacros.h"
#include "Passes/Context.h"

namespace fenceline {

namespace assembly {
class Hardener;
} // namespace assembly

const assembly::Hardener &threadHardener();

/// What planStatements() knows of a module, and has found in its last function.
struct StatementState {
  explicit StatementState(const llvm::Module &M) : Macros(M) {}

  AssemblyMacros Macros;
  StatementModels Models;
};

/// Before register allocation: leaves %r11 free in each statement that may have
/// to load a divisor or a branch target.
void reserveAssemblyScratch(const Context &C);

/// On final code: chooses how each statement is protected. One that a later
/// step adds stays Separate.
void planStatements(const Context &C);
/// For SLH: a model of each statement that is not Separate.
StatementModels takeStatementModels(const Context &C);

/// Last of all: has each statement hardened when it is printed.
void hardenInlineAssembly(const Context &C);

/// Rewrites the assembly outside any function, unless that has been done.
void hardenModuleAssembly(llvm::Module &M, const Policy &P);

/// Before anything is printed. Also signs the output, so that fenceline-as
/// leaves it alone.
void prepareAssembly(llvm::Module &M, const llvm::TargetMachine &TM);

} // namespace fenceline

#endif
