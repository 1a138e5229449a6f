// What the fence planner is told: the threats to cover, and the code as a graph
// of blocks of steps. Machine.h makes such a graph of a compiled function, and
// Asm/Fences.h makes one of assembly text.

#ifndef FENCELINE_ANALYSIS_FENCES_GRAPH_H
#define FENCELINE_ANALYSIS_FENCES_GRAPH_H

#include "X86/View.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallVector.h"
#include <functional>

namespace fenceline {

/// What has to wait until a branch, or a load, is settled.
enum class Waits : uint8_t {
  Nothing,
  /// The instructions that would reveal a value which depends on it.
  Dependents,
  /// Every instruction that can be observed.
  Everything
};

struct FenceRules {
  /// With Nothing, a caller settles its arguments, and a callee its results.
  Waits ForBranches = Waits::Nothing;
  /// With Everything, an access waits for earlier stores too.
  Waits ForLoads = Waits::Nothing;
  /// Whether a variable-time instruction counts as revealing its inputs.
  bool CoversTiming = false;
  /// The registers that hold no secret after a mispredicted conditional branch,
  /// and after a mispredicted call, return or indirect jump.
  RegisterSet Frame, Stack;
  /// Whether the plan may have edits on edges, and arrivals.
  bool AddsBlocks = false;
  /// Whether it may disarm registers. Needs AddsBlocks.
  bool Disarms = false;
};

/// What may be speculative since the last fence.
struct Pending {
  RegisterSet Tainted;
  /// Tainted by the last branch alone, so a move on its edge can disarm them.
  RegisterSet Armed = {};
  bool IsUnderBranch = false;
  /// Plain code could load the stored value and reveal it.
  bool HasStoredTaint = false;

  /// Returns whether this grew.
  bool join(const Pending &Other);
  void mispredict(RegisterSet Spared) {
    join({RegisterSet::all() - Spared, {}, true});
  }
};

struct FenceStep : InstructionView {
  /// A number of the graph's maker, by which the plan refers to the step.
  unsigned Site = 0;
  /// Whether it is a direct call to a function that has these rules too.
  bool CallsHardenedCode = false;
};

struct FenceBlock {
  /// A conditional jump that alone chooses between two edges.
  struct Choice {
    Condition When;
    unsigned Taken;
  };

  std::vector<FenceStep> Steps;
  /// The last steps that are jumps. They share one fence, before the first.
  unsigned Terminators = 0;
  llvm::SmallVector<unsigned, 2> Predecessors, Successors;
  /// Set if control may arrive by a way that is no edge: what it brings.
  std::optional<Pending> FromOutside;
  /// Whether its predecessors settle the registers that it reveals, so that a
  /// loop needs no fence for what was loaded before it.
  bool IsSettledOnArrival = false;

  // Only read if the rules disarm.
  std::optional<Choice> Chooses;
  /// Whether a fence fits on each edge that leaves it.
  bool HasRoomOnEdges = false;
  /// In proportion to how often it runs.
  int64_t Weight = 1;
};

using Sites = llvm::SmallVector<unsigned, 2>;
using SiteSet = llvm::SmallDenseSet<unsigned, 8>;

struct FenceGraph {
  FenceRules Rules;
  std::vector<FenceBlock> Blocks;
  /// If set, gives the loads after a site that can move up to share a fence
  /// before that site. The addresses of such loads must not be Tainted. Those
  /// in Moved have gone up to an earlier fence.
  std::function<Sites(unsigned Site, RegisterSet Tainted, const SiteSet &Moved)>
      FindMovableLoads;
};

} // namespace fenceline

#endif
