// A retpoline is mispredicted every time, which costs more than a tree of
// well-predicted comparisons. So under `retpoline`, switches get no jump table,
// and computed gotos become switches over the numbers of their labels.

#include "Passes/Common/Callees.h"
#include "Passes/Passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace fenceline {

static void replaceWithSwitch(IndirectBrInst &Goto) {
  SetVector<BasicBlock *> Labels;
  for (BasicBlock *Label : Goto.successors())
    if (!Labels.insert(Label))
      Label->removePredecessor(Goto.getParent(), /*KeepOneInputPHIs=*/true);

  IRBuilder<> B(&Goto);
  SwitchInst *Switch = B.CreateSwitch(
      B.CreatePtrToInt(Goto.getAddress(), B.getInt64Ty()), Labels.front());
  for (auto [Index, Label] : enumerate(Labels)) {
    // From 1, because a label's address is never null.
    ConstantInt *Number = B.getInt64(Index + 1);
    if (Index != 0)
      Switch->addCase(Number, Label);
    if (BlockAddress *Address = BlockAddress::lookup(Label)) {
      Address->replaceAllUsesWith(
          ConstantExpr::getIntToPtr(Number, Address->getType()));
      Address->destroyConstant();
    }
  }
  Goto.eraseFromParent();
}

/// LLVM's register allocation takes quadratic time over a tree of comparisons.
static bool hasHugeBranch(const Function &F) {
  constexpr unsigned MostTargets = 1024;
  return any_of(F, [](const BasicBlock &Block) {
    return Block.getTerminator()->getNumSuccessors() > MostTargets;
  });
}

static void avoidJumps(Function &F, const Policy &P) {
  if (!P.Indirect.Retpoline || P.Indirect.KeepsJumpTables || hasHugeBranch(F))
    return;
  F.addFnAttr("no-jump-tables", "true");

  SmallVector<IndirectBrInst *> Gotos;
  for (BasicBlock &Block : F)
    if (auto *Goto = dyn_cast<IndirectBrInst>(Block.getTerminator()))
      Gotos.push_back(Goto);
  // Clang makes one for the whole function. More would each need a tree, so
  // they keep their retpolines.
  if (Gotos.size() == 1 && Gotos.front()->getNumSuccessors() != 0)
    replaceWithSwitch(*Gotos.front());
}

void avoidIndirectJumps(Module &M) {
  Policies Known;
  for (Function &F : M)
    if (!F.isDeclarationForLinker())
      avoidJumps(F, Known.of(F));
}

} // namespace fenceline
