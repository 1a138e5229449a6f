// Recognises changes of the depth counter, and branches that only choose a
// return.

#include "Audit/Code/DepthIdioms.h"
#include "Audit/Code/Solver.h"

using namespace llvm;

namespace fenceline::audit {

/// Enough for the deepest return stack that is stuffed, with fences.
static constexpr unsigned MostSteps = 2048;

/// A library finds the program's counter by adding a variable to the offset of
/// its own. Any other variable could be an index into a thread-local array.
static bool isCounterDistance(const Program &P, uint64_t Address) {
  if (std::optional<uint32_t> Import = P.File.importAt(Address))
    return P.File.Imports[*Import] == "__fenceline_depth_distance";
  return P.CounterDistances.count(Address);
}

namespace {
/// The registers that hold an offset of thread-local storage: a word of the
/// GOT or an immediate, and perhaps the counter's distance.
class ThreadOffsets {
public:
  void update(const Program &P, const Instruction &I) {
    bool IsOffset = false;
    if (I.Operation == Op::Move)
      IsOffset =
          I.A == Imm || (I.Base == RIP && P.File.isInGOT(I.Displacement));
    else if (I.Operation == Op::Add)
      IsOffset = I.Base == RIP && (Regs & setOf(I.A)) &&
                 isCounterDistance(P, I.Displacement);
    Regs &= I.isCall() ? 0 : ~I.Writes;
    if (IsOffset && I.Width == 8)
      Regs |= setOf(I.Result);
  }

  bool changesCounter(const Instruction &I) const {
    bool TakesImmediate = I.Operation == Op::Move
                              ? I.A == Imm
                              : (I.Operation == Op::ShiftLeft ||
                                 I.Operation == Op::ShiftRightSigned) &&
                                    I.B == Imm;
    RegSet Allowed = I.Seg == Segment::None ? 0 : Regs;
    return TakesImmediate && I.Stores && I.Index == NoReg &&
           !(setOf(I.Base) & ~Allowed);
  }

private:
  RegSet Regs = 0;
};

struct Path {
  uint64_t At;
  int64_t Stack = 0;
  /// The register that was pushed first, and so may be used.
  Reg Saved = NoReg;
  ThreadOffsets Offsets = {};
};
} // namespace

static bool isHarmless(const Program &P, Path &W, const Instruction &I) {
  if (I.movesPair())
    return false;
  if (I.Operation == Op::Push && W.Stack == 0 && isGeneral(I.A)) {
    W.Saved = I.A;
    W.Stack = -8;
    return true;
  }
  if (I.Operation == Op::Pop) {
    W.Stack += 8;
    return W.Stack == 0 && I.Result == std::exchange(W.Saved, NoReg);
  }
  if (I.Operation == Op::Add && I.Result == RSP && I.B == Imm) {
    W.Stack += I.Immediate;
    return W.Stack <= 0;
  }
  bool RewritesReturn = I.Base == RSP && I.Index == NoReg &&
                        I.Operation == Op::ShiftLeft && I.B == Imm &&
                        I.Immediate == 0;
  bool IsFixed = !I.accessesMemory() || I.Base == RIP || RewritesReturn ||
                 W.Offsets.changesCounter(I);
  W.Offsets.update(P, I);
  RegSet Scratch = FlagRegs | setOf(W.Saved);
  return IsFixed && !I.IsVariableTime && !(I.Writes & ~Scratch) &&
         !(I.Reads & ~Scratch & ~setOf(RSP));
}

/// Follows \p W to its return, and adds the other side of each branch to \p
/// Rest.
/// \p Steps counts the instructions of all paths.
static bool reachesReturn(const Program &P, Path W, Search<Path> &Rest,
                          unsigned &Steps) {
  while (++Steps <= MostSteps) {
    std::optional<Instruction> I = P.decodeAt(W.At);
    if (!I)
      return false;
    W.At = I->end();
    switch (I->Transfer) {
    case Control::Next:
      if (!isHarmless(P, W, *I))
        return false;
      break;
    case Control::Branch:
      Rest.add({I->target(), W.Stack, W.Saved, W.Offsets});
      break;
    case Control::Call:
      if (std::optional<Instruction> Site = P.decodeAt(I->end());
          !Site || Site->Transfer != Control::Trap)
        return false;
      W.Stack -= 8;
      [[fallthrough]];
    case Control::Jump:
      W.At = I->target();
      break;
    case Control::Return:
      return W.Stack == 0;
    default:
      return false;
    }
  }
  return false;
}

bool onlyReturns(const Program &P, uint64_t Start) {
  Search<Path> Paths;
  Paths.add({Start});
  unsigned Steps = 0;
  return Paths.run([&](Path W) { return reachesReturn(P, W, Paths, Steps); });
}

/// Whether the flags tell nothing but the depth or the stack pointer.
static bool setsPublicFlags(const Instruction &I) {
  return I.UsesCounter || (!I.accessesMemory() && I.Reads == setOf(RSP));
}

void markDepthIdioms(const Program &P, Body &F) {
  bool Stuffs = any_of(F.Code, [](const Instruction &I) {
    return I.Transfer == Control::Stuff;
  });
  bool AlwaysReturns = Stuffs && onlyReturns(P, F.Extent.Start);
  for (const Block &B : F.Blocks) {
    ThreadOffsets Offsets;
    bool HasPublicFlags = false;
    for (uint32_t N = B.First; N != B.End; ++N) {
      Instruction &I = F.Code[N];
      I.UsesCounter = Offsets.changesCounter(I);
      Offsets.update(P, I);
      if (I.Writes & FlagRegs)
        HasPublicFlags = setsPublicFlags(I);
      if (I.Transfer == Control::Branch)
        I.ChoosesReturn = AlwaysReturns ||
                          (HasPublicFlags && (onlyReturns(P, I.Address) ||
                                              onlyReturns(P, F.Extent.Start)));
    }
  }
}

} // namespace fenceline::audit
