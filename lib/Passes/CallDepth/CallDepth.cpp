// Call-depth tracking.
//
// Guarantee: in an unbroken chain of hardened frames, no return finds the
// return stack buffer empty. A per-thread counter is a lower bound on the
// entries left. A frame credits it before its deep calls and debits it after
// them; a debit that reaches zero fills the buffer with calls that lead to
// traps.
// Assumes a buffer of at least 'call-depth-entries' entries.
// Leaves open: what plain code, signal handlers and the kernel take out.
//
//     pushq %rbx                   sarl  $3, %fs:__fenceline_depth@tpoff
//     callq g                      pushq %rbx
//     popq  %rbx                   callq g
//     retq                         popq  %rbx
//                                  shll  $3, %fs:__fenceline_depth@tpoff
//                                  je    __fenceline_depth_stuff_16
//                                  retq
//
// A tail call debits as a return does, so a chain of them counts as one frame.
//
// 'call-depth=confuse' counts nothing. Each return goes to a thunk in which the
// stack pointer picks one of several ret instructions.
//
// Why the buffer cannot run empty: let c be the count, which saturates at 11,
// and R the entries, up to 16. Whenever c is not zero, R > c:
// - A call and its credit raise R, and raise c at most once for each frame.
// - A debit and its return lower both by one. If c reaches zero, stuffing comes
//   first: c = 11, and R >= 14 after the return.
// - Uncounted frames nest at most three deep, plus one entry for a thunk. Their
//   returns find their own entries, and leave R at 12 or unchanged.
// - longjmp and exceptions drop frames with no return and no debit.
//
// So a counted frame returns either with entries left, or just after a
// stuffing. For other sizes, the count saturates at least five below the size.
//
// The default placement credits inline. It debits inline at the likeliest
// return, unless the frame is sure to make three deep calls or is optimised for
// size, and otherwise in the return thunk. That departs from the proposal for
// Linux, which sends each direct call through a thunk, for two reasons. In a
// prologue, tail calls would be counted too often; here a tail call debits
// first. And one kernel image serves unaffected machines too; a program is
// built with the option or without, and 'when=affected' does use thunks. A
// compiler also knows which frames are shallow, which a patcher does not.

#include "Analysis/CallDepth/Plan.h"
#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/CallDepth/Padding.h"
#include "Passes/CallDepth/Sites.h"
#include "Passes/CallDepth/Thunks.h"
#include "Passes/Passes.h"
#include "llvm/IR/GlobalIFunc.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace fenceline {

using Place = CallDepthPlan::Place;

/// An interrupt handler is entered without a call and left without a ret.
static bool isTracked(const Context &C) {
  return C.P.CallDepth.isOn() && !C.isNaked() &&
         C.MF.getFunction().getCallingConv() != CallingConv::X86_INTR;
}

static bool isDeepCall(const Context &C, const MachineInstr &MI) {
  switch (transferOf(C.X, MI)) {
  case Transfer::Call: {
    const Function *Callee = certainCallee(MI);
    return !Callee || !C.CallDepth.Heights.isShallow(*Callee);
  }
  case Transfer::IndirectCall:
    return true;
  case Transfer::TLSCall:
    // This takes one entry of the return stack, except on a thread's first
    // access, which runs plain code to any depth.
    return C.P.CallDepth.Strict;
  default:
    return MI.isInlineAsm() &&
           assemblyMayCall(
               MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName());
  }
}

/// Whether plain code may run after the last return that checks the counter.
static bool mayLeaveHardenedCode(const Context &C, const MachineInstr &Call) {
  const Function *Callee = Call.isCall() ? certainCallee(Call) : nullptr;
  return !Callee || !policyOf(*Callee).CallDepth.Strict ||
         C.CallDepth.Heights.mayTailCallDeep(*Callee);
}

namespace {

/// Applies a plan.
class Accountant {
public:
  explicit Accountant(const Context &C)
      : C(C), X(C.X), Depth(C), Placement(C.P.CallDepth.placement()),
        Volatile(volatileRegisters(X, C.MF)) {}

  void apply(const CallDepthPlan &Plan);

private:
  RegisterSet liveAt(Place P) const {
    return P.Before == P.Block->end() ? liveOut(X, *P.Block)
                                      : liveBefore(X, *P.Before);
  }
  MachineOperand thunk(DepthThunk Which) const {
    return requireDepthThunk(C, Depth, Which);
  }
  bool creditsInline(RegisterSet Live) const {
    return Placement != CallDepthPlacement::Thunk &&
           Depth.isReachableWith(Volatile - Live);
  }
  MachineInstr &credit(const Builder &B, RegisterSet Live);
  void creditAtEntry();
  void debitAtExits(const CallDepthPlan &Plan);
  void clearAfter(MachineInstr &Call);

  const Context &C;
  const Target &X;
  Counter Depth;
  CallDepthPlacement Placement;
  RegisterSet Volatile;
};

} // namespace

MachineInstr &Accountant::credit(const Builder &B, RegisterSet Live) {
  if (creditsInline(Live))
    return Depth.credit(B, Volatile - Live);
  MachineInstr &Call = callThunk(C, B, thunk(DepthThunk::Enter));
  listSite(C, Call, Site::Call);
  return Call;
}

void Accountant::creditAtEntry() {
  RegisterSet Live = liveIn(X, C.MF.front());
  MachineInstr &Credit =
      credit(creditsInline(Live) ? atEntry(C) : atFencedEntry(C), Live);
  if (hasPadding(C, C.MF.getFunction()))
    endPadding(C, Credit);
  else if (Placement == CallDepthPlacement::Inline)
    // The credit moves the body off its boundary anyway, so it may as well take
    // the place of some padding. An alignment in the source still holds.
    C.MF.setAlignment(std::min(C.MF.getAlignment(), Align(4)));
}

void Accountant::debitAtExits(const CallDepthPlan &Plan) {
  // An inline debit takes 11 bytes more than a jump.
  bool MayInline = Placement == CallDepthPlacement::Inline &&
                   !C.MF.getFunction().hasOptSize();
  for (MachineInstr *Exit : Plan.Exits) {
    RegisterSet Free = Volatile - liveBefore(X, *Exit);
    // SLH has cleared the result registers that the function does not use, and
    // they must stay clear.
    if (C.P.SLH.Level == SLHLevel::Strong)
      Free -= X.setOf(X.Reg.RAX) | X.setOf(X.Reg.RDX);
    if (!isBareReturn(C, *Exit)) {
      if (!jumpPastPadding(C, *Exit))
        listSite(C, callThunkAtExit(C, *Exit, thunk(DepthThunk::Return)),
                 Site::Return);
    } else if (MayInline && Exit == Plan.HotReturn &&
               Depth.isReachableWith(Free)) {
      Depth.debit(Builder::before(X, *Exit), Free);
      returnThroughThunkIfZero(C, *Exit, thunk(DepthThunk::Stuff));
    } else {
      listSite(C, returnThroughThunk(C, *Exit, thunk(DepthThunk::Return)),
               Site::Return);
    }
  }
}

/// Inline whatever the placement: a call would overwrite the return address
/// that SLH is about to check.
void Accountant::clearAfter(MachineInstr &Call) {
  RegisterSet Live = liveAt({Call.getParent(), std::next(Call.getIterator())});
  // A function that keeps every register has saved those that its calls change.
  RegisterSet Free = (Volatile | effectsOf(X, Call).Replaces) - Live;
  if (!Depth.isReachableWith(Free) ||
      (Depth.home() == Counter::Home::Shared && (Live & RegisterSet::flags())))
    return C.error(&Call, "'call-depth-strict' needs the flags and one free "
                          "register after this call; drop it for this file");
  Depth.clear(Builder::after(X, Call), Free);
}

void Accountant::apply(const CallDepthPlan &Plan) {
  // Brings in the counter, even if no exit turns out to need a thunk.
  thunk(DepthThunk::Stuff);
  // The counter is cleared before the debits are placed, so that a debit that
  // directly follows a call finds it zero.
  if (C.P.CallDepth.Strict)
    for (MachineInstr *Call : Plan.DeepCalls)
      if (mayLeaveHardenedCode(C, *Call))
        clearAfter(*Call);
  // SLH has cleared the argument registers that a call does not use, and they
  // must stay clear.
  RegisterSet Arguments = C.P.SLH.masks() ? integerArguments(X) : RegisterSet();
  for (Place P : Plan.Credits)
    credit({X, *P.Block, P.Before}, liveAt(P) | Arguments);
  for (Place P : Plan.Debits)
    listSite(C,
             callThunk(C, {X, *P.Block, P.Before}, thunk(DepthThunk::Return)),
             Site::Return);
  debitAtExits(Plan);
  if (Plan.CreditsAtEntry)
    creditAtEntry();
}

static void confuseReturns(const Context &C) {
  for (MachineBasicBlock &Block : C.MF) {
    auto Exit = Block.getLastNonDebugInstr();
    if (Exit == Block.end() || transferOf(C.X, *Exit) != Transfer::Return)
      continue;
    bool IsBare = isBareReturn(C, *Exit);
    unsigned Popped =
        Exit->getOpcode() == C.X.Op.RETI64 ? Exit->getOperand(0).getImm() : 0;
    MachineInstr &Jump =
        returnThroughThunk(C, *Exit, requireConfuseThunk(C, Popped));
    if (IsBare)
      listSite(C, Jump, Site::Return);
  }
}

/// Whether this is an ifunc resolver that may get to our TLS word.
static bool mayRunBeforeTLS(const Context &C) {
  const CallDepthPolicy &P = C.P.CallDepth;
  if (fixedCounter(C.P) || P.Thunks == CallDepthThunks::Extern ||
      none_of(C.MF.getFunction().users(), IsaPred<GlobalIFunc>))
    return false;
  return any_of(C.MF, [&C](const MachineBasicBlock &Block) {
    return any_of(Block, [&C](const MachineInstr &MI) {
      return MI.isCall() || isDeepCall(C, MI);
    });
  });
}

static StringRef describe(const CallDepthPlan &Plan) {
  if (Plan.CreditsAtEntry)
    return "counts its frame on every path";
  if (Plan.Credits.empty())
    return "needs no accounting";
  return "counts its frame only on paths that make a deep call";
}

static CallDepthPlan makePlan(const Context &C) {
  CallDepthPlan Plan = planCallDepth(
      C.X, C.MF, [&C](const MachineInstr &MI) { return isDeepCall(C, MI); });
  if (!hasPadding(C, C.MF.getFunction()))
    return Plan;
  CallDepthPlan Whole = planWholeFunction(C.X, C.MF);
  Whole.DeepCalls = std::move(Plan.DeepCalls);
  return Whole;
}

/// Frees %r11 after the calls whose convention would keep every register.
void prepareCallDepth(const Context &C) {
  if (!isTracked(C) || !C.P.CallDepth.Strict ||
      Counter(C).home() != Counter::Home::Shared)
    return;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      if (isDeepCall(C, MI) && !MI.isInlineAsm() &&
          !effectsOf(C.X, MI).Replaces.contains(C.X.setOf(C.X.Reg.R11)))
        MachineInstrBuilder(C.MF, MI).addReg(
            C.X.Reg.R11, RegState::ImplicitDefine | RegState::Dead);
}

void trackCallDepth(const Context &C) {
  if (!isTracked(C))
    return;
  if (C.P.CallDepth.Mode == CallDepthMode::Confuse)
    return confuseReturns(C);

  CallDepthPlan Plan = makePlan(C);
  if (any_of(Plan.Exits, [&C](const MachineInstr *Exit) {
        return transferOf(C.X, *Exit) == Transfer::ConditionalTailCall;
      })) {
    separateConditionalJumps(C);
    Plan = makePlan(C);
  }
  if (Plan.CreditsAtEntry || !Plan.Credits.empty())
    Accountant(C).apply(Plan);
  C.remark("CallDepth",
           "call depth: '" + C.MF.getName() + "' " + describe(Plan));
  if (mayRunBeforeTLS(C))
    callThunk(C, atFencedEntry(C), requireEarlyThunk(C));
}

} // namespace fenceline
