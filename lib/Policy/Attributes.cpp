// Reads and writes the selection's attribute, and the symbol that keeps code
// from linking until it has been hardened.

#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace fenceline {

static constexpr StringLiteral AttributeName = "fenceline";
static constexpr StringLiteral FileSelectionsName = "fenceline.files";

/// The linker prints this name, so it is the error message.
static constexpr StringLiteral TripwireName =
    "__fenceline_not_hardened: link with fenceline-cc, or with -fuse-ld=lld "
    "-Wl,--load-pass-plugin=Fenceline.so";

void setSelection(Function &F, StringRef Selection) {
  F.addFnAttr(AttributeName, Selection);
}

bool awaitsSelection(const Function &F) {
  return !F.isDeclaration() && !F.hasFnAttribute(AttributeName);
}

StringRef selectionOf(const Function &F) {
  return F.getFnAttribute(AttributeName).getValueAsString();
}

void recordFileSelection(Module &M, StringRef Selection) {
  LLVMContext &C = M.getContext();
  NamedMDNode *Files = M.getOrInsertNamedMetadata(FileSelectionsName);
  MDNode *Entry = MDNode::get(C, MDString::get(C, Selection));
  if (!is_contained(Files->operands(), Entry))
    Files->addOperand(Entry);
}

static void selectForTheRest(Module &M, StringRef Selection) {
  for (Function &F : M)
    if (awaitsSelection(F))
      setSelection(F, Selection);
}

void keepPlainFunctionsPlain(Module &M) {
  // The part that ThinLTO splits off for CFI has the notes but no tripwire.
  if (M.getNamedMetadata(FileSelectionsName))
    addLinkTripwire(M);
}

std::string selectionOfFiles(const Module &M) {
  std::string Selection;
  if (const NamedMDNode *Files = M.getNamedMetadata(FileSelectionsName))
    for (const MDNode *Entry : Files->operands())
      Selection = joinSelections(
          Selection, cast<MDString>(Entry->getOperand(0))->getString());
  return Selection;
}

std::optional<Policy> policyOfFiles(const Module &M) {
  return expectedToOptional(parseSelection(selectionOfFiles(M)));
}

void selectForLateFunctions(Module &M) {
  // ThinLTO also imports the notes into plain files, but never the tripwire.
  if (M.getNamedMetadata(FileSelectionsName) && M.getNamedGlobal(TripwireName))
    selectForTheRest(M, selectionOfFiles(M));
}

void addLinkTripwire(Module &M) {
  selectForTheRest(M, "");
  if (M.getNamedGlobal(TripwireName))
    return;
  auto *Missing =
      new GlobalVariable(M, Type::getInt8Ty(M.getContext()), true,
                         GlobalValue::ExternalLinkage, nullptr, TripwireName);
  // Hidden, so that a shared library cannot leave it for the loader.
  Missing->setVisibility(GlobalValue::HiddenVisibility);
  auto *Reference = new GlobalVariable(M, Missing->getType(), true,
                                       GlobalValue::InternalLinkage, Missing,
                                       "__fenceline_link_guard");
  appendToUsed(M, Reference);
}

void removeLinkTripwire(Module &M) {
  GlobalVariable *Missing = M.getNamedGlobal(TripwireName);
  if (!Missing)
    return;
  // Full LTO merges modules, and each brings a reference of its own.
  SmallPtrSet<Constant *, 8> References;
  for (User *U : Missing->users())
    if (auto *Reference = dyn_cast<GlobalVariable>(U))
      References.insert(Reference);
  removeFromUsedLists(M, [&](Constant *C) { return References.contains(C); });
  // The references become declarations, which leave no trace in the object if
  // nothing uses them. They cannot be erased: the assembly printer has noted
  // their addresses as globals that the linker must keep, and a new global
  // could be allocated at one.
  for (Constant *Reference : References) {
    Reference->removeDeadConstantUsers();
    cast<GlobalVariable>(Reference)->setInitializer(nullptr);
    cast<GlobalVariable>(Reference)->setLinkage(GlobalValue::ExternalLinkage);
  }
  Missing->eraseFromParent();
}

} // namespace fenceline
