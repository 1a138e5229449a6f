// The arguments that make stock clang harden with one selection.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_FLAGS_H
#define FENCELINE_TOOLS_FENCELINE_CC_FLAGS_H

#include "../Installation.h"
#include "Policy/Policy.h"
#include <vector>

namespace fenceline {

/// What the user chose, checked.
struct Setup {
  /// Empty if only the source and the ignore lists turn mitigations on.
  std::string Selection;
  Policy P;
  std::vector<std::string> IgnoreLists;
  /// Whether the list seems to ask for hardening, but has only 'kernel'.
  bool IsOnlyKernel = false;
  /// Clang's configuration file for a hardened sysroot, or nothing.
  std::string SysrootConfig;
};

/// \p Lists add up. An empty sum is a mistake, and "none" is not.
llvm::Expected<Setup> makeSetup(llvm::ArrayRef<std::string> Lists,
                                llvm::ArrayRef<std::string> IgnoreLists);

std::vector<std::string> compileFlags(const Setup &S,
                                      const Installation &Files);
/// What else an input needs that clang's front end does not see.
std::vector<std::string> bitcodeFlags(const Setup &S);

enum class Linker : uint8_t { BFD, Gold, LLD, Other };
std::vector<std::string> linkFlags(const Setup &S, const Installation &Files,
                                   Linker Which);

/// A digest of all that decides the code and that a compiler cache cannot see.
std::string stampOf(const Setup &S, const Installation &Files);

} // namespace fenceline

#endif
