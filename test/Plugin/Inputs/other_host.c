// Stands in for a clang that has none of the symbols that the plugin needs.
#include <dlfcn.h>
#include <stdio.h>

#ifndef MAJOR
#define MAJOR 19
#endif

void LLVMGetVersion(unsigned *Major, unsigned *Minor, unsigned *Patch) {
  *Major = MAJOR;
  *Minor = 1;
  if (Patch)
    *Patch = 0;
}

int main(int Argc, char **Argv) {
  if (Argc == 2 && !dlopen(Argv[1], RTLD_LAZY))
    puts(dlerror());
  return 0;
}
