// Turns a file of the run-time into the text that goes into the user's object.

#ifndef FENCELINE_ASM_RUNTIMETEXT_H
#define FENCELINE_ASM_RUNTIMETEXT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <string>
#include <vector>

namespace fenceline {

/// Replaces each "@Name@" in the file.
struct RuntimeParameter {
  llvm::StringRef Name;
  std::string Value;
};

struct RuntimeText {
  std::string Assembly;
  /// The symbols of which the linker keeps one copy.
  std::vector<std::string> Shared;
};

RuntimeText instantiateRuntime(llvm::StringRef File,
                               llvm::ArrayRef<RuntimeParameter> Parameters);

/// The two steps of instantiateRuntime(): filling in the parameters, and
/// binding the symbols.
std::string fillInRuntime(llvm::StringRef File,
                          llvm::ArrayRef<RuntimeParameter> Parameters);
RuntimeText makeSymbolsUnique(llvm::StringRef Text);

struct RetpolineShape {
  std::string Name, Register;
  bool IsJump, ChecksShadowStack, IsNoTrack, IsFenced;
};
/// The parameter for the end of a retpoline. Its text names other parameters,
/// so it must be the first in their list.
RuntimeParameter endOfRetpoline();
/// For the file retpoline.s.
std::vector<RuntimeParameter> parametersOf(const RetpolineShape &Shape);

/// Takes back the unique binding that instantiateRuntime() gives to symbols.
std::string keepSymbolsWeak(llvm::StringRef Assembly);

} // namespace fenceline

#endif
