// Reads from the run-time's own text what each file defines and uses.

#include "Passes/Vault/StandIns.h"
#include "Passes/Indirect/Thunks.h"
#include "Passes/Vault/Gates.h"
#include "Runtime/Embedded.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline {

/// The file of each symbol.
static const StringMap<StringRef> &allDefinitions() {
  static const StringMap<StringRef> Definitions = [] {
    StringMap<StringRef> Found;
    for (StringRef File : runtimeFiles())
      if (File.starts_with("vault_"))
        for (StringRef Line : split(runtimeSource(File), '\n'))
          if (Line.starts_with(VaultPrefix.drop_back()) &&
              Line.consume_back(":"))
            Found[Line] = File;
    return Found;
  }();
  return Definitions;
}

std::string standInFor(StringRef Name) {
  return (VaultPrefix + "libc_" + Name + "_v2").str();
}

bool hasStandIn(StringRef Name) {
  return allDefinitions().contains(standInFor(Name));
}

bool hasStandIn(const Function &F) {
  return F.isDeclarationForLinker() && !F.hasExternalWeakLinkage() &&
         hasStandIn(F.getName());
}

Function &declareStandIn(Function &Real, bool IsNeeded) {
  Module &M = *Real.getParent();
  std::string Name = standInFor(Real.getName());
  Function *StandIn = M.getFunction(Name);
  if (!StandIn)
    StandIn = Function::Create(Real.getFunctionType(),
                               GlobalValue::ExternalWeakLinkage, Name, M);
  if (IsNeeded)
    StandIn->setLinkage(GlobalValue::ExternalLinkage);
  StandIn->setVisibility(GlobalValue::HiddenVisibility);
  if (Real.doesNotReturn())
    StandIn->setDoesNotReturn();
  return *StandIn;
}

void requireVaultSymbol(const Context &C, StringRef Symbol) {
  StringRef File = allDefinitions().lookup(Symbol);
  if (File.empty() || !C.Runtime.isFirst((VaultPrefix + File).str()))
    return;
  requireCompiled(C, File);
  StringRef Text = runtimeSource(File);
  while (!(Text = Text.substr(Text.find(VaultPrefix.drop_back()))).empty()) {
    StringRef Used =
        Text.take_while([](char Next) { return isAlnum(Next) || Next == '_'; });
    requireVaultSymbol(C, Used);
    Text = Text.drop_front(Used.size());
  }
}

} // namespace fenceline
