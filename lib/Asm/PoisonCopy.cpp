// An edge that may lead to a return has to keep the low bits of %rsp, which
// takes four or five instructions. A function that branches much before it
// first needs %r11 or the stack, as memcpy does, works the value out only once:
//
//     movq   %r11, -32(%rsp)
//     movq   %rsp, %r11        # and its top byte is set
//     ...
//     cmovbq %r11, %rsp        # on each edge
//     ...
//     movq   -32(%rsp), %r11   # at a return, or an edge to other code
//
// The copy is made at the start of a function alone, so no loop pays for it.

#include "Analysis/Solver.h"
#include "Asm/MaskPlan.h"
#include "Asm/Room.h"
#include "llvm/ADT/IntEqClasses.h"

using namespace llvm;

namespace fenceline::assembly {

/// With fewer, the copy costs as much as it saves.
static constexpr unsigned FewestBranches = 3;

static bool canHoldCopy(const Target &X, const Block &B,
                        const BlockMasks &Plan) {
  RegisterSet Holder = X.setOf(X.Reg.R11), Stack = X.setOf(X.Reg.RSP);
  // A dead register could be taken for another use.
  if (!Plan.IsMasked || !Plan.Returns || !(Plan.MayPark & Holder) ||
      !(B.LiveOut & Holder) || (Plan.OnEntry & Holder) ||
      B.lastKind() == Transfer::Call || B.lastKind() == Transfer::Fence ||
      (B.Escapes && B.lastKind() != Transfer::Return))
    return false;
  return all_of(zip(B.Steps, Plan.BeforeStep), [&](auto Pair) {
    auto [S, Masks] = Pair;
    const InstructionFacts &Facts = S.Instruction->Facts;
    return (Facts.Kind == Transfer::Return ||
            !((Facts.Needs | Facts.Writes | Masks) & (Holder | Stack))) &&
           (!Masks || findRoom(X, S.LiveBefore, Plan.MayPark - Masks - Holder));
  });
}

void planPoisonCopies(const Target &X, ArrayRef<Block> Blocks,
                      MutableArrayRef<BlockMasks> Plans) {
  Solver<unsigned> Lacking;
  for (auto [N, B] : enumerate(Blocks)) {
    Plans[N].HoldsCopy =
        (B.StartsFunction || !B.WaysIn.empty()) && canHoldCopy(X, B, Plans[N]);
    if (!Plans[N].HoldsCopy)
      Lacking.schedule(N);
  }
  auto Inherits = [&](unsigned N) {
    return N != Block::None && Plans[N].HoldsCopy && !Blocks[N].StartsFunction;
  };
  Lacking.run([&](unsigned N) {
    for (unsigned To : {Blocks[N].Next, Blocks[N].Target})
      if (Inherits(To)) {
        Plans[To].HoldsCopy = false;
        Lacking.schedule(To);
      }
  });

  // Functions that jump into each other have to agree.
  IntEqClasses Regions(Blocks.size());
  for (auto [N, B] : enumerate(Blocks))
    if (Inherits(N))
      for (unsigned From : B.WaysIn)
        Regions.join(N, From);
  Regions.compress();
  std::vector<unsigned> Branches(Regions.getNumClasses());
  for (auto [N, B] : enumerate(Blocks))
    Branches[Regions[N]] += isConditional(B.lastKind());
  for (auto [N, Plan] : enumerate(Plans)) {
    Plan.HoldsCopy &= Branches[Regions[N]] >= FewestBranches;
    if (Plan.HoldsCopy)
      Plan.MayPark -= X.setOf(X.Reg.R11);
  }
}

} // namespace fenceline::assembly
