// Finds clang's own mitigations among a function's attributes.

#include "Plugin/StockMitigations.h"
#include "Plugin/Report.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace fenceline {

static bool isStockSLHForced() {
  const cl::Option *Forced =
      cl::getRegisteredOptions().lookup("x86-speculative-load-hardening");
  return Forced && static_cast<const cl::opt<bool> *>(Forced)->getValue();
}

/// LLVM sends indirect branches to its own thunks before we see them.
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
  bool IsForced = isStockSLHForced();
  for (Function &F : M) {
    if (F.isDeclarationForLinker() || selectionOf(F).empty())
      continue;
    if (IsForced)
      return reportError(M, "-x86-speculative-load-hardening cannot run beside "
                            "our passes; select 'slh' in its place");
    // LTO passes the attribute on when it inlines a function of a plain file.
    if (F.hasFnAttribute(Attribute::SpeculativeLoadHardening)) {
      setSelection(F, joinSelections(selectionOf(F), "slh"));
      F.removeFnAttr(Attribute::SpeculativeLoadHardening);
    }
    if (StringRef Conflict = findConflict(F); !Conflict.empty())
      return reportError(M, "in '" + F.getName() + "': " + Conflict);
  }
}

} // namespace fenceline
