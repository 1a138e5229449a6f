// Gathers what each source says of a function, and writes the result into its
// IR.

#include "Plugin/Functions.h"
#include "Passes/Vault/Statics.h"
#include "Plugin/Inlining.h"
#include "Plugin/Report.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

namespace fenceline {

using EditsByFunction = DenseMap<const Function *, SmallVector<StringRef, 2>>;

/// Returns what the FENCELINE_ macros ask for each function. Their annotations
/// are removed, since each would count as taking the function's address.
static Expected<EditsByFunction> takeAnnotations(Module &M) {
  EditsByFunction Edits;
  GlobalVariable *Table = M.getNamedGlobal("llvm.global.annotations");
  if (!Table || !Table->hasInitializer())
    return Edits;
  SmallVector<Constant *> Others;
  for (Value *Operand : Table->getInitializer()->operands()) {
    auto *Entry = cast<Constant>(Operand);
    StringRef Text;
    if (!getConstantStringInfo(Entry->getOperand(1), Text) ||
        !Text.consume_front("fenceline:")) {
      Others.push_back(Entry);
      continue;
    }
    Value *Marked = Entry->getOperand(0)->stripPointerCastsAndAliases();
    auto *Variable = dyn_cast<GlobalVariable>(Marked);
    if (Text == "public" && !Variable)
      return createStringError("'" + Marked->getName() + "' is a function; " +
                               "FENCELINE_PUBLIC applies to variables");
    if (Text == "public")
      Variable->addAttribute(PublicAttribute);
    else if (Variable)
      return createStringError("'" + Marked->getName() + "' is a variable; " +
                               "the FENCELINE_ macros apply to functions");
    if (auto *F = dyn_cast<Function>(Marked))
      Edits[F].push_back(Text);
  }
  if (Others.size() == Table->getInitializer()->getNumOperands())
    return Edits;

  if (!Others.empty()) {
    auto *Type = ArrayType::get(Others.front()->getType(), Others.size());
    auto *Rest = new GlobalVariable(M, Type, false, Table->getLinkage(),
                                    ConstantArray::get(Type, Others));
    Rest->setSection(Table->getSection());
    Rest->takeName(Table);
  }
  Table->eraseFromParent();
  for (const GlobalValue &Marked : M.global_values())
    Marked.removeDeadConstantUsers();
  return Edits;
}

/// The edit that clang's attributes make to the selection of \p F.
///
/// `no_speculative_load_hardening` leaves no trace in the IR, except that the
/// SLH attribute is missing. So fenceline-cc has clang put the SLH attribute
/// and ClangAttributeWitness on every function. A function that has only the
/// witness has opted out.
static StringRef clangEdit(const Function &F, StringRef FileSelection,
                           StringRef Listed) {
  bool HasWitness = F.hasFnAttribute(ClangAttributeWitness);
  if (!F.hasFnAttribute(Attribute::SpeculativeLoadHardening))
    return HasWitness ? "no-slh" : "";
  bool IsDefault = HasWitness && turnsOn(FileSelection, "slh");
  return IsDefault || turnsOn(Listed, "slh") ? "" : "slh";
}

static std::vector<std::string> weakeningsOf(StringRef Selection) {
  return listWeakenings(cantFail(parseSelection(Selection)));
}

/// The file's own weakenings are reported once, not for each function.
static void warnAboutWeakenings(const Function &F, StringRef FileSelection) {
  std::vector<std::string> Known = weakeningsOf(FileSelection);
  for (const std::string &Weakening : weakeningsOf(selectionOf(F)))
    if (!is_contained(Known, Weakening))
      reportWarning(*F.getParent(), "in '" + F.getName() + "': " + Weakening);
}

static Error applyEdits(std::string &Selection, StringRef Edits) {
  return Edits.empty() ? Error::success()
                       : editSelection(Selection, Edits).moveInto(Selection);
}

/// Returns the functions that are marked as gates, in the module's order, and
/// takes those marks out of \p Edits.
static SmallVector<Function *> takeGates(Module &M, EditsByFunction &Edits) {
  SmallVector<Function *> Gates;
  for (Function &F : M)
    if (auto Marks = Edits.find(&F);
        Marks != Edits.end() && is_contained(Marks->second, "gate")) {
      erase(Marks->second, "gate");
      Gates.push_back(&F);
    }
  return Gates;
}

/// Removes 'vault' if the selection is too weak to run behind a gate. It would
/// only keep \p F from being inlined into files that are built without 'vault'.
static void dropIdleVault(Function &F) {
  StringRef Selection = selectionOf(F);
  if (turnsOn(Selection, "vault") &&
      !cantFail(parseSelection(Selection)).mayRunBehindGate())
    setSelection(F, cantFail(editSelection(Selection, "vault=false")));
}

static Error refuseVaultMarks(const Module &M, ArrayRef<Function *> Gates) {
  auto Refuse = [](const GlobalValue &Marked, StringRef Mark) {
    return createStringError("'" + Marked.getName() + "' is marked " + Mark +
                             "; add 'vault' to the selection");
  };
  for (const Function *Gate : Gates)
    if (!Gate->isDeclaration())
      return Refuse(*Gate, "FENCELINE_VAULT");
  for (const GlobalVariable &Variable : M.globals())
    if (!Variable.isDeclaration() && livesInVault(Variable))
      return Refuse(Variable, "FENCELINE_VAULT_DATA");
  return Error::success();
}

Error selectFunctions(Module &M, StringRef FileSelection,
                      const IgnoreLists &Lists) {
  Expected<EditsByFunction> Annotations = takeAnnotations(M);
  if (!Annotations)
    return Annotations.takeError();
  SmallVector<Function *> Gates = takeGates(M, *Annotations);
  // A module comes here more than once: before and after the optimiser, and for
  // code generation. Only the first visit with 'vault' makes the gates.
  bool HasHadVault = turnsOn(selectionOfFiles(M), "vault");
  if (!HasHadVault && !turnsOn(FileSelection, "vault"))
    if (Error E = refuseVaultMarks(M, Gates))
      return E;
  for (Function &F : M) {
    if (!awaitsSelection(F))
      continue;
    StringRef Symbol = GlobalValue::dropLLVMManglingEscape(F.getName());
    std::string Listed = Lists.editsFor(Symbol, M.getSourceFileName());
    std::string Marked = join(Annotations->lookup(&F), ",");
    bool IsOurs = !FileSelection.empty() || !Listed.empty() ||
                  !Marked.empty() || F.hasFnAttribute(ClangAttributeWitness);
    if (!IsOurs)
      continue;

    std::string Selection = FileSelection.str();
    Error E = applyEdits(Selection, Listed);
    if (!E)
      E = applyEdits(Selection, clangEdit(F, FileSelection, Selection));
    if (!E)
      E = applyEdits(Selection, Marked);
    if (E)
      return createStringError("in '" + F.getName() +
                               "': " + toString(std::move(E)));
    setSelection(F, Selection);
    // Our SLH does the work; LLVM's must not run as well.
    F.removeFnAttr(Attribute::SpeculativeLoadHardening);
    F.removeFnAttr(ClangAttributeWitness);
    if (covers(FileSelection, Selection) && Marked.empty())
      markIfIntrinsic(F);
    if (Selection != FileSelection)
      warnAboutWeakenings(F, FileSelection);
    dropIdleVault(F);
  }
  for (GlobalVariable &Variable : M.globals())
    if (Lists.isPublicVariable(Variable.getName()))
      Variable.addAttribute(PublicAttribute);
  bool HasWork =
      !Gates.empty() || (!HasHadVault && turnsOn(FileSelection, "vault"));
  return HasWork ? makeGates(M, Gates) : Error::success();
}

} // namespace fenceline
