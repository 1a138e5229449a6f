#include "Plugin/Report.h"
#include "llvm/IR/DiagnosticInfo.h"

using namespace llvm;

namespace fenceline {

void reportError(const Module &M, const Twine &Message) {
  // Several stages read the options, and one line is enough.
  if (!M.getContext().getDiagHandlerPtr()->HasErrors)
    M.getContext().diagnose(DiagnosticInfoGeneric("fenceline: " + Message));
}

void reportWarning(const Module &M, const Twine &Message) {
  M.getContext().diagnose(
      DiagnosticInfoGeneric("fenceline: " + Message, DS_Warning));
}

bool checkTarget(const Module &M, const Triple &Triple) {
  if (Triple.getArch() == Triple::x86_64 && Triple.isOSBinFormatELF() &&
      !Triple.isX32())
    return true;
  reportError(M, "cannot harden code for '" + Triple.str() +
                     "'; build for 64-bit x86-64 ELF, or without Fenceline");
  return false;
}

} // namespace fenceline
