// What the IR says about a function's entry and its exits.

#ifndef FENCELINE_PASSES_COMMON_CALLEES_H
#define FENCELINE_PASSES_COMMON_CALLEES_H

#include "Policy/Policy.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Function.h"

namespace fenceline {

/// Parses each selection once.
class Policies {
public:
  /// That of plain code, if the attribute is not valid.
  const Policy &of(const llvm::Function &F);

private:
  llvm::StringMap<Policy> Parsed;
};

/// Whether %r10 is free at the function's edges, and no hook of a profiler or a
/// tracer runs there.
bool hasOrdinaryEdges(const llvm::Function &F);

llvm::SmallVector<llvm::CallBase *> directCallsOf(llvm::Function &F);

/// The calls with nothing after them that would keep them from being jumps.
llvm::SmallVector<llvm::CallInst *> findPossibleTailCalls(llvm::Function &F);

} // namespace fenceline

#endif
