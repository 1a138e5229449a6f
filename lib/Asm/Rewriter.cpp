// Finds a register for the loaded value, which is %r11 where that is free.
//
// A register is borrowed only if every way on overwrites it. The exception is
// %r11, at a branch that the ABI sends through the PLT, and around an `asm`
// statement. With no register, a branch may get a retpoline that needs none.

#include "Asm/Rewriter.h"
#include "Asm/Room.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::assembly {

Rewriter::Rewriter(Listing &L, const Policy &P) : L(L), P(P), X(L.MC.X) {
  const MCSymbol *Owner = nullptr;
  for (const Statement &S : L.Statements)
    if (L.startsFunction(S))
      Owner = S.Subject;
    else if (S.Facts.Names & X.setOf(X.Reg.R11))
      UsingScratch.insert(Owner);
}

static bool goesThroughGOT(const Statement &S) {
  return S.NeedsGOT || StringRef(S.Relocation).starts_with("gotpcrel");
}

/// The ABI passes nothing in %r11, but the functions of one file may. A call
/// through a pointer or to an import is taken to leave the file.
bool Rewriter::canUseScratch(const Statement &S) const {
  bool Leaves = S.Facts.Kind == Transfer::IndirectCall || goesThroughGOT(S);
  return L.From.SparesScratch && S.LastOperand != 0 &&
         (Leaves && Function ? !UsingScratch.contains(Function)
                             : UsingScratch.empty());
}

/// Whether no file may keep a value in %r11 here. The compiler leaves it free
/// around a statement, and the ABI lets the PLT destroy it. A branch through
/// the GOT cannot use the thunk that pushes its target instead: a static
/// program may get here before it has relocated itself, and linkers turn only a
/// load from the GOT into a direct address.
bool Rewriter::isScratchDead(const Statement &S) const {
  return canUseScratch(S) &&
         (L.From.Within == Scope::Function || goesThroughGOT(S));
}

/// \p Operand is spelt in the statement's own syntax.
static std::string load(const Statement &S, StringRef Operand, StringRef Into) {
  return (S.IsIntel ? "mov " + Into + ", " + Operand + "; "
                    : "mov " + Operand + ", %" + Into + "; ")
      .str();
}

std::optional<std::string> Rewriter::splitDivision(const Statement &S) {
  MCRegister Free = isScratchDead(S) || (S.Dead & X.setOf(X.Reg.R11))
                        ? X.Reg.R11
                        : findDead(X, RegisterSet::allGeneral() - S.Dead);
  if (S.Facts.DivisorKind == RegisterKind::Other || S.LastOperand == 0 ||
      (!Free && !addressBelow(L, S, 0))) {
    L.refuse(S,
             "this divides by a value that it loads, so no fence fits between",
             "load the operand into a register first");
    return std::nullopt;
  }
  std::string Scratch =
      L.nameOf(X.resize(Free ? Free : X.Reg.R11, S.Facts.DivisorKind));
  std::string Division = S.Facts.Division + " %" + Scratch;
  if (Free)
    return load(S, S.lastOperand(), Scratch) + "lfence; " + inATT(S, Division);
  // The register waits past the red zone.
  constexpr int64_t Depth = 136;
  auto Moved = [&S](int By) {
    return S.FrameCountsFromStack ? "; .cfi_adjust_cfa_offset " + itostr(By)
                                  : "";
  };
  return inATT(S, "leaq -128(%rsp), %rsp" + Moved(128) + "; pushq %r11" +
                      Moved(8) + "; lfence; mov " + *addressBelow(L, S, Depth) +
                      ", %" + Scratch) +
         "; lfence; " +
         inATT(S, Division + "; popq %r11" + Moved(-8) +
                      "; leaq 128(%rsp), %rsp" + Moved(-128) + "; lfence");
}

/// Each value that `repe cmps` loads decides whether it loads another.
std::string Rewriter::unrollComparison(const Statement &S,
                                       Repeat Repeats) const {
  StringRef Leave = Repeats == Repeat::WhileEqual ? "jne" : "je";
  return inATT(S, "98761: lfence; jrcxz 98762f; lfence; " +
                      S.Facts.StringComparison +
                      "; leaq -1(%rcx), %rcx; lfence; " + Leave +
                      " 98762f; jmp 98761b; 98762:");
}

/// The memory that holds the target of \p S: its operand, or its GOT entry.
static std::string targetSlot(const Statement &S) {
  if (!S.Facts.isDirectBranch())
    return S.lastOperand().str();
  std::string Entry =
      S.lastOperand().rsplit('@').first.trim("() \t").str() + "@GOTPCREL";
  return S.IsIntel ? "[rip + " + Entry + "]" : Entry + "(%rip)";
}

std::optional<std::string> Rewriter::branchThrough(Statement &S, Transfer Kind,
                                                   const Prefixes &Prefixed) {
  assert(isIndirect(Kind) && "a direct branch needs no protection");
  MCRegister Register = S.Facts.TargetRegister;
  bool MayTakeScratch = P.SESES.isOn() && L.mayHaveShadowStack();
  if (!Register && !isScratchDead(S) && S.LastOperand != 0 &&
      (!MayTakeScratch || canUseScratch(S)))
    if (auto Branch = branchThroughMemory(L, P, Kind, S, Prefixed)) {
      S.UsesThunk = true;
      if (MayTakeScratch)
        S.TakesScratch = ScratchUse::OnShadowStack;
      return Branch;
    }
  if (Register ? Register == X.Reg.RSP : !isScratchDead(S)) {
    L.refuse(S, "no register is known to be free for this branch's target",
             "load it into one first");
    return std::nullopt;
  }
  if (!Register)
    S.TakesScratch = ScratchUse::Always;
  std::string Name = L.nameOf(Register ? Register : X.Reg.R11);
  std::string Text = Register ? "" : load(S, targetSlot(S), Name);
  if (!Register && P.SESES.isOn())
    Text += "lfence; ";
  StringRef Mnemonic = Kind == Transfer::IndirectCall ? "call " : "jmp ";
  S.UsesThunk = P.Indirect.isOn();
  if (S.UsesThunk)
    return Text + Mnemonic.str() + requireRetpoline(L, P, Kind, Name, Prefixed);
  return Text + inATT(S, (Prefixed.NoTrack ? "notrack " : "") + Mnemonic +
                             "*%" + Name);
}

/// In a program, the linker makes the `lea` before the call give the variable's
/// offset, which is never positive, and would make the call a no-op. It cannot
/// do that to a thunk, so a test takes its place.
std::optional<std::string> Rewriter::callDescriptor(Statement &S,
                                                    const Prefixes &Prefixed) {
  constexpr unsigned Displacement = 3;
  Statement Call = S;
  Call.Text = S.Text.substr(0, S.LastOperand) +
              (S.IsIntel ? "qword ptr [rax]" : "(%rax)");
  Call.Inst.getOperand(Displacement) = MCOperand::createImm(0);
  std::optional<std::string> Text =
      branchThrough(Call, Transfer::IndirectCall, Prefixed);
  if (!Text)
    return std::nullopt;
  S.UsesThunk = Call.UsesThunk;
  S.TakesScratch = Call.TakesScratch;
  return inATT(S, "testq %rax, %rax; jle 98769f; lfence") + "; " + *Text +
         "; 98769:";
}

} // namespace fenceline::assembly
