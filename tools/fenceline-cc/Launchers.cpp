// Finds out which program has started the compiler, and what it can see.

#include "Launchers.h"
#include "Streams.h"
#include "llvm/ADT/StringExtras.h"
#include <unistd.h>

using namespace llvm;

namespace fenceline {

/// The path of the program \p Name, if it is waiting for this process. One that
/// only passes a command on replaces itself with it, and is not found.
static std::optional<std::string> findAncestor(StringRef Name) {
  for (std::string Process = itostr(getppid()); Process != "0";) {
    auto Status = MemoryBuffer::getFileAsStream("/proc/" + Process + "/stat");
    if (!Status)
      break;
    // "ID (COMMAND) STATE PARENT ...". Only its command can be read of a server
    // that has given up root's rights.
    auto [Start, Rest] = (*Status)->getBuffer().rsplit(") ");
    SmallString<128> Program;
    if (sys::fs::real_path("/proc/" + Process + "/exe", Program))
      Program = Start.split('(').second;
    if (sys::path::filename(Program) == Name)
      return Program.str().str();
    Process = Rest.split(' ').second.split(' ').first;
  }
  return std::nullopt;
}

static std::optional<std::string> findCcache() {
  // ccache sets this variable for the programs that it starts.
  return std::getenv("CCACHE_DISABLE") ? findAncestor("ccache") : std::nullopt;
}

static bool settingHas(const std::string &Ccache, const char *Setting,
                       StringRef Part) {
  auto Answer = expectedToOptional(capture({Ccache, "--get-config", Setting}));
  return Answer && StringRef(Answer->Output).contains(Part);
}

std::string headerAgainstShortcuts(const Installation &Files) {
  // share/mark.h works through __TIME__, which ccache can be told to overlook.
  // It never overlooks a device, but new versions then store nothing.
  std::optional<std::string> Ccache = findCcache();
  return Ccache && settingHas(*Ccache, "sloppiness", "time_macros")
             ? "/dev/null"
             : Files.markHeader();
}

static Error checkCacheKey(const std::string &Ccache, const Request &R,
                           const Setup &S) {
  if (R.Selections.empty() &&
      !settingHas(Ccache, "compiler_check", "%compiler% --version"))
    return createStringError("FENCELINE changes; give --fenceline=LIST, or set "
                             "CCACHE_COMPILERCHECK='%compiler% --version'");
  // The output of --version has a digest of the lists that FENCELINE names, so
  // ccache notices a change in those.
  for (const std::string &List :
       R.Selections.empty() ? R.IgnoreLists : S.IgnoreLists)
    if (!settingHas(Ccache, "extra_files_to_hash", sys::path::filename(List)))
      return createStringError(List + " changes; name it in CCACHE_EXTRAFILES");
  return Error::success();
}

Error refuseBlindLauncher(const Request &R, const Source &Input,
                          const Setup &S) {
  // distccd sets this variable for the programs that it starts.
  if (std::getenv("_DISTCC_SAFEGUARD") && R.Selections.empty() &&
      findAncestor("distccd"))
    return createStringError(
        "this server cannot know the client's FENCELINE, since fenceline-cc "
        "did not preprocess the text there; give --fenceline=LIST");
  if (Input.IsPreprocessed)
    if (std::optional<std::string> Ccache = findCcache())
      if (Error E = checkCacheKey(*Ccache, R, S))
        return createStringError("ccache does not preprocess " + Input.Path +
                                 ", and would return a stale object when " +
                                 toString(std::move(E)));
  return Error::success();
}

} // namespace fenceline
