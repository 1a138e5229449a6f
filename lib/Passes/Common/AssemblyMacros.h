// An assembler's macro can have an instruction's name, and any `asm` of a
// module may define one for all that are printed after it.

#ifndef FENCELINE_PASSES_COMMON_ASSEMBLYMACROS_H
#define FENCELINE_PASSES_COMMON_ASSEMBLYMACROS_H

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace fenceline {

class AssemblyMacros {
public:
  explicit AssemblyMacros(const llvm::Module &M);
  bool mayBeUsedIn(llvm::StringRef Text) const;

private:
  void addDefinitions(llvm::StringRef Text);

  /// In lower case, since the GNU assembler ignores the case.
  llvm::StringSet<> Names;
  /// Whether a name is computed, or may come from another file.
  bool HasUnknownNames = false;
};

} // namespace fenceline

#endif
