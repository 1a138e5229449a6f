// Guesses which functions a pointer may hold, from the module's stores and
// initialisers. All objects of a structure type count as one:
//
//     a->close = closeFile;
//     b->close(b);             // may be closeFile
//
// It follows the pointer back through its copies, to the functions at their
// ends.

#ifndef FENCELINE_PASSES_INDIRECT_STOREDTARGETS_H
#define FENCELINE_PASSES_INDIRECT_STOREDTARGETS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Module.h"

namespace fenceline {

class StoredTargets {
public:
  explicit StoredTargets(llvm::Module &M);

  /// Empty if the pointer comes from too many places to follow.
  llvm::SmallVector<llvm::Function *> of(llvm::Value &Pointer) const;

private:
  /// The name of a structure type or of a variable, and an offset in it.
  using Place = std::pair<llvm::StringRef, uint64_t>;

  std::optional<Place> placeOf(const llvm::Instruction &Access) const;
  void addInitializer(llvm::Constant &Value, Place Where);
  void addOrigins(llvm::Value &V,
                  llvm::SmallVectorImpl<llvm::Value *> &Out) const;

  const llvm::DataLayout &Layout;
  llvm::DenseMap<Place, llvm::SmallVector<llvm::Value *, 2>> Contents;
};

} // namespace fenceline

#endif
