// fenceline-cc and fenceline-c++: clang with the plugin loaded. Under the name
// fenceline-clang-scan-deps, it finds the C++ modules that such a command
// needs. Under a linker's name, it is LinkerShim.h's.

#include "../Clang.h"
#include "Assembly.h"
#include "Child.h"
#include "CommandLine.h"
#include "LinkerShim.h"
#include "Policy/Selection.h"
#include "Preprocess.h"
#include "Verify.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace fenceline;

static constexpr const char *Help =
    R"(usage: {0} [--fenceline=LIST] [OPTION]... <clang's arguments>

Compiles and links with clang, hardened against speculative execution attacks.

Examples:
  {0} --fenceline=slh=strong,randpoline -O2 a.c -o a
  FENCELINE=seses make CC=fenceline-cc CXX=fenceline-c++

LIST has mitigations, with commas between. The default is $FENCELINE, then
slh,randpoline. Repeated flags add up, and 'none' starts afresh. With 'none'
alone, only functions that ask for it are hardened.
)";

static constexpr const char *MoreHelp = R"(
Options:
  --fenceline-verify
      Audit what is linked, and fail the link on a finding
  --fenceline-sysroot=DIR
      Use the hardened libraries that fenceline-sysroot has built in DIR, and
      their selection by default
  --fenceline-ignore-list=FILE
      Exempt the functions and files that FILE names; repeatable
  --fenceline-print-config
      Print a file for clang's --config= that does as {0} would
  --fenceline-print-flags
      Print a response file with clang's arguments for compiling C and C++,
      or for assembly if an assembly file is among the arguments
  --help, --version
      For clang's own options, add any other argument to --help

Further items of LIST:
)";

static constexpr const char *EndOfHelp = R"(
Exits with clang's status, or with 1 for an error of its own, such as a link
that fails the audit. The manual starts with usage.md.
)";

static void printItems(Audience For) {
  for (const Option *O : allOptions()) {
    if (O->For != For)
      continue;
    outs() << "  " << O->Name << "\n";
    for (StringRef Line : split(O->Help, '\n'))
      outs() << "      " << Line << "\n";
  }
}

static void printHelp(StringRef Name) {
  outs() << formatv(Help, Name);
  printItems(Audience::Everyone);
  outs() << formatv(MoreHelp, Name);
  printItems(Audience::Tuning);
  outs() << "\nExperiments from the papers, which few programs need:\n";
  printItems(Audience::Experiment);
  outs() << EndOfHelp;
}

static void printQuoted(StringRef Prefix, ArrayRef<std::string> Arguments) {
  for (const std::string &Argument : Arguments) {
    sys::printArg(outs(), (Prefix + Argument).str(), /*Quote=*/true);
    outs() << "\n";
  }
}

/// A configuration file cannot tell C from assembly, so every input goes
/// through fenceline-as, which leaves the plugin's output alone.
static void printConfig(const Setup &S, const Installation &Files) {
  std::vector<std::string> Flags = compileFlags(S, Files);
  append_range(Flags, bitcodeFlags(S));
  useHardeningAssembler({}, S, Files, Flags);
  if (S.P.Vault.IsOn)
    append_range(Flags, linkerShimFlags(S, Files));
  printQuoted("", Flags);
  // Clang uses what starts with '$' only when it links.
  printQuoted("$", linkFlags(S, Files, Linker::Other));
}

/// For a build system that runs clang itself. The last flags make it, and any
/// cache, notice a new plugin or ignore list; clang ignores the seed.
static void printFlags(const Request &R, const Setup &S,
                       const Installation &Files) {
  std::vector<std::string> Flags = {"--start-no-unused-arguments"};
  append_range(Flags, compileFlags(S, Files));
  Flags.insert(Flags.end(), {"-Xclang", "-fdepfile-entry=" + Files.plugin(),
                             "-frandom-seed=" + stampOf(S, Files),
                             "--end-no-unused-arguments"});
  if (!R.AssemblyFiles.empty())
    useHardeningAssembler({}, S, Files, Flags);
  printQuoted("", Flags);
}

/// Clang's lines come first: build systems take the first version they find.
static int printVersion(StringRef Clang, const Setup &S,
                        const Installation &Files) {
  int Status = sys::ExecuteAndWait(Clang, {Clang, "--version"});
  outs() << "Fenceline " FENCELINE_VERSION " (" << stampOf(S, Files) << ")\n";
  return Status != 0;
}

static std::string clangFor(StringRef Wrapper) {
  return findClang(sys::path::filename(Wrapper).contains("++") ? "++" : "");
}

/// CMake gives the scanner "--" and then the compiler's command. The scanner
/// must see the macros and the headers that the wrapper adds, and none of the
/// wrapper's own flags.
static Error scanDependencies(ArrayRef<const char *> Given,
                              const Installation &Files) {
  ArrayRef<const char *> Own =
      Given.take_until([](StringRef Word) { return Word == "--"; });
  std::vector<std::string> Command = {findClang("-scan-deps")};
  ArrayRef<const char *> Compiler = Given.drop_front(Own.size());
  if (Compiler.size() < 2 ||
      !sys::path::filename(Compiler[1]).starts_with("fenceline-c")) {
    append_range(Command, Given);
    return become(std::move(Command));
  }
  Expected<Request> R = readRequest(Compiler.drop_front(2));
  Expected<ClangCommand> Translated =
      R ? translate(*R, std::getenv("FENCELINE"), Files) : R.takeError();
  if (!Translated)
    return Translated.takeError();
  append_range(Command, Own);
  Command.insert(Command.end(), {"--", clangFor(Compiler[1])});
  append_range(Command, Translated->Arguments);
  return become(std::move(Command));
}

/// Our own options may be part of a build's CC.
static bool asksOnlyForVersion(ArrayRef<const char *> Given) {
  SmallVector<StringRef> Others(make_filter_range(
      Given, [](StringRef Word) { return !Word.starts_with("--fenceline"); }));
  return Others.size() == 1 && Others[0] == "--version";
}

static Expected<int> run(StringRef Name, ArrayRef<const char *> Given,
                         const Installation &Files) {
  if (Name.contains("scan-deps"))
    return scanDependencies(Given, Files);
  if (isLinkerName(Name))
    return runAsLinker(Name, Given, Files);
  if (Given.size() == 1 && StringRef(Given[0]) == "--help") {
    printHelp(Name);
    return 0;
  }
  Expected<Request> R = readRequest(Given);
  Expected<ClangCommand> Command =
      R ? translate(*R, std::getenv("FENCELINE"), Files) : R.takeError();
  if (!Command)
    return Command.takeError();
  for (const std::string &Warning : Command->Warnings)
    WithColor::warning(errs(), Name) << Warning << "\n";

  if (R->Wanted == Action::PrintConfig) {
    printConfig(Command->Chosen, Files);
    return 0;
  }
  if (R->Wanted == Action::PrintFlags) {
    printFlags(*R, Command->Chosen, Files);
    return 0;
  }
  if (asksOnlyForVersion(Given))
    return printVersion(clangFor(Name), Command->Chosen, Files);
  Command->Arguments.insert(Command->Arguments.begin(), clangFor(Name));
  if (Command->ForText)
    return preprocessAndMark(std::move(Command->Arguments), *R,
                             *Command->ForText, Files);
  if (!R->links())
    return become(std::move(Command->Arguments));
  Link L = {Link::Program::Clang, std::move(Command->Arguments), R->Output};
  return R->Verifies ? linkAndVerify(L, Command->Chosen, Files)
                     : linkAndCheckGates(L, Command->Chosen.IgnoreLists, Files);
}

int main(int Argc, char **Argv) {
  StringRef Name = sys::path::filename(Argv[0]);
  Expected<int> Status =
      run(Name, ArrayRef<const char *>(Argv + 1, Argv + Argc),
          findInstallation(Argv[0]));
  if (Status)
    return *Status;
  WithColor::error(errs(), Name) << toString(Status.takeError()) << "\n";
  return 1;
}
