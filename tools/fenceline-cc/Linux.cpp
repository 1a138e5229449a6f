// Gives each part of Linux its selection, and refuses those that cannot work
// there.

#include "Linux.h"
#include "Policy/LinuxVersions.h"
#include "Policy/Selection.h"
#include "Policy/Targets.h"
#include "Policy/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace fenceline {

/// Objtool and the kernel's patching know only Linux's own thunks and entries.
static Error refuseTwins(const Policy &P) {
  const std::tuple<bool, StringRef, StringRef> Twins[] = {
      {P.Indirect.isOn(), "'retpoline' or 'randpoline'",
       "CONFIG_MITIGATION_RETPOLINE"},
      {P.CallDepth.isOn(), "'call-depth'",
       "CONFIG_MITIGATION_CALL_DEPTH_TRACKING"},
      {P.Kernel.MakesEntries, "'kernel-entry'",
       "CONFIG_MITIGATION_PAGE_TABLE_ISOLATION"},
      {P.SESES.isOn(), "'seses'", "'slh=lfence'"}};
  for (auto [IsSelected, Ours, Theirs] : Twins)
    if (IsSelected)
      return createStringError(Ours + " cannot work in Linux; use " + Theirs +
                               " in its place");
  return Error::success();
}

/// Kbuild generates this header before it compiles anything, and names its
/// folder for each file of the kernel or of a module. Its probes of the
/// compiler have no such folder, and must not fail.
static Error refuseUnknownVersion(const Request &R) {
  for (const std::string &Folder : R.IncludeFolders) {
    std::string Path = Folder + "/linux/version.h", Text;
    if (!sys::fs::is_regular_file(Path))
      continue;
    if (Error E = readText(Path).moveInto(Text))
      return E;
    StringRef Rest = StringRef(Text).split("LINUX_VERSION_CODE").second.ltrim();
    unsigned Code = 0;
    if (Rest.consumeInteger(0, Code))
      return createStringError(Path + " does not say which Linux this is");
    return checkLinuxVersion(VersionTuple(Code >> 16, Code >> 8 & 0xff));
  }
  return Error::success();
}

/// Each other program in Linux's tree has flags of its own. The kernel's
/// start-up code adds another code model to the kernel's flags, and some of it
/// still runs after boot.
static bool isAnotherProgram(const Request &R) {
  return !R.CodeModels.empty() && !is_contained(R.CodeModels, "kernel");
}

/// It runs in each program, on that program's stack.
static Expected<Setup> fitToVDSO(const Setup &S) {
  SmallVector<StringRef> Items = splitSelection(S.Selection);
  erase(Items, "linux");
  erase(Items, "kernel");
  return makeSetup({"none", join(Items, ",")}, S.IgnoreLists);
}

Expected<Setup> fitToLinux(const Request &R, bool BuildsVDSO, Setup S,
                           const Installation &Files) {
  if (Error E = refuseTwins(S.P))
    return E;
  if (Error E = refuseUnknownVersion(R))
    return E;
  S.IgnoreLists.insert(S.IgnoreLists.begin(), Files.linuxIgnoreList());
  if (canHardenFor(R.Target) && BuildsVDSO)
    return fitToVDSO(S);
  // Real mode, the decompressor and the EFI stub are over before any attacker
  // can run. They and the 32-bit vDSO stay plain.
  if (!canHardenFor(R.Target) || isAnotherProgram(R))
    return makeSetup({"none"}, {});
  return S;
}

std::vector<std::string> linuxFlags(const Request &R, const Setup &S) {
  // By its line table, the audit knows an assembly file that is exempt.
  if (S.P.Kernel.IsLinux && !R.AssemblyFiles.empty())
    return {"-gdwarf-5"};
  return {};
}

} // namespace fenceline
