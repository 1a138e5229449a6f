// Adds the arguments that make clang's driver run fenceline-as.

#include "Assembly.h"

using namespace llvm;

namespace fenceline {

void useHardeningAssembler(ArrayRef<std::string> ForAssembler, const Setup &S,
                           const Installation &Files,
                           std::vector<std::string> &Command) {
  // These go last, where nothing overrides them. The driver takes -Wall and the
  // like for unused once it has no use for its own assembler.
  Command.insert(Command.end(), {"-Qunused-arguments", "-fno-integrated-as"});
  auto Pass = [&Command](const Twine &Argument) {
    Command.insert(Command.end(), {"-Xassembler", Argument.str()});
  };
  Pass("--fenceline=" + (S.Selection.empty() ? "none" : S.Selection));
  for (const std::string &List : S.IgnoreLists)
    Pass("--fenceline-ignore-list=" + List);
  for (const std::string &Argument : ForAssembler)
    Pass("--clang=" + Argument);

  // The driver puts "as" after each -B prefix, in order.
  Command.insert(Command.begin(), "-B" + Files.Prefix + "/bin/fenceline-");
}

} // namespace fenceline
