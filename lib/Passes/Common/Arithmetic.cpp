// For what the CPU has no instruction, such as the division of 128-bit integers
// or of complex numbers, LLVM calls the compiler's library. Its plain code
// would then branch on and divide what crypto code most wants to hide. Those
// calls go to fenced copies in our run-time instead.

#include "Passes/Common/Helpers.h"
#include "Passes/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

/// Clang declares some helpers, and LLVM names the others only when it selects
/// instructions. A file that defines one keeps it.
static StringRef importedName(const Module &M, const MachineOperand &Operand) {
  StringRef Name = Operand.isSymbol()   ? Operand.getSymbolName()
                   : Operand.isGlobal() ? Operand.getGlobal()->getName()
                                        : "";
  if (!Name.starts_with("__"))
    return "";
  const GlobalValue *Own = M.getNamedValue(Name);
  return Own && !Own->isDeclaration() ? "" : Name;
}

/// The file of the run-time that has a copy of \p Helper, if any does.
static StringRef fileWith(StringRef Helper) {
  auto IsAmong = [Helper](StringRef Names) {
    return is_contained(split(Names, ' '), Helper);
  };
  if (IsAmong("__udivti3 __umodti3 __divti3 __modti3"))
    return "wide_division.s";
  if (IsAmong("__mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3"))
    return "float_complex.s";
  if (IsAmong("__floattisf __floattidf __floattixf __floatuntisf __floatuntidf "
              "__floatuntixf __fixsfti __fixdfti __fixxfti __fixunssfti "
              "__fixunsdfti __fixunsxfti __powisf2 __powidf2 __powixf2"))
    return "float_integers.s";
  return "";
}

void useHardenedArithmetic(const Context &C) {
  if (!C.P.SLH.isOn() && !C.P.SESES.isOn() && !C.P.CallDepth.isOn())
    return;
  Module &M = *C.MF.getFunction().getParent();
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      for (MachineOperand &Operand : MI.operands()) {
        StringRef Helper = MI.isInlineAsm() ? "" : importedName(M, Operand);
        if (StringRef File = fileWith(Helper); !File.empty()) {
          C.Runtime.require(M, File);
          redirectHelper(C, MI, Operand, "__fenceline" + Helper.drop_front());
          break;
        }
      }
}

} // namespace fenceline
