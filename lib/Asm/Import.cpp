// An `asm` statement may use the macros, constants and labels of earlier ones.

#include "Analysis/Solver.h"
#include "Asm/Listing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCStreamer.h"

using namespace llvm;

namespace fenceline::assembly {

static bool isInName(char C) {
  return isAlnum(C) || C == '_' || C == '.' || C == '$';
}

/// Under its own name, an exported symbol could clash with the compiler's.
static constexpr StringLiteral ExportPrefix = ".Lfenceline_seen.";

void exportLabel(StringRef Name, MCContext &Real) {
  Real.getOrCreateSymbol(ExportPrefix + Name)
      ->setVariableValue(
          MCSymbolRefExpr::create(Real.getOrCreateSymbol(ExportPrefix), Real));
}

void exportSymbols(const Listing &L) {
  MCContext &Real = L.From.Destination->getContext();
  for (const Statement &S : L.Statements) {
    if (!S.Subject || (S.What != Kind::Label && !S.Subject->isVariable()))
      continue;
    if (int64_t Number = 0;
        S.Subject->isVariable() &&
        S.Subject->getVariableValue()->evaluateAsAbsolute(Number))
      Real.getOrCreateSymbol(ExportPrefix + S.Subject->getName())
          ->setVariableValue(MCConstantExpr::create(Number, Real));
    else
      exportLabel(S.Subject->getName(), Real);
  }
}

bool wasDefinedEarlier(StringRef Name, MCContext &Real) {
  const MCSymbol *Symbol = Real.lookupSymbol(Name);
  return (Symbol && Symbol->isDefined()) ||
         Real.lookupSymbol(ExportPrefix + Name);
}

static void importSymbol(StringRef Name, const MCSymbol &Real, MCStreamer &To) {
  // A section makes its own symbol when the statement enters it.
  if (!Real.isVariable() && Real.isInSection() &&
      Real.getSection().getBeginSymbol() == &Real)
    return;
  MCContext &Context = To.getContext();
  MCSymbol *Copy = Context.getOrCreateSymbol(Name);
  if (Copy->isVariable() || Copy->isDefined())
    return;
  const MCExpr *Value = Real.isVariable() ? Real.getVariableValue() : nullptr;
  if (int64_t Number = 0; Value && Value->evaluateAsAbsolute(Number))
    Copy->setVariableValue(MCConstantExpr::create(Number, Context));
  else if (isa_and_nonnull<MCTargetExpr>(Value))
    Copy->setVariableValue(Value); // Another name for a register.
  else if (Value || Real.isDefined())
    To.emitLabel(Copy);
  Copy->setRedefinable(Value);
}

StringRef takeWord(StringRef &Rest) {
  Rest = Rest.drop_until(isInName);
  StringRef Word = Rest.take_while(isInName);
  Rest = Rest.drop_front(Word.size());
  Word.consume_front("$");
  return Word;
}

bool dependsOnEarlierText(StringRef Text, MCContext &Earlier) {
  while (!Text.empty()) {
    StringRef Word = takeWord(Text);
    if (Word.empty())
      continue;
    if (Earlier.lookupMacro(Word) || (Word.starts_with_insensitive(".if") &&
                                      Word.ends_with_insensitive("def")))
      return true;
    for (StringRef Prefix : {StringRef(ExportPrefix), StringRef()})
      if (const MCSymbol *Symbol = Earlier.lookupSymbol(Prefix + Word);
          Symbol && Symbol->isVariable())
        return true;
  }
  return false;
}

void importDefinitions(StringRef Text, MCContext &From, MCStreamer &To) {
  MCContext &Context = To.getContext();
  Solver<StringRef> Unread;
  Unread.schedule(Text);
  StringSet<> Seen = {".Lfenceline_exempt"};
  Unread.run([&](StringRef Rest) {
    while (!Rest.empty()) {
      StringRef Word = takeWord(Rest);
      if (Word.empty() || !Seen.insert(Word).second)
        continue;
      if (const MCAsmMacro *Macro = From.lookupMacro(Word)) {
        Context.defineMacro(Word, *Macro);
        Unread.schedule(Macro->Body);
      }
      for (StringRef Prefix : {StringRef(ExportPrefix), StringRef()})
        if (const MCSymbol *Symbol = From.lookupSymbol(Prefix + Word))
          importSymbol(Word, *Symbol, To);
      if (unsigned Number = 0;
          Word.consume_back("b") && !Word.getAsInteger(10, Number))
        To.emitLabel(Context.createDirectionalLocalSymbol(Number));
    }
  });
}

} // namespace fenceline::assembly
