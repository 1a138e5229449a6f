// The fences of one block, given what may be speculative at its start.

#ifndef FENCELINE_ANALYSIS_FENCES_WALK_H
#define FENCELINE_ANALYSIS_FENCES_WALK_H

#include "Analysis/Fences/Plan.h"
#include <array>

namespace fenceline {

/// The registers that must not be tainted when \p Step runs.
RegisterSet revealedBy(const FenceStep &Step, const FenceRules &Rules);

class FenceWalk {
public:
  /// The registers that the successors would like to get untainted: through
  /// moves on the edges into this block, and through a fence at its end.
  struct Requests {
    RegisterSet Disarm, Settle;
  };

  FenceWalk(const FenceGraph &Graph, const FenceBlock &Block,
            const Pending &AtStart, Requests Later);

  std::vector<PlannedFence> Fences;
  /// What each conditional edge into the block has to disarm.
  RegisterSet Disarmed;
  /// After the walk, what is pending at the end of the block.
  Pending Now;

private:
  bool needsFence(const FenceStep &Step) const;
  RegisterSet armedInputsOf(RegisterSet Registers) const;
  void addFence(const FenceStep &Step);
  void settle();
  void leave(RegisterSet WantedLater);
  void compute(const FenceStep &Step);
  void execute(const FenceStep &Step);

  const FenceGraph &Graph;
  const FenceRules &Rules;
  const FenceBlock &Block;
  /// The load behind each tainted register, if it is in this block.
  std::array<const FenceStep *, RegisterSet::Size> Origins = {};
  /// The armed registers at the block's start that each register comes from.
  std::array<RegisterSet, RegisterSet::Size> ArmedInputs = {};
  SiteSet Moved;
};

} // namespace fenceline

#endif
