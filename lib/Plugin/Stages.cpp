// The table of steps. The build fails if one stands before a step that it has
// to follow.

#include "Plugin/Stages.h"
#include "Passes/Blocks.h"
#include "Passes/Common/BranchTargets.h"
#include "Passes/Common/EntryHook.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Common/Linux.h"
#include "Passes/Passes.h"
#include "Passes/SESES/DividerLoads.h"
#include "llvm/IR/PrintPasses.h"

using namespace llvm;

namespace fenceline {

static constexpr Step BeforeAllocation[] = {
    {"reserve-branch-registers", reserveBranchRegisters},
    {"reserve-divider-registers", reserveDividerRegisters},
    {"reserve-assembly-scratch", reserveAssemblyScratch},
    {"prepare-indirect-branches", prepareIndirectBranches},
    {"prepare-call-depth", prepareCallDepth},
    {"look-through-stock-thunks", lookThroughStockThunks},
    // SLH's state is kept alive across each call, so the calls must be final.
    {"reserve-slh-state", reserveSLHState,
     "prepare-indirect-branches look-through-stock-thunks"},
    {"expose-table-slots", exposeTableSlots,
     "reserve-branch-registers reserve-slh-state"}};

static constexpr Step BeforeLayout[] = {
    {"erase-unreachable-blocks", eraseUnreachableBlocks},
    {"erase-unreachable-pops", eraseUnreachablePops},
    // No plan covers a block that cannot be reached.
    {"trace-slh-edges", traceSLHEdges,
     "reserve-slh-state erase-unreachable-blocks"}};

static constexpr Step AfterLayout[] = {
    {"refuse-unsupported", refuseUnsupported},
    {"dissolve-bundles", dissolveBundles},
    {"plan-statements", planStatements,
     "prepare-indirect-branches reserve-slh-state dissolve-bundles"},
    {"trap-dead-ends", trapDeadEnds},
    {"expose-entry-hook", exposeEntryHook},
    {"use-hardened-arithmetic", useHardenedArithmetic},
    {"link-vault", linkVault},
    {"separate-divider-loads", separateDividerLoads,
     "reserve-divider-registers"},
    // Which calls would use the PLT is known once none is added or redirected.
    {"expose-indirect-branches", exposeIndirectBranches,
     "expose-entry-hook use-hardened-arithmetic link-vault"},
    {"move-targets-to-registers", moveTargetsToRegisters,
     "reserve-branch-registers expose-indirect-branches"},
    // The plan of masks has to see every load and every branch target.
    {"harden-loads", hardenLoads,
     "trace-slh-edges dissolve-bundles plan-statements "
     "separate-divider-loads move-targets-to-registers"},
    {"restore-stock-thunks", restoreStockThunks,
     "look-through-stock-thunks harden-loads"},
    // The branch that call depth adds at a return leads only to the refill of
    // the return stack and to `ret`, so SLH need not see it.
    {"track-call-depth", trackCallDepth, "prepare-call-depth harden-loads"},
    {"check-table-slots", checkTableSlots, "expose-table-slots harden-loads"},
    // A thunk makes an indirect branch look like a direct one.
    {"protect-indirect-branches", protectIndirectBranches,
     "move-targets-to-registers harden-loads track-call-depth "
     "check-table-slots"},
    // SLH keeps all ones in %r11 only where no other step needs the register.
    {"keep-poison-in-register", keepPoisonInRegister,
     "track-call-depth check-table-slots protect-indirect-branches"},
    {"make-kernel-entries", makeKernelEntries},
    // Linux wants its tracer's call before all that is added at an entry.
    {"restore-entry-hook", restoreLinuxHook,
     "expose-entry-hook harden-loads track-call-depth"}};

static constexpr Step BeforePrinting[] = {
    {"spell-out-type-checks", spellOutTypeChecks},
    // SESES also fences what the other mitigations have added.
    {"suppress-side-effects", suppressSideEffects,
     "harden-loads track-call-depth protect-indirect-branches "
     "spell-out-type-checks"},
    {"take-last-look", takeLastLook, "protect-indirect-branches"},
    // KCFI's checks have become statements too.
    {"harden-inline-assembly", hardenInlineAssembly,
     "reserve-assembly-scratch plan-statements harden-loads "
     "spell-out-type-checks"}};

constexpr std::array<Stage, StageCount> Stages = {
    {{"fenceline-reserve", "twoaddressinstruction", BeforeAllocation},
     {"fenceline-edges", "gc-analysis", BeforeLayout},
     {"fenceline-harden", "funclet-layout", AfterLayout},
     {"fenceline-fence", "unpack-mi-bundles", BeforePrinting}}};

/// Whether every name in a step's Follows is that of an earlier step.
template <size_t... Sizes>
static constexpr bool areInOrder(const Step (&...Tables)[Sizes]) {
  std::array<std::string_view, (Sizes + ...)> Done = {};
  size_t Count = 0;
  bool Holds = true;
  auto Take = [&](const auto &Table) {
    for (const Step &S : Table) {
      for (std::string_view Rest = S.Follows; !Rest.empty();) {
        std::string_view Needed = Rest.substr(0, Rest.find(' '));
        Rest.remove_prefix(std::min(Needed.size() + 1, Rest.size()));
        bool IsDone = false;
        for (std::string_view Name : Done)
          IsDone |= Name == Needed;
        Holds &= IsDone;
      }
      Done[Count++] = S.Name;
    }
  };
  (Take(Tables), ...);
  return Holds;
}
static_assert(areInOrder(BeforeAllocation, BeforeLayout, AfterLayout,
                         BeforePrinting));

static void printIfAsked(const MachineFunction &MF, const Step &S,
                         StringRef When, bool (&IsAsked)(StringRef)) {
  std::string Name = ("fenceline-" + Twine(S.Name)).str();
  if (!IsAsked(Name) || !isFunctionInPrintList(MF.getName()))
    return;
  errs() << "# *** IR Dump " << When << " " << Name << " ***:\n";
  MF.print(errs());
}

void Stage::run(const Context &C) const {
  bool Prints = shouldPrintBeforeSomePass() || shouldPrintAfterSomePass();
  for (const Step &S : Steps) {
    if (Prints)
      printIfAsked(C.MF, S, "Before", shouldPrintBeforePass);
    S.Run(C);
    if (Prints)
      printIfAsked(C.MF, S, "After", shouldPrintAfterPass);
  }
}

} // namespace fenceline
