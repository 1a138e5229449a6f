// An `asm` statement may use the macros, constants and labels of earlier ones.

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

static void importSymbol(const MCSymbol &Real, MCStreamer &To) {
  MCContext &Context = To.getContext();
  MCSymbol *Copy = Context.getOrCreateSymbol(Real.getName());
  if (Copy->isVariable() || Copy->isDefined())
    return;
  const MCExpr *Value = Real.isVariable() ? Real.getVariableValue() : nullptr;
  if (int64_t Number = 0; Value && Value->evaluateAsAbsolute(Number))
    Copy->setVariableValue(MCConstantExpr::create(Number, Context));
  else if (Value && isa<MCTargetExpr>(Value))
    Copy->setVariableValue(Value); // Another name for a register.
  else if (Value || Real.isDefined())
    To.emitLabel(Copy);
  Copy->setRedefinable(Value);
}

void importDefinitions(StringRef Text, MCContext &From, MCStreamer &To) {
  MCContext &Context = To.getContext();
  SmallVector<StringRef> Unread = {Text};
  StringSet<> Seen = {".Lfenceline_exempt"};
  while (!Unread.empty())
    for (StringRef Rest = Unread.pop_back_val(); !Rest.empty();) {
      Rest = Rest.drop_until(isInName);
      StringRef Word = Rest.take_while(isInName);
      Rest = Rest.drop_front(Word.size());
      Word.consume_front("$");
      if (Word.empty() || !Seen.insert(Word).second)
        continue;
      if (const MCAsmMacro *Macro = From.lookupMacro(Word)) {
        Context.defineMacro(Word, *Macro);
        Unread.push_back(Macro->Body);
      }
      if (const MCSymbol *Symbol = From.lookupSymbol(Word))
        importSymbol(*Symbol, To);
      if (unsigned Number = 0;
          Word.consume_back("b") && !Word.getAsInteger(10, Number))
        To.emitLabel(Context.createDirectionalLocalSymbol(Number));
    }
}

} // namespace fenceline::assembly
