// Spells out the compiler's and the linker's flags for a selection.

#include "Flags.h"
#include "Internals/Releases.h"
#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "Streams.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/VersionTuple.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace fenceline {

Expected<Setup> makeSetup(ArrayRef<std::string> Lists,
                          ArrayRef<std::string> IgnoreLists) {
  Setup S;
  std::string Sum;
  if (Error E = addUpSelections(Lists).moveInto(Sum))
    return E;
  if (Error E = parseSelection(Sum).moveInto(S.P))
    return E;
  bool MayBeEmpty = is_contained(splitSelection(join(Lists, ",")), "none");
  if (!S.P.asksForAnything() && !MayBeEmpty)
    return createStringError(
        "the selection names no mitigation; try --fenceline=slh,randpoline, or "
        "--fenceline=none to harden only the functions that ask for it");
  S.IsOnlyKernel = S.P.Kernel.isKernel() && !S.P.hasMitigation() && !MayBeEmpty;
  SmallVector<StringRef> Items = splitSelection(Sum);
  erase_if(Items, [](StringRef Item) { return !ignoreListsIn(Item).empty(); });
  S.Selection = join(Items, ",");
  S.IgnoreLists = ignoreListsIn(Sum);
  append_range(S.IgnoreLists, IgnoreLists);
  return S;
}

static std::string defineFor(const Twine &Name) {
  std::string Macro = StringRef(Name.str()).upper();
  replace(Macro, '-', '_');
  return "-D__FENCELINE_" + Macro + "__";
}

static void addMacros(const Setup &S, std::vector<std::string> &Out) {
  VersionTuple Version;
  Version.tryParse(FENCELINE_VERSION);
  Out.push_back("-D__FENCELINE__=" +
                utostr(Version.getMajor() * 10000 + *Version.getMinor() * 100 +
                       *Version.getSubminor()));
  for (const Mitigation &M : allMitigations()) {
    StringRef Level = levelIn(S.Selection, M);
    if (Level.empty() || (M.Name == "randpoline" && S.P.Indirect.Retpoline))
      continue;
    Out.push_back(defineFor(M.Name));
    if (M.Levels.size() > 1)
      Out.push_back(defineFor(M.Name + "_" + Level));
  }
  if (S.P.Vault.IsOn)
    Out.push_back(defineFor("vault"));
}

std::vector<std::string> compileFlags(const Setup &S,
                                      const Installation &Files) {
  std::vector<std::string> Out = {"-fpass-plugin=" + Files.plugin(),
                                  "-idirafter", Files.includeFolder()};
  if (!S.SysrootConfig.empty())
    Out.push_back("--config=" + S.SysrootConfig);
  addMacros(S, Out);
  // A bare -mllvm would also reach the assembler, which has not loaded us.
  auto ToCompiler = [&Out](std::initializer_list<std::string> Arguments) {
    for (const std::string &Argument : Arguments)
      Out.insert(Out.end(), {"-Xclang", Argument});
  };
  if (!ClangOpensPluginsEarly)
    ToCompiler({"-load", Files.plugin()});
  for (StringRef Item : splitSelection(S.Selection))
    ToCompiler({"-mllvm", "-fenceline-" + Item.str()});
  for (const std::string &Path : S.IgnoreLists) {
    ToCompiler({"-mllvm", "-fenceline-ignore-list=" + Path});
    if (!isInMemory(Path))
      ToCompiler({"-fdepfile-entry=" + Path});
  }
  // These only mark functions, so that the plugin can tell which of them say
  // no_speculative_load_hardening. It removes the marks before LLVM's own SLH
  // could see them, so clang's warning about `asm goto` does not apply.
  if (S.P.SLH.isOn())
    ToCompiler({"-mspeculative-load-hardening", "-default-function-attr",
                ClangAttributeWitness.str(), "-Wno-slh-asm-goto"});
  // A PLT stub is an indirect jump that no compiler pass sees.
  if (S.P.needsEveryIndirectBranch())
    Out.emplace_back("-fno-plt");
  return Out;
}

std::vector<std::string> bitcodeFlags(const Setup &S) {
  if (!S.P.needsEveryIndirectBranch())
    return {};
  return {"-Xclang", "-mllvm", "-Xclang", "-fenceline-no-plt"};
}

std::vector<std::string> linkFlags(const Setup &S, const Installation &Files,
                                   Linker Which) {
  std::vector<std::string> Out;
  // With LTO the linker generates the code.
  if (Which == Linker::LLD)
    Out = {"-Xlinker", "--load-pass-plugin=" + Files.plugin()};
  // Lazy binding goes through an indirect jump in the loader.
  if (S.P.Indirect.isOn())
    Out.emplace_back("-Wl,-z,now");
  return Out;
}

std::string stampOf(const Setup &S, const Installation &Files) {
  std::string Digests = S.Selection;
  std::vector<std::string> Paths = S.IgnoreLists;
  // fenceline-as is built from the plugin's own objects.
  Paths.push_back(Files.plugin());
  // A file that cannot be read fails the compilation, which no cache keeps.
  for (const std::string &Path : Paths)
    if (auto Buffer = MemoryBuffer::getFile(Path))
      Digests += " " + utohexstr(xxh3_64bits((*Buffer)->getBuffer()));
  return "fenceline-" + utohexstr(xxh3_64bits(Digests), true, 16);
}

} // namespace fenceline
