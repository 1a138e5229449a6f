// FENCELINE_VAULT_DATA puts a variable into a section that the run-time closes
// with the rest of the vault. Each such variable is made of whole pages, so the
// section is too, whichever of them a linker keeps and in whatever order.

#include "Passes/Vault/Statics.h"
#include "Passes/Common/Callees.h"
#include "Policy/Attributes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace fenceline {

bool livesInVault(const Value &V) {
  auto *Variable = dyn_cast<GlobalVariable>(getUnderlyingObject(&V));
  return Variable && Variable->getSection() == "__fenceline_vault_data";
}

bool registersDestructor(const CallBase &Call) {
  return Call.arg_size() == 3 &&
         is_contained({"__cxa_atexit", "__cxa_thread_atexit"},
                      Call.getCalledOperand()->getName());
}

bool destroyBehindGate(CallBase &Call) {
  if (!registersDestructor(Call))
    return false;
  auto *Destructor = dyn_cast<Constant>(Call.getArgOperand(0));
  if (!Destructor || Destructor->getName().contains(".at_exit"))
    return false;
  IRBuilder<> B(Call.getContext());
  Function *Gate = Function::createWithDefaultAttr(
      FunctionType::get(B.getVoidTy(), {B.getPtrTy()}, false),
      GlobalValue::InternalLinkage, 0, Destructor->getName() + ".at_exit",
      Call.getModule());
  setSelection(*Gate, selectionOf(*Call.getFunction()));
  B.SetInsertPoint(BasicBlock::Create(Call.getContext(), "", Gate));
  B.CreateCall(Gate->getFunctionType(), Destructor, {Gate->getArg(0)});
  B.CreateRetVoid();
  Call.setArgOperand(0, Gate);
  splitGate(*Gate);
  return true;
}

/// Clang writes a function for each variable that needs code to construct it,
/// and one for each array to destroy.
static bool constructsOrDestroysVaultData(const Function &F) {
  if (!F.getName().starts_with("__cxx_global_var_init") &&
      !F.getName().starts_with("__cxx_global_array_dtor"))
    return false;
  return any_of(instructions(F), [](const Instruction &I) {
    if (auto *Store = dyn_cast<StoreInst>(&I))
      return livesInVault(*Store->getPointerOperand());
    // The constructor of another variable may be given the address too, but not
    // as its first operand, which is the object.
    if (auto *Phi = dyn_cast<PHINode>(&I))
      return livesInVault(*Phi->getIncomingValue(0));
    auto *Call = dyn_cast<CallBase>(&I);
    if (!Call || !Call->arg_size())
      return false;
    return livesInVault(*Call->getArgOperand(registersDestructor(*Call)));
  });
}

/// Makes the link fail unless something defines the symbol \p Name.
static void requireSymbol(Module &M, const Twine &Name) {
  auto *Needed =
      M.getOrInsertGlobal(Name.str(), Type::getInt8Ty(M.getContext()));
  Needed->setVisibility(GlobalValue::HiddenVisibility);
  appendToUsed(M, new GlobalVariable(M, Needed->getType(), true,
                                     GlobalValue::InternalLinkage, Needed,
                                     "vault_needs"));
}

/// A mark on a declaration alone would leave the variable outside.
static void requireMarkOnDefinition(GlobalVariable &Variable) {
  std::string Proof =
      (Variable.getName() + ".must_be_defined_with_FENCELINE_VAULT_DATA").str();
  if (Variable.isDeclaration())
    requireSymbol(*Variable.getParent(), Proof);
  else if (!Variable.hasComdat())
    GlobalAlias::create(Variable.getLinkage(), Proof, &Variable)
        ->setVisibility(GlobalValue::HiddenVisibility);
}

Error adoptVaultData(Module &M, SmallVectorImpl<Function *> &Gates) {
  SmallVector<GlobalVariable *> Shared;
  for (GlobalVariable &Variable : M.globals()) {
    if (!livesInVault(Variable))
      continue;
    if (Variable.isThreadLocal())
      return createStringError(
          "'" + demangle(Variable.getName()) + "' is thread-local, and so " +
          "cannot be FENCELINE_VAULT_DATA; keep a pointer there, to memory " +
          "that a gate allocates");
    Variable.setConstant(false);
    // A program that uses a library's variable may be given a copy of it.
    if (!Variable.hasLocalLinkage()) {
      Variable.setVisibility(GlobalValue::HiddenVisibility);
      Shared.push_back(&Variable);
    }
  }
  for (GlobalVariable *Variable : Shared)
    requireMarkOnDefinition(*Variable);
  for (Function &F : M)
    if (constructsOrDestroysVaultData(F))
      Gates.push_back(&F);
  return Error::success();
}

static void padToPages(GlobalVariable &Variable) {
  constexpr uint64_t PageSize = 4096;
  uint64_t Size =
      Variable.getDataLayout().getTypeAllocSize(Variable.getValueType());
  Constant *Padding = ConstantAggregateZero::get(
      ArrayType::get(Type::getInt8Ty(Variable.getContext()),
                     alignTo(std::max<uint64_t>(Size, 1), PageSize) - Size));
  Variable.replaceInitializer(
      ConstantStruct::getAnon({Variable.getInitializer(), Padding}, true));
  Variable.setAlignment(
      std::max(Variable.getAlign().valueOrOne(), Align(PageSize)));
  Variable.setConstant(false);
  assert(Variable.getDataLayout().getTypeAllocSize(Variable.getValueType()) %
                 PageSize ==
             0 &&
         "the section must be made of whole pages");
}

void padVaultData(Module &M) {
  bool HasAny = false;
  for (GlobalVariable &Variable : M.globals())
    if (livesInVault(Variable) && !Variable.isDeclarationForLinker()) {
      padToPages(Variable);
      HasAny = true;
    }
  // See Runtime/vault/vault_pages.c.
  if (HasAny)
    requireSymbol(M, VaultPrefix + "statics_need_a_gate_built_by_this_release");
}

/// Without what has been added to the name of a gate's body, or of a copy.
static std::string nameInSource(const GlobalValue &G) {
  return demangle(G.getName().split(".vault").first);
}

/// The audit reads this note, and follows calls to the function that has it.
/// Other linkers drop the note with its function. gold would always drop it,
/// but for the start of the section's name.
static void noteFills(Function &F, ArrayRef<std::string> Variables) {
  Constant *Text = ConstantDataArray::getString(
      F.getContext(), "fills:" + join(Variables, ", "));
  F.setMetadata(LLVMContext::MD_pcsections,
                MDBuilder(F.getContext())
                    .createPCSections({{".jcr.fenceline_fills", {Text}}}));
  F.removeFnAttr(Attribute::AlwaysInline);
  F.addFnAttr(Attribute::NoInline);
}

SmallVector<Function *> destroyBehindGates(const StaticWrites &Found) {
  SmallVector<Function *> Gates;
  for (GlobalVariable *Owner : Found.Owners)
    for (User *U : to_vector(Owner->users()))
      if (auto *Call = dyn_cast<CallBase>(U); Call && destroyBehindGate(*Call))
        Gates.push_back(cast<Function>(Call->getArgOperand(0)));
  return Gates;
}

Error checkFills(const StaticWrites &Found, const FunctionSet &Reached) {
  Policies Known;
  MapVector<Function *, SmallVector<std::string>> ForLink;
  MapVector<const GlobalVariable *, const Function *> Refused;
  for (auto [F, Variable] : Found.Fills) {
    // Another file may have marked the variable that it defines.
    if (Reached.contains(F) && !Variable->isDeclarationForLinker())
      Refused.try_emplace(Variable, F);
    else if (Known.of(*F).mayRunBehindGate())
      ForLink[F].push_back(nameInSource(*Variable));
  }
  for (auto &[F, Variables] : ForLink)
    noteFills(*F, Variables);
  if (Refused.empty())
    return Error::success();
  std::string Message = "a gate may fill a static buffer outside the vault:";
  for (auto [Variable, F] : Refused)
    Message +=
        " '" + nameInSource(*Variable) + "' in '" + nameInSource(*F) + "';";
  return createStringError(Message + " mark it FENCELINE_VAULT_DATA, or " +
                           "FENCELINE_PUBLIC if it never holds a secret and " +
                           "allocates nothing behind the gate");
}

} // namespace fenceline
