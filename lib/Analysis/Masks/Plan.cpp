// Walks a block in order, and protects each instruction that could reveal
// something. It remembers which registers are masked or constant, so that one
// mask serves several accesses:
//
//     orq  %r10, %rdi
//     movq %rax, (%rdi)
//     movq %rcx, 8(%rdi)       # masked already
//
// A branch, a call or an update of the state ends what is known. The stretch
// between two of those is a *region*.

#include "Analysis/Masks/Planner.h"

using namespace llvm;

namespace fenceline {

MaskPlan planBlock(const Target &X, const MaskRules &Rules,
                   MachineBasicBlock &Block) {
  MaskPlanner Planner(X, Rules, Block);
  Planner.walk({});
  if (SmallVector<unsigned> Heavy = Planner.findHeavyRegions();
      !Heavy.empty()) {
    MaskPlanner Fenced(X, Rules, Block);
    Fenced.walk(Heavy);
    return std::move(Fenced).takePlan();
  }
  return std::move(Planner).takePlan();
}

MaskPlanner::MaskPlanner(const Target &X, const MaskRules &Rules,
                         MachineBasicBlock &Block)
    : X(X), Rules(Rules), Block(Block) {
  for (MachineInstr &MI : make_range(Block.begin(), Block.end()))
    // Empty inline assembly has no code, but it does claim registers.
    if (!MI.isDebugInstr() && !MI.isPosition()) {
      bool RunsOn =
          MI.getOpcode() == TargetOpcode::INLINEASM && Rules.modelOf(MI);
      Steps.push_back({&MI,
                       RunsOn ? Transfer::None : transferOf(X, MI),
                       effectsOf(X, MI),
                       {}});
    }
  Steps.push_back({nullptr, Transfer::None, {}, liveOut(X, Block)});
  for (unsigned I = Steps.size() - 1; I-- != 0;) {
    Step &S = Steps[I];
    S.LiveBefore = S.Effects.liveBefore(Steps[I + 1].LiveBefore);
    if (S.Kind == Transfer::None)
      Advanced |= S.Effects.Reads & S.Effects.Writes;
  }
  if (Block.isEntryBlock() && Rules.StackHasStateOnEntry)
    Status = Path::AsOnEntry;
  if (Rules.StartsRight.size() > size_t(Block.getNumber()) &&
      Rules.StartsRight[Block.getNumber()])
    Status = Path::Right;
}

void MaskPlanner::walk(ArrayRef<unsigned> Fences) {
  for (; Steps[Current].MI; ++Current) {
    const MachineInstr &MI = *Steps[Current].MI;
    if (!Fences.empty() && Fences.front() == Current)
      fence(Fences.consume_front());
    if (MI.getOpcode() == X.Op.LFENCE)
      Status = Path::Right;
    else if (!emitsNoCode(MI) && Status != Path::Right)
      protect(Current);
    learnFrom(Current);
    protectFrame(Current);
  }
  stable_sort(Edits, less_first());
}

SmallVector<unsigned> MaskPlanner::findHeavyRegions() const {
  // A fence also drains the pipeline.
  constexpr unsigned MasksPerFence = 64;
  SmallVector<unsigned> Heavy;
  ArrayRef<std::pair<unsigned, MaskEdit>> Rest = Edits;
  ArrayRef<MaskSource> Loads = Sources;
  unsigned First = 0, Cost = 0;
  for (auto [I, S] : enumerate(Steps)) {
    if (Cost == 0)
      First = I;
    for (; !Rest.empty() && Rest[0].first == I; Rest = Rest.drop_front())
      Cost +=
          !is_contained({Action::Redirect, Action::Clear}, Rest[0].second.What);
    if (!Loads.empty() && Loads[0].Load == S.MI) {
      Loads = Loads.drop_front();
      ++Cost;
    }
    if (endsRegion(I) && std::exchange(Cost, 0) >= MasksPerFence)
      Heavy.push_back(First);
  }
  return Heavy;
}

MaskPlan MaskPlanner::takePlan() && {
  assert(is_sorted(Edits, less_first()) &&
         "edits must be in the order of the block");
  MaskPlan Plan = {{}, std::move(Sources)};
  append_range(Plan.Edits, make_second_range(Edits));
  return Plan;
}

void MaskPlanner::add(unsigned Position, MaskEdit Edit) {
  assert(Position >= RegionStart && "the state may have changed since");
  Edit.Position = Steps[Position].MI;
  Edit.Why.Sink = Steps[Current].MI;
  Edits.emplace_back(Position, Edit);
}

void MaskPlanner::add(Action What, unsigned Position, MCRegister Reg,
                      const Address &Where) {
  add(Position, {What, nullptr, Reg, Where});
}

void MaskPlanner::fence(unsigned I) {
  add(Action::Fence, I);
  Status = Path::Right;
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
  if (const StatementModel *Model = Rules.modelOf(*S.MI))
    return protectStatement(I, *Model);
  if (S.Kind != Transfer::None)
    return protectTransfer(I);
  InstructionView View = viewOf(X, *S.MI);
  if (View.isUnknown())
    return fence(I);

  std::optional<Address> A = addressOf(X, *S.MI);
  if (A && staysInTable(I, *A)) {
    // A later mask must not move up to spoil the table's address.
    FirstMaskPosition = I + 1;
  } else if (A && !isSafe(*A) && !useMaskedCopy(I, *A)) {
    bool ByValue = prefersValueMask(I, *A) || !maskAddress(I, *A);
    if (ByValue && !addSource(I))
      return fence(I);
  }
  if (Rules.ProtectsRegisters && View.hasVariableTime())
    protectTiming(I);
}

void MaskPlanner::protectStatement(unsigned I, const StatementModel &Model) {
  if (Model.NeedsFence)
    return fence(I);
  for (const Address &A : Model.Addresses)
    if (!isSafe(A) && !maskStatementAddress(I, A, Model.CanRedirect))
      return fence(I);
}

/// Division and the like reveal their operands.
void MaskPlanner::protectTiming(unsigned I) {
  const Step &S = Steps[I];
  // An undefined operand is not among the reads, yet its register has a value.
  bool OnlyGeneral = RegisterSet::allGeneral().contains(S.Effects.Reads) &&
                     all_of(S.MI->all_uses(), [&](const MachineOperand &Use) {
                       return X.isGeneral(Use.getReg()) && !Use.isUndef();
                     });
  if (X.traits(S.MI->getOpcode()).Loads || !S.Effects.Reads || !OnlyGeneral ||
      !maskInPlace(I, S.Effects.Reads))
    fence(I);
}

void MaskPlanner::protectTransfer(unsigned I) {
  const Step &S = Steps[I];
  switch (S.Kind) {
  case Transfer::ConditionalJump:
    if (Rules.ProtectsRegisters && !Masked.contains(RegisterSet::flags()))
      fence(I);
    return;
  case Transfer::Jump:
  case Transfer::TLSCall:
    return;
  case Transfer::IndirectJump:
    // Masking the target also hands the state on: the destination compares its
    // own address with the target, and is poisoned if they differ.
    return maskOperands(I, {}, {});
  case Transfer::Return:
    // After a tail call, even a local function returns to plain code.
    if (Rules.ProtectsRegisters)
      maskOperands(I, Immediate, Rules.Results);
    break;
  case Transfer::Call:
    if (Rules.MayReachPlainCode(*S.MI))
      maskOperands(I, Immediate, Rules.Arguments);
    break;
  case Transfer::TailCall:
    // A plain callee may hand the result registers to our caller as they are.
    if (Rules.MayReachPlainCode(*S.MI))
      maskOperands(I, Immediate,
                   Rules.Arguments |
                       (Rules.Results - RegisterSet::untracked()));
    break;
  case Transfer::IndirectCall:
  case Transfer::IndirectTailCall:
    maskOperands(I, Immediate, Rules.Arguments);
    break;
  default:
    return fence(I);
  }
  if (Status == Path::MayBeWrong && Rules.PassesStateInStack(*S.MI))
    flagsLiveAt(I) ? fence(I) : add(Action::PassState, I);
}

/// Masks every register that the transfer at \p I reads, and masks or clears
/// the rest of \p Visible. Where that cannot be done, it fences.
void MaskPlanner::maskOperands(unsigned I, RegisterSet Exempt,
                               RegisterSet Visible) {
  const Step &S = Steps[I];
  RegisterSet Others = Visible - S.Effects.Reads - Exempt - Masked;
  RegisterSet Dead = Rules.Volatile;
  if (!S.MI->isReturn())
    Dead |= S.Effects.Replaces;
  Dead -= S.LiveBefore;
  // Some conventions keep a value in an argument register across the call.
  RegisterSet Kept = Others & S.LiveBefore & RegisterSet::allGeneral();
  Others -= Kept;
  if (!Dead.contains(Others) || (Others && flagsLiveAt(I)) ||
      (!Rules.HasVectors && (Others - RegisterSet::allGeneral())))
    return fence(I);
  if (any_of(S.MI->explicit_uses(), [](const MachineOperand &Target) {
        return Target.isReg() && Target.isUndef();
      }))
    return fence(I);
  RegisterSet General =
      ((S.Effects.Reads & RegisterSet::allGeneral()) - Exempt) | Kept;
  if (!maskInPlace(I, General - X.setOf(X.Reg.RSP) - X.setOf(Rules.State)))
    return fence(I);
  for (const MachineOperand &Use : S.MI->all_uses()) {
    MCRegister R = Use.getReg();
    if (Use.isUndef())
      continue;
    if (X.isVector(R) && !maskVectorOperand(I, R))
      return fence(I);
  }
  // Last, since masking a vector takes a dead one for scratch.
  for (MCRegister R : X.trackedRegisters())
    if (Others & X.setOf(R))
      add(Action::Clear, I, R);
}

bool MaskPlanner::maskVectorOperand(unsigned I, MCRegister R) {
  MCRegister Scratch = findVectorScratch(I);
  if (!Scratch || !canMaskLanes(X, *Steps[I].MI, R))
    return false;
  add(I, {Action::MaskVector, nullptr, R, {}, R, Scratch});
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
  // %rsp gets a fence in place of a mask. Masked, it would put a callee's
  // return address where masked stores land. A mask would also destroy live
  // flags.
  if (flagsLiveAt(I + 1) || Changed.contains(X.setOf(X.Reg.RSP)))
    return fence(I + 1);
  for (MCRegister R : X.trackedRegisters())
    if (Changed.contains(X.setOf(R)))
      add(Action::Mask, I + 1, R);
}

void MaskPlanner::learnFrom(unsigned I) {
  const Step &S = Steps[I];
  const MachineInstr &MI = *S.MI;
  if (endsRegion(I)) {
    Masked = Constant = Immediate = Loaded = {};
    Copies.clear();
    RegionStart = FirstMaskPosition = I + 1;
    // Our own sequences set the state to 0 after a fence.
    if (!is_contained({X.Op.MOV32ri, X.Op.XOR32rr}, MI.getOpcode()))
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

  Loaded = viewOf(X, MI).after(Loaded - Masked,
                               !Sources.empty() && Sources.back().Load == &MI);

  auto Update = [&](RegisterSet &Facts, bool Holds) {
    Facts -= S.Effects.Writes;
    if (Holds)
      Facts |= Result;
  };
  Update(Masked, IsMasked);
  Update(Constant, IsConstant);
  Update(Immediate, IsImmediate);
  if (MI.getOpcode() == X.Op.TEST64rr &&
      S.Effects.Reads - RegisterSet::flags() == X.setOf(Rules.State))
    Masked |= RegisterSet::flags();
  erase_if(Copies, [&](const MaskedAddress &C) {
    return bool(S.Effects.Writes & (X.setOf(C.Copy) | X.setOf(C.Original.Base) |
                                    X.setOf(C.Original.Index)));
  });
}

} // namespace fenceline
