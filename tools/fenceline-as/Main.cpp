// fenceline-as: hardens an assembly file and has clang assemble the result. It
// takes the arguments that a compiler driver gives the GNU assembler.

#include "../Clang.h"
#include "Asm/Harden.h"
#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace fenceline;

static constexpr StringLiteral Usage =
    R"(usage: fenceline-as --fenceline=LIST [--print] [-o FILE] [OPTION]... [FILE]

Assembles hand-written x86-64 code, hardened with the mitigations in LIST.
fenceline-cc runs it for each .s and .S file. For example:

  fenceline-as --fenceline=seses aes.s -o aes.o
  fenceline-as --fenceline=seses --print aes.s

  --print         write the hardened assembly to standard output instead
  --clang=OPTION  give OPTION to the clang that assembles the result
  --fenceline-ignore-list=FILE
                  apply the src: lines of an ignore list

Other options are the GNU assembler's, as far as clang knows them.

Exits 0 on success and 1 on an error. The manual's assembly.md says what is
added, what is refused, and what stays open.
)";

namespace {
struct Request {
  StringRef Input;
  StringRef Output = "a.out";
  bool OnlyPrints = false;
  assembly::Source From;
  std::vector<std::string> Selections, IgnoreLists, ForClang;
};
} // namespace

static Error addSymbol(Request &R, StringRef Definition) {
  auto [Name, Digits] = Definition.split('=');
  int64_t Value = 0;
  if (Digits.getAsInteger(0, Value))
    return createStringError("--defsym needs NAME=NUMBER, not '" + Definition +
                             "'");
  R.From.Constants.emplace_back(Name, Value);
  R.ForClang.push_back(("-Wa,-defsym," + Definition).str());
  return Error::success();
}

static Error parseArguments(ArrayRef<const char *> Arguments, Request &R) {
  while (!Arguments.empty()) {
    StringRef A = Arguments.consume_front();
    // Takes "-o x", "-ox" and "--defsym=x" alike.
    auto HasValue = [&](StringRef Option) {
      if (!A.consume_front(Option))
        return false;
      if (!A.consume_front("=") && A.empty() && !Arguments.empty())
        A = Arguments.consume_front();
      return true;
    };
    if (A.consume_front("--fenceline=")) {
      // Several of clang's configuration files may each bring one.
      R.Selections.push_back(A.str());
    } else if (A.consume_front("--fenceline-ignore-list=")) {
      R.IgnoreLists.push_back(A.str());
    } else if (A.starts_with("-g") || A.consume_front("--clang=")) {
      R.ForClang.push_back(A.str());
    } else if (A == "--print") {
      R.OnlyPrints = true;
    } else if (A == "--32" || A == "--x32") {
      return createStringError("only x86-64 code can be hardened");
    } else if (HasValue("-o")) {
      R.Output = A;
    } else if (HasValue("-I")) {
      R.From.IncludeFolders.push_back(A.str());
      R.ForClang.push_back(("-I" + A).str());
    } else if (HasValue("--defsym") || HasValue("-defsym")) {
      if (Error E = addSymbol(R, A))
        return E;
    } else if (HasValue("--debug-prefix-map")) {
      R.ForClang.push_back(("-fdebug-prefix-map=" + A).str());
    } else if (A == "-" || !A.starts_with("-")) {
      if (!std::exchange(R.Input, A).empty())
        return createStringError("give one input file at a time");
    } else if (A != "--64") {
      append_range(R.ForClang, ArrayRef<std::string>({"-Xassembler", A.str()}));
    }
  }
  return Error::success();
}

static bool isFromPlugin(StringRef Text) {
  StringRef Name = assembly::PluginIdentity.split(' ').first;
  return Text.contains(("\n\t.ident\t\"" + Name + " ").str());
}

static Expected<Policy> choosePolicy(const Request &R, StringRef Text) {
  std::string Selection;
  if (Error E = addUpSelections(R.Selections).moveInto(Selection))
    return E;
  if (Error E = parseSelection(Selection).takeError())
    return E;
  Expected<IgnoreLists> Lists = IgnoreLists::read(R.IgnoreLists);
  if (!Lists)
    return Lists.takeError();
  // The preprocessor's output starts with the name of its input.
  return Lists->policyForFile(Selection, Text.consume_front("# 1 \"")
                                             ? Text.split('"').first
                                             : R.Input);
}

/// The audit matches a `src:` line by the line table, so a file that such a
/// line exempts gets one, unless it brings its own.
static void nameSourceForAudit(Request &R, StringRef Text) {
  if (R.IgnoreLists.empty() || Text.contains(".debug_line") ||
      Text.contains(".debug_info") ||
      any_of(R.ForClang, [](StringRef A) { return A.starts_with("-g"); }))
    return;
  append_range(R.ForClang, ArrayRef<std::string>(
                               {"-gdwarf-4", "-fdebug-compilation-dir=."}));
}

/// Returns whether all was well.
static bool report(ArrayRef<assembly::Diagnostic> Diagnostics,
                   const Request &R) {
  bool IsStrict = is_contained(R.ForClang, "--fatal-warnings");
  bool IsQuiet =
      is_contained(R.ForClang, "--no-warn") || is_contained(R.ForClang, "-W");
  bool HasFailed = false;
  for (const assembly::Diagnostic &D : Diagnostics) {
    bool IsError = IsStrict || D.Level == assembly::Severity::Error;
    if (!IsError && IsQuiet)
      continue;
    std::string Place = D.Where.File + ":" + std::to_string(D.Where.Line);
    (IsError ? WithColor::error(errs(), Place)
             : WithColor::warning(errs(), Place))
        << "fenceline: " << D.Message << "\n\t" << D.Quote << "\n";
    HasFailed |= IsError;
  }
  return !HasFailed;
}

/// The text goes to clang as standard input, so that no temporary name can get
/// into the object.
static Expected<int> assemble(const Request &R, StringRef Text, bool IsInput) {
  SmallString<128> Copy;
  FileRemover Remover;
  std::optional<StringRef> Streams[3];
  if (!IsInput) {
    int Descriptor = 0;
    if (std::error_code Code =
            sys::fs::createTemporaryFile("fenceline", "s", Descriptor, Copy))
      return createFileError("a temporary file", Code);
    Remover.setFile(Copy);
    raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
    Out << Text;
    Out.close();
    if (std::error_code Code = Out.error())
      return Out.clear_error(), createFileError(Copy, Code);
    Streams[0] = Copy;
  }
  std::string Clang = findClang();
  std::vector<std::string> Command = {Clang, "-Qunused-arguments", "-c", "-o",
                                      R.Output.str()};
  append_range(Command, R.ForClang);
  Command.insert(Command.end(),
                 {"-x", "assembler", IsInput ? R.Input.str() : "-"});
  if (Error E = foldIfTooLong(Command))
    return E;
  std::string Problem;
  int Status =
      sys::ExecuteAndWait(Clang, SmallVector<StringRef>(ArrayRef(Command)),
                          std::nullopt, Streams, 0, 0, &Problem);
  if (Status < 0)
    return createStringError("cannot run " + Clang + ": " + Problem);
  return Status;
}

static Expected<int> run(ArrayRef<const char *> Arguments) {
  Request R;
  if (Error E = parseArguments(Arguments, R))
    return E;
  if (splitSelection(join(R.Selections, ",")).empty())
    return createStringError("name a mitigation, as in --fenceline=seses");
  if (R.Input.empty())
    R.Input = "-";
  auto File = MemoryBuffer::getFileOrSTDIN(R.Input);
  if (!File)
    return createFileError(R.Input, File.getError());

  StringRef Text = (*File)->getBuffer();
  bool IsInput =
      !Text.consume_front("\xef\xbb\xbf") && sys::fs::is_regular_file(R.Input);
  Expected<Policy> P = choosePolicy(R, Text);
  if (!P)
    return P.takeError();
  if (!P->hasMitigation() && !P->Kernel.isKernel())
    nameSourceForAudit(R, Text);
  assembly::Result Outcome;
  if (P->hasMitigation() && !isFromPlugin(Text)) {
    InitializeNativeTarget();
    InitializeNativeTargetAsmParser();
    R.From.Text = Text;
    R.From.Name = (*File)->getBufferIdentifier();
    R.From.HasUserStack = !is_contained(R.ForClang, "-mno-red-zone") &&
                          !is_contained(R.ForClang, "-mcmodel=kernel");
    R.From.IsIntel = is_contained(R.ForClang, "-masm=intel");
    Outcome = assembly::Hardener().harden(R.From, *P);
  }
  if (!report(Outcome.Diagnostics, R))
    return 1;
  if (Outcome.Text)
    Text = *Outcome.Text;
  if (R.OnlyPrints) {
    outs() << Text;
    return 0;
  }
  Expected<int> Status = assemble(R, Text, IsInput && !Outcome.Text);
  if (Status && *Status != 0 && Outcome.Text)
    return createStringError(
        "the text does not assemble. If plain clang takes it, a distance no "
        "longer fits after hardening: " +
        assembly::HowToExempt);
  return Status;
}

int main(int Argc, char **Argv) {
  InitLLVM Init(Argc, Argv);
  ExitOnError Check("fenceline-as: error: ");
  BumpPtrAllocator Memory;
  SmallVector<const char *> Arguments(Argv + 1, Argv + Argc);
  Check(cl::ExpansionContext(Memory, cl::TokenizeGNUCommandLine)
            .expandResponseFiles(Arguments));
  if (is_contained(Arguments, StringRef("--help")))
    outs() << Usage;
  else if (Arguments.size() == 1 && StringRef(Arguments[0]) == "--version")
    outs() << "fenceline-as " FENCELINE_VERSION "\n";
  else
    return Check(run(Arguments));
  return 0;
}
