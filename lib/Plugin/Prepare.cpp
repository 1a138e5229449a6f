// What is done to the IR once no optimiser can undo it, and every function that
// will be compiled is in sight.

#include "Plugin/Prepare.h"
#include "Passes/Indirect/Election.h"
#include "Passes/Indirect/Stubs.h"
#include "Passes/Passes.h"
#include "Plugin/Options.h"
#include "Plugin/Remarks.h"
#include "Plugin/Report.h"
#include "Plugin/StockMitigations.h"
#include "Policy/Attributes.h"
#include "Policy/Selection.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

static bool checkSelections(Module &M, const TargetMachine &TM) {
  StringSet<> Seen;
  for (const Function &F : M) {
    StringRef Selection = selectionOf(F);
    if (!F.isDeclarationForLinker() && !Selection.empty() &&
        Seen.insert(Selection).second)
      if (Error E = parseSelection(Selection).takeError())
        reportError(M, "in '" + F.getName() + "': " + toString(std::move(E)));
  }
  return !Seen.empty() && checkTarget(M, TM.getTargetTriple());
}

bool prepareModule(Module &M, const MachineModuleInfo &Machine) {
  const TargetMachine &TM = Machine.getTarget();
  selectForLateFunctions(M);
  keepCFIJumpTables(M);
  putStubsBeforeIFuncs(M, TM);
  relocateFunctionTables(M, TM);
  reconcileStockMitigations(M);
  warnAboutGaps(M);
  remarkOnExemptions(M);
  removeLinkTripwire(M);
  claimPlaceholders(M);
  prepareFileForVault(M);
  if (!checkSelections(M, TM))
    return false;
  // In a MIR file the machine code exists already, and would not follow changes
  // to the IR.
  if (any_of(M,
             [&](const Function &F) { return Machine.getMachineFunction(F); }))
    return true;

  // Each step makes direct calls that the next can make cheaper.
  promoteIndirectCalls(M, TM);
  keepSmallCopiesLocal(M);
  prepareForVault(M);
  avoidIndirectJumps(M);
  keepCalleesInSight(M);
  chooseSLHConventions(M, TM);
  return true;
}

} // namespace fenceline
