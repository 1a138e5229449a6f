// A program with no C library and no TLS supplies the counter, or the thunks.
//
// DEFINE: %{run} = -ffreestanding -nostdlib -static %s -o %t && %t
// RUN: %depth,call-depth-counter=depth %{run}
// RUN: llvm-readelf -S %t | not grep -E 'tbss|init_array'
// RUN: %depth,call-depth-thunks=extern,call-depth-list-sites -DEXTERN %{run}
// RUN: llvm-readelf -S %t | not grep -E 'tbss|init_array'
//
// RUN: %depth,call-depth-counter=gs:depth -S %s -o - | FileCheck %s -DAT='%%gs:depth(%%rip)'
// RUN: %depth,call-depth-counter=fs:-0x40 -S %s -o - | FileCheck %s -DAT=%%fs:-64
// CHECK: sarl $3, [[AT]]
// CHECK: {{^}}__fenceline_depth_stuff
// CHECK: movl $-1, [[AT]]

int depth, enters, returns;

__attribute__((noinline)) static void down(int frames) {
  if (frames)
    down(frames - 1);
  __asm__ volatile("" ::: "memory");
}

#ifdef EXTERN
__attribute__((naked)) void __fenceline_depth_enter(void) {
  __asm__("incl enters(%rip); ret");
}
__attribute__((naked)) void __fenceline_depth_return(void) {
  __asm__("incl returns(%rip); ret");
}

extern const int __start___fenceline_depth_calls[];
extern const int __start___fenceline_depth_returns[];

static int leads_to(const int *entry, void (*thunk)(void)) {
  const char *site = (const char *)entry + *entry;
  int distance;
  __builtin_memcpy(&distance, site + 1, sizeof distance);
  return site + 5 + distance == (const char *)thunk;
}

static int is_right(void) {
  return enters >= 30 && returns == enters &&
         leads_to(__start___fenceline_depth_calls, __fenceline_depth_enter) &&
         leads_to(__start___fenceline_depth_returns, __fenceline_depth_return);
}
#else
// Only stuffing makes the counter leave zero.
static int is_right(void) { return depth < 0; }
#endif

void _start(void) {
  down(30);
  __asm__ volatile("syscall" : : "a"(60), "D"(!is_right()));
  __builtin_unreachable();
}
