// An interpreter's handlers often jump to one shared block that ends in the
// indirect jump. A hop adds taken jumps there, so each handler gets its own
// copy of that block: one taken jump fewer, and a slot of its own. LLVM does
// this too, but only for the shortest blocks.

#include "Passes/Passes.h"
#include "X86/Instructions.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

static constexpr unsigned MostInstructions = 20;
/// Each copy has an edge to every handler, which grows with the square.
static constexpr size_t MostNewEdges = 1 << 15;

static bool isSmallDispatch(const Target &X, const MachineBasicBlock &Block) {
  if (Block.succ_empty() || Block.empty() || Block.isEHPad() ||
      transferOf(X, Block.back()) != Transfer::IndirectJump)
    return false;
  unsigned Size = 0;
  for (const MachineInstr &MI : drop_end(Block)) {
    if (MI.isNotDuplicable() || MI.isCFIInstruction() || MI.isInlineAsm() ||
        transferOf(X, MI) != Transfer::None)
      return false;
    Size += !emitsNoCode(MI);
  }
  return Size < MostInstructions;
}

static bool onlyLeadsOn(const Target &X, const MachineBasicBlock &Block) {
  return Block.succ_size() == 1 &&
         all_of(Block.terminators(), [&X](const MachineInstr &MI) {
           return transferOf(X, MI) == Transfer::Jump;
         });
}

static void appendCopy(MachineBasicBlock &From, MachineBasicBlock &Dispatch) {
  MachineFunction &MF = *From.getParent();
  MF.getSubtarget().getInstrInfo()->removeBranch(From);
  for (const MachineInstr &MI : Dispatch)
    From.push_back(MF.CloneMachineInstr(&MI));
  From.removeSuccessor(&Dispatch);
  for (auto Edge = Dispatch.succ_begin(); Edge != Dispatch.succ_end(); ++Edge)
    From.copySuccessor(&Dispatch, Edge);
}

void duplicateDispatch(const Context &C) {
  const Function &F = C.MF.getFunction();
  if (!C.P.Indirect.usesRandpoline() || F.hasOptSize() || F.hasOptNone() ||
      C.MF.getTarget().getOptLevel() == CodeGenOptLevel::None)
    return;
  SmallVector<MachineBasicBlock *> Work(make_pointer_range(C.MF));
  size_t NewEdges = 0;
  while (!Work.empty()) {
    MachineBasicBlock &Dispatch = *Work.pop_back_val();
    if (!isSmallDispatch(C.X, Dispatch))
      continue;
    for (MachineBasicBlock *From : to_vector(Dispatch.predecessors())) {
      // The last one can fall through, and keeps the block reachable.
      if (!onlyLeadsOn(C.X, *From) || Dispatch.pred_size() == 1)
        continue;
      NewEdges += Dispatch.succ_size();
      if (NewEdges > MostNewEdges)
        return;
      appendCopy(*From, Dispatch);
      Work.push_back(From);
    }
  }
}

} // namespace fenceline
