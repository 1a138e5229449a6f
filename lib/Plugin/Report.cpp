// Sends errors and warnings through the host's diagnostics.

#include "Plugin/Report.h"
#include "Policy/Targets.h"
#include "llvm/IR/DiagnosticInfo.h"

using namespace llvm;

namespace fenceline {

bool isFromRust(const Module &M) {
  const NamedMDNode *Producers = M.getNamedMetadata("llvm.ident");
  return Producers && Producers->getNumOperands() == 1 &&
         cast<MDString>(Producers->getOperand(0)->getOperand(0))
             ->getString()
             .starts_with("rustc ");
}

/// rustc drops generic diagnostics, but honours those about inline assembly.
static void report(const Module &M, const Twine &Message,
                   DiagnosticSeverity Severity) {
  if (isFromRust(M))
    M.getContext().diagnose(
        DiagnosticInfoInlineAsm(0, "fenceline: " + Message, Severity));
  else
    M.getContext().diagnose(
        DiagnosticInfoGeneric("fenceline: " + Message, Severity));
}

void reportError(const Module &M, const Twine &Message) {
  // Several stages read the options, and each would report the same mistake.
  if (!M.getContext().getDiagHandlerPtr()->HasErrors)
    report(M, Message, DS_Error);
}

void reportWarning(const Module &M, const Twine &Message) {
  report(M, Message, DS_Warning);
}

bool checkTarget(const Module &M, const Triple &Triple) {
  if (canHardenFor(Triple))
    return true;
  reportError(M, describeWrongTarget(Triple));
  return false;
}

} // namespace fenceline
