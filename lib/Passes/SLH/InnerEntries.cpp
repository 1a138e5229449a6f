// Anyone may call a function's symbol, so that takes the state in %rsp. A small
// function also gets an *inner entry*: a copy for hardened callers, with the
// convention of an internal function. Beside it lies a word with the distance
// to the function, from which a caller in any file sees whether that is the one
// that it was to call:
//
//     f(x)          &f - &f.distance == f.distance ? f.inner(x) : f(x)
//
// So symbols bind as in a plain link. The caller has weak defaults for both
// names, which end in a hash of the selection.
//
// An inner entry makes no tail call, and no tail call goes to one. A chain of
// tail calls therefore stays among the symbols, and needs one more frame at
// most.

#include "Passes/AssemblyText.h"
#include "Passes/Common/Callees.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "Policy/Attributes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace fenceline {

/// A longer function gains too little to be worth its copy.
static constexpr unsigned MostInstructions = 100;

/// The audit recognises inner entries by this.
static constexpr StringLiteral InnerSuffix = ".fenceline_inner_";

/// Unlike the GOT, this does not make the loader find the function early.
static constexpr StringLiteral TakeStubAddress = "leaq ${1:c}@plt(%rip), $0";

/// The fence keeps the audit from taking the trap for padding.
static constexpr StringLiteral Absent = R"(
.section .text.__fenceline_defaults,"ax",@progbits
.type __fenceline_absent,@function
__fenceline_absent:
lfence
ud2
.size __fenceline_absent, .-__fenceline_absent
.section .rodata
.balign 8
.Lfenceline_no_distance:
.quad 0, 0)";

static constexpr const char *Defaults = R"(
.weak {0}, {1}
.set {0}, __fenceline_absent
.set {1}, .Lfenceline_no_distance)";

namespace {
class InnerEntries {
public:
  InnerEntries(Module &M, const TargetMachine &TM) : M(M), TM(TM) {}
  void run();

private:
  struct Entry {
    Function *Inner;
    /// Null for a local function, which nothing can replace.
    GlobalVariable *Distance;
  };

  bool takesPart(const Function &F);
  SmallVector<CallBase *> findSites(Function &Caller);
  Entry copy(Function &F);
  Entry declare(Function &F, const std::string &Tag);
  Value *addressOf(IRBuilder<> &B, Function &F) const;
  void redirect(CallBase &Call);

  Module &M;
  const TargetMachine &TM;
  Policies Known;
  /// By the function, and the selection of its callers.
  DenseMap<std::pair<Function *, StringRef>, Entry> Entries;
  std::string Appendix;
};
} // namespace

/// The number changes with the convention.
static std::string tagOf(const Function &F) {
  return "1" + utohexstr(uint32_t(xxh3_64bits(selectionOf(F))), true, 8);
}

/// Freestanding code may have a linker script with no place for what we add.
bool InnerEntries::takesPart(const Function &F) {
  if (F.isDeclarationForLinker() || F.hasOptNone() || F.hasOptSize() ||
      F.hasFnAttribute(Attribute::NoRedZone) || F.hasFnAttribute("no-builtins"))
    return false;
  const Policy &P = Known.of(F);
  return slh::allowsRegisterCalls(P) && !P.SESES.isOn() &&
         !P.Kernel.isKernel() && hasOrdinaryEdges(F);
}

/// Assembly may define a label, and a label's address names one function.
static bool canBeCopied(const Function &F) {
  auto IsUnique = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const auto *Asm =
        Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
    return Call && (Call->cannotDuplicate() || Call->isMustTailCall() ||
                    (Asm && !Asm->getAsmString().empty()));
  };
  return F.getInstructionCount() <= MostInstructions && !F.isVarArg() &&
         !F.hasSection() && !F.hasComdat() && !F.hasPrefixData() &&
         !F.hasPrologueData() && !F.hasMetadata(LLVMContext::MD_kcfi_type) &&
         !F.hasMetadata(LLVMContext::MD_func_sanitize) &&
         !F.hasFnAttribute(Attribute::ReturnsTwice) &&
         !F.hasFnAttribute(Attribute::Cold) &&
         none_of(F, std::mem_fn(&BasicBlock::hasAddressTaken)) &&
         none_of(instructions(F), IsUnique);
}

SmallVector<CallBase *> InnerEntries::findSites(Function &Caller) {
  SmallPtrSet<CallBase *, 8> TailCalls(from_range,
                                       findPossibleTailCalls(Caller));
  SmallVector<CallBase *> Sites;
  for (Instruction &I : instructions(Caller)) {
    auto *Call = dyn_cast<CallBase>(&I);
    Function *F = Call ? Call->getCalledFunction() : nullptr;
    if (F && !TailCalls.contains(Call) && !Call->isMustTailCall() &&
        !Call->hasOperandBundles() && !F->isVarArg() && hasOrdinaryEdges(*F) &&
        Call->getCallingConv() == F->getCallingConv() &&
        !Call->hasFnAttr(Attribute::ReturnsTwice) &&
        !Call->hasFnAttr(Attribute::Cold) &&
        !isa<UnreachableInst>(Call->getParent()->getTerminator()))
      Sites.push_back(Call);
  }
  return Sites;
}

static void hide(GlobalObject &Global) {
  Global.setLinkage(GlobalValue::ExternalLinkage);
  Global.setVisibility(GlobalValue::HiddenVisibility);
}

/// An address would need a loader to fill it in. A zero comes first, or a tool
/// that reads the binary would take the distance for one more entry of a jump
/// table before it.
static GlobalVariable *declareDistance(Function &F, StringRef Tag) {
  auto *Distance = new GlobalVariable(
      *F.getParent(), ArrayType::get(Type::getInt64Ty(F.getContext()), 2),
      /*isConstant=*/true, GlobalValue::ExternalLinkage, nullptr,
      F.getName() + ".fenceline_distance_" + Tag);
  hide(*Distance);
  return Distance;
}

InnerEntries::Entry InnerEntries::copy(Function &F) {
  ValueToValueMapTy Copies;
  Function *Inner = CloneFunction(&F, Copies);
  std::string Tag = tagOf(F);
  Inner->setName(F.getName() + InnerSuffix + Tag);
  Inner->addFnAttr(Attribute::NoCfCheck);
  if (F.hasLocalLinkage())
    return {Inner, nullptr};
  hide(*Inner);
  slh::useRegisterBothWays(*Inner);
  GlobalVariable *Distance = declareDistance(F, Tag);
  auto *Pair = cast<ArrayType>(Distance->getValueType());
  Type *Word = Pair->getElementType();
  // The loader cannot replace an alias that is private.
  auto *Own = GlobalAlias::create(GlobalValue::PrivateLinkage,
                                  F.getName() + ".own", &F);
  Distance->setInitializer(ConstantArray::get(
      Pair, {Constant::getNullValue(Word),
             ConstantExpr::getSub(ConstantExpr::getPtrToInt(Own, Word),
                                  ConstantExpr::getPtrToInt(Distance, Word))}));
  // In a group, so that a link which has two definitions of `f` still works.
  Inner->setComdat(M.getOrInsertComdat(Inner->getName()));
  Distance->setComdat(Inner->getComdat());
  // The linker script of a FIPS module keeps no other name.
  if (!TM.getFunctionSections())
    Inner->setSection(".text");
  return {Inner, Distance};
}

InnerEntries::Entry InnerEntries::declare(Function &F, const std::string &Tag) {
  Function *Inner =
      Function::Create(F.getFunctionType(), GlobalValue::ExternalLinkage,
                       F.getName() + InnerSuffix + Tag, M);
  Inner->setCallingConv(F.getCallingConv());
  Inner->setAttributes(F.getAttributes());
  Inner->removeFnAttr(Attribute::NonLazyBind);
  Inner->removeFnAttr("dontcall-warn");
  hide(*Inner);
  slh::useRegisterBothWays(*Inner);
  GlobalVariable *Distance = declareDistance(F, Tag);
  Appendix += formatv(Defaults, Inner->getName(), Distance->getName());
  return {Inner, Distance};
}

Value *InnerEntries::addressOf(IRBuilder<> &B, Function &F) const {
  if (M.getRtLibUseGOT() || !F.isDeclarationForLinker())
    return &F;
  CallInst *Taken = B.CreateCall(
      InlineAsm::get(FunctionType::get(F.getType(), F.getType(), false),
                     TakeStubAddress, "=r,s", /*hasSideEffects=*/false),
      &F);
  Taken->setDoesNotAccessMemory();
  Taken->setDoesNotThrow();
  return Taken;
}

void InnerEntries::redirect(CallBase &Call) {
  Function &Caller = *Call.getFunction(), &F = *Call.getCalledFunction();
  std::pair Key(&F, selectionOf(Caller));
  if (F.isDeclarationForLinker() && !F.hasExternalWeakLinkage() &&
      !Entries.contains(Key) && mayHaveSecondEntry(F))
    Entries[Key] = declare(F, tagOf(Caller));
  auto [Inner, Distance] = Entries.lookup(Key);
  if (!Inner)
    return;
  if (!Distance)
    return Call.setCalledFunction(Inner);

  IRBuilder<> B(&Call);
  BasicBlock *Before = Call.getParent();
  // As two constants, they would be subtracted by the assembler, which cannot.
  Value *Actual = B.Insert(BinaryOperator::CreateSub(
      B.CreatePtrToInt(addressOf(B, F), B.getInt64Ty()),
      B.CreatePtrToInt(Distance, B.getInt64Ty())));
  Value *IsBound = B.CreateICmpEQ(
      Actual, B.CreateLoad(B.getInt64Ty(),
                           B.CreateConstGEP1_64(B.getInt64Ty(), Distance, 1)));
  // This compares the callee with itself, which leaves no instruction behind.
  CallBase &Direct = versionCallSite(
      Call, &F, MDBuilder(M.getContext()).createLikelyBranchWeights());
  cast<BranchInst>(Before->getTerminator())->setCondition(IsBound);
  Direct.setCalledFunction(Inner);
}

void InnerEntries::run() {
  SmallVector<Function *> Callers(make_pointer_range(make_filter_range(
      M, [this](const Function &F) { return takesPart(F); })));
  DenseSet<std::pair<Function *, StringRef>> Called;
  for (Function *Caller : Callers)
    for (CallBase *Call : findSites(*Caller))
      Called.insert({Call->getCalledFunction(), selectionOf(*Caller)});

  for (size_t N = 0, Count = Callers.size(); N != Count; ++N) {
    Function &F = *Callers[N];
    std::pair Key(&F, selectionOf(F));
    bool IsWanted = F.hasLocalLinkage()
                        ? F.hasAddressTaken() && Called.contains(Key)
                        : mayOfferSecondEntry(F);
    if (IsWanted && canBeCopied(F))
      Callers.push_back((Entries[Key] = copy(F)).Inner);
  }
  for (Function *Caller : Callers) {
    for (CallBase *Call : findSites(*Caller))
      redirect(*Call);
    if (slh::returnsStateInRegister(*Caller))
      for (Instruction &I : instructions(Caller))
        if (auto *Call = dyn_cast<CallInst>(&I))
          Call->setTailCall(false);
  }
  if (!Appendix.empty())
    RuntimeEmitter(printsIntelSyntax(TM)).emit(M, Absent.str() + Appendix);
}

void addInnerEntries(Module &M, const TargetMachine &TM) {
  if (is_contained({CodeModel::Small, CodeModel::Medium}, TM.getCodeModel()))
    InnerEntries(M, TM).run();
}

/// The IR has no other way to say this, and assembly would be fenced.
void takeBoundAddresses(const Context &C) {
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : make_early_inc_range(Block)) {
      if (!MI.isInlineAsm() ||
          MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName() !=
              TakeStubAddress)
        continue;
      // Each operand follows a word of flags.
      MachineOperand Callee = MI.getOperand(InlineAsm::MIOp_FirstOperand + 3);
      Callee.setTargetFlags(operandFlag(C.MF, "x86-plt"));
      addAddress(Builder::before(C.X, MI).emit(
                     C.X.Op.LEA64r,
                     MI.getOperand(InlineAsm::MIOp_FirstOperand + 1).getReg()),
                 {C.X.Reg.RIP, Callee});
      MI.eraseFromParent();
    }
}

} // namespace fenceline
