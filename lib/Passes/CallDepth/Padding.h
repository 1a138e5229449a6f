// The placement that keeps the credit in 16 bytes in front of a function's
// body. Calls run through it; tail calls that know of it jump past it, and so
// hand their own credit on.

#ifndef FENCELINE_PASSES_CALLDEPTH_PADDING_H
#define FENCELINE_PASSES_CALLDEPTH_PADDING_H

#include "Passes/Context.h"

namespace fenceline {

/// Whether \p F, if it has this function's policy, gets the padding. Decided
/// from the IR alone, so that callers agree whichever is compiled first.
bool hasPadding(const Context &C, const llvm::Function &F);

/// Makes what follows \p Credit the aligned body.
void endPadding(const Context &C, llvm::MachineInstr &Credit);

/// Points the tail call \p Exit at its callee's body, if that is possible.
bool jumpPastPadding(const Context &C, llvm::MachineInstr &Exit);

} // namespace fenceline

#endif
