// Stops a function that counts the bytes of its caller, by adding to its return
// address.

#include "Asm/Layout.h"
#include "Asm/Pointers.h"

using namespace llvm;

namespace fenceline::assembly {

static bool accessesTop(const Target &X, const InstructionFacts &Facts,
                        int64_t Depth) {
  return Facts.AddressedBy.contains(X.setOf(X.Reg.RSP)) &&
         (Facts.StackStep == 8 ? Depth == 0 : Facts.Displacement == Depth);
}

/// As in `addq $4, (%rsp)`. A barrier adds zero, and a register may hold the
/// length of some data, or the place where a program has been loaded.
static bool addsNumberToTop(const Target &X, const Statement &S) {
  constexpr unsigned AddressOperands = 5;
  const MCInst &Inst = S.Inst;
  return S.Facts.Sums != Sum::Nothing && S.Facts.Traits.Stores &&
         accessesTop(X, S.Facts, 0) &&
         (Inst.size() == AddressOperands ||
          (Inst.size() > AddressOperands && Inst.end()[-1].isImm() &&
           Inst.end()[-1].getImm() != 0));
}

/// Whether statement \p N, which loads the return address, leads to a jump past
/// that. One that has read what lies there is skipping data.
static bool jumpsPastReturn(const Listing &L, ArrayRef<Statement *> Code,
                            size_t N) {
  PointerFate Fate = followPointer(L, Code, N);
  return Fate.Branch && Fate.Stride != 0 && Fate.IsMoved && !Fate.IsAccessed;
}

void refuseSkippingReturns(Listing &L, ArrayRef<Statement *> Code) {
  const Target &X = L.MC.X;
  // How far %rsp is below the return address, from the start of a function.
  int64_t Depth = 0;
  bool KnowsDepth = false;
  const Statement *Added = nullptr;
  auto Refuse = [&L](const Statement &S) {
    L.refuse(S,
             "this returns past some bytes of the caller, which hardening "
             "moves",
             "return a value for the caller to test");
  };
  for (auto [N, S] : enumerate(Code)) {
    if (L.startsFunction(*S) || (S->What == Kind::Label && !KnowsDepth &&
                                 L.factsOf(S->Subject).IsGlobal)) {
      Depth = 0;
      KnowsDepth = true;
    }
    if (S->What != Kind::Instruction || S->IsLeftAlone)
      continue;
    const InstructionFacts &Facts = S->Facts;
    if (Facts.Kind == Transfer::Return && Added)
      Refuse(*Added);
    if (addsNumberToTop(X, *S))
      Added = S;
    else if (Facts.StackStep != 0 || Facts.Kind != Transfer::None)
      Added = nullptr;
    if (KnowsDepth && Facts.Kind == Transfer::None && Facts.Traits.Loads &&
        accessesTop(X, Facts, Depth) && jumpsPastReturn(L, Code, N))
      Refuse(*S);
    KnowsDepth &= Facts.StackStep && reachAfter(Facts.Kind) == Reach::Always;
    Depth -= Facts.StackStep.value_or(0);
  }
}

} // namespace fenceline::assembly
