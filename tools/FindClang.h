#ifndef FENCELINE_TOOLS_FINDCLANG_H
#define FENCELINE_TOOLS_FINDCLANG_H

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

namespace fenceline {

/// The clang of our build, or one on PATH: a package may be unpacked where LLVM
/// lives in another folder. \p Suffix is "++" or empty.
inline std::string findClang(const std::string &Suffix = "") {
  std::string AsBuilt = FENCELINE_CLANG + Suffix;
  if (llvm::sys::fs::can_execute(AsBuilt))
    return AsBuilt;
  std::string Name = "clang" + Suffix;
  for (const std::string &Candidate :
       {Name + "-" + std::to_string(LLVM_VERSION_MAJOR), Name})
    if (auto Found = llvm::sys::findProgramByName(Candidate))
      return *Found;
  return AsBuilt;
}

} // namespace fenceline

#endif
