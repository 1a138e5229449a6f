// Two forward data-flow analyses. One follows the offset of %rsp from the place
// where it was given or aligned, and gives up where two ways disagree:
//
//        subq $24, %rsp       # offset -24
//     1: popq %rax            # -24 from above, -16 from below: a pointer
//        jnz  1b
//
// The other finds where %rsp has been overwritten and not yet used as an
// address. Both assume that a function is called with a stack, and that a
// callee returns with %rsp as it was.

#include "Asm/StackPointer.h"
#include "Analysis/Solver.h"
#include "Asm/Room.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {
struct Position {
  enum : uint8_t { Unreached, Known, Unknown } Is = Unreached;
  /// The instruction that aligned it, or that gave up the return address. Null
  /// for the function's entry.
  const Statement *Origin = nullptr;
  int64_t Offset = 0;
  bool IsCalledFromOutside = false, MayHaveArguments = false;
  /// Whether any code so far, a caller's too, may have stored below %rsp.
  bool HasUsedRedZone = false;
  /// The registers whose push would be more than a part of the prologue.
  RegisterSet Used = {};

  /// Returns whether this has changed.
  bool join(const Position &Other) {
    auto Parts = [this] {
      return std::tuple(Is, IsCalledFromOutside, MayHaveArguments,
                        HasUsedRedZone, Used);
    };
    auto Old = Parts();
    if (Is == Unreached)
      *this = Other;
    if (std::tie(Is, Origin, Offset) !=
        std::tie(Other.Is, Other.Origin, Other.Offset))
      Is = Unknown;
    IsCalledFromOutside |= Other.IsCalledFromOutside;
    MayHaveArguments |= Other.MayHaveArguments;
    HasUsedRedZone |= Other.HasUsedRedZone;
    Used |= Other.Used;
    return !(Old == Parts());
  }
};
} // namespace

void seeThroughCopies(const Target &X, const Block &B) {
  RegisterSet Stack = X.setOf(X.Reg.RSP), Copy;
  int64_t Distance = 0;
  for (const Block::Step &S : B.Steps) {
    InstructionFacts &Facts = S.Instruction->Facts;
    bool IsSum = Facts.Displacement && !S.IsAltered;
    if (IsSum && Facts.Advances == Stack && !(Facts.Writes & Stack)) {
      std::tie(Copy, Distance) = std::pair(Facts.Writes, *Facts.Displacement);
    } else if (IsSum && Copy && Facts.Advances == Copy &&
               Facts.Writes == Stack) {
      Facts.StackStep = Distance + *Facts.Displacement;
      Facts.Advances = Stack;
      // No mask for a later use of the copy may come before this.
      Facts.Writes |= std::exchange(Copy, {});
    } else if (IsSum && Copy && Facts.AddressedBy == Copy &&
               Facts.Traits.Memory == Access::Operand &&
               !(Facts.Writes & (Copy | Stack))) {
      Facts.AddressedBy = Stack;
      *Facts.Displacement += Distance;
    } else if (((Facts.Needs | Facts.Writes) & Copy) || Facts.StackStep != 0 ||
               S.IsAltered || Facts.Traits.Memory == Access::Unknown) {
      Copy = {};
    }
  }
}

static void followArguments(const Target &X, const InstructionFacts &Facts,
                            Position &At) {
  bool Stores =
      Facts.Traits.Stores && Facts.AddressedBy.contains(X.setOf(X.Reg.RSP));
  bool Saves = Stores && Facts.Traits.Memory == Access::Stack && Facts.Names &&
               !(Facts.Names & At.Used);
  At.MayHaveArguments |= Stores && !Saves;
  At.Used |= Facts.Writes | (Saves ? Facts.Names : RegisterSet());
  // A push of %rax only aligns the frame, and stores no argument.
  if (Facts.StackStep != 0 && (!Saves || Facts.Names == X.setOf(X.Reg.RAX)))
    At.Used = RegisterSet::all();
}

static Position positionAfter(const Target &X, const Block &B, Position At) {
  for (const Block::Step &S : B.Steps) {
    const InstructionFacts &Facts = S.Instruction->Facts;
    if (Facts.Kind != Transfer::None)
      continue;
    followArguments(X, Facts, At);
    At.HasUsedRedZone |= mayReachBelowStack(X, Facts);
    bool Overwrites = Facts.Traits.Stores && accessesFrame(X, Facts) &&
                      std::abs(At.Offset + *Facts.Displacement) < 8;
    // A prefix may change the size of a push, or of a sum.
    if (Facts.StackStep == 0 || (Facts.StackStep && !S.IsAltered))
      At.Offset += *Facts.StackStep;
    else if (Facts.Aligns && !S.IsAltered)
      std::tie(At.Origin, At.Offset) = std::pair(S.Instruction, 0);
    else
      At.Is = Position::Unknown;
    if (!At.Origin && (Overwrites || At.Offset > 0))
      At.Origin = S.Instruction;
  }
  return At;
}

static std::vector<Position> findPositions(const Target &X,
                                           ArrayRef<Block> Blocks) {
  std::vector<Position> AtStart(Blocks.size());
  Solver<unsigned> Work;
  auto Reach = [&](unsigned N, const Position &At) {
    if (N != Block::None && AtStart[N].join(At))
      Work.schedule(N);
  };
  Position Called = {Position::Known};
  Called.Used = volatileRegisters(X) - X.setOf(X.Reg.RAX);
  for (auto [N, B] : enumerate(Blocks)) {
    Position At = Called;
    At.Is = B.InheritsStack ? Position::Unknown : Position::Known;
    At.HasUsedRedZone = B.InheritsStack;
    At.IsCalledFromOutside = B.IsEntry || B.WaysIn.empty();
    if (At.IsCalledFromOutside || B.StartsFunction || N == 0)
      Reach(N, At);
  }
  Work.run([&](unsigned N) {
    const Block &B = Blocks[N];
    Position At = positionAfter(X, B, AtStart[N]);
    Reach(B.Next, At);
    Called.HasUsedRedZone = At.HasUsedRedZone;
    Reach(B.LikelyTarget, B.lastKind() == Transfer::Call ? Called : At);
  });
  return AtStart;
}

/// Finds the blocks in which %rsp may hold any number, which could look like a
/// poisoned state. Once %rsp has served as a whole address, it holds no such
/// number.
static SetVector<unsigned> findData(const Target &X, ArrayRef<Block> Blocks) {
  RegisterSet Stack = X.setOf(X.Reg.RSP);
  SetVector<unsigned> Found;
  auto Follow = [&](const Block &B, bool IsData) {
    for (const Block::Step &S : B.Steps) {
      const InstructionFacts &Facts = S.Instruction->Facts;
      if (accessesFrame(X, Facts) || Facts.Traits.Memory == Access::Stack)
        IsData = false;
      if (Facts.Kind == Transfer::None && Facts.Writes.contains(Stack) &&
          !(Facts.Advances == Stack) && !Facts.Aligns)
        IsData = true;
    }
    for (unsigned To : {B.Next, B.LikelyTarget})
      if (IsData && To != Block::None && B.lastKind() != Transfer::Call)
        Found.insert(To);
  };
  for (const Block &B : Blocks)
    Follow(B, B.InheritsStack || (B.IsEntry && !B.StartsFunction));
  for (size_t N = 0; N != Found.size(); ++N)
    Follow(Blocks[Found[N]], true);
  return Found;
}

std::vector<StackFacts> findStackFacts(const Target &X,
                                       ArrayRef<Block> Blocks) {
  std::vector<StackFacts> All;
  for (auto [B, Start] : zip(Blocks, findPositions(X, Blocks))) {
    Position End = positionAfter(X, B, Start);
    All.push_back(
        {Start.Is == Position::Known ? StackUse::Frame : StackUse::Pointer,
         End.Is == Position::Known && !End.Origin && End.Offset == 0,
         End.IsCalledFromOutside,
         End.MayHaveArguments || End.Is != Position::Known,
         !End.HasUsedRedZone && !B.MayUseRedZone});
  }
  for (unsigned N : findData(X, Blocks))
    All[N].Use = StackUse::Data;
  return All;
}

} // namespace fenceline::assembly
