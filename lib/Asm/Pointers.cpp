// Runs straight code on values of which only a divisor is known.

#include "Asm/Pointers.h"
#include "Asm/Room.h"
#include "llvm/ADT/StringExtras.h"
#include <numeric>

using namespace llvm;

namespace fenceline::assembly {

/// How many statements are looked at on each side.
static constexpr size_t Horizon = 128;

namespace {
/// A multiple of Divisor, which is added to the pointer if HasPointer is set.
struct Multiple {
  uint64_t Divisor = 1;
  bool HasPointer = false;

  Multiple plus(Multiple Other) const {
    return {std::gcd(Divisor, Other.Divisor), HasPointer != Other.HasPointer};
  }
  Multiple times(uint64_t Factor) const {
    bool Fits = isUInt<16>(Divisor) && isUInt<16>(Factor);
    return Factor == 1 ? *this
                       : Multiple{Fits && !HasPointer ? Divisor * Factor : 1};
  }
};

class Registers {
public:
  explicit Registers(const Listing &L) : L(L), X(L.MC.X) {}

  /// \p TakesPointer is set for the one statement that brings the pointer.
  void execute(const Statement &S, bool TakesPointer);
  /// Control may arrive from elsewhere, with other numbers.
  void forgetDivisors();
  Multiple in(MCRegister R) const;
  RegisterSet holders() const;

private:
  Multiple valueOf(const MCOperand &Operand, bool TakesPointer) const;
  std::optional<Multiple> resultOf(const MCInst &Inst, bool TakesPointer) const;

  const Listing &L;
  const Target &X;
  std::array<Multiple, RegisterSet::GeneralCount> Values;
};
} // namespace

Multiple Registers::in(MCRegister R) const {
  if (!R || R == X.Reg.RIP)
    return {0};
  return X.isGeneral(R) ? Values[*X.setOf(R).begin()] : Multiple();
}

RegisterSet Registers::holders() const {
  RegisterSet Found;
  for (auto [N, Value] : enumerate(Values))
    if (Value.HasPointer)
      Found |= RegisterSet::general(N);
  return Found;
}

void Registers::forgetDivisors() {
  for (Multiple &Value : Values)
    Value.Divisor = 1;
}

Multiple Registers::valueOf(const MCOperand &Operand, bool TakesPointer) const {
  if (Operand.isReg())
    return in(Operand.getReg());
  if (Operand.isImm())
    return {AbsoluteValue(Operand.getImm())};
  return TakesPointer ? Multiple{0, true} : Multiple();
}

/// For the first operand, of an instruction that works on whole registers.
std::optional<Multiple> Registers::resultOf(const MCInst &Inst,
                                            bool TakesPointer) const {
  StringRef Name = L.MC.MII->getName(Inst.getOpcode());
  StringRef Family = Name.take_while(isUpper);
  if (Inst.size() < 2 || !Inst.getOperand(0).isReg() ||
      !X.isGeneral(Inst.getOperand(0).getReg()) ||
      X.kindOf(Inst.getOperand(0).getReg()) < RegisterKind::Doubleword)
    return std::nullopt;
  auto Operand = [&](unsigned N) {
    return valueOf(Inst.getOperand(N), TakesPointer);
  };
  if (Family == "LEA")
    return Operand(1)
        .plus(Operand(3).times(Operand(2).Divisor))
        .plus(Operand(4));
  if (Inst.size() == 2 &&
      (Family == "MOV" || Family == "NEG" || Name == "MOVSX64rr32"))
    return Name.contains('o') ? Multiple() : Operand(1);
  if (Inst.size() == 2 && Family == "SHL" && Name.contains("r1"))
    return Operand(1).times(2);
  if (Inst.size() == 2 && (Family == "INC" || Family == "DEC"))
    return Operand(1).plus({1});
  if (Inst.size() != 3)
    return std::nullopt;
  if (Family == "ADD" || Family == "SUB")
    return Operand(1).plus(Operand(2));
  if (!Inst.getOperand(2).isImm())
    return std::nullopt;
  uint64_t Number = Operand(2).Divisor;
  if (Family == "IMUL")
    return Operand(1).times(Number);
  if (Family == "SHL" && Inst.getOperand(2).getImm() == int64_t(Number % 32))
    return Operand(1).times(uint64_t(1) << Number);
  if (Family == "AND")
    return Multiple{Number & -Number};
  return std::nullopt;
}

void Registers::execute(const Statement &S, bool TakesPointer) {
  std::optional<Multiple> Result = resultOf(S.Inst, TakesPointer);
  for (unsigned R : S.Facts.Writes &RegisterSet::allGeneral())
    Values[R] = {};
  if (Result)
    Values[*X.setOf(S.Inst.getOperand(0).getReg()).begin()] = *Result;
  else if (TakesPointer && S.Facts.Traits.Loads)
    for (unsigned R : S.Facts.Writes &RegisterSet::allGeneral())
      Values[R] = {0, true};
}

/// The registers that \p S stores, or that the ABI gives to other code there.
static RegisterSet handedOn(const Listing &L, const Statement &S) {
  const Target &X = L.MC.X;
  if (S.Facts.Kind == Transfer::Return)
    return X.setOf(X.Reg.RAX) | X.setOf(X.Reg.RDX);
  if (S.Facts.isDirectBranch())
    return L.factsOf(S.Target).IsDefined ? RegisterSet() : argumentRegisters(X);
  return S.Facts.Traits.Stores && S.Facts.Kind == Transfer::None
             ? S.Facts.Needs
             : RegisterSet();
}

PointerFate followPointer(const Listing &L, ArrayRef<Statement *> Code,
                          size_t N) {
  PointerFate Fate;
  Registers Now(L);
  for (size_t At = N - std::min(N, Horizon);
       At != std::min(Code.size(), N + Horizon); ++At) {
    const Statement &S = *Code[At];
    const InstructionFacts &Facts = S.Facts;
    if (S.isData() || (S.What == Kind::Label &&
                       (L.factsOf(S.Subject).Uses || L.isVisible(S.Subject))))
      Now.forgetDivisors();
    if (S.What != Kind::Instruction)
      continue;
    RegisterSet Holders = Now.holders();
    if (At > N && !Holders)
      break;
    Fate.IsAccessed |= (Facts.Traits.Loads || Facts.Traits.Stores) &&
                       (Facts.AddressedBy & Holders);
    Fate.IsMoved |= Facts.Sums != Sum::Nothing && (Facts.Needs & Holders);
    Fate.Escapes |= (Holders & handedOn(L, S)) ||
                    (At == N && Facts.Traits.Stores && !Facts.Traits.Loads);
    if (Multiple To = Now.in(Facts.TargetRegister);
        To.HasPointer && (Facts.Kind == Transfer::IndirectJump ||
                          Facts.Kind == Transfer::IndirectCall)) {
      Fate.Branch = &S;
      Fate.Stride = std::gcd(Fate.Stride, To.Divisor);
    }
    Now.execute(S, At == N);
    if (reachAfter(Facts.Kind) == Reach::Never && At > N)
      break;
    if (reachAfter(Facts.Kind) != Reach::Always ||
        Facts.Kind == Transfer::Prefix)
      Now.forgetDivisors();
  }
  return Fate;
}

PointerUses followPointers(Listing &L) {
  PointerUses Found;
  bool HasIndirectBranch = any_of(L.Statements, [](const Statement &S) {
    return S.Facts.Kind == Transfer::IndirectJump ||
           S.Facts.Kind == Transfer::IndirectCall;
  });
  for (ArrayRef<Statement *> Code : L.bySection())
    for (auto [N, S] : enumerate(Code)) {
      if (S->What != Kind::Instruction || S->Facts.isDirectBranch() ||
          S->Uses.size() != 1 || !L.factsOf(S->Uses[0]).IsDefined)
        continue;
      if (S->Facts.Traits.Loads && S->Relocation != "gotpcrel") {
        Found.Accessed.insert(S->Uses[0]);
        continue;
      }
      PointerFate Fate = followPointer(L, Code, N);
      if (Fate.Escapes)
        Found.HandedOn.insert(S->Uses[0]);
      // A table of offsets is read, and a branch goes to its address plus one.
      if (Fate.Branch && (!Fate.IsAccessed || Fate.Stride == 0))
        Found.BranchedTo.insert(S->Uses[0]);
      else if (Fate.IsAccessed)
        Found.Accessed.insert(S->Uses[0]);
      else if (Fate.Escapes || HasIndirectBranch)
        Found.MayBeBranchedTo.insert(S->Uses[0]);
    }
  return Found;
}

} // namespace fenceline::assembly
