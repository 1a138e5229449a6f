// Most calls of memcpy, memmove, memset and memcmp handle a few bytes, which
// takes less time than the retpoline that leads to libc. They go to a function
// of the module instead, hardened as its callers are, which passes the rest on.
// A randpoline is too cheap for that to pay.
//
// A length from W to 2W is done in two pieces of W bytes, which may overlap.

#include "Passes/Common/Callees.h"
#include "Passes/Passes.h"
#include "Policy/Attributes.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace fenceline {

namespace {
/// Each job has a helper of its own, which passes long lengths to the very
/// function that the program would have called. A program with no C library may
/// define only that function.
enum class Job : uint8_t { Copy, Move, Fill, Compare, TellApart };
constexpr StringLiteral Names[] = {"memcpy", "memmove", "memset", "memcmp",
                                   "bcmp"};

/// Takes two pointers, or a pointer and a byte, and then a length.
class HelperWriter {
public:
  HelperWriter(Function &Caller, Job What);
  Function *write();

private:
  /// Goes on in a block that runs if the length is at least \p Least. Returns
  /// the other.
  BasicBlock *ifAtLeast(uint64_t Least);
  Value *lastPiece(Value *Start, unsigned Width);
  void copy(unsigned Width);
  void fill(unsigned Width);
  void compare(unsigned Width);
  void callLibrary();
  bool compares() const { return What >= Job::Compare; }

  Job What;
  IRBuilder<> B;
  Function *F;
  Value *Left, *Right, *Length;
};
} // namespace

HelperWriter::HelperWriter(Function &Caller, Job What)
    : What(What), B(Caller.getContext()) {
  Type *Second = What == Job::Fill ? B.getInt8Ty() : cast<Type>(B.getPtrTy());
  F = Function::Create(
      FunctionType::get(compares() ? B.getInt32Ty() : B.getVoidTy(),
                        {B.getPtrTy(), Second, B.getInt64Ty()}, false),
      GlobalValue::InternalLinkage, "__fenceline_" + Names[uint8_t(What)],
      Caller.getParent());
  F->setDoesNotThrow();
  F->setUWTableKind(Caller.getUWTableKind());
  // The helper takes its caller's hardening but not its CPU features, so that
  // it runs on every x86-64 CPU.
  setSelection(*F, selectionOf(Caller));
  if (Caller.hasFnAttribute(Attribute::NoRedZone))
    F->addFnAttr(Attribute::NoRedZone);
  if (Caller.hasFnAttribute(Attribute::FnRetThunkExtern))
    F->addFnAttr(Attribute::FnRetThunkExtern);
  Left = F->getArg(0);
  Right = F->getArg(1);
  Length = F->getArg(2);
  B.SetInsertPoint(BasicBlock::Create(F->getContext(), "", F));
}

BasicBlock *HelperWriter::ifAtLeast(uint64_t Least) {
  BasicBlock *Then = BasicBlock::Create(F->getContext(), "", F);
  BasicBlock *Else = BasicBlock::Create(F->getContext(), "", F);
  B.CreateCondBr(B.CreateICmpUGE(Length, B.getInt64(Least)), Then, Else);
  B.SetInsertPoint(Then);
  return Else;
}

Value *HelperWriter::lastPiece(Value *Start, unsigned Width) {
  return B.CreatePtrAdd(Start, B.CreateSub(Length, B.getInt64(Width)));
}

void HelperWriter::copy(unsigned Width) {
  Type *Piece = Width > 8
                    ? cast<Type>(FixedVectorType::get(B.getInt8Ty(), Width))
                    : B.getIntNTy(8 * Width);
  Value *First = B.CreateAlignedLoad(Piece, Right, Align(1));
  Value *Last = B.CreateAlignedLoad(Piece, lastPiece(Right, Width), Align(1));
  B.CreateAlignedStore(First, Left, Align(1));
  B.CreateAlignedStore(Last, lastPiece(Left, Width), Align(1));
  B.CreateRetVoid();
}

void HelperWriter::fill(unsigned Width) {
  for (Value *At : {Left, lastPiece(Left, Width)})
    B.CreateMemSetInline(At, Align(1), Right, B.getInt64(Width));
  B.CreateRetVoid();
}

/// Read with the first byte highest, the pieces compare as the bytes do.
void HelperWriter::compare(unsigned Width) {
  auto Read = [&](Value *At) -> Value * {
    Value *Piece = B.CreateAlignedLoad(B.getIntNTy(8 * Width), At, Align(1));
    return Width == 1 ? Piece : B.CreateUnaryIntrinsic(Intrinsic::bswap, Piece);
  };
  Value *FirstLeft = Read(Left), *FirstRight = Read(Right);
  Value *LastLeft = Read(lastPiece(Left, Width));
  Value *LastRight = Read(lastPiece(Right, Width));
  Value *IsTie = B.CreateICmpEQ(FirstLeft, FirstRight);
  Value *Mine = B.CreateSelect(IsTie, LastLeft, FirstLeft);
  Value *Theirs = B.CreateSelect(IsTie, LastRight, FirstRight);
  B.CreateRet(
      B.CreateIntrinsic(B.getInt32Ty(), Intrinsic::ucmp, {Mine, Theirs}));
}

void HelperWriter::callLibrary() {
  CallInst *Call = nullptr;
  if (What == Job::Copy) {
    Call = B.CreateMemCpy(Left, Align(1), Right, Align(1), Length);
  } else if (What == Job::Move) {
    Call = B.CreateMemMove(Left, Align(1), Right, Align(1), Length);
  } else if (What == Job::Fill) {
    Call = B.CreateMemSet(Left, Right, Length, Align(1));
  } else {
    FunctionCallee Library = F->getParent()->getOrInsertFunction(
        Names[uint8_t(What)], F->getFunctionType());
    Call = B.CreateCall(Library, {Left, Right, Length});
  }
  Call->setTailCall();
  compares() ? B.CreateRet(Call) : B.CreateRetVoid();
}

Function *HelperWriter::write() {
  unsigned Widest = compares() ? 8 : 32;
  BasicBlock *Shorter = ifAtLeast(2 * Widest + 1);
  callLibrary();
  for (unsigned Width = Widest; Width != 0; Width /= 2) {
    B.SetInsertPoint(Shorter);
    Shorter = ifAtLeast(Width);
    compares() ? compare(Width) : What == Job::Fill ? fill(Width) : copy(Width);
  }
  B.SetInsertPoint(Shorter);
  compares() ? B.CreateRet(B.getInt32(0)) : B.CreateRetVoid();
  return F;
}

/// LLVM writes out the short ones of a constant length by itself.
static std::optional<Job> jobOf(const CallInst &Call) {
  if (Call.arg_size() < 3 || isa<Constant>(Call.getArgOperand(2)) ||
      !Call.getArgOperand(2)->getType()->isIntegerTy(64) ||
      Call.isMustTailCall() || any_of(Call.args(), [](const Use &Argument) {
        Type *T = Argument->getType();
        return T->isPointerTy() && T->getPointerAddressSpace() != 0;
      }))
    return std::nullopt;
  const auto *Memory = dyn_cast<MemIntrinsic>(&Call);
  if (Memory && !Memory->isVolatile() && !Memory->isForceInlined())
    return isa<MemSetInst>(Memory)    ? Job::Fill
           : isa<MemMoveInst>(Memory) ? Job::Move
                                      : Job::Copy;
  static const TargetLibraryInfoImpl Library(Triple("x86_64-linux-gnu"));
  const Function *Callee = Call.getCalledFunction();
  LibFunc Known = {};
  if (Callee && Callee->isDeclaration() && !Call.isNoBuiltin() &&
      TargetLibraryInfo(Library, Call.getFunction())
          .getLibFunc(*Callee, Known) &&
      (Known == LibFunc_memcmp || Known == LibFunc_bcmp))
    return Known == LibFunc_bcmp ? Job::TellApart : Job::Compare;
  return std::nullopt;
}

/// A sanitizer has to see each call, and -fno-builtin asks for the library's.
static bool wantsHelpers(const Function &F, const Policy &P) {
  auto Forbids = [](Attribute A) {
    return A.isStringAttribute()
               ? A.getKindAsString().starts_with("no-builtin")
               : Attribute::getNameFromAttrKind(A.getKindAsEnum())
                     .starts_with("sanitize_");
  };
  return P.Indirect.Retpoline && !P.SESES.isOn() && !P.Kernel.isKernel() &&
         P.SLH.Level != SLHLevel::Fences && !F.hasOptNone() &&
         !F.hasOptSize() && !F.hasFnAttribute(Attribute::NoImplicitFloat) &&
         !F.getFnAttribute("target-features")
              .getValueAsString()
              .contains("-sse2") &&
         none_of(F.getAttributes().getFnAttrs(), Forbids);
}

void keepSmallCopiesLocal(Module &M) {
  Policies Known;
  SmallVector<std::pair<CallInst *, Job>> Sites;
  for (Function &F : M)
    if (M.getRtLibUseGOT() && wantsHelpers(F, Known.of(F)))
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallInst>(&I))
          if (std::optional<Job> What = jobOf(*Call))
            Sites.emplace_back(Call, *What);

  DenseMap<std::pair<StringRef, uint8_t>, Function *> Helpers;
  for (auto [Call, What] : Sites) {
    Function &Caller = *Call->getFunction();
    Function *&Helper = Helpers[{selectionOf(Caller), uint8_t(What)}];
    if (!Helper)
      Helper = HelperWriter(Caller, What).write();
    CallInst *New = IRBuilder<>(Call).CreateCall(
        Helper, {Call->getArgOperand(0), Call->getArgOperand(1),
                 Call->getArgOperand(2)});
    New->setTailCall(Call->isTailCall());
    Call->replaceAllUsesWith(New);
    Call->eraseFromParent();
  }
}

} // namespace fenceline
