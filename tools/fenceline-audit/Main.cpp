// fenceline-audit: checks on finished ELF files that the hardening is there.

#include "../Installation.h"
#include "Audit/Driver/Inputs.h"
#include "Options.h"
#include "Policy/TextFile.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"
#include <chrono>
#include <mutex>

using namespace llvm;
using namespace fenceline::audit;

static constexpr StringLiteral Help =
    R"(usage: fenceline-audit [--require=LIST] [OPTION]... PATH...

Proves from machine code that executables, shared libraries, objects and
archives are hardened. A folder stands for all of those below it. Without
--require, prints what each mitigation covers.

  fenceline-audit --require=slh=strong,randpoline a.out

  --require=LIST         the list that fenceline-cc takes, or lvi
  --with-libraries       also audit what each program loads when it starts
  --strict               let the C library's start-up files fail too, and
                         unwinding behind a gate
  --only-reach           of vault, check only what gates reach, as a link does
  --verbose              also list hashes, assumptions, coverage, exemptions,
                         imports, and the functions outside your code
  --quiet                print no text for a pass, except warnings

  --ignore-list=FILE     excuse functions, sources or objects; repeatable
  --link-map=FILE        the linker's -Map of the only PATH, which names each
                         function's object
  --baseline=FILE        excuse the findings recorded in FILE
  --write-baseline=FILE  record the findings in FILE, and accept them
  --format=FORMAT        text (default); or json or sarif, which hold all that
                         --verbose lists
  --max-findings=N       show N for each file in text (default 20; 0 for all)
  --color=WHEN           auto (default; off if NO_COLOR is set), always or never
  --progress=WHEN        auto (on a terminal, after a second), always or never
  --threads=N            default: one for each core; the report is the same
  --help, --version

Exits 0 when clean, 1 with findings, and 2 when it could not check. The
manual's audit.md says what is proven, and explains findings and reports.
)";

enum ExitStatus { Clean, HasFindings, CouldNotCheck };

namespace {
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

static Error readExcuses(const Options &O, const Report &R, Auditor &A) {
  bool IsLinux = R.Requirements.front().Options.Kernel.IsLinux;
  if (Error E = A.Ignored.read(
          O.IgnoreLists,
          IsLinux ? fenceline::findInstallation().linuxIgnoreList() : ""))
    return E;
  if (!O.LinkMap.empty())
    if (Error E = fenceline::readText(O.LinkMap).moveInto(A.MapText))
      return E;
  return O.Baseline.empty() ? Error::success() : A.Accepted.read(O.Baseline);
}

static Error runAudit(const Options &O, Report &R) {
  R.IsStrict = O.IsStrict;
  R.IsOnlyReach = O.IsOnlyReach;
  R.IsRequired = !O.Lists.empty();
  if (!R.IsRequired)
    R.Requirements = allRequirements();
  else if (Error E = parseRequirements(O.Lists).moveInto(R.Requirements))
    return createStringError("--require: " + toString(std::move(E)));

  Auditor A(R);
  if (Error E = readExcuses(O, R, A))
    return E;
  std::vector<std::string> Files;
  if (Error E = expandFolders(O.Files, A.Debug).moveInto(Files))
    return E;
  if (!O.LinkMap.empty() && Files.size() != 1)
    return createStringError(
        "--link-map describes one file, so give only that");
  ProgressLine Line(O.Progress);
  size_t Started = 0;
  A.OnProgress = [&](const Twine &Stage) {
    Line.show("[" + Twine(Started) + "/" + Twine(Files.size()) + "] " + Stage);
  };
  FileWalk Walk(A, R, [&A](StringRef Path) {
    FileInHand = printable(Path);
    A.addFile(Path);
  });
  for (StringRef Path : Files) {
    ++Started;
    if (O.WithLibraries)
      Walk.addWithLibraries(Path);
    else
      Walk.add(Path);
  }
  Walk.finish();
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
  if (O.IsQuiet && R.IsRequired && !R.countOpen()) {
    // A link's lists also serve its compilations, and every other link.
    if (O.IsOnlyReach)
      return;
    for (const std::string &Line : R.UnmatchedLines)
      WithColor::warning(errs(), "fenceline-audit")
          << Line << " matches nothing in " << printable(O.Files[0]) << "\n";
    return;
  }
  bool HasColor = O.Color == "always" ||
                  (O.Color == "auto" && outs().has_colors() &&
                   sys::Process::GetEnv("NO_COLOR").value_or("").empty());
  outs().enable_colors(HasColor);
  WithColor::setAutoDetectFunction(
      [](const raw_ostream &OS) { return OS.colors_enabled(); });
  writeText(R, {O.MostFindings ? O.MostFindings : SIZE_MAX, O.IsVerbose},
            outs());
}

int main(int Argc, char **Argv) {
  InitLLVM Setup(Argc, Argv);
  failCleanlyWithoutMemory();
  Expected<Options> O =
      parseOptions(ArrayRef<const char *>(Argv + 1, Argv + Argc));
  if (O && (O->WantsHelp || O->WantsVersion)) {
    outs() << (O->WantsHelp ? Help.data()
                            : "fenceline-audit " FENCELINE_VERSION "\n");
    return Clean;
  }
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
