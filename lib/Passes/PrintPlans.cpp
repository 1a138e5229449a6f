// The text of each kind of plan.

#include "Passes/PrintPlans.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace fenceline {

using Action = MaskEdit::Action;

static cl::opt<bool>
    PrintsPlans("fenceline-print-plans",
                cl::desc("Print each function's plan of masks or fences"));

static StringRef nameOf(Action What) {
  switch (What) {
  case Action::Fence:
    return "fence";
  case Action::Mask:
    return "mask";
  case Action::Shift:
    return "shift";
  case Action::Clear:
    return "clear";
  case Action::Guard:
    return "guard";
  case Action::MaskInGuard:
    return "mask-in-guard";
  case Action::ComputeAddress:
    return "compute-address";
  case Action::Redirect:
    return "redirect";
  case Action::MaskVector:
    return "mask-vector";
  case Action::Unfold:
    return "unfold";
  case Action::PassState:
    return "pass-state";
  }
  llvm_unreachable("unknown action");
}

static void printRegister(const Context &C, MCRegister R) {
  if (R)
    errs() << " " << printReg(R, C.MF.getSubtarget().getRegisterInfo());
}

static void printPosition(const MachineInstr *Before) {
  if (!Before) {
    errs() << " at the end\n";
    return;
  }
  errs() << " before ";
  Before->print(errs(), /*IsStandalone=*/true, /*SkipOpers=*/false,
                /*SkipDebugLoc=*/true, /*AddNewLine=*/false);
  errs() << "\n";
}

void printPlan(const Context &C, StringRef Title, const MaskCut &Plan) {
  if (!PrintsPlans)
    return;
  errs() << Title << " for " << C.MF.getName() << ":\n";
  for (const MachineBasicBlock &Block : C.MF)
    for (const MaskEdit &Edit : Plan.Edits[Block.getNumber()]) {
      errs() << "  " << printMBBReference(Block) << ": " << nameOf(Edit.What);
      printRegister(C, Edit.Reg);
      errs() << (Edit.IsFromCut ? " (cut)" : "");
      printPosition(Edit.Position);
    }
}

void printPlan(const Context &C, const MachineFenceGraph &Graph,
               const FencePlan &Plan) {
  if (!PrintsPlans)
    return;
  errs() << "fences for " << C.MF.getName() << ":\n";
  for (const PlannedFence &Fence : Plan.Fences) {
    const MachineInstr *Sink = Graph.InstructionAt[Fence.Before];
    errs() << "  " << printMBBReference(*Sink->getParent()) << ": fence";
    if (!Fence.Loads.empty())
      errs() << " (" << Fence.Loads.size() << " moved up)";
    printPosition(Sink);
  }
  for (const FencedArrival &Arrival : Plan.Arrivals)
    errs() << "  " << printMBBReference(*Graph.BlockAt[Arrival.Block])
           << ": fence that " << Arrival.Spared.size()
           << " of the ways in skip\n";
  for (const EdgeEdit &Edge : Plan.Edges) {
    errs() << "  " << printMBBReference(*Graph.BlockAt[Edge.From]) << " to "
           << printMBBReference(*Graph.BlockAt[Edge.To])
           << (Edge.Registers ? ": disarm" : ": fence");
    for (unsigned R : Edge.Registers)
      printRegister(C, C.X.generalRegister(R));
    errs() << "\n";
  }
}

} // namespace fenceline
