// Saves the fences at labels under seses=lvi, where a branch starts no
// speculation of its own. A register is *settled* if it depends on no load
// since the last fence. A label needs no fence if every way to it has settled
// the registers that its block reveals:
//
//     1: addq (%rsi), %rax     # reveals %rsi, which no load here changes
//        addq $8, %rsi
//        decq %rcx
//        jnz  1b
//
// A backward data-flow analysis finds those registers for each block.

#include "Analysis/Solver.h"
#include "Asm/Graph.h"

using namespace llvm;

namespace fenceline::assembly {

/// Any other transfer has a fence of its own.
static RegisterSet revealedBefore(const Block::Step &S, RegisterSet Later) {
  const InstructionFacts &Facts = S.Instruction->Facts;
  if (Facts.Kind == Transfer::Jump)
    return Later;
  if (Facts.Kind == Transfer::ConditionalJump)
    return Later | RegisterSet::flags();
  if (Facts.Kind != Transfer::None || S.IsAltered)
    return {};
  bool Feeds = !Facts.Traits.Loads && (Later & Facts.Writes);
  return (Later - Facts.Replaces) | (Feeds ? Facts.Needs : RegisterSet()) |
         (Facts.Traits.Memory == Access::None ? RegisterSet()
                                              : Facts.AddressedBy);
}

void agreeOnSettledRegisters(Listing &L, ArrayRef<ComputedLayout> Fixed) {
  std::vector<Block> Blocks = buildGraph(L, Fixed);
  std::vector<RegisterSet> AtStart(Blocks.size());
  Solver<unsigned> Work;
  Work.scheduleAll(seq<unsigned>(Blocks.size()));
  Work.run([&](unsigned N) {
    const Block &B = Blocks[N];
    if (B.Steps.empty())
      return;
    RegisterSet Revealed;
    for (unsigned To : {B.Next, B.Target})
      if (To != Block::None)
        Revealed |= AtStart[To];
    B.Steps.back().Instruction->SettlesForNext = Revealed;
    if (B.IsEntry || B.StartsFunction)
      return;
    for (const Block::Step &S : reverse(B.Steps))
      Revealed = revealedBefore(S, Revealed);
    B.Steps.front().Instruction->IsGivenSettled = Revealed;
    if (!(std::exchange(AtStart[N], Revealed) == Revealed))
      Work.scheduleAll(B.WaysIn);
  });
}

} // namespace fenceline::assembly
