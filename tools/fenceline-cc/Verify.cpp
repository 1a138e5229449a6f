// Links, runs the audit, and sets aside an output that fails it.

#include "Verify.h"
#include "Child.h"
#include "LinkedFile.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"
#include <sys/mman.h>
#include <unistd.h>

using namespace llvm;
namespace fs = sys::fs;

namespace fenceline {

/// The audit's status. Any other but zero means that it could not check.
static constexpr int HasFindings = 1;

static constexpr const char *WaysOut =
    R"(a gate in {0} can reach code that is not fit to run with the vault open; the output is kept as {1}
  For each finding above, do one of these:
  - make the call outside the gate;
  - compile the function with --fenceline=slh=strong,retpoline,vault, and link
    that copy statically, with hidden visibility in a shared library;
  - mark a static buffer FENCELINE_VAULT_DATA or FENCELINE_PUBLIC;
  - review the function, and accept it with --fenceline-ignore-list=FILE, where
    FILE has the lines '[vault-import|vault-plain]' and 'fun:NAME'.
)";

static std::string asideOf(StringRef Output) {
  return (Output + ".unverified").str();
}

/// Under its own name, make would take a failed output for up to date.
static Error setAside(StringRef Output) {
  std::error_code Code = fs::rename(Output, asideOf(Output));
  if (!Code)
    return Error::success();
  sys::RunInterruptHandlers();
  return createFileError(asideOf(Output), Code);
}

static std::vector<std::string> auditCommand(std::vector<std::string> Options,
                                             ArrayRef<std::string> IgnoreLists,
                                             const std::string &Output,
                                             const Installation &Files) {
  Options.insert(Options.begin(), {Files.audit(), "--quiet"});
  for (const std::string &List : IgnoreLists)
    Options.push_back("--ignore-list=" + List);
  Options.insert(Options.end(), {"--", Output});
  return Options;
}

static Expected<std::string> makeMapFile() {
  SmallString<128> Map;
  if (std::error_code Code = fs::createTemporaryFile("fenceline", "map", Map))
    return createFileError("a temporary file", Code);
  return Map.str().str();
}

/// Lets a second link read a source that came through a pipe.
static void makeInputRewindable() {
  int Copy = memfd_create("input", MFD_CLOEXEC);
  if (Copy < 0)
    return;
  if (auto Input = MemoryBuffer::getSTDIN())
    raw_fd_ostream(Copy, /*shouldClose=*/false) << (*Input)->getBuffer();
  lseek(Copy, 0, SEEK_SET);
  dup2(Copy, STDIN_FILENO);
  close(Copy);
}

namespace {
class GateCheck {
public:
  GateCheck(const Link &L, ArrayRef<std::string> IgnoreLists,
            const Installation &Files)
      : L(L), Output(L.output()), IgnoreLists(IgnoreLists), Files(Files) {}

  Expected<int> run();

private:
  /// An ignore list names functions, sources and objects, and a report is hard
  /// to read without them. The output may not have those names.
  bool mayLackNames() const { return L.strips() || !IgnoreLists.empty(); }
  bool readsInput() const { return is_contained(L.Command, "-"); }
  Expected<int> audit(Voice Speaks, StringRef Map = "") const;
  Expected<int> auditWithNames() const;
  Expected<int> auditOutput() const;

  const Link &L;
  std::string Output;
  ArrayRef<std::string> IgnoreLists;
  const Installation &Files;
};
} // namespace

Expected<int> GateCheck::audit(Voice Speaks, StringRef Map) const {
  std::vector<std::string> Options = {"--require=vault", "--only-reach"};
  if (!Map.empty())
    Options.push_back("--link-map=" + Map.str());
  return runToEnd(auditCommand(Options, IgnoreLists, Output, Files), Speaks);
}

/// Links once more, with a map and nothing stripped. That file speaks for the
/// real output only if the two have the same code.
Expected<int> GateCheck::auditWithNames() const {
  Expected<std::string> Map = makeMapFile();
  if (!Map)
    return Map.takeError();
  FileRemover Cleanup(*Map);
  if (Error E = setAside(Output))
    return E;
  if (readsInput())
    lseek(STDIN_FILENO, 0, SEEK_SET);
  Expected<int> Status =
      runToEnd(L.withoutStripping().withMap(*Map).Command, Voice::Silent);
  bool IsTwin = Status && *Status == 0 && haveSameCode(Output, asideOf(Output));
  if (IsTwin)
    Status = audit(Voice::AllToErrors, *Map);
  if (std::error_code Code = fs::rename(asideOf(Output), Output))
    return joinErrors(Status.takeError(), createFileError(Output, Code));
  if (IsTwin || !Status)
    return Status;
  return audit(Voice::AllToErrors);
}

Expected<int> GateCheck::auditOutput() const {
  if (!mayLackNames())
    return audit(Voice::AllToErrors);
  Expected<int> Status = audit(Voice::Silent);
  if (!Status || *Status == 0)
    return Status;
  return auditWithNames();
}

/// Tells a new file from an old one. Nothing if it is no regular file: a
/// configure script may link to /dev/null.
static std::optional<std::pair<fs::UniqueID, sys::TimePoint<>>>
versionOf(StringRef Path) {
  fs::file_status Status;
  if (fs::status(Path, Status) || !fs::is_regular_file(Status))
    return std::nullopt;
  return std::pair(Status.getUniqueID(), Status.getLastModificationTime());
}

Expected<int> GateCheck::run() {
  if (mayLackNames() && readsInput())
    makeInputRewindable();
  auto Before = versionOf(Output);
  Expected<int> Status = runToEnd(L.Command);
  auto After = versionOf(Output);
  if (!Status || *Status != 0 || !After || After == Before)
    return Status;
  if (Error E = addMissingGOTTag(Output))
    return E;
  if (!mayHaveGate(Output))
    return 0;

  sys::RemoveFileOnSignal(Output);
  Status = auditOutput();
  if (Status && *Status == 0) {
    sys::DontRemoveFileOnSignal(Output);
    return 0;
  }
  if (Error E = joinErrors(Status.takeError(), setAside(Output)))
    return E;
  raw_ostream &OS = WithColor::error(errs(), "fenceline-cc");
  if (*Status == HasFindings)
    OS << formatv(WaysOut, Output, asideOf(Output));
  else
    OS << "cannot check what the gates in " << Output
       << " can reach; it is kept as " << asideOf(Output) << "\n";
  return 1;
}

Expected<int> linkAndCheckGates(const Link &L,
                                ArrayRef<std::string> IgnoreLists,
                                const Installation &Files) {
  return GateCheck(L, IgnoreLists, Files).run();
}

Expected<int> linkAndVerify(const Link &L, const Setup &S,
                            const Installation &Files) {
  if (!S.P.hasMitigation() && !S.P.Vault.IsOn)
    return createStringError("--fenceline-verify has nothing to check, since "
                             "the selection names no mitigation");
  Expected<std::string> Map = makeMapFile();
  if (!Map)
    return Map.takeError();
  FileRemover Cleanup(*Map);
  std::string Output = L.output();
  Expected<int> Status =
      linkAndCheckGates(L.withMap(*Map), S.IgnoreLists, Files);
  if (!Status || *Status != 0 ||
      (fs::exists(Output) && !fs::is_regular_file(Output)))
    return Status;

  std::vector<std::string> Options = {
      "--max-findings=5", "--require=" + S.Selection, "--link-map=" + *Map};
  if (!S.SysrootConfig.empty())
    Options.emplace_back("--strict");
  Status = runToEnd(auditCommand(Options, S.IgnoreLists, Output, Files));
  if (Status && *Status == 0)
    return 0;
  if (Error E = joinErrors(Status.takeError(), setAside(Output)))
    return E;
  return createStringError(Output + " fails the audit; it is kept as " +
                           asideOf(Output));
}

} // namespace fenceline
