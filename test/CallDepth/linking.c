// Every way to link. In the static ones, the resolver and the function that it
// calls in another file run before there is any TLS.
//
// RUN: %depth -DOTHER -c %s -o %t.o
// RUN: %depth -DOTHER -fPIC -c %s -o %t.pic.o
// RUN: %depth %s %t.o -o %t -static && %t
// RUN: %depth %s %t.pic.o -o %t -static-pie -Wl,--gc-sections && %t
// RUN: %depth %s %t.o -o %t -static -fuse-ld=lld -Wl,--gc-sections && %t
// RUN: %depth %s %t.o -o %t -static -fno-pic -mcmodel=large && %t
// RUN: %depth %s %t.pic.o -o %t -static-pie -fuse-ld=lld && %t
// RUN: %depth %s %t.pic.o -o %t -fPIC -shared -Wl,-z,defs
// RUN: %clang %t -o %t.main && %t.main
// RUN: %depth,call-depth-when=affected,call-depth-stats %s %t.o -o %t -g \
// RUN:   -fPIC -fno-integrated-as -Wl,--fatal-warnings && %t
// RUN: %depth=confuse,seses %s %t.o -o %t -fno-integrated-as && %t
//
// Each ThinLTO output has its own copy of the run-time.
// DEFINE: %{thin} = %depth,call-depth-when=affected -fPIC -flto=thin
// RUN: %{thin} -DOTHER -c %s -o %t.thin.o
// RUN: %{thin} %s %t.thin.o -o %t && %t
// RUN: %{thin} %s %t.thin.o -o %t -shared && %clang %t -o %t.main && %t.main
//
// Without the resolver's prologue, the static program crashes.
// RUN: %depth -S %s -o - | sed '/callq.*depth_early/d' > %t.s
// RUN: %clang -static %t.s %t.o -o %t && not --crash %t

__attribute__((visibility("hidden"))) int count(int depth);

#ifdef OTHER
__attribute__((noinline)) int count(int depth) {
  volatile int below = depth ? count(depth - 1) : -1;
  return below + 1;
}
#else
static int right(void) { return 0; }
static int wrong(void) { return 1; }
static void *resolve(void) { return count(40) == 40 ? right : wrong; }
static int chosen(void) __attribute__((ifunc("resolve")));

int main(void) { return chosen() + count(40) - 40; }
#endif
