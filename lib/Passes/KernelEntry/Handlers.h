// The functions that fenceline/kernel.h marks as handlers.

#ifndef FENCELINE_PASSES_KERNELENTRY_HANDLERS_H
#define FENCELINE_PASSES_KERNELENTRY_HANDLERS_H

#include "Passes/Context.h"

namespace fenceline {

struct HandlerKind {
  /// As the annotation has it.
  llvm::StringLiteral Name;
  llvm::StringLiteral StubFile;
  bool HasErrorCode;
  /// Whether it can land in the middle of a switch.
  bool IsCritical;
};

/// One for each different mark on \p F.
llvm::SmallVector<const HandlerKind *, 1> marksOf(const llvm::Function &F);

/// Reports why no stub can make the function a safe handler, if that is so.
bool checkHandler(const Context &C, llvm::ArrayRef<const HandlerKind *> Marks);

/// Reports each way into or out of the kernel that the function makes itself.
void refuseOwnSwitches(const Context &C);

/// The same for the assembly outside any function.
llvm::Error refuseOwnSwitches(const llvm::Module &M, const Policy &P);

/// The names of the run-time's functions that the function refers to.
llvm::SmallVector<llvm::StringRef> runtimeCallsIn(const Context &C);

} // namespace fenceline

#endif
