// Finds heights by a depth-first search of the callees, which stops at
// ShallowHeight and remembers each answer. Whatever code generation may turn
// into a call, such as a long copy, counts as a deep one.

#include "Analysis/CallDepth/Heights.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace fenceline {

/// Copies up to this size become moves at every optimisation level but -O0.
static constexpr uint64_t InlineCopyBytes = 32;

bool assemblyMayCall(StringRef Text) {
  return Text.contains_insensitive("call");
}

static bool involves(const Instruction &I, bool (*Test)(const Type &)) {
  return Test(*I.getType()->getScalarType()) ||
         any_of(I.operands(), [Test](const Value *V) {
           return Test(*V->getType()->getScalarType());
         });
}

static bool isFloat(const Type &T) { return T.isFloatingPointTy(); }
static bool isEmulatedFloat(const Type &T) {
  return T.is16bitFPTy() || T.isFP128Ty();
}
static bool isWideInteger(const Type &T) {
  return T.isIntegerTy() && T.getIntegerBitWidth() > 64;
}

static bool expandsInline(const IntrinsicInst &I) {
  if (const auto *Copy = dyn_cast<MemIntrinsic>(&I)) {
    const auto *Size = dyn_cast<ConstantInt>(Copy->getLength());
    return Size && Size->getValue().ule(InlineCopyBytes) &&
           !I.getFunction()->hasOptNone();
  }
  if (I.isAssumeLikeIntrinsic() || I.getCalledFunction()->isTargetIntrinsic())
    return true;
  if (is_contained({Intrinsic::fabs, Intrinsic::fmuladd, Intrinsic::copysign,
                    Intrinsic::vastart, Intrinsic::vaend, Intrinsic::vacopy,
                    Intrinsic::prefetch, Intrinsic::load_relative},
                   I.getIntrinsicID()))
    return true;
  // Integer arithmetic. An address, such as a thread-local's, may take a call.
  return I.doesNotAccessMemory() && !I.getType()->isPointerTy() &&
         !involves(I, isFloat) && !involves(I, isWideInteger);
}

/// Whether code generation may turn \p I into a call of a library function.
static bool mayBecomeCall(const Instruction &I) {
  if (I.getOpcode() == Instruction::FRem || involves(I, isEmulatedFloat))
    return true;
  if (involves(I, isFloat) &&
      I.getFunction()->getFnAttribute("use-soft-float").getValueAsBool())
    return true;
  if (const auto *Intrinsic = dyn_cast<IntrinsicInst>(&I))
    return !expandsInline(*Intrinsic);
  return involves(I, isWideInteger) &&
         (I.isIntDivRem() || I.isAtomic() || involves(I, isFloat));
}

/// Whether \p F runs the body that we see, and no call is added to it later.
static bool isKnown(const Function &F) {
  return F.isStrongDefinitionForLinker() && F.isDSOLocal() &&
         !F.hasFnAttribute(Attribute::Naked) &&
         !F.hasFnAttribute("fentry-call") &&
         !F.hasFnAttribute("instrument-function-entry-inlined") &&
         !F.hasFnAttribute("instrument-function-exit-inlined");
}

/// Whether all that \p I calls has at most \p Frames frames on the stack at one
/// time.
bool CallHeights::fits(const Instruction &I, unsigned Frames) {
  if (mayBecomeCall(I))
    return false;
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || isa<IntrinsicInst>(Call))
    return true;
  if (const auto *Assembly = dyn_cast<InlineAsm>(Call->getCalledOperand()))
    return !assemblyMayCall(Assembly->getAsmString());
  const Function *Callee = Call->getCalledFunction();
  return Callee && isa<CallInst>(Call) && fits(*Callee, Frames);
}

bool CallHeights::fits(const Function &F, unsigned Frames) {
  if (Frames == 0 || !isKnown(F))
    return false;
  if (auto Known = Fits.find({&F, Frames}); Known != Fits.end())
    return Known->second;
  bool Result = all_of(instructions(F), [&](const Instruction &I) {
    // The frame never returns from here, so it has no use for its entry.
    return isa<UnreachableInst>(I.getParent()->getTerminator()) ||
           fits(I, Frames - 1);
  });
  return Fits[{&F, Frames}] = Result;
}

bool CallHeights::mayTailCallDeep(const Function &F) {
  if (auto Known = TailCallsDeep.find(&F); Known != TailCallsDeep.end())
    return Known->second;
  auto MayEndInOne = [this](const BasicBlock &Block) {
    if (isa<UnreachableInst>(Block.getTerminator()))
      return false;
    for (const Instruction &I : reverse(Block)) {
      const auto *Call = dyn_cast<CallInst>(&I);
      bool MayJump = Call ? Call->isTailCall() || isa<IntrinsicInst>(Call)
                          : !isa<CallBase>(I);
      if (MayJump && !fits(I, ShallowHeight))
        return true;
      // No call before an instruction with side effects can become a tail call.
      if (I.mayHaveSideEffects() && !isa<IntrinsicInst>(I))
        return false;
    }
    return false;
  };
  bool Result = !isKnown(F) || any_of(F, MayEndInOne);
  return TailCallsDeep[&F] = Result;
}

} // namespace fenceline
