#include "Plugin/Options.h"
#include "Passes/InlineAssembly.h"
#include "Plugin/Report.h"
#include "Policy/Attributes.h"
#include "Policy/Selection.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include <deque>

using namespace llvm;

namespace fenceline {

namespace {

/// Takes any value: parseSelection() judges it, in the words the wrapper uses.
struct CommandLineOption {
  CommandLineOption(const Option &Spec, cl::OptionCategory &Category)
      : Spec(Spec), Name(("fenceline-" + Spec.Name).str()),
        Value(StringRef(Name), cl::desc(Spec.Help), cl::ValueOptional,
              cl::cat(Category)) {}

  const Option &Spec;
  std::string Name;
  cl::opt<std::string> Value;
};

struct CommandLine {
  CommandLine() {
    for (const Option *Spec : allOptions())
      Options.emplace_back(*Spec, Category);
  }

  std::string selection() const {
    SmallVector<std::string> Items;
    for (const CommandLineOption &O : Options)
      if (O.Value.getNumOccurrences() != 0)
        Items.push_back(O.Spec.Name.str() + (O.Value.empty() ? "" : "=") +
                        O.Value);
    return join(Items, ",");
  }

  cl::OptionCategory Category{"Fenceline options"};
  std::deque<CommandLineOption> Options;
};

} // namespace

/// Written only while the host parses its arguments.
static CommandLine TheCommandLine;

bool applyOptions(Module &M) {
  std::string Selection = TheCommandLine.selection();
  Expected<Policy> P = parseSelection(Selection);
  if (!P) {
    reportError(M, toString(P.takeError()));
    return false;
  }
  if (!P->hardensAnything() || !checkTarget(M, M.getTargetTriple()))
    return false;
  assignSelection(M, Selection);
  return true;
}

void warnAboutGaps(Module &M) {
  std::optional<Policy> P =
      expectedToOptional(parseSelection(TheCommandLine.selection()));
  if (!P)
    return;
  for (const std::string &Weakening : listWeakenings(*P))
    reportWarning(M, Weakening);
  if (std::optional<std::string> Gap =
          findGapInAssembly(*P, M.getModuleInlineAsm()))
    reportWarning(M, "file-scope assembly " + *Gap);
}

} // namespace fenceline
