// Proves slh=loads and slh=strong. Flow/WrongPaths.h follows the wrong paths of
// one function, and Leaks.h says what each instruction reveals on them. This
// file blames each leak on its cause: the missing mask, or the edge, entry or
// return site at which the state was lost.
//
// A function relies on a summary of each callee, such as whether it returns
// with the state. Summaries start optimistic. When one gets worse, the
// functions that relied on it are analysed again, until nothing changes.

#include "Audit/Checks/Checks.h"
#include "Audit/Checks/DeadSites.h"
#include "Audit/Checks/Leaks.h"
#include "Audit/Code/Solver.h"
#include "Audit/Instructions/Decoder.h"

using namespace llvm;

namespace fenceline::audit {

using Kind = WrongPath::Kind;
using Cause = WrongPath::Cause;

namespace {
struct Outcome {
  struct Call {
    uint32_t Callee;
    Carriers Given;
    RegSet Secrets;
    std::vector<Value> Stacks = {};
  };

  Summary Own;
  std::vector<Call> Calls;
  PackedFindings Found;
};

/// Drops each path that has nothing more to tell: a trial path that has leaked,
/// or a real one that has leaked for want of a state. Following that one
/// further would only bury the cause in its effects.
class Pruner : public PathObserver {
public:
  Pruner(const LeakDetector &Detect, Summary &Own, FindingList &List)
      : Detect(Detect), Own(Own), List(List) {}
  virtual ~Pruner() = default;

  void before(const Instruction &I, Paths &All) override;
  void atExit(const Instruction &I, Paths &All) override;

protected:
  void report(Leak L, const Instruction &I, const WrongPath &W,
              const Paths &All);

  const LeakDetector &Detect;
  Summary &Own;
  FindingList &List;
};

class Reporter final : public Pruner {
public:
  Reporter(const LeakDetector &Detect, Outcome &Out, FindingList &List)
      : Pruner(Detect, Out.Own, List), Out(Out) {}

  void before(const Instruction &I, Paths &All) override;
  void atExit(const Instruction &I, Paths &All) override;

private:
  Outcome &Out;
};
} // namespace

void Pruner::before(const Instruction &I, Paths &All) {
  erase_if(All.Wrong, [&](const WrongPath &W) {
    if (W.Is == Kind::Real) {
      std::optional<Leak> L =
          All.carriesState(W) ? std::nullopt : Detect.before(I, W.M);
      if (L)
        report(*L, I, W, All);
      return L.has_value();
    }
    bool &Leaks =
        W.Is == Kind::WithoutState ? Own.NeedsState : Own.RevealsSecretsGiven;
    return Leaks = Leaks || Detect.before(I, W.M);
  });
}

void Pruner::atExit(const Instruction &, Paths &All) {
  for (const WrongPath &W : All.Wrong)
    Own.ReturnsWithoutState |= W.Is == Kind::WithoutState;
}

static Rule blame(Cause Why) {
  switch (Why) {
  case Cause::Tracked:
  case Cause::Callee:
    return Rule::SLHState;
  case Cause::Entry:
    return Rule::SLHEntry;
  case Cause::Branch:
    return Rule::SLHEdge;
  case Cause::Return:
    return Rule::SLHReturnSite;
  case Cause::Target:
    return Rule::SLHTarget;
  }
  llvm_unreachable("unknown cause");
}

void Pruner::report(Leak L, const Instruction &I, const WrongPath &W,
                    const Paths &All) {
  uint32_t Sink = Detect.F.indexOf(I);
  bool IsInRegister = L.In < Mem;
  bool IsSecret = W.M.secrets() & setOf(L.In);
  FindingList::Trail Path = {W.Start, IsSecret ? W.M.sourceOf(L.In) : NoIndex,
                             Sink};
  std::string Detail = IsInRegister ? "in " + registerName(L.In)
                       : L.Broken == Rule::SLHArgument ? "on the stack"
                                                       : "";
  // With no state no mask could work, so the fault is where it went missing.
  if (All.carriesState(W))
    List.add(L.Broken, Sink, Path, Detail);
  else
    List.add(blame(W.Why), W.Why == Cause::Tracked ? Sink : W.Start, Path,
             W.Why == Cause::Callee ? "the callee returns without it" : "");
}

void Reporter::before(const Instruction &I, Paths &All) {
  Pruner::before(I, All);
  RegSet Secrets = 0;
  for (const WrongPath &W : All.Wrong) {
    if (I.Callee != NoIndex)
      Secrets |= W.M.secrets() & ~FlagRegs;
    if (W.Is != Kind::Real)
      continue;
    RegSet Inputs = I.Operation == Op::Lea || !I.Loads ? I.Reads : 0;
    if (RegSet Fed = W.M.secretsAmong(Inputs, I))
      List.feed(Detect.F.indexOf(I), W.M.sourceOf(firstReg(Fed)));
    if (std::optional<Leak> L = Detect.before(I, W.M))
      report(*L, I, W, All);
  }
  if (I.Callee == NoIndex)
    return;
  Out.Calls.push_back(
      {I.Callee, All.carriers(), Detect.C.isStrong() ? 0 : Secrets});
  if (Detect.C.Summaries[I.Callee].ComparesStack)
    for (const WrongPath &W : All.Wrong)
      // A place in the caller means nothing in the callee.
      if (hasStateInStackPointer(W.M))
        Out.Calls.back().Stacks.emplace_back(W.M.General[RSP]).Source = NoIndex;
}

void Reporter::atExit(const Instruction &I, Paths &All) {
  Pruner::atExit(I, All);
  for (const WrongPath &W : All.Wrong) {
    if (W.Is != Kind::Real)
      continue;
    Own.ReturnsOnWrongPath = true;
    if (std::optional<Leak> L = Detect.atExit(W.M))
      report(*L, I, W, All);
  }
  Own.Exit.meet(All.carriers());
}

static Outcome analyse(const MaskContext &C, uint32_t Index) {
  Body F = C.P.bodyOf(Index);
  Outcome Out = {C.Summaries[Index], {}, {}};
  // A stub or a thunk is judged at each site, as the branch that it stands for.
  if (F.Purpose != Role::Ordinary || F.Blocks.empty()) {
    Out.Own.IsPlain = true;
    return Out;
  }
  // A direct jump is not predicted, so only its target can go wrong.
  for (const Instruction &I : F.Code)
    if (I.isTailCall() && I.Callee != NoIndex)
      Out.Own.MayGoWrong |= C.Summaries[I.Callee].MayGoWrong ||
                            C.Summaries[I.Callee].IsPlain ||
                            C.P.certainCallee(I) == NoIndex;
  LeakDetector Detect(C, Index, F);
  FindingList List(F);
  Pruner Searching(Detect, Out.Own, List);
  Reporter Final(Detect, Out, List);
  bool IsSettled = followPaths(C.P, F, C.Summaries, C.Rules, Searching, Final);
  if (!IsSettled)
    List.addOutOfBudget();
  if (C.Rules.CrossesCalls)
    checkDeadSites(C.P, F, Rule::SLHReturnSite, List);
  Out.Found = List.take();
  // The function fails already, and its callers are not to blame.
  if (!Out.Found.empty())
    Out.Own.Exit.Poisoned |= setOf(RSP);
  Out.Own.IsPlain |= !IsSettled || !F.Problems.empty() ||
                     (!Out.Found.empty() && !showsHardening(F));
  return Out;
}

static Summary firstGuess(const Body &F) {
  Summary S;
  S.MayGoWrong = any_of(F.Code, [](const Instruction &I) {
    return I.Transfer == Control::Branch
               ? !I.ChoosesReturn
               : I.isCall() || I.isIndirect() ||
                     (I.isTailCall() && I.Callee == NoIndex);
  });
  S.LeavesStackAlone = F.Blocks.size() == 1 &&
                       F.Code.back().Transfer == Control::Return &&
                       F.Code.back().A != Imm &&
                       none_of(drop_end(F.Code), [](const Instruction &I) {
                         return I.isCall() || (I.Writes & setOf(RSP));
                       });
  S.ComparesStack =
      S.LeavesStackAlone && !F.isCalledByAnyCode() &&
      any_of(F.Code, [](const Instruction &I) {
        return I.Operation == Op::Subtract && I.A == RSP && I.Base == RIP;
      });
  // Guess that a function which reads %r10 is given the state there. Each call
  // is checked against that guess.
  if (RegSet Read = F.isCalledByAnyCode() ? 0 : F.LiveIn & SpareRegs)
    S.Entry = {Read & setOf(R10), Read & setOf(R11), Read | setOf(RSP)};
  return S;
}

static BitVector findReturnsOutside(const Program &P) {
  BitVector Set(P.Functions.size());
  Search<uint32_t> Work;
  auto Add = [&](uint32_t N) {
    if (!Set.test(N))
      Work.add(N);
    Set.set(N);
  };
  for (auto [N, F] : enumerate(P.Functions))
    if (F.isCalledByAnyCode())
      Add(N);
  Work.run([&](uint32_t N) {
    for (const Instruction &I : P.bodyOf(N).Code)
      if (I.isTailCall() && I.Callee != NoIndex)
        Add(I.Callee);
    return true;
  });
  return Set;
}

static void publish(MaskContext &C, uint32_t Index, Outcome &Out,
                    std::vector<uint32_t> &Again) {
  Summary &S = C.Summaries[Index];
  bool Changed = S.Exit.meet(Out.Own.Exit);
  for (bool Summary::*Field :
       {&Summary::MayGoWrong, &Summary::ReturnsOnWrongPath,
        &Summary::NeedsState, &Summary::ReturnsWithoutState,
        &Summary::RevealsSecretsGiven, &Summary::IsPlain}) {
    assert((Out.Own.*Field || !(S.*Field)) && "a summary may only get worse");
    Changed |= std::exchange(S.*Field, Out.Own.*Field) != Out.Own.*Field;
  }
  if (Changed)
    append_range(Again, C.P.Functions[Index].Callers);

  for (const Outcome::Call &Call : std::exchange(Out.Calls, {})) {
    Summary &Callee = C.Summaries[Call.Callee];
    if (Callee.IsPlain)
      continue;
    if ((Callee.Entry.Zero | Callee.Entry.Ones) &&
        Callee.Entry.meet(Call.Given)) {
      if (!(Callee.Entry.Zero | Callee.Entry.Ones))
        Callee.Entry = Summary().Entry;
      Again.push_back(Call.Callee);
      append_range(Again, C.P.Functions[Call.Callee].Callers);
    }
    for (const Value &Stack : Call.Stacks) {
      if (!Callee.StackGiven || Callee.StackGiven->join(Stack))
        Again.push_back(Call.Callee);
      Callee.StackGiven = Callee.StackGiven.value_or(Stack);
    }
    if ((Call.Secrets & ~Callee.SecretsGiven) && !Callee.RevealsSecretsGiven)
      Again.push_back(Call.Callee);
    Callee.SecretsGiven |= Call.Secrets;
  }
}

Findings checkMasks(const Program &P, const Requirement &R) {
  const SLHPolicy &Options = R.Options.SLH;
  bool IsKernel =
      R.Options.Kernel.isKernel() ||
      (!P.Functions.empty() && (P.Functions[0].Extent.Start & Value::SignBit));
  MaskContext C = {P,
                   {R.What == Property::SLHStrong ? World::SecretEverything
                                                  : World::SecretMemory,
                    Options.TrackCalls, !Options.FenceCalls, IsKernel},
                   {},
                   findReturnsOutside(P)};
  for (uint32_t N = 0; N != P.Functions.size(); ++N)
    C.Summaries.push_back(firstGuess(P.bodyOf(N)));
  std::vector<Outcome> Outcomes(P.Functions.size());
  solveCallGraph(
      P, [&](uint32_t N) { Outcomes[N] = analyse(C, N); },
      [&](uint32_t N, std::vector<uint32_t> &Again) {
        publish(C, N, Outcomes[N], Again);
      });
  Findings All;
  for (Outcome &Out : Outcomes)
    All.push_back(std::move(Out.Found));
  return All;
}

} // namespace fenceline::audit
