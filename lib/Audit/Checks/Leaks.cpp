// SLH's sinks: addresses, branches, timing, stores, arguments and results.

#include "Audit/Checks/Leaks.h"
#include "Audit/Code/DepthIdioms.h"

using namespace llvm;

namespace fenceline::audit {

bool showsHardening(const Body &F) {
  for (auto [N, I] : enumerate(F.Code))
    if (I.Operation == Op::Fence ||
        ((I.Operation == Op::Or || I.Operation == Op::MoveIf) &&
         I.Result == RSP) ||
        (I.Operation == Op::And && I.A == RSP && I.B == RSP) ||
        (I.Operation == Op::Multiply && I.A == RSP) ||
        (I.Operation == Op::ShiftRightSigned && N && F.Code[N - 1].A == RSP))
      return true;
  return false;
}

/// A kernel passes nothing in vectors, and may not even touch them.
static RegSet usableRegs(const MaskContext &C) {
  return C.Rules.HasHighStack ? GeneralRegs : AllRegs;
}

LeakDetector::LeakDetector(const MaskContext &C, uint32_t Index, const Body &F)
    : C(C), F(F),
      // A hardened function and its callers may agree on something other than
      // %rsp.
      OwesState(
          C.Rules.PassesState && C.Rules.CrossesCalls &&
          (F.isCalledByAnyCode() ||
           !(showsHardening(F) || C.Summaries[Index].takesStateInRegister()))),
      HasStackArguments(findStackArguments(F)) {
  // A return thunk's callers answer for the results that pass through it.
  if (C.isStrong() && C.ReturnsOutside[Index] &&
      !onlyReturns(C.P, F.Extent.Start)) {
    Results = F.Clobbers & (ResultRegs | setOf(X87)) & usableRegs(C);
    HasFloatResult = findFloatResults(F);
  }
}

RegSet LeakDetector::resultsAt(const Instruction &Exit) const {
  return (Results & setOf(X87)) && HasFloatResult[F.indexOf(Exit)]
             ? Results
             : Results & ResultRegs;
}

/// A store that no instruction can follow on the wrong path shows only its
/// address, and that is no secret unless registers are.
bool LeakDetector::isFencedAtOnce(const Instruction &I) const {
  uint32_t Next = F.indexOf(I) + 1;
  return !C.isStrong() && I.Transfer == Control::Next && !I.IsVariableTime &&
         Next != F.Code.size() && F.Code[Next].Address == I.end() &&
         F.Code[Next].Operation == Op::Fence;
}

static std::optional<Leak> leakIf(RegSet Regs, Rule Broken) {
  if (!Regs)
    return std::nullopt;
  return Leak{Broken, firstReg(Regs)};
}

std::optional<Leak> LeakDetector::inData(const Instruction &I,
                                         const Machine &M) const {
  if (!I.UsesCounter)
    if (auto L = leakIf(M.secretsAmong(I.addressRegs(), I), Rule::SLHAddress))
      return L;
  bool UsesStack = I.Operation == Op::Push || I.Operation == Op::Pop ||
                   I.isCall() || I.Transfer == Control::Return;
  if (UsesStack && M.General[RSP].Secret)
    return Leak{Rule::SLHAddress, RSP};
  // Masked stores land within a displacement of -1, and may be forwarded.
  if (const Value &Stack = M.General[RSP];
      (I.Transfer == Control::Return || I.isCall()) && C.Rules.PassesState &&
      !M.HasHighStack && Stack.isConstant() && isInt<32>(int64_t(Stack.Ones)))
    return Leak{Rule::SLHBranch, RSP};
  // An edge that replaces %rsp loses its place in the frame.
  if (I.Transfer == Control::Return && M.General[RSP].From == Anchor::Nowhere &&
      F.Blocks.size() > 1)
    return Leak{Rule::SLHBranch, RSP};
  if (I.Operation == Op::Leave && M.General[RBP].Secret)
    return Leak{Rule::SLHAddress, RBP};
  bool LeavesStack = M.straysFromStack(I);
  // Any register but a frame's address counts as secret at this level.
  if (LeavesStack && C.isStrong())
    return Leak{Rule::SLHAddress, RSP};
  bool IsStray =
      I.Operation == Op::Opaque || (I.Stores && !M.hasPinnedAddress(I));
  if ((IsStray && !(isFencedAtOnce(I) && !M.secretsAmong(I.Reads, I))) ||
      ((I.Operation == Op::Push || I.isCall()) &&
       (LeavesStack || !M.General[RSP].isPinned())))
    return Leak{Rule::SLHStore};

  Rule Broken;
  RegSet Inputs = I.Reads;
  if (I.IsVariableTime) {
    Broken = Rule::SLHTiming;
    Inputs = I.timedInputs();
    if (I.Operation == Op::String && !(I.Writes & FlagRegs))
      if (auto L = leakIf(M.secretsAmong(setOf(RCX), I), Broken);
          L || C.isStrong())
        return L;
  } else if (I.isIndirect() ||
             (I.Transfer == Control::Branch && !I.ChoosesReturn)) {
    Broken = Rule::SLHBranch;
  } else if ((I.Stores || I.Operation == Op::Push) && !C.isStrong()) {
    // A load from a fixed address is no source, so no secret may get there.
    Broken = Rule::SLHEscape;
  } else {
    return std::nullopt;
  }
  if (M.loadsSecret(I, C.P.File, C.Rules.Secrets) &&
      !(Broken == Rule::SLHEscape && isFencedAtOnce(I)))
    return Leak{Broken, Mem};
  return leakIf(M.secretsAmong(Inputs, I), Broken);
}

/// The C library's code for thread-local storage takes only the address of
/// words that the dynamic linker has filled in.
static bool findsThreadLocal(const Program &P, const Instruction &I,
                             const Machine &M) {
  auto PointsTo = [&](Reg R, LoaderWord Kind) {
    const Value &V = M.General[R];
    return V.From == Anchor::Image && V.isPinned() &&
           P.File.loaderWordAt(V.Offset) == Kind;
  };
  if (P.importedName(I) == "__tls_get_addr")
    return PointsTo(RDI, LoaderWord::ThreadModule);
  return I.A == Mem && I.Base == RAX && I.Index == NoReg && !I.Displacement &&
         PointsTo(RAX, LoaderWord::ThreadDescriptor);
}

/// Plain code may use any number as an address, and any pointer to data that
/// can be written as the way to a secret.
RegSet LeakDetector::unmaskedArguments(const Instruction &Call,
                                       const Machine &M) const {
  RegSet Arguments = argumentsOf(C.P, Call) & ArgumentRegs & usableRegs(C);
  RegSet Unmasked = Arguments & M.secrets();
  forEachReg(Arguments & GeneralRegs, [&](Reg R) {
    const Value &V = M.General[R];
    if (!V.isPinned() ||
        (V.From != Anchor::None &&
         !(V.From == Anchor::Image && C.P.File.isReadOnly(V.Offset))))
      Unmasked |= setOf(R);
  });
  return Unmasked;
}

std::optional<Leak> LeakDetector::atCall(const Instruction &I,
                                         const Machine &M) const {
  bool LacksState =
      C.Rules.PassesState && C.Rules.CrossesCalls && !hasStateInStackPointer(M);
  if (C.P.certainCallee(I) != NoIndex && !C.Summaries[I.Callee].IsPlain) {
    const Summary &Callee = C.Summaries[I.Callee];
    bool HasRegister =
        Callee.takesStateInRegister() &&
        (M.allOnes() & Callee.Entry.Zero & Callee.Entry.Poisoned);
    if (LacksState && Callee.NeedsState && !HasRegister)
      return Leak{Rule::SLHState};
    if (RegSet Open = I.isTailCall() ? resultsAt(I) & M.secrets() : 0;
        Open && onlyReturns(C.P, I.target()))
      return leakIf(Open, Rule::SLHEscape);
    return leakIf(Callee.RevealsSecretsGiven ? unexpectedSecrets(M) : 0,
                  Rule::SLHEscape);
  }
  if (auto L = leakIf(unexpectedSecrets(M), Rule::SLHEscape))
    return L;
  if (findsThreadLocal(C.P, I, M))
    return std::nullopt;
  if (auto L = leakIf(unmaskedArguments(I, M), Rule::SLHArgument))
    return L;
  if (HasStackArguments[F.indexOf(I)])
    return Leak{Rule::SLHArgument, Mem};
  if (LacksState)
    return Leak{Rule::SLHState};
  // A tail call hands on whatever arguments this function got on the stack, and
  // no instruction shows whether it got any. Only a poisoned %rsp hides them.
  if (!I.isCall() && !hasStateInStackPointer(M))
    return Leak{Rule::SLHArgument, Mem};
  return std::nullopt;
}

std::optional<Leak> LeakDetector::before(const Instruction &I,
                                         const Machine &M) const {
  if (std::optional<Leak> L = inData(I, M))
    return L;
  if (I.isCall() || I.isTailCall() || I.MayLeave)
    return atCall(I, M);
  // A return or an indirect jump may be predicted to code that takes any
  // register for harmless.
  if (I.Transfer != Control::Return && I.Transfer != Control::IndirectJump)
    return std::nullopt;
  RegSet Returned = I.Transfer == Control::Return ? resultsAt(I) : 0;
  return leakIf(unexpectedSecrets(M) | (Returned & M.secrets()),
                Rule::SLHEscape);
}

std::optional<Leak> LeakDetector::atExit(const Machine &M) const {
  if (OwesState && !hasStateInStackPointer(M))
    return Leak{Rule::SLHState};
  return std::nullopt;
}

} // namespace fenceline::audit
