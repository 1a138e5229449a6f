// Where wrong paths start, how they cross calls, and when they are merged.

#include "Audit/Flow/WrongPaths.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"
#include "Audit/Flow/Slots.h"

using namespace llvm;

namespace fenceline::audit {

using Kind = WrongPath::Kind;
using Cause = WrongPath::Cause;

/// Past this many, wrong paths are merged whatever their flags.
static constexpr size_t MostPaths = 12;

bool Carriers::meet(const Carriers &Other) {
  bool Changed = (Zero & ~Other.Zero) || (Ones & ~Other.Ones) ||
                 (Poisoned & ~Other.Poisoned);
  Zero &= Other.Zero;
  Ones &= Other.Ones;
  Poisoned &= Other.Poisoned;
  return Changed;
}

bool hasStateInStackPointer(const Machine &M) {
  const Value &Stack = M.General[RSP];
  return Stack.From == Anchor::Nowhere ||
         (M.HasHighStack ? isPoisonedKernelStack(Stack)
                         : Stack.Ones & Value::SignBit);
}

static bool hasStateInData(const Machine &Right, const Machine &Wrong) {
  for (auto [R, W] : zip(Right.General, Wrong.General))
    if (R.isZero() && W.isAllOnes())
      return true;
  // An `asm` statement sets only the top bits.
  if (const Value &State = Wrong.General[R10]; Right.General[R10].isZero() &&
                                               !State.isConstant() &&
                                               (State.Ones & Value::SignBit))
    return true;
  for (const Machine::Slot &W : Wrong.Slots)
    if (W.Contents.isAllOnes())
      for (const Machine::Slot &R : Right.Slots)
        if (R.From == W.From && R.Offset == W.Offset && R.Contents.isZero())
          return true;
  return false;
}

bool Paths::carriesState(const WrongPath &W) const {
  return hasStateInStackPointer(W.M) || hasStateInData(Right, W.M);
}

static bool merge(WrongPath &Into, const WrongPath &Other) {
  // The latest cause is the nearest to the leak.
  if (Other.Start != NoIndex && Other.Why != Cause::Tracked) {
    Into.Why = Other.Why;
    Into.Start = Other.Start;
  }
  return Into.M.join(Other.M);
}

void Paths::settle() {
  enum : uint64_t { InData = 1, Replaced, InStack, AfterBranch, FromElsewhere };
  for (WrongPath &W : Wrong) {
    // A variable that is -1 on an edge where it should be 0 looks like a state.
    // While %r10 is still clean, the real update may be yet to come.
    bool AwaitsUpdate = W.Why == Cause::Branch && W.M.General[R10].isZero();
    uint64_t Class = hasStateInData(Right, W.M) && !AwaitsUpdate ? InData
                     : W.M.General[RSP].From == Anchor::Nowhere  ? Replaced
                     : hasStateInStackPointer(W.M)               ? InStack
                     : W.Why == Cause::Branch ? AfterBranch
                                              : FromElsewhere;
    if (Class <= InStack)
      W.Why = Cause::Tracked;
    bool KeepsFlags = Class > InStack && Wrong.size() <= MostPaths;
    W.Key = uint64_t(W.Is) << 40 | Class << 32 |
            (KeepsFlags ? W.M.Flags : AnyOutcome);
  }
  for (size_t N = 1; N < Wrong.size();) {
    WrongPath *Same =
        std::find_if(Wrong.begin(), &Wrong[N],
                     [&](const WrongPath &W) { return W.Key == Wrong[N].Key; });
    if (Same == &Wrong[N]) {
      ++N;
      continue;
    }
    merge(*Same, Wrong[N]);
    Wrong.erase(&Wrong[N]);
  }
}

bool Paths::join(const Paths &Other) {
  bool Changed = Right.join(Other.Right);
  for (const WrongPath &Theirs : Other.Wrong) {
    uint64_t Key = Theirs.Key;
    auto HasKey = [&Key](const WrongPath &W) { return W.Key == Key; };
    if (Wrong.size() > MostPaths && none_of(Wrong, HasKey))
      Key |= AnyOutcome;
    if (WrongPath *Same = find_if(Wrong, HasKey); Same != Wrong.end()) {
      Changed |= merge(*Same, Theirs);
    } else {
      Wrong.emplace_back(Theirs).Key = Key;
      Changed = true;
    }
  }
  return Changed;
}

Carriers Paths::carriers() const {
  Carriers C;
  C.Ones &= Right.allOnes();
  forEachReg(SpareRegs, [&](Reg R) {
    if (!Right.General[R].isZero())
      C.Zero &= ~setOf(R);
  });
  for (const WrongPath &W : Wrong)
    if (W.Is != Kind::WithoutState)
      C.Poisoned &= (W.M.allOnes() & SpareRegs) |
                    (hasStateInStackPointer(W.M) ? setOf(RSP) : 0);
  return C;
}

namespace {
class Follower {
public:
  Follower(const Program &P, const Body &F, ArrayRef<Summary> Summaries,
           const PathRules &Rules)
      : P(P), F(F), Own(Summaries[P.functionAt(F.Extent.Start)]),
        Summaries(Summaries), Rules(Rules), GeneralCount(generalCountOf(F)) {}

  Paths atEntry() const;
  Paths atOrphan(const Block &B) const;
  void run(const Block &B, Paths &All, PathObserver &Observer) const;
  void leave(const Block &B, Paths &All, Solver<Paths> &S) const;

private:
  bool isStrong() const { return Rules.Secrets == World::SecretEverything; }
  WrongPath goWrong(const Machine &Right, Cause Why, uint32_t Start) const;
  WrongPath arrival(const Machine &Right, uint64_t Place, Cause Why,
                    uint32_t Start) const;
  void call(const Instruction &I, Paths &All) const;
  void branch(const Instruction &I, bool IsTaken, Paths &All) const;

  const Program &P;
  const Body &F;
  const Summary &Own;
  ArrayRef<Summary> Summaries;
  const PathRules &Rules;
  unsigned GeneralCount;
};
} // namespace

static void setRightValues(Machine &M, const Carriers &C, RegSet Regs) {
  forEachReg(Regs & (C.Zero | C.Ones), [&](Reg R) {
    M.General[R] = Value::constant(C.Zero & setOf(R) ? 0 : ~0ULL);
  });
}

static void setWrongValues(Machine &M, const Carriers &C, RegSet Regs) {
  M.forget(Regs & SpareRegs);
  forEachReg(Regs & SpareRegs & C.Poisoned,
             [&M](Reg R) { M.General[R] = Value::constant(~0ULL); });
  if (M.General[RSP].isConstant() && hasStateInStackPointer(M))
    return;
  M.stackBitsAsWrong() = C.Poisoned & setOf(RSP) ? Value::SignBit : 0;
  M.stackBitsAsRight() = 0;
}

WrongPath Follower::goWrong(const Machine &Right, Cause Why,
                            uint32_t Start) const {
  WrongPath W = {Right, Kind::Real, Why, Start};
  if (isStrong())
    W.M.makeSecret(AllRegs & ~Right.pinned(), NoIndex);
  return W;
}

/// A path that was meant for some other place, and has that place's registers.
WrongPath Follower::arrival(const Machine &Right, uint64_t Place, Cause Why,
                            uint32_t Start) const {
  Machine M(GeneralCount, Anchor::Frame, Right.HasHighStack);
  M.General[RSP] = Right.General[RSP];
  M.stackBitsAsRight() = 0;
  WrongPath W = goWrong(M, Why, Start);
  // At the strong level, only what the transfer itself used is trusted.
  if (!isStrong())
    forEachReg(M.generalRegs() & ~setOf(RSP), [&](Reg R) {
      W.M.General[R] = Value::at(Anchor::Elsewhere, Place);
    });
  return W;
}

Paths Follower::atEntry() const {
  Paths All = {Machine(GeneralCount, Anchor::Frame, Rules.HasHighStack), {}};
  uint32_t First = F.Blocks[0].First;
  WrongPath Bare = goWrong(All.Right, Cause::Entry, First);
  Bare.M.stackBitsAsRight() = 0;
  setRightValues(All.Right, Own.Entry, SpareRegs);
  if (!Rules.CrossesCalls)
    return All;
  if (!Rules.PassesState || (isStrong() && F.isCalledByAnyCode()))
    All.Wrong.push_back(Bare);
  if (Rules.PassesState) {
    if (!Own.NeedsState && !F.Callers.empty())
      All.Wrong.emplace_back(Bare).Is = Kind::WithoutState;
    Carriers Given = Own.Entry;
    if (!Own.takesStateInRegister())
      Given.Poisoned |= setOf(RSP);
    setWrongValues(Bare.M, Given, SpareRegs);
    Bare.Start = NoIndex;
    if (Own.StackGiven)
      Bare.M.General[RSP] = *Own.StackGiven;
    if (Own.StackGiven || !Own.ComparesStack)
      All.Wrong.push_back(Bare);
  }
  if (Own.SecretsGiven && !Own.RevealsSecretsGiven) {
    Bare.M.makeSecret(Own.SecretsGiven, NoIndex);
    All.Wrong.emplace_back(Bare).Is = Kind::WithSecrets;
  }
  All.settle();
  return All;
}

Paths Follower::atOrphan(const Block &B) const {
  Paths All = {Machine(GeneralCount, Anchor::MovedFrame, Rules.HasHighStack),
               {}};
  All.Wrong.push_back(
      arrival(All.Right, F.Code[B.First].Address, Cause::Target, B.First));
  All.settle();
  return All;
}

/// What a `ret` has popped that was mispredicted to the end of \p Call. No
/// other call ends inside this one.
static Value otherReturnAddress(const Program &P, const Instruction &Call) {
  Value V = Value::at(Anchor::Elsewhere, Call.end());
  V.Size = Call.Size;
  V.Ones = P.File.Linux.onesOfReturnAddress();
  return V;
}

void Follower::call(const Instruction &I, Paths &All) const {
  // Code outside may be hardened or not. Either way %rsp comes back poisoned.
  Summary Outside;
  Outside.Exit = {0, 0, Rules.PassesState ? setOf(RSP) : 0};
  Outside.ReturnsOnWrongPath = Outside.NeedsState = Outside.MayGoWrong = true;
  bool IsKnown = P.certainCallee(I) != NoIndex && !Summaries[I.Callee].IsPlain;
  const Summary &Callee = IsKnown ? Summaries[I.Callee] : Outside;

  RegSet Clobbered = clobbersOf(P, I);
  Value Site = Value::at(Anchor::Image, I.end());
  uint32_t At = F.indexOf(I);
  All.settle();
  All.Right.call(Clobbered, Site);
  Machine Before = All.Right;
  setRightValues(All.Right, Callee.Exit, Clobbered);

  erase_if(All.Wrong, [&](WrongPath &W) {
    bool HasState = Callee.takesStateInRegister() ? W.Is != Kind::WithoutState
                                                  : hasStateInStackPointer(W.M);
    // A missing state was reported at the call, and once is enough.
    bool IsTracked = HasState || Callee.NeedsState || !Rules.PassesState;
    W.M.call(Clobbered, Site);
    Value Stack = W.M.General[RSP];
    bool WasReplaced = Stack.From == Anchor::Nowhere;
    if (IsTracked && Rules.CrossesCalls)
      setWrongValues(W.M, Callee.Exit, Clobbered);
    // Any other callee may set more of the top bits, or give up the state.
    if (WasReplaced && !Callee.LeavesStackAlone) {
      Stack.Zeros = 0;
      if (W.M.HasHighStack || !(Callee.Exit.Poisoned & setOf(RSP)))
        Stack = {};
    }
    if (WasReplaced)
      W.M.General[RSP] = Stack;
    if (isStrong())
      W.M.makeSecret(Clobbered, NoIndex);
    return Rules.CrossesCalls && !(IsTracked ? Callee.ReturnsOnWrongPath
                                             : Callee.ReturnsWithoutState);
  });
  if (!Rules.CrossesCalls)
    return;
  if (Callee.ReturnsOnWrongPath && Callee.MayGoWrong) {
    WrongPath W = goWrong(Before, Cause::Tracked, At);
    setWrongValues(W.M, Callee.Exit, Clobbered);
    if (isStrong())
      W.M.makeSecret(Clobbered, NoIndex);
    All.Wrong.push_back(std::move(W));
  }
  for (WrongPath &W : All.Wrong)
    if (W.Why == Cause::Tracked && !All.carriesState(W)) {
      W.Why = Cause::Callee;
      W.Start = At;
    }
  All.settle();
  if (I.isTailCall())
    return;
  All.Wrong.push_back(arrival(All.Right, I.end(), Cause::Return, At));
  All.Wrong.back().M.call(0, otherReturnAddress(P, I));
}

/// A conditional move from or into %rsp gives values that have nothing in
/// common, so each outcome gets a path of its own.
static void splitAtMove(const Instruction &I, Paths &All) {
  if (I.Operation != Op::MoveIf ||
      (I.B != RSP && (I.Result != RSP || I.Base != RIP)))
    return;
  Outcomes True = outcomesWhere(I.Condition);
  for (size_t N = All.Wrong.size(); N-- != 0;) {
    Machine &M = All.Wrong[N].M;
    if (!(M.Flags & True) || !(M.Flags & ~True) ||
        (M.secrets() & I.Reads & FlagRegs))
      continue;
    WrongPath Other = All.Wrong[N];
    M.Flags &= True;
    Other.M.Flags &= ~True;
    All.Wrong.push_back(std::move(Other));
  }
}

/// A return site may ask whether %r11 is a copy of the stack pointer, to read
/// the popped address through it.
static bool comparesStackWithCopy(const Instruction &I) {
  return I.Operation == Op::Subtract && I.Result == NoReg && I.Width == 8 &&
         I.A == RSP && I.B == R11;
}

/// Either answer gets a path of its own, which the flags keep apart.
static void splitByCopy(Paths &All) {
  for (size_t N = All.Wrong.size(); N-- != 0;) {
    WrongPath Same = All.Wrong[N];
    All.Wrong[N].M.Flags = outcomesWhere(IfNotEqual);
    Same.M.Flags = outcomesWhere(IfEqual);
    Same.M.assumeStackCopy(R11);
    All.Wrong.push_back(std::move(Same));
  }
}

void Follower::run(const Block &B, Paths &All, PathObserver &Observer) const {
  for (const Instruction &I : F.codeOf(B)) {
    if (I.Operation == Op::Nop)
      continue;
    if (I.Operation == Op::Fence) {
      All.Wrong.clear();
      continue;
    }
    Observer.before(I, All);
    splitAtMove(I, All);
    All.Right.execute(I, F.indexOf(I), P.File, World::Right);
    for (WrongPath &W : All.Wrong) {
      W.M.execute(I, F.indexOf(I), P.File, Rules.Secrets);
      if (I.Operation == Op::MoveIf && All.carriesState(W))
        W.Why = Cause::Tracked;
    }
    if (comparesStackWithCopy(I))
      splitByCopy(All);
    if (I.isCall() || I.isTailCall())
      call(I, All);
    if (I.isTailCall() || I.Transfer == Control::Return)
      Observer.atExit(I, All);
  }
}

void Follower::branch(const Instruction &I, bool IsTaken, Paths &All) const {
  Outcomes Agreeing = AnyOutcome, Disagreeing = All.Right.Flags;
  if (I.Condition != NoCondition) {
    Agreeing = outcomesWhere(IsTaken ? I.Condition : I.Condition ^ 1);
    Disagreeing &= ~Agreeing;
  }
  if (Disagreeing && !I.ChoosesReturn) {
    All.Wrong.push_back(goWrong(All.Right, Cause::Branch, F.indexOf(I)));
    All.Wrong.back().M.assume(Disagreeing);
  }
  All.Right.assume(Agreeing);
}

void Follower::leave(const Block &B, Paths &All, Solver<Paths> &S) const {
  const Instruction &Last = F.Code[B.End - 1];
  bool HasSlot = Last.Transfer == Control::IndirectJump && !isStrong() &&
                 jumpsThroughSlot(F, B);
  All.settle();
  for (Edge E : B.Successors) {
    if (E.Kind == EdgeKind::Unconditional) {
      S.reach(E.To, All);
      continue;
    }
    Paths Next = All;
    uint32_t First = F.Blocks[E.To].First;
    uint64_t Place = F.Code[First].Address;
    if (E.Kind == EdgeKind::Taken || E.Kind == EdgeKind::NotTaken) {
      branch(Last, E.Kind == EdgeKind::Taken, Next);
      if (B.End - B.First > 1 && comparesStackWithCopy(F.Code[B.End - 2]) &&
          Next.Right.Flags == outcomesWhere(IfEqual))
        Next.Right.assumeStackCopy(R11);
    } else if (E.Kind == EdgeKind::Fault) {
      Next.Wrong.clear();
    } else if (E.Kind == EdgeKind::Unwind) {
      // The unwinder keeps no state, and arrives by an indirect jump.
      Next.Right.forget(AllRegs & ~CalleeSaved);
      Next.Wrong = {arrival(Next.Right, Place, Cause::Target, First)};
    } else {
      Next.Right.arriveBy(Last, Value::at(Anchor::Image, Place));
      WrongPath W = arrival(Next.Right, Place, Cause::Target, First);
      W.M.arriveBy(Last, Value::at(Anchor::Elsewhere, Place));
      if (auto Slot = HasSlot ? P.slotNamedAt(Place) : std::nullopt) {
        Next.Right.General[R10] = Value::at(Anchor::Image, *Slot);
        W.M.General[R10] = Value::at(Anchor::Elsewhere, *Slot);
      }
      // Earlier wrong paths have all ones in the slot's address and in the
      // target. They get the new path's values, so that merging does not lose
      // how all of them differ from the right path.
      for (WrongPath &Earlier : Next.Wrong)
        if (HasSlot)
          for (Reg R : {Reg(R10), Last.A})
            if (Earlier.M.General[R].isAllOnes())
              Earlier.M.General[R] = W.M.General[R];
      Next.Wrong.push_back(std::move(W));
    }
    Next.settle();
    S.reach(E.To, Next);
  }
}

bool followPaths(const Program &P, const Body &F, ArrayRef<Summary> Summaries,
                 const PathRules &Rules, PathObserver &Searching,
                 PathObserver &Final) {
  Follower Follow(P, F, Summaries, Rules);
  Solver<Paths> S(F);
  S.reach(0, Follow.atEntry());
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, Follow.atOrphan(F.Blocks[Orphan]));
  if (!S.run([&](const Block &B, Paths &All) {
        Follow.run(B, All, Searching);
        Follow.leave(B, All, S);
      }))
    return false;
  S.replay([&](const Block &B, Paths &All) { Follow.run(B, All, Final); });
  return true;
}

} // namespace fenceline::audit
