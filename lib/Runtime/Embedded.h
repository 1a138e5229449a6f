// The run-time's assembly files, embedded in the plugin when it is built.

#ifndef FENCELINE_RUNTIME_EMBEDDED_H
#define FENCELINE_RUNTIME_EMBEDDED_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace fenceline {

/// The text of the file \p Name, such as "retpoline.s"; empty if there is none.
llvm::StringRef runtimeSource(llvm::StringRef Name);

llvm::ArrayRef<llvm::StringLiteral> runtimeFiles();

} // namespace fenceline

#endif
