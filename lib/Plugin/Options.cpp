// Registers an option for each item of a selection, and applies them to a
// module.

#include "Plugin/Options.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Indirect/Stubs.h"
#include "Passes/KernelEntry/Handlers.h"
#include "Plugin/Functions.h"
#include "Plugin/Report.h"
#include "Plugin/StockMitigations.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "Policy/Targets.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include <deque>

using namespace llvm;

namespace fenceline {

namespace {

/// Accepts any value. parseSelection() checks it later, so that a mistake gets
/// the same message as from fenceline-cc.
struct CommandLineOption {
  CommandLineOption(const Option &Spec, cl::OptionCategory &Category)
      : Spec(Spec), Name(("fenceline-" + Spec.Name).str()),
        Values(StringRef(Name), cl::desc(Spec.Help), cl::ValueOptional,
               cl::cat(Category)) {}

  const Option &Spec;
  std::string Name;
  cl::list<std::string> Values;
};

struct CommandLine {
  CommandLine() {
    for (const Option *Spec : allOptions())
      Options.emplace_back(*Spec, Category);
  }

  std::string selection() const {
    SmallVector<std::string> Items;
    for (const CommandLineOption &O : Options)
      if (O.Spec.Name != IgnoreListItem && !O.Values.empty())
        Items.push_back(O.Spec.Name.str() + "=" + *std::prev(O.Values.end()));
    return join(Items, ",");
  }

  /// Kept out of selection(), which joins with commas, because a path may hold
  /// one.
  std::vector<std::string> ignoreLists() const {
    std::vector<std::string> Paths;
    for (const CommandLineOption &O : Options)
      if (O.Spec.Name == IgnoreListItem)
        append_range(Paths, O.Values);
    return Paths;
  }

  cl::OptionCategory Category{"Fenceline options"};
  std::deque<CommandLineOption> Options;
  cl::opt<bool> AvoidsPLT{"fenceline-no-plt", cl::cat(Category),
                          cl::desc("Apply -fno-plt to bitcode too")};
};

} // namespace

/// Written only while the host parses its arguments.
static CommandLine TheCommandLine;

/// rustc parses its LLVM options before it loads the plugin, so Rust code takes
/// its selection from the environment.
static StringRef environmentFor(const Module &M) {
  return isFromRust(M) ? std::getenv("FENCELINE") : nullptr;
}

static Expected<std::string> fileSelection(const Module &M) {
  std::string List = TheCommandLine.selection();
  if (List.empty())
    List = environmentFor(M).trim();
  if (List.empty() && isFromRust(M))
    return createStringError("set FENCELINE to the selection for Rust code, "
                             "such as FENCELINE=slh,randpoline");
  if (List == "none")
    return "";
  if (Error E = parseSelection(List).takeError())
    return E;
  return editSelection(List, "");
}

static Error applyToFunctions(Module &M, std::string &Selection) {
  std::vector<std::string> Paths = TheCommandLine.ignoreLists();
  append_range(Paths, ignoreListsIn(environmentFor(M)));
  Expected<IgnoreLists> Lists = IgnoreLists::read(Paths);
  if (!Lists)
    return Lists.takeError();
  Expected<Policy> Outside =
      Lists->policyForFile(Selection, M.getSourceFileName());
  if (!Outside)
    return Outside.takeError();
  if (Error E = refuseOwnSwitches(M, *Outside))
    return E;
  hardenModuleAssembly(M, *Outside);
  takeOverForcedSLH(M);
  if (Error E = selectFunctions(M, Selection, *Lists))
    return E;
  // A file that is exempt may be for any target.
  if (!Outside->hardensAnything() && !canHardenFor(M.getTargetTriple()))
    Selection.clear();
  return Error::success();
}

bool applyOptions(Module &M) {
  std::string Selection;
  Error E = fileSelection(M).moveInto(Selection);
  if (!E)
    E = applyToFunctions(M, Selection);
  if (E) {
    reportError(M, toString(std::move(E)));
    return false;
  }
  // Code behind a vault's gate must not call through the PLT, where lazy
  // binding would run the loader while the vault is open.
  if (TheCommandLine.AvoidsPLT || turnsOn(Selection, "vault"))
    avoidPLT(M);
  if (!Selection.empty())
    recordFileSelection(M, Selection);
  bool Hardens = !Selection.empty() || any_of(M, [](const Function &F) {
    return !selectionOf(F).empty();
  });
  return Hardens && checkTarget(M, M.getTargetTriple());
}

bool selectsVault() {
  std::optional<Policy> P =
      expectedToOptional(parseSelection(TheCommandLine.selection()));
  return P && P->Vault.IsOn;
}

void warnAboutGaps(Module &M) {
  std::optional<Policy> P = expectedToOptional(
      parseSelection(expectedToOptional(fileSelection(M)).value_or("")));
  if (!P)
    return;
  for (const std::string &Weakening : listWeakenings(*P))
    reportWarning(M, Weakening);
}

} // namespace fenceline
