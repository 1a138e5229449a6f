// Adds up the constant steps of %rsp: round each loop, and back from each exit.

#include "Audit/Code/StackUse.h"
#include "Audit/Code/Graphs.h"
#include "Audit/Code/Solver.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SCCIterator.h"

using namespace llvm;

namespace fenceline::audit {

std::optional<int64_t> stackStepOf(const Instruction &I) {
  if (I.Transfer == Control::LeaveKernel)
    return std::nullopt;
  if (I.Transfer != Control::Next || !(I.Writes & setOf(RSP)))
    return I.Transfer == Control::Stuff ? -8 : 0;
  int64_t Words = I.movesPair() ? 16 : 8;
  if (I.Operation == Op::Push)
    return -Words;
  if (I.Operation == Op::Pop)
    return I.Result == RSP ? std::nullopt : std::optional(Words);
  if (I.Width != 8)
    return std::nullopt;
  if (I.Operation == Op::Lea && I.Base == RSP && I.Index == NoReg)
    return I.Displacement;
  if (I.A != RSP)
    return std::nullopt;
  if (I.B == Imm && (I.Operation == Op::Add || I.Operation == Op::Subtract))
    return I.Operation == Op::Add ? I.Immediate : -I.Immediate;
  // These merge a state in, and change nothing on the right path.
  if ((I.Operation == Op::Or || I.Operation == Op::MoveIf) &&
      (I.Base == RIP || (setOf(I.B) & SpareRegs) || I.Stack == StackUse::Merge))
    return 0;
  return std::nullopt;
}

bool setsStackPointer(const Instruction &I) { return !stackStepOf(I); }

static std::optional<int64_t> stepOf(ArrayRef<Instruction> Code) {
  int64_t Sum = 0;
  for (const Instruction &I : Code) {
    std::optional<int64_t> Step = stackStepOf(I);
    if (!Step)
      return std::nullopt;
    Sum += *Step;
  }
  return Sum;
}

static MutableArrayRef<Instruction> codeOf(Body &F, uint32_t Block) {
  return MutableArrayRef(F.Code).slice(
      F.Blocks[Block].First, F.Blocks[Block].End - F.Blocks[Block].First);
}

/// Stores zero at %rsp, or leaves the word there as it is.
static bool touchesTop(const Instruction &I) {
  return I.Stores && I.Base == RSP && I.Index == NoReg && !I.Immediate &&
         (I.Operation == Op::Move
              ? I.A == Imm
              : (I.Operation == Op::Or || I.Operation == Op::Xor) &&
                    I.B == Imm);
}

static bool onlyProbes(Body &F, ArrayRef<uint32_t> Loop) {
  bool HasLimit = false;
  for (uint32_t N : Loop) {
    // A touch that reads sets the flags, which nothing may then use.
    bool HasWordInFlags = false;
    for (const Instruction &I : codeOf(F, N)) {
      bool Compares = I.Operation == Op::Subtract && I.Result == NoReg;
      bool Steps = I.Result == RSP && stackStepOf(I) <= 0;
      if ((HasWordInFlags && (I.Reads & FlagRegs)) || I.isCall() ||
          ((I.allReads() & setOf(RSP)) && !touchesTop(I) &&
           (I.Base == RSP ||
            !(Compares || Steps || I.Operation == Op::MoveIf))))
        return false;
      HasLimit |= Compares && (I.Reads & setOf(RSP));
      if ((I.replaces() & FlagRegs) == FlagRegs)
        HasWordInFlags = touchesTop(I);
    }
    if (HasWordInFlags)
      return false;
  }
  return HasLimit;
}

/// Whether some way round \p Loop does not bring %rsp back to where it was.
static bool drifts(Body &F, ArrayRef<Block> Graph, ArrayRef<uint32_t> Loop) {
  DenseMap<uint32_t, std::optional<int64_t>> Offsets;
  bool HasCall = false;
  for (uint32_t N : Loop) {
    Offsets[N];
    HasCall |= any_of(codeOf(F, N), [](const Instruction &I) {
      return I.isCall() || I.Transfer == Control::Stuff;
    });
  }
  Offsets[Loop.front()] = 0;
  for (uint32_t N : Loop) {
    if (!Offsets[N])
      continue;
    int64_t After = *Offsets[N] + stepOf(codeOf(F, N)).value_or(0);
    for (Edge E : Graph[N].Successors) {
      auto Next = Offsets.find(E.To);
      if (Next == Offsets.end())
        continue;
      int64_t Before = Next->second.value_or(After);
      // A callee may pop its arguments, which looks like a drift downwards.
      if (HasCall ? E.To <= N && After > Before : After != Before)
        return true;
      Next->second = HasCall ? std::max(Before, After) : Before;
    }
  }
  return false;
}

static void mark(Instruction &I, StackUse Use) {
  if (I.Stack != StackUse::Merge)
    I.Stack = Use;
}

static void markLoops(Body &F) {
  // Edges to landing pads are left out, since the unwinder sets %rsp afresh. An
  // extra last node leads to all the others, so that one traversal finds every
  // loop.
  std::vector<Block> Graph(F.Blocks.size() + 1);
  for (uint32_t N = 0; N != F.Blocks.size(); ++N) {
    Graph.back().Successors.push_back({N, EdgeKind::Unconditional});
    if (stepOf(codeOf(F, N)))
      copy_if(F.Blocks[N].Successors, std::back_inserter(Graph[N].Successors),
              [](Edge E) { return E.Kind != EdgeKind::Unwind; });
  }
  for (auto Part = scc_begin(GraphNode<Block>(Graph.data(), F.Blocks.size()));
       !Part.isAtEnd(); ++Part) {
    if (!Part.hasCycle())
      continue;
    auto Loop = to_vector(make_second_range(*Part));
    sort(Loop);
    if (!drifts(F, Graph, Loop))
      continue;
    StackUse Use = onlyProbes(F, Loop) ? StackUse::Probe : StackUse::Walk;
    for (uint32_t N : Loop)
      for (Instruction &I : codeOf(F, N))
        mark(I, Use);
  }
}

namespace {
/// How far %rsp has yet to move before the function is left.
struct Distance {
  enum class State : uint8_t { NoExit, Constant, Variable };
  State Is = State::NoExit;
  int64_t Bytes = 0;

  bool join(Distance Other) {
    if (Other.Is == State::NoExit || Is == State::Variable ||
        (Is == Other.Is && Bytes == Other.Bytes))
      return false;
    *this = Is == State::NoExit ? Other : Distance{State::Variable};
    return true;
  }

  void stepBackOver(const Instruction &I) {
    if (I.Transfer == Control::Return || I.Transfer == Control::TailCall)
      *this = {State::Constant};
    else if (std::optional<int64_t> Step = stackStepOf(I))
      Bytes += *Step;
    else
      Is = State::Variable;
  }
};
} // namespace

static void markFrames(Body &F) {
  std::vector<Distance> AtStart(F.Blocks.size());
  solveBackward(F, [&](size_t N) {
    Distance Left;
    for (Edge E : F.Blocks[N].Successors)
      if (E.Kind != EdgeKind::Unwind)
        Left.join(AtStart[E.To]);
    for (Instruction &I : reverse(codeOf(F, N))) {
      Left.stepBackOver(I);
      bool IsInFrame = Left.Is == Distance::State::Constant && Left.Bytes >= 0;
      mark(I, IsInFrame ? StackUse::InFrame : StackUse::Ordinary);
    }
    return AtStart[N].join(Left);
  });
}

static bool copiesStackPointer(const Instruction &I) {
  return I.Result != RSP &&
         (I.Operation == Op::Lea ? I.Base == RSP
                                 : I.A == RSP && I.Result != NoReg);
}

void markStackUse(Body &F) {
  for (auto [Earlier, I] : zip(F.Code, drop_begin(F.Code)))
    if (I.Result == RSP && I.B == Earlier.Result &&
        is_contained({Op::SwapBytes, Op::ShiftLeft}, Earlier.Operation))
      I.Stack = StackUse::Merge;
  // Only a function that has saved %rsp can bring it back.
  if (any_of(F.Code, setsStackPointer) && any_of(F.Code, copiesStackPointer))
    markFrames(F);
  if (any_of(F.Code, [](const Instruction &I) { return stackStepOf(I) != 0; }))
    markLoops(F);
}

} // namespace fenceline::audit
