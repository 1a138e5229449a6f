// Finds out whether unoptimised code does no more with an address than read
// through it or print it. It follows the address through arithmetic, local
// variables and the module's own functions.

#ifndef FENCELINE_PASSES_COMMON_READERS_H
#define FENCELINE_PASSES_COMMON_READERS_H

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Module.h"

namespace fenceline {

class Readers {
public:
  explicit Readers(const llvm::Module &M);

  /// A comparison may only be between two values that come from \p Address, as
  /// in a walk from there to an end.
  bool isOnlyRead(const llvm::Use &Address);

  /// For all that the local \p Variable holds, which may be compared with
  /// anything.
  bool isOnlyReadFrom(const llvm::Value &Variable);

private:
  class Walk;

  bool libraryOnlyReads(const llvm::Function &Callee, unsigned Argument);
  bool declarationOnlyReads(const llvm::CallBase &Call, unsigned Argument);

  llvm::TargetLibraryInfoImpl Library;
  /// Holds copies of declarations, with the attributes that LLVM infers.
  llvm::Module Scratch;
  /// Null for a function that LLVM does not know.
  llvm::DenseMap<const llvm::Function *, const llvm::Function *> Copies;
};

} // namespace fenceline

#endif
