// A block as the cut sees it: what each instruction, and each edit of the
// block's plan, does with secrets.

#ifndef FENCELINE_ANALYSIS_MASKS_EVENTS_H
#define FENCELINE_ANALYSIS_MASKS_EVENTS_H

#include "Analysis/Masks/Plan.h"

namespace fenceline {

struct MaskEvent {
  /// The instruction that it is, or goes before. Null at the end of the block.
  llvm::MachineInstr *MI = nullptr;
  /// No secret may be in these.
  RegisterSet Revealed = {};
  Flow Moves = {};
  /// Set if it loads a secret. Points into the plan.
  const MaskSource *Source = nullptr;
  /// Whether an edit fits before it, and what is live there.
  bool HasRoomBefore = false;
  RegisterSet Live = {};
  /// Whether it is a branch that can be made to depend on the state alone.
  bool MayGuard = false;
  /// Inputs that it combines with the state. A mask further up would make them
  /// arrive later than the state does.
  RegisterSet Awaited = {};

  /// The registers that hold a secret after the event. The cut will have masked
  /// those that it reveals, unless a guard took the mask's place.
  RegisterSet after(RegisterSet Secret) const {
    return Moves.after(Secret - Revealed, Source);
  }
};

std::vector<MaskEvent> listMaskEvents(const Target &X, const MaskRules &Rules,
                                      llvm::MachineBasicBlock &Block,
                                      const MaskPlan &Plan);

/// For each register, how many cycles would be lost by masking it at some
/// point, and not at the last moment.
using MaskDelays = std::array<int8_t, RegisterSet::Size>;
/// The delays before each event of a block.
std::vector<MaskDelays> findMaskDelays(llvm::ArrayRef<MaskEvent> Events);

/// Whether \p MI reveals nothing of its operands but general registers and the
/// flags, which a mask can still destroy.
bool passesSecretsOn(const Target &X, const MaskRules &Rules,
                     const llvm::MachineInstr &MI, const Flow &F);

} // namespace fenceline

#endif
