// Links, runs the audit, and sets aside an output that fails it.

#include "Verify.h"
#include "../Clang.h"
#include "llvm/Support/FileUtilities.h"

using namespace llvm;
namespace fs = sys::fs;

namespace fenceline {

static Expected<int> runToEnd(std::vector<std::string> Command) {
  if (Error E = foldIfTooLong(Command))
    return E;
  std::string Problem;
  int Status = sys::ExecuteAndWait(Command[0], to_vector_of<StringRef>(Command),
                                   std::nullopt, {}, 0, 0, &Problem);
  if (Status < 0)
    return createStringError(Command[0] + ": " + Problem);
  return Status;
}

static std::vector<std::string> auditCommand(const std::string &Output,
                                             const Setup &S, StringRef Map,
                                             const Installation &Files) {
  std::vector<std::string> Audit = {
      Files.audit(), "--quiet", "--max-findings=5", "--require=" + S.Selection,
      "--link-map=" + Map.str()};
  for (const std::string &List : S.IgnoreLists)
    Audit.push_back("--ignore-list=" + List);
  if (!S.SysrootConfig.empty())
    Audit.emplace_back("--strict");
  Audit.insert(Audit.end(), {"--", Output});
  return Audit;
}

Expected<int> linkAndVerify(std::vector<std::string> Link,
                            const std::string &Output, const Setup &S,
                            const Installation &Files) {
  if (!S.P.hasMitigation() && !S.P.Vault.IsOn)
    return createStringError("--fenceline-verify has nothing to check, since "
                             "the selection names no mitigation");
  SmallString<128> Map;
  if (std::error_code Code = fs::createTemporaryFile("fenceline", "map", Map))
    return createFileError("a temporary file", Code);
  FileRemover Cleanup(Map);
  // First, so that a -Map of the user's wins. Ours then stays empty.
  Link.insert(Link.begin() + 1, {"-Xlinker", "-Map=" + Map.str().str()});
  Expected<int> Status = runToEnd(std::move(Link));
  // A configure script may link to /dev/null.
  if (!Status || *Status != 0 ||
      (fs::exists(Output) && !fs::is_regular_file(Output)))
    return Status;
  Status = runToEnd(auditCommand(Output, S, Map, Files));
  if (Status && *Status == 0)
    return 0;
  // Under its own name, make would take it for up to date.
  std::string Kept = Output + ".unverified";
  if (std::error_code Code = fs::rename(Output, Kept))
    return joinErrors(Status.takeError(), createFileError(Output, Code));
  if (!Status)
    return Status;
  return createStringError(Output + " fails the audit; it is kept as " + Kept);
}

} // namespace fenceline
