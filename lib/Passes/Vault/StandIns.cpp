// Reads from the run-time's own text what each file defines and uses.

#include "Passes/Vault/StandIns.h"
#include "Passes/Indirect/Thunks.h"
#include "Passes/Vault/Gates.h"
#include "Policy/Attributes.h"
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

/// Whether code with slh=strong gives \p P all that it asks for.
static bool acceptsMasks(const Policy &P) {
  return !P.SESES.isOn() && !P.CallDepth.isOn() && !P.SLH.FenceCalls &&
         P.SLH.Level != SLHLevel::Fences;
}

/// A library calls the allocator and locks hundreds of times for a signature,
/// and fences make each call several times slower. So a file of the run-time
/// also has a form with masks, which is all that a gate promises.
static bool takesMaskedForm(const Context &C) {
  const Function &F = C.MF.getFunction();
  std::optional<Policy> OfFiles = policyOfFiles(*F.getParent());
  return acceptsMasks(C.P) && OfFiles && acceptsMasks(*OfFiles) &&
         !F.hasFnAttribute(Attribute::NoRedZone);
}

void requireVaultSymbol(const Context &C, StringRef Symbol) {
  StringRef File = allDefinitions().lookup(Symbol);
  if (File.empty() || !C.Runtime.isFirst((VaultPrefix + File).str()))
    return;
  bool IsMasked = takesMaskedForm(C);
  std::string Form = ((IsMasked ? "masked_" : "") + File).str();
  requireCompiled(C, Form,
                  IsMasked ? RuntimeForm::Masked : RuntimeForm::Fenced);
  StringRef Text = runtimeSource(Form);
  while (!(Text = Text.substr(Text.find(VaultPrefix.drop_back()))).empty()) {
    StringRef Used =
        Text.take_while([](char Next) { return isAlnum(Next) || Next == '_'; });
    requireVaultSymbol(C, Used);
    Text = Text.drop_front(Used.size());
  }
}

} // namespace fenceline
