#include "Assembly.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline {

/// The driver gives these only to its own assembler, or they choose it.
static constexpr StringRef AssemblerOptions[] = {"-fdebug-compilation-dir=",
                                                 "-ffile-compilation-dir=",
                                                 "-fintegrated-as",
                                                 "-fno-integrated-as",
                                                 "-integrated-as",
                                                 "-no-integrated-as",
                                                 "-malign-branch",
                                                 "-masm=",
                                                 "-mbranches-within-32B",
                                                 "-mpad-max-prefix-size=",
                                                 "-mrelax-all"};

bool isAssembly(StringRef File, StringRef Language) {
  if (!Language.empty() && Language != "none")
    return Language.starts_with("assembler");
  return is_contained({".s", ".S", ".sx", ".asm"}, sys::path::extension(File));
}

void useHardeningAssembler(ArrayRef<const char *> Expanded, const Setup &S,
                           const Installation &Files,
                           std::vector<std::string> &Command) {
  // These go last, where nothing overrides them. The driver takes -Wall and the
  // like for unused once it has no use for its own assembler.
  std::vector<std::string> Added = {"-Qunused-arguments", "-fno-integrated-as"};
  auto Pass = [&Added](const Twine &Argument) {
    Added.insert(Added.end(), {"-Xassembler", Argument.str()});
  };
  Pass("--fenceline=" + (S.Selection.empty() ? "none" : S.Selection));
  for (const std::string &List : S.IgnoreLists)
    Pass("--fenceline-ignore-list=" + List);
  for (StringRef Argument : Expanded)
    if (any_of(AssemblerOptions,
               [&](StringRef Option) { return Argument.starts_with(Option); }))
      Pass("--clang=" + Argument);
  Command.insert(find(Command, "--"), Added.begin(), Added.end());

  // The driver puts "as" after each -B prefix, in order.
  Command.insert(Command.begin(), "-B" + Files.Prefix + "/bin/fenceline-");
}

} // namespace fenceline
