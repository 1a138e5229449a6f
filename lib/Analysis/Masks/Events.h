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
  /// Whether the next state waits for the flags that it reads.
  bool DelaysState = false;

  /// The registers that hold a secret after the event. The cut will have masked
  /// those that it reveals, unless a guard took the mask's place.
  RegisterSet after(RegisterSet Secret) const {
    return Moves.after(Secret - Revealed, Source);
  }
};

std::vector<MaskEvent> listMaskEvents(const Target &X, const MaskRules &Rules,
                                      llvm::MachineBasicBlock &Block,
                                      const MaskPlan &Plan);

/// Whether \p MI reveals nothing of its operands but general registers and the
/// flags, which a mask can still destroy.
bool passesSecretsOn(const Target &X, const MaskRules &Rules,
                     const llvm::MachineInstr &MI, const Flow &F);

} // namespace fenceline

#endif
