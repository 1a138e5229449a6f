// A *scan* is a loop that only reads, and ends on what it has read, as strlen's
// does. With masked addresses, each load would wait for the branch before it,
// and so for the load before that. So a scan masks its conditions instead:
//
//   1: addq     $32, %rdi              1: addq     $32, %rdi
//      vpcmpeqb (%rdi), %ymm0, %ymm1      vpcmpeqb (%rdi), %ymm0, %ymm1
//      vptest   %ymm1, %ymm1              vptest   %ymm1, %ymm1
//      jz       1b                        setz     %al
//                                         testq    %rsp, %rsp
//                                         cmovsq   far, %rax   # mask
//                                         testb    %al, %al
//                                         jz       2f
//                                         cmovzq   poison, %rsp
//                                         jmp      1b
//                                      2: lfence
//
// A wrong path may load a secret there. It cannot reveal it: no address depends
// on a load, nothing is stored, every step takes a fixed time, and each way out
// of the loop has a fence.

#include "Asm/MaskPlan.h"
#include "Asm/Room.h"

using namespace llvm;

namespace fenceline::assembly {

/// Longer loops are seldom scans, and the search stays linear.
static constexpr unsigned LongestScan = 6;

static bool onlyReads(const Target &X, const Block::Step &S) {
  const InstructionFacts &Facts = S.Instruction->Facts;
  if (Facts.Kind != Transfer::None)
    return Facts.Kind == Transfer::ConditionalJump ||
           Facts.Kind == Transfer::Jump;
  return !Facts.Traits.Stores && !Facts.hasVariableTime() &&
         !((Facts.Needs | Facts.Writes) & X.setOf(X.Reg.RSP));
}

/// The blocks of \p Loop whose jumps depend on a load. None if an address does.
static SmallVector<unsigned> findLoadedConditions(ArrayRef<Block> Loop) {
  RegisterSet AtHead;
  while (true) {
    SmallVector<unsigned> Found;
    RegisterSet Loaded = AtHead;
    for (auto [N, B] : enumerate(Loop))
      for (const Block::Step &S : B.Steps) {
        const InstructionFacts &Facts = S.Instruction->Facts;
        if (Facts.AddressedBy & Loaded)
          return {};
        if (Facts.Kind == Transfer::None)
          Loaded = Facts.after(Loaded, Facts.Traits.Loads);
        else if (Facts.revealed() & Loaded)
          Found.push_back(N);
      }
    if (AtHead.contains(Loaded))
      return Found;
    AtHead |= Loaded;
  }
}

/// The blocks from \p Head to \p Tail run into each other, and \p Tail jumps
/// back.
static void planScan(const Target &X, ArrayRef<Block> Blocks, unsigned Head,
                     unsigned Tail, MutableArrayRef<BlockMasks> Plans) {
  auto IsInside = [=](unsigned N) { return Head <= N && N <= Tail; };
  for (unsigned N : seq_inclusive(Head, Tail)) {
    const Block &B = Blocks[N];
    bool RunsOn = N == Tail || (B.Next == N + 1 && !IsInside(B.Target));
    if (!RunsOn || !Plans[N].IsMasked || Plans[N].Scan != Block::None ||
        B.StartsFunction || B.Escapes ||
        !all_of(B.Steps, [&](const Block::Step &S) { return onlyReads(X, S); }))
      return;
  }
  SmallVector<unsigned> Guarded =
      findLoadedConditions(Blocks.slice(Head, Tail - Head + 1));
  auto GuardOf = [&](unsigned Offset) {
    return findGuard(X, Blocks[Head + Offset].LiveOut);
  };
  if (Guarded.empty() || !all_of(Guarded, GuardOf))
    return;
  for (unsigned N : seq_inclusive(Head, Tail))
    Plans[N].Scan = Head;
  for (unsigned Offset : Guarded)
    Plans[Head + Offset].Guard = GuardOf(Offset);
}

void planScans(const Target &X, ArrayRef<Block> Blocks,
               MutableArrayRef<BlockMasks> Plans) {
  for (auto [N, B] : enumerate(Blocks))
    if (B.Target <= N && N - B.Target < LongestScan)
      planScan(X, Blocks, B.Target, N, Plans);
}

} // namespace fenceline::assembly
