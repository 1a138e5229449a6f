// Which calls are too shallow to need counting. The *height* of a call is the
// most frames that it has on the stack at one time:
//
//     int leaf(int x) { return x + 1; }          // 1: shallow
//     int twice(int x) { return leaf(leaf(x)); } // 2: shallow
//     int print(void) { return puts("a") + 1; }  // unknown: deep
//
// This is judged from the callee's IR, since its machine code is often made
// after its caller's.

#ifndef FENCELINE_ANALYSIS_CALLDEPTH_HEIGHTS_H
#define FENCELINE_ANALYSIS_CALLDEPTH_HEIGHTS_H

#include "llvm/ADT/DenseMap.h"

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace fenceline {

class CallHeights {
public:
  /// The most frames that a shallow call has on the stack at one time.
  static constexpr unsigned ShallowHeight = 2;

  /// Whether a call to \p F that returns is sure to be shallow.
  bool isShallow(const llvm::Function &F) { return fits(F, ShallowHeight); }

  /// Whether \p F may end in a jump to a function that is not shallow.
  bool mayTailCallDeep(const llvm::Function &F);

private:
  bool fits(const llvm::Function &F, unsigned Frames);
  bool fits(const llvm::Instruction &I, unsigned Frames);

  llvm::DenseMap<std::pair<const llvm::Function *, unsigned>, bool> Fits;
  llvm::DenseMap<const llvm::Function *, bool> TailCallsDeep;
};

/// Whether the text of some inline assembly may hold a call instruction.
bool assemblyMayCall(llvm::StringRef Text);

} // namespace fenceline

#endif
