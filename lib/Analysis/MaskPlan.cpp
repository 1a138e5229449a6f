#include "Analysis/MaskPlanner.h"

using namespace llvm;

namespace fenceline {

MaskPlan planMasks(const Target &X, const MaskRules &Rules,
                   MachineBasicBlock &Block) {
  return MaskPlanner(X, Rules, Block).run();
}

MaskPlanner::MaskPlanner(const Target &X, const MaskRules &Rules,
                         MachineBasicBlock &Block)
    : X(X), Rules(Rules), Block(Block) {
  for (MachineInstr &MI : make_range(Block.begin(), Block.end()))
    // Empty inline assembly has no code, but it does claim registers.
    if (!MI.isDebugInstr() && !MI.isPosition())
      Steps.push_back({&MI, transferOf(X, MI), effectsOf(X, MI), {}});
  Steps.push_back({nullptr, Transfer::None, {}, liveOut(X, Block)});
  for (unsigned I = Steps.size() - 1; I-- != 0;) {
    Step &S = Steps[I];
    S.LiveBefore = S.Effects.liveBefore(Steps[I + 1].LiveBefore);
    if (!X.traits(S.MI->getOpcode()).Loads)
      Counters |= S.Effects.Reads & S.Effects.Writes;
  }
  if (Block.isEntryBlock())
    Status = Path::AsOnEntry;
}

MaskPlan MaskPlanner::run() && {
  for (unsigned I = 0; Steps[I].MI; ++I) {
    if (Steps[I].MI->getOpcode() == X.Op.LFENCE) {
      Status = Path::Right;
      Secrets.clear();
    } else if (emitsNoCode(*Steps[I].MI)) {
      maskSecrets(Steps[I].Effects.Reads | Steps[I].Effects.Writes);
    } else if (Status != Path::Right) {
      protect(I);
    }
    learnFrom(I);
    protectFrame(I);
  }
  maskSecrets(RegisterSet::allGeneral());
  return std::move(Plan);
}

void MaskPlanner::add(Action What, unsigned Position, MCRegister Reg,
                      const Address &Where) {
  Plan.push_back({What, Steps[Position].MI, Reg, Where});
}

void MaskPlanner::fence(unsigned I) {
  add(Action::Fence, I);
  Status = Path::Right;
  Secrets.clear();
}

bool MaskPlanner::flagsLiveAt(unsigned I) const {
  return Steps[I].LiveBefore.contains(RegisterSet::flags());
}

bool MaskPlanner::endsRegion(unsigned I) const {
  const Step &S = Steps[I];
  return !S.MI || S.Kind != Transfer::None ||
         S.Effects.Writes.contains(X.setOf(Rules.State));
}

void MaskPlanner::protect(unsigned I) {
  const Step &S = Steps[I];
  const OpcodeTraits &Traits = X.traits(S.MI->getOpcode());
  // Dead secrets too: a mispredicted return or jump could bring them to code
  // that takes the register for something harmless.
  if (endsRegion(I))
    maskSecrets(RegisterSet::allGeneral());
  if (S.Kind != Transfer::None)
    return protectTransfer(I);
  if (Traits.Memory == Access::Unknown)
    return fence(I);

  bool LoadsSecret = false;
  if (std::optional<Address> A = addressOf(X, *S.MI)) {
    maskSecrets(X.setOf(A->Base) | X.setOf(A->Index));
    if (!isSafe(*A) && !useMaskedCopy(I, *A)) {
      bool ByValue = prefersValueMask(I, *A) || !maskAddress(I, *A);
      if (ByValue && canMaskResult(I))
        LoadsSecret = true;
      else if (ByValue && !maskValue(I))
        return fence(I);
    }
  }

  RegisterSet Touched =
      S.Effects.Reads | (S.Effects.Writes - S.Effects.Replaces);
  bool Carries = (Touched & secretRegisters()) && carriesSecrets(I);
  if (!Carries)
    maskSecrets(Touched);
  forgetSecrets(Touched | S.Effects.Writes);
  if (Carries || LoadsSecret)
    Secrets.push_back({X.whole(S.MI->getOperand(0).getReg()), I + 1});

  if (Rules.ProtectsRegisters && Traits.Time == Timing::Variable)
    protectTiming(I);
}

/// Division and the like reveal their operands.
void MaskPlanner::protectTiming(unsigned I) {
  const Step &S = Steps[I];
  bool OnlyGeneral = RegisterSet::allGeneral().contains(S.Effects.Reads) &&
                     all_of(S.MI->all_uses(), [&](const MachineOperand &Use) {
                       return X.isGeneral(Use.getReg());
                     });
  if (X.traits(S.MI->getOpcode()).Loads || !S.Effects.Reads || !OnlyGeneral ||
      !maskInPlace(I, S.Effects.Reads))
    fence(I);
}

void MaskPlanner::protectTransfer(unsigned I) {
  const Step &S = Steps[I];
  bool PassesState = Rules.PassesStateToCallees;
  switch (S.Kind) {
  case Transfer::ConditionalJump:
    if (Rules.ProtectsRegisters && !Masked.contains(RegisterSet::flags()))
      fence(I);
    return;
  case Transfer::Jump:
  case Transfer::TLSCall:
    return;
  case Transfer::IndirectJump:
    // This also carries the state across: the target checks its own address.
    return maskOperands(I, {});
  case Transfer::Return:
    // After a tail call, even a local function returns to plain code.
    if (Rules.ProtectsRegisters)
      maskOperands(I, Immediate);
    PassesState = Rules.PassesStateToCaller;
    break;
  case Transfer::Call:
  case Transfer::TailCall:
    if (Rules.MayReachPlainCode(*S.MI))
      maskOperands(I, Immediate);
    break;
  case Transfer::IndirectCall:
  case Transfer::IndirectTailCall:
    maskOperands(I, Immediate);
    break;
  default:
    return fence(I);
  }
  if (PassesState && Status == Path::MayBeWrong)
    flagsLiveAt(I) ? fence(I) : add(Action::PassState, I);
}

/// Masks every register that the transfer at \p I reads, or fences it.
void MaskPlanner::maskOperands(unsigned I, RegisterSet Exempt) {
  const Step &S = Steps[I];
  RegisterSet General = (S.Effects.Reads & RegisterSet::allGeneral()) - Exempt;
  if (!maskInPlace(I, General - X.setOf(X.Reg.RSP)))
    return fence(I);
  for (const MachineOperand &Use : S.MI->all_uses()) {
    MCRegister R = Use.getReg();
    if (Use.isUndef())
      continue;
    if (X.isVector(R) && !maskVectorOperand(I, R))
      return fence(I);
  }
}

bool MaskPlanner::maskVectorOperand(unsigned I, MCRegister R) {
  MCRegister Scratch = findVectorScratch(I);
  if (!Scratch || !canMaskLanes(X, *Steps[I].MI, R))
    return false;
  Plan.push_back({Action::MaskVector, Steps[I].MI, R, {}, R, Scratch});
  return true;
}

/// Accesses at a fixed offset from the frame count as constant, so a wrong path
/// must not be able to choose the frame, as it could through alloca's size.
void MaskPlanner::protectFrame(unsigned I) {
  const Step &S = Steps[I];
  const OpcodeTraits &Traits = X.traits(S.MI->getOpcode());
  RegisterSet Changed = S.Effects.Writes & Rules.Frame;
  if (!Changed || Status == Path::Right || S.Kind != Transfer::None ||
      Traits.Memory == Access::Stack || emitsNoCode(*S.MI))
    return;
  RegisterSet Trusted = Rules.Frame | Immediate | X.setOf(Rules.State);
  if (!Traits.Loads && Trusted.contains(S.Effects.Reads))
    return;
  if (flagsLiveAt(I + 1))
    return fence(I + 1);
  for (MCRegister R : X.trackedRegisters())
    if (Changed.contains(X.setOf(R)))
      add(Action::Mask, I + 1, R);
}

void MaskPlanner::learnFrom(unsigned I) {
  const Step &S = Steps[I];
  const MachineInstr &MI = *S.MI;
  if (endsRegion(I)) {
    Masked = Constant = Immediate = {};
    Copies.clear();
    RegionStart = I + 1;
    // Our own sequences set the state to 0 after a fence.
    if (MI.getOpcode() != X.Op.MOV32ri)
      Status = Path::MayBeWrong;
    return;
  }

  RegisterSet Result = S.Effects.Replaces & RegisterSet::allGeneral();
  bool IsCopy = MI.getOpcode() == X.Op.MOV64rr;
  bool IsImmediate = setsToImmediate(X, MI);
  bool IsMasked = IsCopy && Masked.contains(S.Effects.Reads);
  bool IsConstant = IsImmediate || setsToSymbol(X, MI) ||
                    ((IsCopy || MI.getOpcode() == X.Op.LEA64r) &&
                     (Constant | Rules.Frame).contains(S.Effects.Reads));

  auto Update = [&](RegisterSet &Facts, bool Holds) {
    Facts -= S.Effects.Writes;
    if (Holds)
      Facts |= Result;
  };
  Update(Masked, IsMasked);
  Update(Constant, IsConstant);
  Update(Immediate, IsImmediate);
  if (MI.getOpcode() == X.Op.OR8rr &&
      S.Effects.Reads.contains(X.setOf(Rules.State)))
    Masked |= RegisterSet::flags();
  erase_if(Copies, [&](const MaskedAddress &C) {
    return bool(S.Effects.Writes & (X.setOf(C.Copy) | X.setOf(C.Original.Base) |
                                    X.setOf(C.Original.Index)));
  });
}

} // namespace fenceline
