// Stops code that counts the bytes of another file's code, or of its caller's.
//
// Nothing in `jmp f+5` or `.quad f+5` shows whether f has been hardened, or is
// code at all. Only the link sees both sides. So a file that adds to an import
// and a file whose code has grown after a global define the same symbol, in
// different groups, and a linker refuses to have it twice. The symbols lie in
// an empty section that is not loaded.

#include "Asm/Layout.h"
#include "Asm/Pointers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace fenceline::assembly {

static std::string defineMark(const Listing &L, const MCSymbol *Symbol) {
  return formatv(".globl {0}\n.hidden {0}\n{0}:\n",
                 L.spell("__fenceline_another_file_counts_bytes_of_hardened." +
                         Symbol->getName()));
}

static void addGroup(Listing &L, StringRef Side, StringRef Marks) {
  L.Appendices.insert(formatv(".pushsection .fenceline_layout, \"G\", "
                              "@progbits, __fenceline_{0}.{1}, comdat\n"
                              "{2}.popsection\n",
                              Side, utohexstr(xxh3_64bits(Marks)), Marks));
  L.HasChanged = true;
}

void markForLinker(Listing &L, const DenseSet<const MCSymbol *> &Growing) {
  DenseSet<const MCSymbol *> Defined;
  std::string Grown;
  for (const Statement &S : L.Statements) {
    Defined.insert(S.Subject);
    SymbolFacts Facts = L.factsOf(S.Subject);
    // The linker may take another file's copy of the rest.
    if (S.What == Kind::Label && Growing.contains(S.Subject) &&
        Facts.IsGlobal && !Facts.IsWeak && !L.Sections[S.Section].IsInGroup)
      Grown += defineMark(L, S.Subject);
  }
  if (!Grown.empty())
    addGroup(L, "grown", Grown);
  for (const Statement &S : L.Statements)
    for (const MCExpr *Expression : S.Values)
      if (MCValue Value;
          !S.IsLeftAlone && !L.Sections[S.Section].DescribesCode &&
          S.Relocation.find("got") == std::string::npos &&
          Expression->evaluateAsRelocatable(Value, nullptr) &&
          Value.getAddSym() && Value.getConstant() > 0 &&
          Value.getAddSym()->isUndefined() &&
          !Defined.contains(Value.getAddSym()) &&
          // The number may place the other end of a distance, as in `f-.+4`.
          !Value.getSubSym())
        addGroup(L, "counted", defineMark(L, Value.getAddSym()));
}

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
    if (Facts.Kind == Control::Return && Added)
      Refuse(*Added);
    if (addsNumberToTop(X, *S))
      Added = S;
    else if (Facts.StackStep != 0 || Facts.Kind != Control::None)
      Added = nullptr;
    if (KnowsDepth && Facts.Kind == Control::None && Facts.Traits.Loads &&
        accessesTop(X, Facts, Depth) && jumpsPastReturn(L, Code, N))
      Refuse(*S);
    KnowsDepth &= Facts.StackStep && reachAfter(Facts.Kind) == Reach::Always;
    Depth -= Facts.StackStep.value_or(0);
  }
}

} // namespace fenceline::assembly
