#include "Policy/Attributes.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace fenceline {

static constexpr StringLiteral AttributeName = "fenceline";

/// The linker prints this name, so it is the error message.
static constexpr StringLiteral GuardName =
    "__fenceline_not_hardened: link with fenceline-cc, or with -fuse-ld=lld "
    "-Wl,--load-pass-plugin=Fenceline.so";

void assignSelection(Module &M, StringRef Selection) {
  for (Function &F : M)
    if (!F.isDeclaration() && !F.hasFnAttribute(AttributeName))
      F.addFnAttr(AttributeName, Selection);
}

StringRef selectionOf(const Function &F) {
  return F.getFnAttribute(AttributeName).getValueAsString();
}

void addLinkGuard(Module &M) {
  if (M.getNamedGlobal(GuardName))
    return;
  auto *Missing =
      new GlobalVariable(M, Type::getInt8Ty(M.getContext()), true,
                         GlobalValue::ExternalLinkage, nullptr, GuardName);
  // Hidden, so that a shared library cannot leave it for the loader.
  Missing->setVisibility(GlobalValue::HiddenVisibility);
  auto *Reference = new GlobalVariable(M, Missing->getType(), true,
                                       GlobalValue::InternalLinkage, Missing,
                                       "__fenceline_link_guard");
  appendToUsed(M, Reference);
}

void removeLinkGuard(Module &M) {
  GlobalVariable *Missing = M.getNamedGlobal(GuardName);
  if (!Missing)
    return;
  // Full LTO merges modules, and each brings a reference of its own.
  SmallPtrSet<Constant *, 8> References;
  for (User *U : Missing->users())
    if (auto *Reference = dyn_cast<GlobalVariable>(U))
      References.insert(Reference);
  removeFromUsedLists(M, [&](Constant *C) { return References.contains(C); });
  for (Constant *Reference : References) {
    Reference->removeDeadConstantUsers();
    cast<GlobalVariable>(Reference)->eraseFromParent();
  }
  Missing->eraseFromParent();
}

} // namespace fenceline
