// LLVM's C++ interface changes with every release, so in another version the
// plugin would crash or miscompile. This runs before anything else in it does.

#include "llvm/Config/llvm-config.h"
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

[[gnu::constructor(101)]] static void checkHostVersion() {
  using VersionFunction = void(unsigned *, unsigned *, unsigned *);
  unsigned Major = 0;
  unsigned Minor = 0;
  // LLVM has had this function since version 16.
  if (void *GetVersion = dlsym(RTLD_DEFAULT, "LLVMGetVersion"))
    reinterpret_cast<VersionFunction *>(GetVersion)(&Major, &Minor, nullptr);
  if (Major == LLVM_VERSION_MAJOR && Minor == LLVM_VERSION_MINOR)
    return;

  char Host[32] = "an older LLVM";
  if (Major != 0)
    std::snprintf(Host, sizeof Host, "LLVM %u.%u", Major, Minor);
  std::fprintf(stderr,
               "error: fenceline: the plugin is built for LLVM %d.%d but was "
               "loaded into %s; use clang-%d or fenceline-cc\n",
               LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR, Host,
               LLVM_VERSION_MAJOR);
  std::_Exit(1);
}
