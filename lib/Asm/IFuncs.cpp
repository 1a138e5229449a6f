// Nothing says where an object will be linked, so other files may call any
// global ifunc of its assembly directly. Each gets a stub, as some of C's do in
// Passes/Indirect/IFuncs.cpp:
//
//   .type f, @gnu_indirect_function   .type f.ifunc, @gnu_indirect_function
//   f: ...                            f.ifunc: ...
//                                     f: jmpq *f.ifunc@GOTPCREL(%rip)
//
// The new text is then hardened as if a person had written it.

#include "Asm/Listing.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace fenceline::assembly {

static constexpr StringLiteral Suffix = ".ifunc";

static bool wantsStub(const Listing &L, const Statement &Definition) {
  const MCSymbol *Symbol = Definition.Subject;
  // The linker may discard a group, and the stub would be left with no target.
  return L.factsOf(Symbol).IsGlobal && isIFunc(L, Symbol) &&
         !Definition.IsLeftAlone && !L.Sections[Definition.Section].IsInGroup &&
         L.spell(Symbol->getName()) == Symbol->getName();
}

static void addSuffixToEach(StringRef Name, std::string &Text) {
  std::string Changed;
  for (StringRef Rest = Text; !Rest.empty();) {
    StringRef Before = Rest;
    bool IsName = takeWord(Rest) == Name;
    Changed += Before.drop_back(Rest.size());
    if (IsName)
      Changed += Suffix;
  }
  Text = std::move(Changed);
}

bool putStubsBeforeIFuncs(Listing &L) {
  SmallPtrSet<const MCSymbol *, 4> Renamed;
  for (const Statement &S : L.Statements)
    if (S.Subject && !S.EndsFunction && wantsStub(L, S))
      Renamed.insert(S.Subject);
  for (Statement &S : L.Statements)
    if (const MCSymbol *Symbol = S.MakesIFunc ? S.MakesIFunc : S.Subject;
        Renamed.contains(Symbol))
      addSuffixToEach(Symbol->getName(), S.Text);
  for (const MCSymbol *Symbol : Renamed)
    L.Appendices.insert(formatv(R"(.pushsection .text.{0}, "ax", @progbits
.type {0}, @function
{0}: .cfi_startproc
endbr64
jmpq *{0}{1}@GOTPCREL(%rip)
.cfi_endproc
.size {0}, .-{0}
.popsection
)",
                                Symbol->getName(), Suffix));
  return !Renamed.empty();
}

} // namespace fenceline::assembly
