// Decides which of our arguments a command needs, from what it compiles and
// links.

#include "CommandLine.h"
#include "Assembly.h"
#include "Decision.h"
#include "Launchers.h"
#include "Linux.h"
#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Targets.h"
#include "Sysroot.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline {

static constexpr StringRef DefaultSelection = "slh,randpoline";

static Linker linkerOf(const Request &R) {
  StringRef Name = sys::path::filename(R.Linker);
  // LTO needs the plugin in the linker, and only lld can load it.
  if (Name.empty())
    return R.UsesLTO ? Linker::LLD : Linker::BFD;
  if (Name.contains("lld"))
    return Linker::LLD;
  if (Name.contains("gold"))
    return Linker::Gold;
  return Name.ends_with("bfd") || Name == "ld" || Name.ends_with("-ld")
             ? Linker::BFD
             : Linker::Other;
}

static void addLinkArguments(const Request &R, const Setup &S,
                             const Installation &Files,
                             std::vector<std::string> &Out) {
  Linker Which = linkerOf(R);
  if (Which == Linker::LLD && R.Linker.empty())
    Out.emplace_back("-fuse-ld=lld");
  append_range(Out, linkFlags(S, Files, Which));
  // These stand in for the parts of the run-time that no object brings. After a
  // partial link, another object may still bring one.
  if (Which == Linker::Gold && !R.IsPartialLink)
    Out.insert(Out.end(), {"-Xlinker", Files.optionalSymbols()});
  // ThinLTO's cache ignores plugins but not LLVM's options, and this one does
  // nothing unless IR is being printed.
  if (Which == Linker::LLD && R.UsesLTOCache)
    Out.push_back("-Wl,-mllvm,-filter-print-funcs=" + stampOf(S, Files));
}

static void addDependencies(const Request &R, const Setup &S,
                            const Installation &Files,
                            std::vector<std::string> &Out) {
  // ccache sets this for the compiler that it runs.
  bool IsCached = std::getenv("CCACHE_DISABLE");
  // Clang lists added dependencies first, where Kbuild looks for the source.
  if ((IsCached || !S.IgnoreLists.empty()) && R.Inputs.size() == 1 &&
      R.Inputs[0] != "-")
    Out.insert(Out.end(), {"-Xclang", "-fdepfile-entry=" + R.Inputs[0]});
  // In its depend mode, ccache learns of headers only from the dependency file.
  if (IsCached)
    Out.insert(Out.end(),
               {"-Xclang", "-fdepfile-entry=" + headerAgainstShortcuts(Files)});
}

static void warnOfCodeChanges(const Policy &P,
                              std::vector<std::string> &Warnings) {
  auto Warn = [&Warnings](StringRef Option, StringRef WayOut) {
    Warnings.push_back(("'" + Option + "' changes code at run time, which " +
                        "BORINGSSL_FIPS may take for tampering; " + WayOut)
                           .str());
  };
  // Even the register hop falls back on the direct one at some sites.
  if (P.Indirect.usesRandpoline())
    Warn("randpoline", "select 'retpoline' in its place");
  if (P.CallDepth.When == CallDepthWhen::Affected)
    Warn("call-depth-when=affected", "drop it");
}

static std::vector<std::string> listWarnings(const Request &R, const Setup &S) {
  std::vector<std::string> Warnings;
  if (R.Last == Phase::Preprocess)
    return Warnings;
  if (S.IsOnlyKernel)
    Warnings.emplace_back(
        "'kernel' says where the code runs, and hardens nothing; add a "
        "mitigation, as in 'kernel,slh', or write 'none,kernel'");
  if (R.HashesOwnCode)
    warnOfCodeChanges(S.P, Warnings);
  if (!S.P.needsEveryIndirectBranch())
    return Warnings;
  if (R.AsksForPLT)
    Warnings.emplace_back("-fplt weakens the guarantee: each PLT stub is an "
                          "indirect jump that nothing protects");
  else if (R.AsksForLazyBinding && R.Last == Phase::Link)
    Warnings.emplace_back(
        "'-z lazy' has no effect on hardened code, which does not use the PLT: "
        "all its imports must exist when it is loaded. Find a later one with "
        "dlsym(), or compile its callers with -fplt, which leaves the stubs "
        "open");
  return Warnings;
}

static void warnOfWeakerSysroot(const Sysroot &Libraries, const Setup &S,
                                std::vector<std::string> &Warnings) {
  auto Canonical = [](StringRef List) {
    return expectedToOptional(editSelection(List, "vault=false")).value_or("");
  };
  if (!covers(Canonical(Libraries.Selection), Canonical(S.Selection)))
    Warnings.push_back("the sysroot's libraries have only '" +
                       Libraries.Selection +
                       "', where this command asks for '" + S.Selection + "'");
}

/// In a static program, other linkers send even the GOT's entry for an ifunc
/// through a stub of their own, which is a bare indirect jump.
static Error refuseStubsForIFuncs(const Request &R, const Setup &S) {
  if (linkerOf(R) == Linker::BFD || !R.IsStaticLink ||
      !S.P.needsEveryIndirectBranch())
    return Error::success();
  return createStringError(
      "a static link with this sysroot needs GNU ld, and so no LTO: other "
      "linkers leave unprotected jumps to glibc's ifuncs; use -fuse-ld=bfd, or "
      "link dynamically");
}

/// For assembly files that are for another target.
static Error refuseUnlessExempt(const Request &R, const Setup &S) {
  Expected<IgnoreLists> Lists = IgnoreLists::read(S.IgnoreLists);
  if (!Lists)
    return Lists.takeError();
  for (const std::string &File : R.AssemblyFiles) {
    Expected<Policy> P = Lists->policyForFile(S.Selection, File);
    if (!P)
      return P.takeError();
    if (P->hardensAnything())
      return createStringError(describeWrongTarget(R.Target));
  }
  return Error::success();
}

Expected<ClangCommand> translate(const Request &R, StringRef FromEnvironment,
                                 const Installation &Files) {
  ClangCommand Command;
  Sysroot Libraries = {DefaultSelection.str(), ""};
  if (Error E = R.Sysroot ? openSysroot(*R.Sysroot).moveInto(Libraries)
                          : Error::success())
    return E;
  Expected<Decision> D = decide(R, FromEnvironment, Libraries.Selection, Files);
  if (!D)
    return D.takeError();
  Command.Chosen = D->Asked;
  Command.Chosen.SysrootConfig = Libraries.Config;
  if (Command.Chosen.P.Kernel.IsLinux)
    if (Error E = fitToLinux(R, D->BuildsVDSO, Command.Chosen, Files)
                      .moveInto(Command.Chosen))
      return E;
  // The audit of a link gets the lists as they are, since it sees many sources.
  Setup S = Command.Chosen;
  if (!D->OriginalName.empty())
    if (Error E = withSourceName(S, D->OriginalName).moveInto(S))
      return E;
  Command.Warnings = listWarnings(R, S);
  append_range(Command.Warnings, D->Warnings);
  if (Libraries.HasIFuncs && R.links())
    if (Error E = refuseStubsForIFuncs(R, S))
      return E;
  if (R.Sysroot && R.links())
    warnOfWeakerSysroot(Libraries, S, Command.Warnings);

  std::vector<std::string> &Out = Command.Arguments;
  // Ours go first, so that the user's override them.
  Out = {"--start-no-unused-arguments"};
  addDependencies(R, S, Files, Out);
  append_range(Out, compileFlags(S, Files));
  if (R.HasBitcode && !R.AsksForPLT)
    append_range(Out, bitcodeFlags(S));
  if (!R.EmbeddedBitcode.empty())
    Out.insert(Out.end(), {"-Xclang", "-fembed-bitcode=" + R.EmbeddedBitcode});
  append_range(Out, linuxFlags(R, S));
  if (R.WritesText)
    Command.ForText = D->ToWrite;
  else if (D->ToWrite)
    Out.insert(Out.end(),
               {"-D__FENCELINE_MARK__=\"" + spell(*D->ToWrite) + "\"",
                "-imacros", Files.markHeader()});
  // A linker argument counts as an input: with one, `cc -v` and the build of a
  // precompiled header would try to link.
  if (R.HasLinkerInput)
    addLinkArguments(R, S, Files, Out);
  Out.emplace_back("--end-no-unused-arguments");
  append_range(Out, R.Arguments);

  if (!R.AssemblyFiles.empty() && R.Last >= Phase::Assemble) {
    if (canHardenFor(R.Target))
      useHardeningAssembler(R.ForAssembler, S, Files, Out);
    else if (Error E = refuseUnlessExempt(R, S))
      return E;
  }
  append_range(Out, R.Tail);
  return Command;
}

} // namespace fenceline
