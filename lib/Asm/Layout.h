// Code that is reached by arithmetic on an address must keep its distances.

#ifndef FENCELINE_ASM_LAYOUT_H
#define FENCELINE_ASM_LAYOUT_H

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"

namespace fenceline::assembly {

/// In bytes, the longest slot that is found with no arithmetic on its address
/// in sight.
constexpr int64_t LongestSlot = 256;

/// A stretch of code that is entered at offsets from its first label.
struct ComputedLayout {
  struct Slot {
    Statement *First;
    int64_t Offset;
  };

  Statement *Base;
  /// All that must not grow, in order.
  std::vector<Statement *> Extent;
  /// The places that are entered. Empty if those are not known, or if jumps
  /// cannot take their place.
  std::vector<Slot> Slots;
};

class Offsets;

/// Statements from First to before End, of which any may be jumped to that lies
/// a multiple of Stride from Base.
struct Stretch {
  size_t First, Base, End;
  int64_t Stride;
  /// Whether something is seen to subtract from the base.
  bool IsBackward;
};

/// The slots of such a stretch, in order of their offsets from the base. Empty
/// in the same cases as ComputedLayout::Slots.
std::vector<ComputedLayout::Slot> findSteps(const Listing &L,
                                            llvm::ArrayRef<Statement *> Section,
                                            const Offsets &Original,
                                            const Stretch &Where);

/// The bytes that a long jump needs in the place of \p Slot.
int64_t roomForJump(const ComputedLayout::Slot &Slot);
/// Whether each slot has room for a long jump, or can reach one with a short
/// jump.
bool hasRoomForJumps(llvm::ArrayRef<ComputedLayout::Slot> Slots);

/// Runs before anything is added. Marks the start of each slot as an entry.
std::vector<ComputedLayout> findComputedLayouts(Listing &L);

/// Runs after all is added. Restores the distances in \p Layouts, or reports
/// that it cannot. Also refuses what has changed in code that is measured or
/// counted into.
void keepLayouts(Listing &L, const Policy &P,
                 llvm::ArrayRef<ComputedLayout> Layouts);

/// Widens each distance that may have outgrown its field, or has it checked.
void guardNarrowDistances(Listing &L);
/// Refuses a function that adds to its return address.
void refuseSkippingReturns(Listing &L, llvm::ArrayRef<Statement *> Code);

} // namespace fenceline::assembly

#endif
