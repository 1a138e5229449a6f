#include "CommandLine.h"
#include "Policy/Selection.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace fenceline {

static constexpr StringRef DefaultSelection = "slh,randpoline";
static constexpr StringLiteral SelectionFlag = "--fenceline=";

namespace {
/// The little that we need to know of what the user asked clang for.
struct Request {
  std::optional<StringRef> Selection;
  StringRef Linker;
  bool UsesLTO = false;
  bool MayLink = false;
  SmallVector<StringRef> AssemblyInputs;
};
} // namespace

/// The common options whose value is the next argument.
static constexpr StringRef OptionsWithValue[] = {
    "-D",       "-I",      "-MF",        "-MQ",      "-MT",
    "-U",       "-Xclang", "-idirafter", "-include", "-iquote",
    "-isystem", "-mllvm",  "-o",         "-target",  "-x"};

static bool isHeader(StringRef File, StringRef Language) {
  return Language.ends_with("-header") ||
         (Language.empty() && is_contained({".h", ".hh", ".hpp", ".hxx"},
                                           sys::path::extension(File)));
}

static Request inspect(ArrayRef<const char *> Arguments) {
  Request R;
  StringRef Previous;
  StringRef Language;
  for (StringRef Argument : Arguments) {
    StringRef Value = Argument;
    if (Value.consume_front(SelectionFlag))
      R.Selection = Value;
    else if (Value.consume_front("-fuse-ld=") ||
             Value.consume_front("--ld-path="))
      R.Linker = Value;
    else if (Argument == "-flto" || Argument.starts_with("-flto="))
      R.UsesLTO = true;
    else if (Argument == "-fno-lto")
      R.UsesLTO = false;
    else if (Previous == "-x" || Value.consume_front("-x"))
      Language = Value;

    bool IsInput = (Argument == "-" || !Argument.starts_with("-")) &&
                   !is_contained(OptionsWithValue, Previous);
    R.MayLink |= (IsInput && !isHeader(Argument, Language)) ||
                 Argument.starts_with("-l") || Argument.starts_with("-Wl,");
    if (IsInput && sys::path::extension(Argument).equals_insensitive(".s"))
      R.AssemblyInputs.push_back(Argument);
    Previous = Argument;
  }
  return R;
}

static void addLinkArguments(const Request &R, const Policy &P,
                             const Installation &Files,
                             std::vector<std::string> &Out) {
  // With LTO the linker generates the code, and only lld can load the plugin.
  bool ChoosesLLD = R.UsesLTO && R.Linker.empty();
  if (ChoosesLLD)
    Out.emplace_back("-fuse-ld=lld");
  if (ChoosesLLD || sys::path::filename(R.Linker).contains("lld"))
    append_range(Out, ArrayRef<std::string>(
                          {"-Xlinker", "--load-pass-plugin=" + Files.Plugin}));
  // Lazy binding goes through an indirect jump in the loader.
  if (P.Indirect.isOn())
    Out.emplace_back("-Wl,-z,now");
}

Expected<ClangCommand> translateArguments(ArrayRef<const char *> Arguments,
                                          StringRef FromEnvironment,
                                          const Installation &Files) {
  BumpPtrAllocator Memory;
  SmallVector<const char *> Expanded(Arguments);
  if (Error E = cl::ExpansionContext(Memory, cl::TokenizeGNUCommandLine)
                    .expandResponseFiles(Expanded))
    return E;
  Request R = inspect(Expanded);

  StringRef Selection = R.Selection.value_or(
      FromEnvironment.trim().empty() ? DefaultSelection : FromEnvironment);
  Expected<Policy> P = parseSelection(Selection);
  if (!P)
    return P.takeError();
  if (!P->hardensAnything())
    return createStringError(
        "the selection names no mitigation; try --fenceline=" +
        DefaultSelection + ", or run clang itself");

  ClangCommand Command;
  std::vector<std::string> &Out = Command.Arguments;
  // Ours go first, so that the user's override them and may end in "--".
  Out = {"--start-no-unused-arguments", "-fpass-plugin=" + Files.Plugin,
         "-idirafter", Files.IncludeFolder};
  // Plain -mllvm would also reach the assembler, which has not loaded us.
  for (StringRef Item : splitSelection(Selection))
    append_range(Out, ArrayRef<std::string>({"-Xclang", "-mllvm", "-Xclang",
                                             "-fenceline-" + Item.str()}));
  // A PLT stub is an indirect jump that no compiler pass sees.
  if (P->needsEveryIndirectBranch())
    Out.emplace_back("-fno-plt");
  // A linker argument counts as an input: with one, `cc -v` and the build of a
  // precompiled header would try to link.
  if (R.MayLink)
    addLinkArguments(R, *P, Files, Out);
  Out.emplace_back("--end-no-unused-arguments");

  // Response files stay folded, unless one holds our own flag.
  auto IsOurs = [](StringRef A) { return A.starts_with(SelectionFlag); };
  bool MustExpand = count_if(Expanded, IsOurs) != count_if(Arguments, IsOurs);
  for (StringRef Argument : MustExpand ? ArrayRef(Expanded) : Arguments)
    if (!IsOurs(Argument))
      Out.push_back(Argument.str());

  for (StringRef File : R.AssemblyInputs)
    Command.Warnings.push_back(
        ("'" + File + "' is assembly, which is not hardened").str());
  return Command;
}

} // namespace fenceline
