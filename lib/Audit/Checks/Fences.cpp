// The fence modes. They differ in what makes a value speculative and in what
// must not take one:
//
//                  sources             sinks
//   slh=lfence     branches            all that reveals a value
//   seses=minimal  branches, loads     the same, and returns
//   lvi            loads               addresses, branches, returns
//   control-flow   loads               indirect targets, returns
//
// seses=full forbids these instructions whatever their operands are.

#include "Audit/Checks/Checks.h"
#include "Audit/Checks/DeadSites.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"
#include "Audit/Flow/Constants.h"
#include "Audit/Flow/Speculation.h"
#include "Audit/Instructions/Decoder.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
struct Context {
  const Program &P;
  const Requirement &R;
  SpeculationRules Rules;
  /// What any caller may bring.
  std::vector<Speculation> Entries;
  /// The functions that leak and have no fence. Callers protect themselves.
  BitVector IsPlain;
};

struct Outcome {
  std::vector<std::pair<uint32_t, Speculation>> Calls;
  PackedFindings Found;
  bool HasFence = false;
};

class Detector {
public:
  Detector(const Context &C, const Body &F) : C(C), F(F), List(F) {}
  Outcome run(const Speculation &Entry) &&;

private:
  bool is(Property What) const { return C.R.What == What; }
  void add(Rule Broken, const Instruction &I, const Speculation &S,
           RegSet In = 0);
  void forbid(RegSet Regs, Rule Broken, const Instruction &I,
              const Speculation &S);
  bool leavesSight(const Instruction &I) const;
  bool endsGroup(const Instruction &I) const;
  void checkControl(const Instruction &I, const Speculation &S);
  void checkValues(const Instruction &I, const Speculation &S);
  void checkOrder(const Instruction &I, const Speculation &S);

  const Context &C;
  const Body &F;
  FindingList List;
  BitVector IsJumpedTo, StraysFromStack;
};
} // namespace

void Detector::add(Rule Broken, const Instruction &I, const Speculation &S,
                   RegSet In) {
  List.add(Broken, F.indexOf(I),
           {S.InBranch || !In ? S.Start : NoIndex,
            In ? S.sourceOf(In) : NoIndex, F.indexOf(I)},
           In ? "in " + registerName(firstReg(In)) : "");
}

void Detector::forbid(RegSet Regs, Rule Broken, const Instruction &I,
                      const Speculation &S) {
  if (RegSet Tainted = S.taintedAmong(Regs, I))
    add(Broken, I, S, Tainted);
}

/// Whether \p I goes through a thunk that has a fence before its branch.
static bool entersFence(const Instruction &I) {
  return I.Through == Protection::Fence;
}

bool Detector::leavesSight(const Instruction &I) const {
  return (I.isCall() || I.isTailCall()) && !entersFence(I) &&
         (C.P.certainCallee(I) == NoIndex || C.IsPlain[I.Callee]);
}

/// The second of two adjacent branches tests flags that are already settled.
bool Detector::endsGroup(const Instruction &I) const {
  uint32_t At = F.indexOf(I);
  return At != 0 && I.Condition != NoCondition && !IsJumpedTo[At] &&
         F.Code[At - 1].Transfer == Control::Branch &&
         F.Code[At - 1].Condition != NoCondition;
}

void Detector::checkControl(const Instruction &I, const Speculation &S) {
  if (I.Transfer == Control::Return && C.Rules.Injects &&
      S.ReturnAddress != Speculation::Top::Settled)
    List.add(Rule::FenceReturn, F.indexOf(I));
  if (!I.isIndirect() || entersFence(I))
    return;
  // A thunk loads the target by itself, and is checked as a function.
  if (I.Loads && !I.EntersThunk && (C.Rules.Injects || S.InBranch))
    List.add(Rule::FenceTarget, F.indexOf(I), "it loads its own target");
  forbid(I.Reads, Rule::FenceTarget, I, S);
}

void Detector::checkValues(const Instruction &I, const Speculation &S) {
  RegSet Addresses = I.Operation == Op::Opaque ? I.allReads() : I.addressRegs();
  if (I.Operation == Op::Push || I.Operation == Op::Pop || I.isCall())
    Addresses |= setOf(RSP);
  if (I.Operation == Op::Leave)
    Addresses |= setOf(RBP);
  if (!I.UsesCounter || C.Rules.Injects)
    forbid(Addresses, Rule::FenceAccess, I, S);
  // A branch leaves %rsp untainted, which is right only while it is in a frame.
  if (S.InBranch && StraysFromStack[F.indexOf(I)])
    List.add(Rule::FenceAccess, F.indexOf(I), {S.Start, NoIndex, F.indexOf(I)},
             "in %rsp");

  if (I.Transfer == Control::Branch && !(I.ChoosesReturn && !C.Rules.Injects) &&
      S.taintedAmong(I.Reads, I) && !endsGroup(I))
    forbid(I.Reads, Rule::FenceBranch, I, S);
  if (I.IsVariableTime && (!is(Property::LVI) || I.Operation == Op::String))
    forbid(I.Operation == Op::String ? setOf(RCX) : I.timedInputs(),
           Rule::FenceTiming, I, S);

  if (I.Transfer == Control::Return && S.InBranch)
    add(Rule::FenceCall, I, S);
  if (!leavesSight(I))
    return;
  forbid(withUppers(is(Property::LVI) ? argumentsOf(C.P, I) & ArgumentRegs
                                      : ArgumentRegs),
         Rule::FenceCall, I, S);
  if (S.InBranch || (S.StoredTaint && !is(Property::LVI)))
    add(Rule::FenceCall, I, S);
}

void Detector::checkOrder(const Instruction &I, const Speculation &S) {
  const SESESPolicy &Options = C.R.Options.SESES;
  bool IsPending = S.InBranch || S.AfterLoad;
  bool IsAccess =
      writesMemory(I) ||
      (readsMemory(I) && (Options.FenceDataInvariant || I.IsVariableTime));
  if (IsAccess && (IsPending || S.AfterStore))
    add(Rule::FenceAccess, I, S);
  else if (!IsPending)
    return;
  else if (I.IsVariableTime)
    add(Rule::FenceTiming, I, S);
  else if (I.Transfer == Control::Branch && !Options.OmitBranchFences &&
           !endsGroup(I))
    add(Rule::FenceBranch, I, S);
  else if (leavesSight(I) || (I.isIndirect() && !entersFence(I)))
    add(Rule::FenceCall, I, S);
}

/// No fence fits between the load and the use of its value. SESES promises to
/// split only the instructions whose time varies widely.
static bool revealsOwnLoad(const Instruction &I, Property What) {
  if (!I.Loads || !I.IsVariableTime)
    return false;
  return I.Operation == Op::String ? I.Writes & FlagRegs
                                   : I.Divides && What != Property::LVI;
}

Outcome Detector::run(const Speculation &Entry) && {
  Outcome Out;
  bool ChecksValues =
      !is(Property::SESESFull) && !is(Property::SESESControlFlow);
  if (C.Rules.SparesConstants)
    StraysFromStack = findStrayStackAccesses(C.P, F);
  IsJumpedTo.resize(F.Code.size());
  for (const Block &B : F.Blocks)
    for (Edge E : B.Successors)
      if (E.Kind != EdgeKind::NotTaken)
        IsJumpedTo.set(F.Blocks[E.To].First);
  auto Visit = [&](const Instruction &I, const Speculation &S) {
    if (RegSet Fed = readsMemory(I) ? 0 : S.taintedAmong(I.Reads, I))
      List.feed(F.indexOf(I), S.sourceOf(Fed));
    checkControl(I, S);
    if (ChecksValues)
      checkValues(I, S);
    else if (is(Property::SESESFull))
      checkOrder(I, S);
    if (revealsOwnLoad(I, C.R.What) && !is(Property::SESESControlFlow) &&
        (C.Rules.Injects || S.InBranch))
      List.add(Rule::FenceTiming, F.indexOf(I), "it loads its own operand");
    if (I.Callee != NoIndex && !C.IsPlain[I.Callee])
      Out.Calls.emplace_back(I.Callee, S);
  };
  if (!followSpeculation(C.P, F, Entry, C.Rules, Visit))
    List.addOutOfBudget();
  if (C.Rules.Mispredicts)
    checkDeadSites(C.P, F, Rule::FenceCall, List);
  Out.Found = List.take();
  Out.HasFence = any_of(
      F.Code, [](const Instruction &I) { return I.Operation == Op::Fence; });
  return Out;
}

static SpeculationRules rulesFor(Property What) {
  bool IsSelective =
      What == Property::SLHFences || What == Property::SESESMinimal;
  return {IsSelective || What == Property::SESESFull,
          What != Property::SLHFences, IsSelective};
}

static void publish(Context &C, uint32_t Index, Outcome &Out,
                    std::vector<uint32_t> &Again) {
  const Function &F = C.P.Functions[Index];
  bool IsPlain = (!Out.Found.empty() || !F.Problems.empty()) && !Out.HasFence;
  if (IsPlain && !C.IsPlain[Index]) {
    C.IsPlain.set(Index);
    append_range(Again, F.Callers);
  }
  for (auto &[Callee, S] : std::exchange(Out.Calls, {})) {
    // Places in the caller mean nothing in the callee.
    S.Start = NoIndex;
    S.Sources.fill(NoIndex);
    if (C.Entries[Callee].join(S))
      Again.push_back(Callee);
  }
}

Findings checkFences(const Program &P, const Requirement &R) {
  Context C = {P, R, rulesFor(R.What), {}, BitVector(P.Functions.size())};
  // A stub or a thunk is entered from sites that were checked as its branch.
  for (const Function &F : P.Functions)
    C.Entries.push_back(F.IsExposed && F.Purpose == Role::Ordinary
                            ? unknownEntry(C.Rules)
                            : Speculation());
  std::vector<Outcome> Outcomes(P.Functions.size());
  solveCallGraph(
      P,
      [&](uint32_t N) {
        Body F = P.bodyOf(N);
        if (!F.Blocks.empty() &&
            (F.Purpose == Role::Ordinary || C.Rules.Injects))
          Outcomes[N] = Detector(C, F).run(C.Entries[N]);
      },
      [&](uint32_t N, std::vector<uint32_t> &Again) {
        publish(C, N, Outcomes[N], Again);
      });
  Findings All;
  for (Outcome &Out : Outcomes)
    All.push_back(std::move(Out.Found));
  return All;
}

} // namespace fenceline::audit
