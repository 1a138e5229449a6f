// What a gate allocates is often freed outside, as by the destructor of a class
// whose other members are gates. The C library's free() would read the vault
// and crash. So in a file that has 'vault', plain code asks first:
//
//     if (stand_in && block is in the vault's heap)
//       stand_in(block);
//     else
//       free(block);
//
// The stand-in is null in a program whose gates allocate nothing.
//
// The run-time also has to hear of each thread-specific key that is deleted,
// since it deletes those that are left when it is unloaded.

#include "Passes/Vault/Gates.h"
#include "Passes/Vault/StandIns.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace fenceline {

static bool givesBack(const CallInst &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !hasStandIn(*Callee) || Call.isMustTailCall() ||
      !Call.arg_size())
    return false;
  StringRef Name = Callee->getName();
  if (!Call.getArgOperand(0)->getType()->isPointerTy())
    return Name == "pthread_key_delete";
  return is_contained({"free", "realloc", "munmap"}, Name) ||
         Name.starts_with("_ZdlPv") || Name.starts_with("_ZdaPv");
}

static Value *declareOptional(IRBuilder<> &B, StringRef Name) {
  GlobalVariable *Symbol =
      B.GetInsertBlock()->getModule()->getOrInsertGlobal(Name, B.getInt8Ty());
  Symbol->setLinkage(GlobalValue::ExternalWeakLinkage);
  Symbol->setVisibility(GlobalValue::HiddenVisibility);
  return Symbol;
}

/// Whether the link has brought in \p StandIn. fenceline/optional.h says why a
/// test for null is not enough.
static Value *isLinked(IRBuilder<> &B, Function &StandIn) {
  Value *IsNotNull = B.CreateIsNotNull(&StandIn);
  return B.CreateAnd(
      IsNotNull,
      B.CreateICmpNE(&StandIn, declareOptional(B, "__fenceline_missing")));
}

/// See Runtime/vault/internal.h for the fields.
static Value *liesInHeap(IRBuilder<> &B, Value *Block) {
  Value *Vault = declareOptional(B, VaultPrefix.drop_back());
  auto Field = [&](uint64_t At) {
    return B.CreateLoad(B.getInt64Ty(), B.CreatePtrAdd(Vault, B.getInt64(At)));
  };
  Value *End = Field(8), *Size = Field(16);
  return B.CreateICmpULT(B.CreateSub(B.CreatePtrToInt(Block, B.getInt64Ty()),
                                     B.CreateSub(End, Size)),
                         Size);
}

static void askFirst(CallInst &Call) {
  Function &StandIn = declareStandIn(*Call.getCalledFunction(), false);
  IRBuilder<> B(&Call);
  Value *IsLinked = isLinked(B, StandIn);
  BasicBlock *Before = Call.getParent();
  Instruction *Asks = SplitBlockAndInsertIfThen(IsLinked, &Call, false);
  B.SetInsertPoint(Asks);
  Value *Given = Call.getArgOperand(0);
  Value *Answer =
      Given->getType()->isPointerTy() ? liesInHeap(B, Given) : B.getTrue();
  B.SetInsertPoint(&Call);
  PHINode *IsInside = B.CreatePHI(B.getInt1Ty(), 2);
  IsInside->addIncoming(B.getFalse(), Before);
  IsInside->addIncoming(Answer, Asks->getParent());

  Instruction *Inside = nullptr, *Outside = nullptr;
  SplitBlockAndInsertIfThenElse(IsInside, &Call, &Inside, &Outside);
  B.SetInsertPoint(&Call);
  auto *Ours = cast<CallInst>(Call.clone());
  Ours->setCalledOperand(&StandIn);
  Ours->insertBefore(Inside->getIterator());
  if (!Call.use_empty()) {
    PHINode *Result = B.CreatePHI(Call.getType(), 2);
    Call.replaceAllUsesWith(Result);
    Result->addIncoming(Ours, Inside->getParent());
    Result->addIncoming(&Call, Outside->getParent());
  }
  Call.moveBefore(Outside->getIterator());
}

void freeOnEitherSide(Function &F) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && givesBack(*Call))
      Calls.push_back(Call);
  for (CallInst *Call : Calls)
    askFirst(*Call);
}

} // namespace fenceline
