// A block as the cut sees it: what each instruction, and each edit of the
// block's plan, does with secrets.

#ifndef FENCELINE_ANALYSIS_MASKS_EVENTS_H
#define FENCELINE_ANALYSIS_MASKS_EVENTS_H

#include "Analysis/Masks/Plan.h"

namespace fenceline {

struct MaskEvent {
  /// The event's instruction or, for an edit, the one that the edit goes
  /// before. Null at the end of the block.
  llvm::MachineInstr *MI = nullptr;
  /// The registers whose values the event may reveal, which must therefore hold
  /// no secret.
  RegisterSet Revealed = {};
  RegisterFlow Moves = {};
  /// Set if it loads a secret. Points into the plan.
  const MaskSource *Source = nullptr;
  /// Whether an edit fits before it, and what is live there.
  bool HasRoomBefore = false;
  RegisterSet Live = {};
  /// Whether it is a branch that can be made to depend on the state alone.
  bool MayGuard = false;
  /// The inputs that the event combines with the state. If one of them were
  /// masked further up, the event would wait longer for it than for the state.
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

/// Whether an instruction reveals nothing of its operands but general registers
/// and the flags, which a mask can still destroy.
bool passesSecretsOn(const Target &X, const MaskRules &Rules,
                     const InstructionView &View);

} // namespace fenceline

#endif
