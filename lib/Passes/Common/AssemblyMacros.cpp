// Searches for the words that define macros. One in a comment or a string
// counts too, which at worst keeps a statement from being lifted.

#include "Passes/Common/AssemblyMacros.h"
#include "Asm/Harden.h"
#include "Internals/Releases.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

namespace fenceline {

AssemblyMacros::AssemblyMacros(const Module &M) {
  addDefinitions(fileScopeAssembly(M));
  for (const Function &F : M)
    for (const Instruction &I : instructions(F))
      if (const auto *Call = dyn_cast<CallBase>(&I);
          Call && Call->isInlineAsm())
        addDefinitions(
            cast<InlineAsm>(Call->getCalledOperand())->getAsmString());
}

void AssemblyMacros::addDefinitions(StringRef Text) {
  while (!Text.empty()) {
    StringRef Word = assembly::takeWord(Text);
    HasUnknownNames |= Word.equals_insensitive(".include") ||
                       Word.equals_insensitive(".altmacro");
    if (!Word.equals_insensitive(".macro"))
      continue;
    StringRef Name = Text.ltrim();
    Name = Name.take_front(Name.find_first_of(" \t\r\n,;"));
    // As in `.macro \name`, or where an operand is part of the name.
    StringRef Rest = Name;
    HasUnknownNames |= assembly::takeWord(Rest) != Name || Name.contains('$');
    Names.insert(Name.lower());
  }
}

bool AssemblyMacros::mayBeUsedIn(StringRef Text) const {
  while (!Text.empty() && !Names.empty())
    if (Names.contains(assembly::takeWord(Text).lower()))
      return true;
  return HasUnknownNames;
}

} // namespace fenceline
