// Finds what each statement names, and refuses an address that counts bytes of
// code, as `jmp .+9` does: hardening would put it in another instruction.

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

static std::optional<Use> useBy(const Listing &L, const Statement &S) {
  if (S.What == Kind::Instruction)
    return S.Facts.isDirectBranch() ? Use::Branch : Use::Operand;
  // Debug information must not change the code.
  if (L.Sections[S.Section].DescribesCode)
    return std::nullopt;
  return Use::Table;
}

/// The labels that an instruction follows.
static DenseSet<const MCSymbol *> findCodeLabels(const Listing &L) {
  DenseSet<const MCSymbol *> Found;
  std::vector<Kind> Next(L.Sections.size(), Kind::Directive);
  for (const Statement &S : reverse(L.Statements))
    if (S.What == Kind::Instruction || S.isData())
      Next[S.Section] = S.What;
    else if (S.What == Kind::Label && L.isCode(S) &&
             Next[S.Section] == Kind::Instruction)
      Found.insert(S.Subject);
  return Found;
}

/// Whether it is `jmp .+2` or `call .+5`, which reach the next instruction
/// whatever is put around them.
static bool namesNextInstruction(Transfer Kind, int64_t Offset) {
  return (Kind == Transfer::Jump && Offset == 2) ||
         (Kind == Transfer::Call && Offset == 5);
}

static void resolveRelative(Listing &L, Statement &S,
                            const DenseSet<const MCSymbol *> &CodeLabels) {
  const MCOperand &Operand = S.Facts.Relative;
  MCValue Value = MCValue::get(Operand.isImm() ? Operand.getImm() : 0);
  if (Operand.isExpr() &&
      !Operand.getExpr()->evaluateAsRelocatable(Value, nullptr))
    return;
  const MCSymbol *Base = Value.getAddSym();
  if (S.Facts.isDirectBranch() && Base) {
    S.Target = Base;
    L.Symbols[Base].add(Use::Branch);
  }
  // A branch to a number goes to that address; %rip plus a number does not.
  bool CountsCode = Base ? L.factsOf(Base).IsHere || CodeLabels.contains(Base)
                         : !S.Facts.isDirectBranch();
  int64_t Offset = Value.getConstant();
  if (CountsCode && Offset != 0 && !Value.getSubSym() && !S.IsLeftAlone &&
      !(L.factsOf(Base).IsHere && namesNextInstruction(S.Facts.Kind, Offset)))
    L.refuse(S, "this address counts bytes of code, which hardening moves",
             "give the place a label");
}

/// `.set memcpy, memmove`.
static bool isAlias(const Statement &S) {
  return S.What == Kind::Directive && S.Subject && !S.EndsFunction &&
         S.Values.size() == 1 && isa<MCSymbolRefExpr>(S.Values.front());
}

void resolveReferences(Listing &L) {
  DenseSet<const MCSymbol *> Used;
  for (const Statement &S : L.Statements)
    if (useBy(L, S))
      Used.insert_range(S.Uses);
  DenseSet<const MCSymbol *> CodeLabels = findCodeLabels(L);
  for (Statement &S : L.Statements) {
    if (S.What == Kind::Label)
      L.Symbols[S.Subject].IsDefined = L.isCode(S);
    if (std::optional<Use> How = useBy(L, S))
      for (const MCSymbol *Symbol : S.Uses)
        L.Symbols[Symbol].add(
            isAlias(S) && !Used.contains(S.Subject) ? Use::Alias : *How);
    if (S.What == Kind::Instruction && S.Facts.Relative.isValid())
      resolveRelative(L, S, CodeLabels);
  }
}

} // namespace fenceline::assembly
