// Clang cannot write the mark itself under -P or -frewrite-includes, so the
// wrapper adds it afterwards.
//
// The output of -M and -dM gets no mark, and nor does C under -P that has no
// declaration.

#include "Preprocess.h"
#include "Launchers.h"
#include "Streams.h"
#include <unistd.h>

using namespace llvm;
namespace fs = sys::fs;

namespace fenceline {

/// Scripts ask for a macro's value with -E -P, and compare all of the answer.
/// Every declaration of C or C++ ends in a semicolon or a brace.
static bool needsMark(StringRef Text, const Request &R) {
  if (!R.AssemblyFiles.empty())
    return !Text.trim().empty();
  return !lineMarkerPrefix(Text).empty() ||
         Text.find_first_of(";}") != StringRef::npos || Text.contains("%>") ||
         Text.contains("#include");
}

static bool isStandardOutput(StringRef Path) {
  fs::file_status Ours, Named;
  return Path == "-" ||
         (!fs::status(STDOUT_FILENO, Ours) && !fs::status(Path, Named) &&
          fs::equivalent(Ours, Named));
}

static Error write(StringRef Path, StringRef Text) {
  std::error_code Code;
  raw_fd_ostream Out(Path, Code);
  if (Code)
    return createFileError(Path, Code);
  Out << Text;
  Out.flush();
  Code = Out.error();
  Out.clear_error();
  return Code ? createFileError(Path, Code) : Error::success();
}

Expected<int> preprocessAndMark(std::vector<std::string> Command,
                                const Request &R, const Mark &M,
                                const Installation &Files) {
  StringRef Path =
      isStandardOutput(R.TextOutput) ? "-" : StringRef(R.TextOutput);
  // A file keeps its -o, from which clang names the dependency file and its
  // target. What goes down a pipe could not be read back.
  bool IsStream =
      Path == "-" || fs::get_file_type(Path) == fs::file_type::fifo_file;
  if (IsStream && R.TextOutput != "-")
    Command.insert(
        std::prev(Command.end(), static_cast<ptrdiff_t>(R.Tail.size())),
        {"-o", "-"});
  Expected<Captured> Run = capture(std::move(Command));
  if (!Run)
    return Run.takeError();
  std::string Text = std::move(Run->Output);
  if (!IsStream) {
    outs() << Text;
    if (Run->Status != 0 || !fs::is_regular_file(Path))
      return Run->Status;
    auto Written = MemoryBuffer::getFile(Path);
    if (!Written)
      return createFileError(Path, Written.getError());
    Text = (*Written)->getBuffer();
  }
  if (needsMark(Text, R))
    Text = addMark(Text, M, headerAgainstShortcuts(Files));
  if (Error E = write(Path, Text))
    return E;
  return Run->Status;
}

} // namespace fenceline
