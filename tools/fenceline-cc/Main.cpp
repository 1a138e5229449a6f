// fenceline-cc and fenceline-c++: clang with the plugin loaded.

#include "CommandLine.h"
#include "Policy/Selection.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"
#include <cerrno>
#include <cstring>
#include <unistd.h>

using namespace llvm;
using namespace fenceline;

static Installation findInstallation(const char *Program) {
  std::string Self = sys::fs::getMainExecutable(Program, nullptr);
  StringRef Prefix = sys::path::parent_path(sys::path::parent_path(Self));
  return {(Prefix + "/lib/Fenceline.so").str(), (Prefix + "/include").str()};
}

static void printHelp(StringRef Name) {
  outs() << "usage: " << Name << " [--fenceline=LIST] <clang's arguments>\n\n"
         << "Compiles and links with clang, hardened against speculative "
            "execution attacks.\nLIST defaults to $FENCELINE, then to "
            "slh,randpoline. For example:\n\n  "
         << Name << " --fenceline=slh=strong,randpoline -O2 a.c -o a\n\n"
         << "Items of LIST:\n";
  for (const Option *O : allOptions())
    outs() << "  " << O->Name << "\n      " << O->Help << "\n";
}

int main(int Argc, char **Argv) {
  StringRef Name = sys::path::filename(Argv[0]);
  if (Argc == 2 && StringRef(Argv[1]) == "--help") {
    printHelp(Name);
    return 0;
  }

  Expected<ClangCommand> Command =
      translateArguments(ArrayRef<const char *>(Argv + 1, Argv + Argc),
                         std::getenv("FENCELINE"), findInstallation(Argv[0]));
  if (!Command) {
    WithColor::error(errs(), Name) << toString(Command.takeError()) << "\n";
    return 1;
  }
  for (const std::string &Warning : Command->Warnings)
    WithColor::warning(errs(), Name) << Warning << "\n";

  std::string Clang =
      Name.contains("++") ? FENCELINE_CLANG "++" : FENCELINE_CLANG;
  std::vector<char *> Arguments = {Clang.data()};
  for (std::string &Argument : Command->Arguments)
    Arguments.push_back(Argument.data());
  Arguments.push_back(nullptr);
  execv(Clang.c_str(), Arguments.data());
  WithColor::error(errs(), Name)
      << "cannot run " << Clang << ": " << std::strerror(errno) << "\n";
  return 1;
}
