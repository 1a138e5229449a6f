// How each instruction and each edge passes taint on.

#include "Audit/Flow/Speculation.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Constants.h"

using namespace llvm;

namespace fenceline::audit {

using Top = Speculation::Top;

bool readsMemory(const Instruction &I) {
  return I.Loads || I.Operation == Op::Pop || I.Operation == Op::Leave;
}

bool writesMemory(const Instruction &I) {
  return I.Stores || I.Operation == Op::Push;
}

bool Speculation::join(const Speculation &Other) {
  auto Facts = [this] {
    return std::tuple(Tainted, CleanBytes, Armed, InBranch, AfterLoad,
                      AfterStore, StoredTaint, ReturnAddress);
  };
  auto Old = Facts();
  forEachReg(Other.Tainted & ~Tainted, [&](Reg R) {
    Sources[std::min<Reg>(R, FirstVector)] = Other.sourceOf(setOf(R));
  });
  RegSet DirtyBytes =
      (Tainted & ~CleanBytes) | (Other.Tainted & ~Other.CleanBytes);
  Tainted |= Other.Tainted;
  CleanBytes = Tainted & ~DirtyBytes;
  Armed &= WrongIf == Other.WrongIf ? Other.Armed : 0;
  InBranch |= Other.InBranch;
  AfterLoad |= Other.AfterLoad;
  AfterStore |= Other.AfterStore;
  StoredTaint |= Other.StoredTaint;
  ReturnAddress = std::max(ReturnAddress, Other.ReturnAddress);
  if (Start == NoIndex)
    Start = Other.Start;
  return Facts() != Old;
}

static void mispredict(Speculation &S, RegSet Spared, uint32_t At) {
  forEachReg(GeneralRegs & ~S.Tainted, [&S](Reg R) { S.Sources[R] = NoIndex; });
  S.Tainted |= AllRegs & ~Spared;
  S.CleanBytes = S.Armed = 0;
  S.InBranch = true;
  S.Start = At;
}

Speculation unknownEntry(const SpeculationRules &Rules) {
  Speculation S;
  if (Rules.Mispredicts)
    mispredict(S, setOf(RSP), NoIndex);
  return S;
}

static void execute(Speculation &S, const Instruction &I, uint32_t At,
                    const SpeculationRules &Rules) {
  if (I.Operation == Op::Fence) {
    Top Before = S.ReturnAddress;
    S = {};
    S.ReturnAddress = Before == Top::Stale ? Top::Stale : Top::Settled;
    return;
  }
  if (I.isCall()) {
    // The callee's last fence settles whatever it returns.
    S = unknownEntry(Rules);
    S.Start = At;
    return;
  }
  bool Disarms = I.Operation == Op::MoveIf && I.Width == 8 &&
                 I.Condition == S.WrongIf && (S.Armed & setOf(I.Result)) &&
                 I.A == I.Result && isGeneral(I.B) && !(S.Tainted & setOf(I.B));
  S.Armed &= I.Writes & FlagRegs ? 0 : ~I.Writes;
  if (Disarms) {
    S.Tainted &= ~setOf(I.Result);
    return;
  }
  bool IsSource = readsMemory(I) && (Rules.Injects || S.InBranch);
  bool IsTainted = IsSource || S.taintedAmong(I.Reads, I);
  RegSet Results = I.Writes;
  if (I.Operation == Op::Push || I.Operation == Op::Pop)
    Results &= I.Result == RSP ? AllRegs : ~setOf(RSP);
  else if (I.Operation == Op::String && I.Stores)
    Results = 0;
  if (I.Operation == Op::Leave) {
    S.Tainted =
        (S.Tainted & ~setOf(RSP)) | (S.Tainted & setOf(RBP) ? setOf(RSP) : 0);
    Results = setOf(RBP);
  }
  S.CleanBytes &= ~Results;
  if (IsTainted) {
    S.Tainted |= Results;
    forEachReg(Results,
               [&](Reg R) { S.Sources[std::min<Reg>(R, FirstVector)] = At; });
  } else {
    S.Tainted &= ~(Results & ~I.Keeps);
    if (I.Width == 1 && I.Operation != Op::Other)
      S.CleanBytes |= S.Tainted & setOf(I.Result);
  }

  if (readsMemory(I) || writesMemory(I))
    S.Start = S.InBranch && Rules.SparesConstants ? S.Start : At;
  S.AfterLoad |= readsMemory(I);
  S.AfterStore |= writesMemory(I);
  S.StoredTaint |= writesMemory(I) && IsTainted;
  if (I.Stores && I.Base == RSP && I.Index == NoReg && I.Displacement == 0 &&
      I.AccessSize == 8 && I.Seg == Segment::None)
    S.ReturnAddress = Top::Written;
  else if ((I.Writes & setOf(RSP)) || I.Stores || I.Transfer == Control::Stuff)
    S.ReturnAddress = Top::Stale;
}

bool followSpeculation(
    const Program &P, const Body &F, const Speculation &Entry,
    const SpeculationRules &Rules,
    function_ref<void(const Instruction &, const Speculation &)> Visit) {
  std::vector<RegSet> Pinned(F.Blocks.size(), setOf(RSP));
  if (Rules.SparesConstants)
    Pinned = findPinnedRegisters(P, F);

  Solver<Speculation> S(F);
  S.reach(0, Entry);
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, unknownEntry(Rules));
  if (!S.run([&](const Block &B, Speculation &State) {
        for (const Instruction &I : F.codeOf(B))
          execute(State, I, F.indexOf(I), Rules);
        const Instruction &Last = F.Code[B.End - 1];
        if (Rules.Mispredicts && Last.Transfer == Control::IndirectJump)
          mispredict(State, setOf(RSP), B.End - 1);
        RegSet Settled = GeneralRegs & ~State.Tainted;
        // Only the fence modes that inject assume that cmov is not predicted.
        bool MayDisarm = Rules.Injects && Last.Transfer == Control::Branch &&
                         Last.Condition != NoCondition &&
                         !State.taintedAmong(Last.Reads, Last);
        // A wrong choice of return is harmless, unless nothing at all may run.
        if (Rules.Mispredicts && Last.Transfer == Control::Branch &&
            !(Last.ChoosesReturn && Rules.SparesConstants))
          mispredict(State, Pinned[&B - F.Blocks.data()], B.End - 1);
        for (Edge E : B.Successors) {
          if (Last.Transfer == Control::Branch) {
            State.Armed = MayDisarm ? Settled : 0;
            State.WrongIf = Last.Condition ^ (E.Kind == EdgeKind::Taken);
          }
          S.reach(E.To, State);
        }
      }))
    return false;
  S.replay([&](const Block &B, Speculation &State) {
    for (const Instruction &I : F.codeOf(B)) {
      Visit(I, State);
      execute(State, I, F.indexOf(I), Rules);
    }
  });
  return true;
}

} // namespace fenceline::audit
