// The control flow of the functions that may get masks, with liveness.
//
// Hand-written code has conventions of its own, so a register or the flags
// count as dead only if every way on overwrites them first. All are live at a
// return, and wherever control goes out of sight.

#ifndef FENCELINE_ASM_GRAPH_H
#define FENCELINE_ASM_GRAPH_H

#include "Asm/Layout.h"
#include "llvm/ADT/DenseSet.h"

namespace fenceline::assembly {

struct Block {
  static constexpr unsigned None = ~0U;

  struct Step {
    Statement *Instruction;
    /// The first of its prefixes, or else Instruction itself.
    Statement *First;
    /// Whether a prefix makes it other than its facts say.
    bool IsAltered = false;
    RegisterSet LiveBefore = {};
  };

  /// Those that stand before its first step.
  llvm::SmallVector<const llvm::MCSymbol *, 1> Labels = {};
  std::vector<Step> Steps = {};
  /// Where it runs on to, and what its last instruction jumps to or calls.
  unsigned Next = None, Target = None;
  /// Target, or else the block of a global that it names, which the linker may
  /// replace.
  unsigned LikelyTarget = None;
  std::vector<unsigned> WaysIn = {};
  /// Whether control may get here in a way that WaysIn does not show.
  bool IsEntry = false;
  bool StartsFunction = false;
  /// Whether such a way is no call, and so may bring anything in %rsp.
  bool InheritsStack = false;
  /// The end of a function that runs on into this one with the stack as it got
  /// it, as a tail call would.
  Statement *RunsIn = nullptr;
  /// Whether this file takes its address, and so may jump to it by a pointer.
  bool IsPointedAt = false;
  /// Whether its function, or a caller outside the graph, may use the red zone.
  bool MayUseRedZone = false;
  /// Whether it may leave by a way that Next and Target do not show.
  bool Escapes = false;
  RegisterSet LiveIn = {}, LiveOut = {};

  /// These must not change for a moment, even if they are put back.
  RegisterSet unwindsBy() const {
    RegisterSet All;
    for (const Step &S : Steps)
      All |= S.Instruction->UnwindsBy;
    return All;
  }

  /// An `asm` statement ends in an empty block.
  Transfer lastKind() const {
    return Steps.empty() ? Transfer::None
                         : Steps.back().Instruction->Facts.Kind;
  }
};

/// Whether it has an access at %rsp plus its Displacement.
bool accessesFrame(const Target &X, const InstructionFacts &Facts);
/// Whether it touches memory below %rsp, or copies %rsp, since the copy could
/// reach anywhere.
bool mayReachBelowStack(const Target &X, const InstructionFacts &Facts);

/// Leaves out each function whose bytes may be copied, patched, counted or
/// entered at computed addresses.
std::vector<Block> buildGraph(Listing &L, llvm::ArrayRef<ComputedLayout> Fixed);

/// Tells protect() which registers it may take for a divisor.
void findDeadRegisters(Listing &L, llvm::ArrayRef<ComputedLayout> Fixed);

/// The labels that only the direct branches of the graph lead to, and the
/// instruction before.
llvm::DenseSet<const llvm::MCSymbol *>
findClosedLabels(Listing &L, llvm::ArrayRef<ComputedLayout> Fixed);

/// Adds the fences and the thunks.
void protect(Listing &L, const Policy &P, llvm::ArrayRef<ComputedLayout> Fixed);

} // namespace fenceline::assembly

#endif
