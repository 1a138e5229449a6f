// Stands in for a clang of another version.
#include <dlfcn.h>
#include <stdio.h>

void LLVMGetVersion(unsigned *Major, unsigned *Minor, unsigned *Patch) {
  *Major = 19;
  *Minor = 1;
  if (Patch)
    *Patch = 0;
}

int main(int Argc, char **Argv) {
  if (Argc == 2 && !dlopen(Argv[1], RTLD_LAZY))
    puts(dlerror());
  return 0;
}
