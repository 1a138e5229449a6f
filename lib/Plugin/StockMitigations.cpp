// Finds clang's own mitigations among a function's attributes.

#include "Plugin/StockMitigations.h"
#include "Plugin/Report.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace fenceline {

/// Marks a function that takeOverForcedSLH() has seen. If it opts out of SLH
/// afterwards, a second visit must not give it LLVM's attribute again.
static constexpr StringLiteral SeenAttribute = "fenceline-slh-forced";

static cl::opt<bool> *findSwitch(StringRef Name) {
  return static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(Name));
}

/// -x86-speculative-load-hardening would run LLVM's pass on top of ours, so the
/// first call turns it off. Every thread gets here before it generates code.
static bool wasStockSLHForced() {
  static const bool WasForced = [] {
    cl::opt<bool> *Forced = findSwitch("x86-speculative-load-hardening");
    return Forced && std::exchange(Forced->getValue(), false);
  }();
  return WasForced;
}

static bool asksForStockFences() {
  const cl::opt<bool> *Fences = findSwitch("x86-slh-lfence");
  return wasStockSLHForced() && Fences && *Fences;
}

void takeOverForcedSLH(Module &M) {
  if (!wasStockSLHForced())
    return;
  for (Function &F : M) {
    if (F.isDeclaration() || F.hasFnAttribute(SeenAttribute))
      continue;
    F.addFnAttr(SeenAttribute);
    // Under fenceline-cc, clang has set the attribute itself, except on the
    // functions that opt out: see clangEdit() in Functions.cpp.
    if (!F.hasFnAttribute(ClangAttributeWitness))
      F.addFnAttr(Attribute::SpeculativeLoadHardening);
  }
}

/// The message for an option of clang's that would defeat the selection of \p
/// F, if there is one. LLVM sends indirect branches to its own thunks before
/// our passes see them.
static StringRef findConflict(const Function &F) {
  auto Has = [&F](StringRef Feature) {
    return is_contained(
        split(F.getFnAttribute("target-features").getValueAsString(), ','),
        Feature);
  };
  auto Selects = [&F](StringRef Name) { return turnsOn(selectionOf(F), Name); };
  auto SelectsThunks = [&] {
    return Selects("retpoline") || Selects("randpoline");
  };
  if (asksForStockFences() && Selects("slh") &&
      !covers(selectionOf(F), "slh=lfence"))
    return "-x86-slh-lfence asks for fences, and 'slh' has masks; select "
           "'slh=lfence'";
  if (Has("+retpoline-external-thunk"))
    return SelectsThunks() ? "-mretpoline-external-thunk would replace the "
                             "thunks of 'retpoline' or 'randpoline'; drop one"
                           : "";
  if ((Has("+lvi-cfi") || Has("+seses")) && SelectsThunks())
    return "-mlvi-cfi, -mlvi-hardening and -mseses would replace the thunks of "
           "'retpoline' or 'randpoline'; select 'seses' in their place";
  if ((Has("+retpoline-indirect-calls") ||
       Has("+retpoline-indirect-branches")) &&
      Selects("seses"))
    return "'seses' cannot fence the thunks of -mretpoline and "
           "-mspeculative-load-hardening; select 'retpoline' or 'slh' in their "
           "place";
  return "";
}

void reconcileStockMitigations(Module &M) {
  takeOverForcedSLH(M);
  for (Function &F : M) {
    if (F.isDeclarationForLinker() || selectionOf(F).empty())
      continue;
    // A caller inherits the attribute when LTO inlines a function that was
    // compiled with clang's own SLH and without Fenceline.
    if (F.hasFnAttribute(Attribute::SpeculativeLoadHardening)) {
      setSelection(F, joinSelections(selectionOf(F), "slh"));
      F.removeFnAttr(Attribute::SpeculativeLoadHardening);
    }
    if (StringRef Conflict = findConflict(F); !Conflict.empty())
      return reportError(M, "in '" + F.getName() + "': " + Conflict);
  }
}

} // namespace fenceline
