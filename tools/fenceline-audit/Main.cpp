// fenceline-audit: checks on finished ELF files that the hardening is there.

#include "../Installation.h"
#include "Audit/Audit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"
#include <chrono>
#include <mutex>

using namespace llvm;
using namespace fenceline::audit;

static constexpr StringLiteral Help =
    R"(usage: fenceline-audit [--require=LIST] [OPTION]... FILE...

Proves from machine code that executables, shared libraries, objects and
archives are hardened. Without --require, prints what each mitigation covers.

  fenceline-audit --require=slh=strong,randpoline a.out

  --require=LIST         the list that fenceline-cc takes, or lvi
  --strict               let the C library's start-up files fail too
  --ignore-list=FILE     excuse functions, sources or objects; repeatable
  --baseline=FILE        excuse the findings recorded in FILE
  --write-baseline=FILE  record the findings in FILE, and accept them
  --format=FORMAT        text (default), json or sarif
  --max-findings=N       show N for each file in text (default 20; 0 for all)
  --color=WHEN           auto (default), always or never
  --progress=WHEN        auto (on a terminal, after a second), always or never
  --threads=N            default: one for each core
  --help, --version

Exits 0 when clean, 1 with findings, and 2 when it could not check.
)";

enum ExitStatus { Clean, HasFindings, CouldNotCheck };

namespace {
struct Options {
  std::vector<StringRef> Files;
  std::vector<std::string> Lists, IgnoreLists;
  StringRef Baseline, NewBaseline;
  StringRef Format = "text", Color = "auto", Progress = "auto";
  unsigned MostFindings = 20, Threads = 0;
  bool IsStrict = false;
};

/// Shows the current stage on standard error.
class ProgressLine {
public:
  explicit ProgressLine(StringRef When) : When(When) {}
  ~ProgressLine() { errs() << (IsShown ? Erase : ""); }

  void show(const Twine &Stage) {
    if (When == "never")
      return;
    if (!errs().is_displayed()) {
      if (When == "always")
        errs() << Stage << "\n";
    } else if (When == "always" || std::chrono::steady_clock::now() > Delayed) {
      errs() << Erase << StringRef(Stage.str()).take_back(79);
      IsShown = true;
    }
  }

private:
  static constexpr const char *Erase = "\r\033[K";
  StringRef When;
  std::chrono::steady_clock::time_point Delayed =
      std::chrono::steady_clock::now() + std::chrono::seconds(1);
  bool IsShown = false;
};
} // namespace

static Error setOption(Options &O, StringRef Name, StringRef Value) {
  auto Choose = [&](StringRef &Out, ArrayRef<StringRef> Choices) -> Error {
    Out = Value;
    if (is_contained(Choices, Value))
      return Error::success();
    return createStringError(Name + " takes one of " + join(Choices, ", "));
  };
  auto Count = [&](unsigned &Out, unsigned Most) -> Error {
    if (!Value.getAsInteger(10, Out) && Out <= Most)
      return Error::success();
    return createStringError(Name + " takes a number up to " + Twine(Most));
  };
  if (Name == "--format")
    return Choose(O.Format, {"text", "json", "sarif"});
  if (Name == "--color" || Name == "--progress")
    return Choose(Name == "--color" ? O.Color : O.Progress,
                  {"auto", "always", "never"});
  if (Name == "--max-findings")
    return Count(O.MostFindings, UINT_MAX);
  if (Name == "--threads")
    return Count(O.Threads, 1024);
  if (Name == "--require")
    O.Lists.push_back(Value.str());
  else if (Name == "--ignore-list")
    O.IgnoreLists.push_back(Value.str());
  else if (Name == "--baseline")
    O.Baseline = Value;
  else if (Name == "--write-baseline")
    O.NewBaseline = Value;
  else
    return createStringError("unknown option " + Name + "; see --help");
  return Value.empty() ? createStringError(Name + " needs a value")
                       : Error::success();
}

static Expected<Options> parseArguments(ArrayRef<char *> Arguments) {
  Options O;
  while (!Arguments.empty()) {
    StringRef Argument = Arguments.consume_front();
    if (Argument == "--") {
      append_range(O.Files, std::exchange(Arguments, {}));
    } else if (!Argument.starts_with("-")) {
      O.Files.push_back(Argument);
    } else if (Argument == "--strict") {
      O.IsStrict = true;
    } else {
      auto [Name, Value] = Argument.split('=');
      if (Name == Argument && !Arguments.empty())
        Value = Arguments.consume_front();
      if (Error E = setOption(O, Name, Value))
        return E;
    }
  }
  if (O.Files.empty())
    return createStringError("no file to audit; see --help");
  if (O.Lists.empty() && !(O.Baseline.empty() && O.NewBaseline.empty()))
    return createStringError("a baseline needs --require");
  return O;
}

/// Made beforehand, since nothing can be allocated once memory has run out.
static std::string FileInHand;

/// Any thread may get here. The first ends the process.
[[noreturn]] static void giveUp(const char *Cause) {
  static std::mutex First;
  First.lock();
  errs() << "fenceline-audit: error: " << FileInHand << ": " << Cause << "\n";
  sys::Process::Exit(CouldNotCheck, /*NoCleanup=*/true);
}

/// LLVM's own handlers would abort, which a script takes for a crash.
static void failCleanlyWithoutMemory() {
  std::set_new_handler([] { giveUp("out of memory"); });
  install_bad_alloc_error_handler(
      [](void *, const char *, bool) { giveUp("out of memory"); });
  // This is how LLVM reports a thread whose stack could not be mapped.
  install_fatal_error_handler(
      [](void *, const char *Cause, bool) { giveUp(Cause); });
}

static Error runAudit(const Options &O, Report &R) {
  R.IsStrict = O.IsStrict;
  R.IsRequired = !O.Lists.empty();
  if (!R.IsRequired)
    R.Requirements = allRequirements();
  else if (Error E = parseRequirements(O.Lists).moveInto(R.Requirements))
    return createStringError("--require: " + toString(std::move(E)));

  Auditor A(R);
  std::vector<std::string> IgnoreLists = O.IgnoreLists;
  if (R.Requirements.front().Options.Kernel.IsLinux)
    IgnoreLists.insert(IgnoreLists.begin(),
                       fenceline::findInstallation().linuxIgnoreList());
  if (Error E = A.Ignored.read(IgnoreLists))
    return E;
  if (Error E =
          O.Baseline.empty() ? Error::success() : A.Accepted.read(O.Baseline))
    return E;
  ProgressLine Line(O.Progress);
  size_t Started = 0;
  A.OnProgress = [&](const Twine &Stage) {
    Line.show("[" + Twine(Started) + "/" + Twine(O.Files.size()) + "] " +
              Stage);
  };
  for (StringRef Path : O.Files) {
    ++Started;
    FileInHand = printable(Path);
    A.addFile(Path);
  }
  A.finish();
  if (O.NewBaseline.empty() || !R.Errors.empty())
    return Error::success();
  return Baseline::write(R, O.NewBaseline);
}

static void printError(StringRef Message) {
  WithColor::error(errs(), "fenceline-audit") << printable(Message) << "\n";
}

static void writeReport(const Options &O, const Report &R) {
  if (O.Format == "json")
    return writeJSON(R, outs());
  if (O.Format == "sarif")
    return writeSARIF(R, outs());
  bool HasColor = O.Color == "always" ||
                  (O.Color == "auto" && outs().has_colors() &&
                   sys::Process::GetEnv("NO_COLOR").value_or("").empty());
  outs().enable_colors(HasColor);
  WithColor::setAutoDetectFunction(
      [](const raw_ostream &OS) { return OS.colors_enabled(); });
  writeText(R, O.MostFindings ? O.MostFindings : SIZE_MAX, outs());
}

int main(int Argc, char **Argv) {
  InitLLVM Setup(Argc, Argv);
  failCleanlyWithoutMemory();
  ArrayRef<char *> Arguments(Argv + 1, Argv + Argc);
  for (StringRef Argument : Arguments) {
    if (Argument == "--")
      break;
    if (Argument == "--help" || Argument == "-h" || Argument == "--version") {
      outs() << (Argument == "--version" ? "fenceline-audit " FENCELINE_VERSION
                                           "\n"
                                         : Help.data());
      return Clean;
    }
  }
  Expected<Options> O = parseArguments(Arguments);
  if (O)
    parallel::strategy = hardware_concurrency(O->Threads);
  Report R;
  if (Error E = O ? runAudit(*O, R) : O.takeError()) {
    printError(toString(std::move(E)));
    return CouldNotCheck;
  }
  for (const std::string &Message : R.Errors)
    printError(Message);
  writeReport(*O, R);
  outs().flush();
  if (outs().has_error()) {
    printError("cannot write the report: " + outs().error().message());
    outs().clear_error();
    return CouldNotCheck;
  }
  if (!R.Errors.empty())
    return CouldNotCheck;
  return R.countOpen() && O->NewBaseline.empty() ? HasFindings : Clean;
}
