// Another file cannot tell that a function is an ifunc. If it knows that the
// function is in its own program or library, it calls it directly, and the
// linker puts a PLT stub in between. So the file that defines the ifunc gives
// its name to a stub of its own, which is hardened like any function:
//
//     f = ifunc resolver          f:  jmpq *f.ifunc@GOTPCREL(%rip)
//
// An ifunc that a library exports stays one. Its callers go through the GOT.

#include "Passes/Context.h"
#include "Passes/Indirect/Stubs.h"
#include "Policy/Attributes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

bool turnIntoIFunc(Module &M, StringRef Name) {
  GlobalValue *Old = M.getNamedValue(Name);
  if (!Old || Old->isDeclarationForLinker())
    return false;
  auto *Resolver = dyn_cast_if_present<Function>(Old->getAliaseeObject());
  if (!Resolver)
    return isa_and_nonnull<GlobalIFunc>(Old->getAliaseeObject());
  auto *New =
      GlobalIFunc::create(Resolver->getFunctionType(), /*AddressSpace=*/0,
                          Old->getLinkage(), "", /*Resolver=*/nullptr, &M);
  New->takeName(Old);
  New->setVisibility(Old->getVisibility());
  New->setDSOLocal(Old->isDSOLocal());
  Old->replaceAllUsesWith(New);
  if (Old == Resolver) {
    Resolver->setName(Name + ".resolver");
    Resolver->setLinkage(GlobalValue::InternalLinkage);
    Resolver->setComdat(nullptr);
  } else {
    Old->eraseFromParent();
  }
  New->setResolver(Resolver);
  return true;
}

static bool mayBeCalledDirectly(const GlobalValue &Name,
                                const TargetMachine &TM) {
  // Each file that uses a function with versions has a copy of its ifunc.
  if (!Name.hasExternalLinkage() && !Name.hasWeakAnyLinkage())
    return false;
  return !Name.hasDefaultVisibility() || !TM.isPositionIndependent() ||
         Name.getParent()->getPIELevel() != PIELevel::Default;
}

/// It hands on every argument register, since an ifunc's type does not say how
/// its arguments are passed.
static Function *makeStub(GlobalIFunc &Target) {
  LLVMContext &Context = Target.getContext();
  auto *Type = FunctionType::get(Type::getVoidTy(Context), /*isVarArg=*/true);
  Function *Stub = Function::createWithDefaultAttr(
      Type, GlobalValue::InternalLinkage, /*AddrSpace=*/0,
      Target.getName() + ".stub", Target.getParent());
  Stub->addFnAttr("thunk");
  setSelection(*Stub, selectionOf(*Target.getResolverFunction()));
  IRBuilder<> Builder(BasicBlock::Create(Context, "", Stub));
  Builder.CreateCall(Type, &Target)->setTailCallKind(CallInst::TCK_MustTail);
  Builder.CreateRetVoid();
  return Stub;
}

/// Calls in this file still go straight through the GOT.
static void giveNameToStub(GlobalValue &Name, Function &Stub) {
  auto *Alias = GlobalAlias::create(Name.getLinkage(), "", &Stub);
  Alias->takeName(&Name);
  Alias->setVisibility(Name.getVisibility());
  Alias->setDSOLocal(true);
  Name.replaceUsesWithIf(Alias, [&](Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    if (Call && Call->isCallee(&U))
      return Alias->hasWeakAnyLinkage() && Call->getFunction() != &Stub;
    return !isa<GlobalAlias>(U.getUser());
  });
  Name.setName(Alias->getName() + ".ifunc");
  Name.setLinkage(GlobalValue::InternalLinkage);
}

static bool wantsStub(const GlobalIFunc &Target) {
  const Function *Resolver = Target.getResolverFunction();
  return Resolver && !Resolver->hasComdat() &&
         policyOf(*Resolver).needsEveryIndirectBranch();
}

void putStubsBeforeIFuncs(Module &M, const TargetMachine &TM) {
  if (!M.getRtLibUseGOT())
    return;
  SmallVector<GlobalValue *> Names;
  for (GlobalValue &Name : concat<GlobalValue>(M.ifuncs(), M.aliases()))
    if (auto *Target =
            dyn_cast_if_present<GlobalIFunc>(Name.getAliaseeObject());
        Target && wantsStub(*Target) && mayBeCalledDirectly(Name, TM))
      Names.push_back(&Name);
  DenseMap<GlobalIFunc *, Function *> Stubs;
  for (GlobalValue *Name : Names) {
    auto *Target = cast<GlobalIFunc>(Name->getAliaseeObject());
    Function *&Stub = Stubs[Target];
    if (!Stub)
      Stub = makeStub(*Target);
    giveNameToStub(*Name, *Stub);
  }
}

} // namespace fenceline
