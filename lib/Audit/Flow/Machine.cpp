// The abstract processor's state: how branches narrow it, calls change it, and
// paths join it. Execute.cpp has the other instructions.

#include "Audit/Flow/Machine.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

Outcomes outcomesWhere(uint8_t Condition) {
  constexpr Outcomes CF = 0xaaaaaaaa, ZF = 0xcccccccc, SF = 0xf0f0f0f0,
                     OF = 0xff00ff00, PF = 0xffff0000;
  constexpr Outcomes ByEncoding[] = {OF, CF, ZF,      CF | ZF,
                                     SF, PF, SF ^ OF, ZF | (SF ^ OF)};
  Outcomes Set = ByEncoding[Condition / 2 % 8];
  return Condition % 2 ? ~Set : Set;
}

Value Machine::stackAt(Anchor From) const {
  Value V = Value::at(From, 0);
  if (HasHighStack)
    std::swap(V.Ones, V.Zeros);
  return V;
}

bool isPoisonedKernelStack(const Value &Stack) {
  return (Stack.Zeros & Value::SignBit) &&
         (Stack.isOnStack() || Stack.Ones >> 61);
}

unsigned generalCountOf(const Body &F) {
  bool UsesAPX = any_of(F.Code, [](const Instruction &I) {
    return (I.Reads | I.Writes | setOf(I.Base, I.Index)) & ExtendedRegs;
  });
  return UsesAPX ? FirstVector : R16;
}

Machine::Machine(unsigned GeneralCount, Anchor Stack, bool HasHighStack)
    : General(GeneralCount), HasHighStack(HasHighStack) {
  General[RSP] = stackAt(Stack);
}

RegSet Machine::pinned() const {
  RegSet Set = 0;
  for (Reg R = 0; R != General.size(); ++R)
    if (General[R].isPinned() &&
        (General[R].From != Anchor::None || General[R].isConstant()))
      Set |= setOf(R);
  return Set;
}

RegSet Machine::allOnes() const {
  RegSet Set = 0;
  for (Reg R = 0; R != General.size(); ++R)
    Set |= RegSet(General[R].isAllOnes()) << R;
  return Set;
}

RegSet Machine::secrets() const {
  RegSet Set = OtherSecrets;
  for (Reg R = 0; R != General.size(); ++R)
    Set |= RegSet(General[R].Secret != 0) << R;
  return Set;
}

RegSet Machine::secretsAmong(RegSet Regs, const Instruction &I) const {
  RegSet Set = OtherSecrets & Regs;
  RegSet Narrow = I.ByteReads & ~I.addressRegs();
  forEachReg(Regs & generalRegs(), [&](Reg R) {
    if (General[R].Secret & (Narrow & setOf(R) ? 0xff : ~0ULL))
      Set |= setOf(R);
  });
  return Set;
}

uint32_t Machine::sourceOf(Reg R) const {
  if (R < General.size())
    return General[R].Source;
  return setOf(R) & FlagRegs ? FlagsSource : OtherSource;
}

void Machine::forgetRelations(RegSet Regs) {
  Copies &= ~Regs;
  if (Regs & setOf(Label))
    Regs = AllRegs;
  EqualToLabel &= ~Regs;
  UnequalToLabel &= ~Regs;
}

void Machine::relateToLabel(Reg R) {
  Label = R;
  EqualToLabel = UnequalToLabel = 0;
  forEachReg(SpareRegs & ~setOf(R), [&](Reg Other) {
    if (std::optional<bool> Equal = areEqual(General[R], General[Other]))
      (*Equal ? EqualToLabel : UnequalToLabel) |= setOf(Other);
  });
}

std::optional<bool> Machine::compareWithLabel(Reg A, Reg B) const {
  RegSet Other = A == Label ? setOf(B) : B == Label ? setOf(A) : 0;
  if (Other & (EqualToLabel | UnequalToLabel))
    return bool(Other & EqualToLabel);
  return std::nullopt;
}

void Machine::forget(RegSet Regs) {
  forEachReg(Regs & generalRegs(), [this](Reg R) { General[R] = {}; });
  forEachReg(Regs & VectorRegs,
             [this](Reg R) { VectorOnes[R - FirstVector] = 0; });
  OtherSecrets &= ~Regs;
  forgetRelations(Regs);
  if (Regs & FlagRegs)
    Flags = AnyOutcome;
  if (Regs & (FlagRegs | setOf(Tested)))
    Tested = NoReg;
}

void Machine::makeSecret(RegSet Regs, uint32_t Source) {
  forEachReg(Regs & generalRegs(), [&](Reg R) {
    Value &V = General[R];
    V.Secret = V.IsUnsure ? ~0ULL : ~(V.Ones | V.Zeros);
    V.Source = Source;
  });
  OtherSecrets |= Regs & ~generalRegs();
  if (Regs & FlagRegs)
    FlagsSource = Source;
  if (Regs & ~(generalRegs() | FlagRegs))
    OtherSource = Source;
}

void Machine::assume(Outcomes Possible) {
  Flags = Flags & Possible ? Flags & Possible : Possible;
  if (Tested == NoReg)
    return;
  // Clang saves a condition with setcc, and tests it again on each edge.
  Value &V = General[Tested];
  uint64_t Possibly = ~V.zeroExtended(TestedWidth).Zeros;
  bool MayBeZero = V.From == Anchor::None && !V.zeroExtended(TestedWidth).Ones;
  // On an edge that cannot be taken any value will do. A state keeps the one
  // that it has on such edges, so that the join does not blur it. A variable
  // that is 0 or -1 is left alone, or it would be taken for a state.
  bool MayBeState = TestedWidth == 8 && (SpareRegs & setOf(Tested));
  bool IsMask = MayBeState && V.isMask() && !V.IsUnsure;
  if (!(Flags & outcomesWhere(IfNotEqual)) && (MayBeZero || MayBeState))
    V = V.withLowPart(Value::constant(0), TestedWidth);
  else if (!(Flags & outcomesWhere(IfEqual)) && IsMask)
    V = Value::constant(~0ULL);
  else if (!(Flags & outcomesWhere(IfEqual)) && has_single_bit(Possibly))
    V.Ones |= Possibly;
}

const Machine::Slot *Machine::findSlot(const Value &Address) const {
  for (const Slot &S : Slots)
    if (S.From == Address.From && uint64_t(S.Offset) == Address.Offset)
      return &S;
  return nullptr;
}

void Machine::call(RegSet Clobbered, const Value &ReturnAddress) {
  forget(Clobbered | FlagRegs);
  const Value &Stack = General[RSP];
  erase_if(Slots, [&Stack](const Slot &S) {
    return S.From == Stack.From && S.Offset < int64_t(Stack.Offset);
  });
  for (Slot &S : Slots)
    S.Contents.IsUnsure = true;
  HasJustReturned = true;
  Popped = ReturnAddress;
  Copies &= ~setOf(RSP);
  if (!Stack.isOnStack())
    return;
  if (Stack.From == Anchor::LooseStack)
    LowestStored = std::min<int64_t>(LowestStored, Stack.Offset - 8);
  assert(Slots.size() <= MostSlots && "the slots have outgrown their bound");
  if (Slots.size() == MostSlots)
    Slots.pop_back();
  Slots.push_back({Stack.From, int64_t(Stack.Offset - 8), ReturnAddress});
}

void Machine::arriveBy(const Instruction &Jump, const Value &To) {
  // A state keeps its value. Any other constant is the address of one label,
  // and must not make the right path to the others look wrong.
  if (!isGeneral(Jump.A) || General[Jump.A].isZero() ||
      General[Jump.A].isAllOnes())
    return;
  EqualToLabel = UnequalToLabel = 0;
  forEachReg(Copies & setOf(Jump.A) ? Copies : setOf(Jump.A),
             [&](Reg R) { General[R] = To; });
}

bool Machine::join(const Machine &Other) {
  assert(General.size() == Other.General.size() &&
         HasHighStack == Other.HasHighStack &&
         "the two must run the same function");
  bool Changed = false;
  Value Stack = General[RSP];
  for (Reg R = 0; R != General.size(); ++R)
    if (General[R].join(Other.General[R]) && R != RSP)
      Changed = true;
  Changed |= joinStack(Stack, Other);
  // A small constant is positive too, but is no poison.
  if (HasHighStack && General[RSP].isOnStack() &&
      !(isPoisonedKernelStack(Stack) &&
        isPoisonedKernelStack(Other.General[RSP])))
    General[RSP].Zeros &= ~Value::SignBit;
  const Value &New = General[RSP];
  Changed |= New.From != Stack.From || New.Ones != Stack.Ones ||
             New.Zeros != Stack.Zeros || New.Secret != Stack.Secret ||
             New.MayBeMasked != Stack.MayBeMasked ||
             New.IsUnsure != Stack.IsUnsure;

  for (Slot &S : Slots) {
    const Slot *Theirs = Other.findSlot(Value::at(S.From, S.Offset));
    Changed |= S.Contents.join(Theirs ? Theirs->Contents : Value());
  }
  erase_if(Slots, [](const Slot &S) {
    return !S.Contents.isConstant() && S.Contents.From == Anchor::None;
  });

  if (RegSet Fresh = Other.OtherSecrets & ~OtherSecrets) {
    if (Fresh & FlagRegs)
      FlagsSource = Other.FlagsSource;
    if (Fresh & ~FlagRegs)
      OtherSource = Other.OtherSource;
    OtherSecrets |= Fresh;
    Changed = true;
  }
  if (VectorOnes != Other.VectorOnes)
    for (auto [Mine, Theirs] : zip(VectorOnes, Other.VectorOnes)) {
      Changed |= Theirs < Mine;
      Mine = std::min(Mine, Theirs);
    }
  if (HasJustReturned && !Other.HasJustReturned) {
    HasJustReturned = false;
    Changed |= New.From == Anchor::Nowhere || (Copies & setOf(RSP));
  }
  if (HasJustReturned)
    Changed |= Popped.join(Other.Popped);
  bool TestsOther = Tested != Other.Tested || TestedWidth != Other.TestedWidth;
  Changed |= (Other.Flags & ~Flags) || (Tested != NoReg && TestsOther);
  Flags |= Other.Flags;
  auto Relations = std::tuple(Copies, EqualToLabel, UnequalToLabel);
  if (Copies != Other.Copies)
    Copies = 0;
  EqualToLabel &= Label == Other.Label ? Other.EqualToLabel : 0;
  UnequalToLabel &= Label == Other.Label ? Other.UnequalToLabel : 0;
  Changed |= Relations != std::tuple(Copies, EqualToLabel, UnequalToLabel);
  if (TestsOther)
    Tested = NoReg;
  return Changed;
}

} // namespace fenceline::audit
