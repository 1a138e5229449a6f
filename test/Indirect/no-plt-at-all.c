// A library with TLS descriptors and no PLT loads while glibc profiles calls. A
// sysroot's start-up files bring no PLT, and here there are none.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %fenceline-cc --fenceline=retpoline -O2 -fPIC -shared -nostartfiles %s -o lib.so
// RUN: llvm-readelf -S lib.so | not grep ' \.plt '
// RUN: %audit --require=retpoline --strict lib.so
// RUN: %clang -DMAIN %s ./lib.so && ./a.out
// RUN: env LD_PROFILE_OUTPUT=. LD_PROFILE=libc.so.6 ./a.out

#ifdef MAIN
int count(void);
int main(void) { return count() != 8; }
#else
_Thread_local int Total = 7;
int count(void) { return ++Total; }
#endif
