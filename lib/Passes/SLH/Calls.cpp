// Entries and return sites, where a function gets the state from another.
//
// A return site does not trust that it was the one returned to. It compares its
// own address with the one that `ret` used, and builds the poison afresh.
//
// The right path can fail that check too: coroutines move stacks, a
// hand-written setjmp returns twice, an interrupt overwrites the popped word in
// a kernel, and a debugger calls a function with anything in %r10. So a failed
// check also leads to a fence, past which the path is the right one, and the
// state is cleared:
//
//     callq   f
//   .Lsite:
//     movq    %rsp, %r10           # unless f returns the state in %r10
//     sarq    $63, %r10
//     leaq    .Lsite(%rip), %rcx
//     orq     $-1, %r11
//     cmpq    -8(%rsp), %rcx
//     cmovneq %r11, %r10
//     je      1f
//     lfence
//     xorl    %r10d, %r10d
//   1:

#include "Analysis/Liveness.h"
#include "Passes/Blocks.h"
#include "Passes/SLH/SLH.h"
#include "llvm/MC/MCContext.h"

using namespace llvm;

namespace fenceline {

/// Ends \p Block, which falls into \p Rest, with the branch that recovers
/// unless the zero flag is set. If that is mispredicted, the state is still
/// poisoned, so neither edge needs an update. The fence follows \p Above.
static void recoverUnlessEqual(const Context &C, MachineBasicBlock &Block,
                               MachineBasicBlock &Rest,
                               MachineBasicBlock &Above) {
  const Target &X = C.X;
  MCRegister State = C.State.SLHState;
  assert(State && "a function with fences has no state to recover");
  assert(Block.isLayoutSuccessor(&Rest) && "the block must fall into the rest");
  MachineBasicBlock &Poisoned = addBlockAfter(Above);
  Block.addSuccessor(&Poisoned, BranchProbability::getZero());
  Poisoned.addSuccessor(&Rest, BranchProbability::getOne());
  bool IsInLine = &Above == &Block;
  Builder(X, Block, Block.end())
      .jumpIf(IsInLine ? Condition::Equal : Condition::NotEqual,
              IsInLine ? Rest : Poisoned);

  Builder Slow = Builder::atEnd(X, Poisoned, Block.back());
  Slow.fence();
  Slow.clear(State);
  if (!IsInLine)
    Slow.jump(Rest);
  if (!Rest.isLiveIn(State))
    Rest.addLiveIn(State);
  recomputeLiveIn(Poisoned);
}

/// A debugger stops at a function's first branch at the latest, and learns
/// where the arguments are only once the frame has been built.
static MachineBasicBlock::iterator pastPrologue(const Context &C,
                                                MachineBasicBlock &Entry) {
  auto First = firstInsertionPoint(C.X, Entry);
  auto Past = std::find_if(First, Entry.end(), [&C](const MachineInstr &MI) {
    return !MI.isMetaInstruction() &&
           (!MI.getFlag(MachineInstr::FrameSetup) ||
            transferOf(C.X, MI) != Transfer::None ||
            MI.readsRegister(C.State.SLHState, nullptr));
  });
  bool IsDone = Past != Entry.end() &&
                !Past->getFlag(MachineInstr::FrameSetup) &&
                !liveBefore(C.X, *Past).contains(RegisterSet::flags());
  return IsDone ? Past : skipDebugInstructionsForward(First, Entry.end());
}

void slh::receiveState(const Context &C) {
  MachineBasicBlock &Entry = C.MF.front();
  RegisterSet State = C.X.setOf(C.State.SLHState);
  RegisterSet Live = Entry.succ_empty() ? RegisterSet() : State;
  for (const MachineInstr &MI : reverse(Entry))
    Live = effectsOf(C.X, MI).liveBefore(Live);
  if (!Live.contains(State))
    return;
  if (takesStateInRegister(C.MF.getFunction())) {
    MachineBasicBlock &Rest = splitBlock(Entry, pastPrologue(C, Entry));
    Builder(C.X, Entry, Entry.end())
        .emit(C.X.Op.TEST64rr)
        .addReg(C.State.SLHState)
        .addReg(C.State.SLHState);
    return recoverUnlessEqual(C, Entry, Rest, C.MF.back());
  }
  Builder B = Builder::atStart(C.X, Entry);
  if (C.P.SLH.TrackCalls)
    conventionOf(C).Read(C, B);
  else
    B.setTo(C.State.SLHState, 0);
}

Address slh::returnSiteOf(const Context &C, MachineInstr &Call) {
  if (!Call.getPostInstrSymbol())
    Call.setPostInstrSymbol(C.MF, C.MF.getContext().createTempSymbol());
  return {C.X.Reg.RIP,
          MachineOperand::CreateMCSymbol(Call.getPostInstrSymbol())};
}

static bool comesBackInRegister(const MachineInstr &Call) {
  const Function *Callee = slh::calleeWithConvention(Call);
  return Callee && slh::returnsStateInRegister(*Callee);
}

void slh::handOverState(const Context &C) {
  const Target &X = C.X;
  bool ReturnsInRegister = returnsStateInRegister(C.MF.getFunction());
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block) {
      if (MI.isCall() && MI.isReturn() &&
          comesBackInRegister(MI) != ReturnsInRegister)
        C.error(&MI, "a tail call that was made late would lose SLH's state; "
                     "add 'slh-register-calls=false' to the selection");
      if (!handsOverInRegister(X, MI))
        continue;
      // A function with fences in place of a state is on the right path.
      if (!C.State.SLHState)
        Builder::before(X, MI).clear(X.Reg.R10);
      MachineInstrBuilder(C.MF, MI).addReg(X.Reg.R10, RegState::Implicit);
    }
}

/// Starts a new block at the return site of \p Call. The range of an invoke
/// ends before it, since the two blocks may be put into different sections.
static MachineBasicBlock &splitAtReturnSite(const Target &X,
                                            MachineInstr &Call) {
  MachineBasicBlock &Block = *Call.getParent();
  auto Later = make_range(std::next(Call.getIterator()), Block.instr_end());
  auto RangeEnd =
      find_if(Later, [](const MachineInstr &MI) { return MI.isEHLabel(); });
  auto Site = Builder::after(X, Call).position();
  if (RangeEnd != Later.end() &&
      none_of(Later, [](const MachineInstr &MI) { return MI.isCall(); })) {
    if (Site == RangeEnd)
      ++Site;
    else
      Block.splice(Site, &Block, RangeEnd);
  }
  return splitBlock(Block, Site);
}

void slh::checkPoppedAddress(const Context &C, MachineInstr &Call,
                             RegisterSet Free) {
  const Target &X = C.X;
  MachineBasicBlock &Rest = splitAtReturnSite(X, Call);
  MachineBasicBlock &First = *Call.getParent();
  if (!comesBackInRegister(Call))
    conventionOf(C).Read(C, Builder::atEnd(X, First, Call));
  MCRegister Site = pickScratch(X, Free - X.setOf(C.State.SLHState));
  bool IsHanded = Site != X.Reg.R11 && expectsHandedStack(C, Call);
  MachineBasicBlock &Block = IsHanded ? checkHandedStack(C, Call, Site) : First;
  Builder B = Builder::atEnd(X, Block, Call);
  B.loadAddress(Site, returnSiteOf(C, Call));
  // The poison comes from all ones in %r11. Unless the comparison needs that
  // register, an `or` ahead of it sets them in three bytes less than a move
  // after it.
  bool HasOnes = Site != X.Reg.R11 && !IsHanded;
  if (HasOnes)
    B.emit(X.Op.OR64ri32, X.Reg.R11)
        .addReg(X.Reg.R11, RegState::Undef)
        .addImm(-1);
  addAddress(B.emit(X.Op.CMP64rm).addReg(Site),
             {IsHanded ? X.Reg.R11 : X.Reg.RSP, MachineOperand::CreateImm(-8)});
  if (!HasOnes)
    B.setTo(X.Reg.R11, -1);
  poisonIf(C, B, Condition::NotEqual);
  // Where the comparison's flags may be secret, the branch tests the new state
  // instead, as in a guard.
  if (IsHanded || C.P.SLH.Level == SLHLevel::Strong)
    B.emit(X.Op.TEST64rr).addReg(C.State.SLHState).addReg(C.State.SLHState);
  recoverUnlessEqual(C, Block, Rest, Block);
  for (MachineBasicBlock *New = &Block; New != &First; New = New->getPrevNode())
    recomputeLiveIn(*New);
  maskFramePointers(C, Builder(X, Rest, Rest.begin()));
}

/// A plain callee hands nothing over, and its caller recovers. It could also
/// leave any address in %r11, which `strong` must not trust.
void slh::checkHandedAddress(const Context &C, MachineInstr &Call,
                             RegisterSet) {
  const Target &X = C.X;
  if (C.P.SLH.Level == SLHLevel::Strong)
    return fenceAndReset(C, Builder::after(X, Call), {});
  MCRegister State = C.State.SLHState;
  MachineBasicBlock &Block = *Call.getParent();
  MachineBasicBlock &Rest = splitAtReturnSite(X, Call);
  Call.addRegisterDefined(X.Reg.R11);
  Call.clearRegisterDeads(X.Reg.R11);
  Builder B = Builder::atEnd(X, Block, Call);
  B.loadAddress(State, returnSiteOf(C, Call));
  B.emit(X.Op.SUB64rr, State).addReg(State).addReg(X.Reg.R11);
  B.setTo(X.Reg.R11, -1);
  B.moveIf(Condition::NotEqual, State, X.Reg.R11);
  B.bitwiseOr(State, X.Reg.RSP);
  spreadSignBit(C, B);
  recoverUnlessEqual(C, Block, Rest, Block);
  maskFramePointers(C, Builder(X, Rest, Rest.begin()));
}

bool slh::handOverAddress(const Context &C, const Builder &B) {
  B.load(C.X.Reg.R11, {C.X.Reg.RSP});
  return true;
}

static void checkReturnSite(const Context &C, const slh::Convention &Way,
                            MachineInstr &Call, RegisterSet LiveAfter) {
  const Target &X = C.X;
  const SLHPolicy &P = C.P.SLH;
  // Cold code has its fences already.
  auto End = Call.getParent()->end();
  if (auto Next =
          skipDebugInstructionsForward(Builder::after(X, Call).position(), End);
      Next != End && slh::isFenceAndReset(C, *Next))
    return;
  RegisterSet Free = effectsOf(X, Call).Writes - LiveAfter;
  if (!C.State.SLHState || P.FenceCalls || Call.getFlag(slh::Uncheckable) ||
      !Free.contains(X.setOf(X.Reg.R11) | RegisterSet::flags()))
    slh::fenceAndReset(C, Builder::after(X, Call), LiveAfter);
  else if (!P.TrackCalls)
    Way.Read(C, Builder::after(X, Call));
  else
    Way.CheckReturn(C, Call,
                    Free & (effectsOf(X, Call).Replaces | X.setOf(X.Reg.R11)) &
                        volatileRegisters(X, C.MF));
}

SmallVector<slh::ReturnSite> slh::findReturnSites(const Target &X,
                                                  MachineBasicBlock &Block) {
  SmallVector<ReturnSite> Sites;
  RegisterSet Live = liveOut(X, Block);
  // A call that never returns has only a trap after it.
  bool IsFollowed = !isDeadEnd(Block);
  for (MachineInstr &MI : reverse(Block)) {
    Transfer Kind = transferOf(X, MI);
    if (IsFollowed &&
        (Kind == Transfer::Call || Kind == Transfer::IndirectCall))
      Sites.push_back({&MI, Live});
    Live = effectsOf(X, MI).liveBefore(Live);
    IsFollowed |= !emitsNoCode(MI) && MI.getOpcode() != X.Op.INT3;
  }
  return Sites;
}

void slh::checkReturns(const Context &C) {
  const Target &X = C.X;
  const Convention &Way = conventionOf(C);
  bool HandsOver = C.State.SLHState && Way.HandOver && C.P.SLH.TrackCalls &&
                   !C.P.SLH.FenceCalls && C.P.SLH.Level == SLHLevel::Loads;
  SmallVector<ReturnSite> Calls;
  for (MachineBasicBlock &Block : C.MF) {
    append_range(Calls, findReturnSites(X, Block));
    for (MachineInstr &MI : Block.terminators())
      if (HandsOver && transferOf(X, MI) == Transfer::Return &&
          !(liveBefore(X, MI) & X.setOf(X.Reg.R11)) &&
          Way.HandOver(C, Builder::before(X, MI)))
        MachineInstrBuilder(C.MF, MI).addReg(X.Reg.R11, RegState::Implicit);
  }
  for (auto [Call, LiveAfter] : Calls)
    checkReturnSite(C, Way, *Call, LiveAfter);
}

} // namespace fenceline
