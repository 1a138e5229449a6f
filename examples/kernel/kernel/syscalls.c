// System calls. Between them they have what each mitigation is for: a bounds
// check, a call through a table, and a deep chain of returns.

#include "kernel.h"

typedef uint64_t call(struct fenceline_frame *);

// Prints a name from the program's image, and a number.
static uint64_t sys_report(struct fenceline_frame *frame) {
  char name[32];
  size_t length = 0;
  for (uint64_t at = frame->rdi; length != sizeof name - 1; ++at) {
    if (at - USER_TEXT >= boot.user_bytes || !*(char *)at)
      break;
    name[length++] = *(char *)at;
  }
  name[length] = 0;
  report(name, frame->rsi);
  return 0;
}

__attribute__((noinline)) static uint64_t descend(uint64_t value,
                                                  unsigned depth) {
  if (depth == 0)
    return value;
  value = descend(value, depth - 1);
  __asm__ volatile("" : "+r"(value));
  return value + 1;
}

// Returns the sum of its arguments, slowly, with interrupts on.
static uint64_t sys_work(struct fenceline_frame *frame) {
  struct cpu *cpu = this_cpu();
  // An emulator that runs its CPUs in turns takes this as its cue.
  if (++cpu->calls % 16 == 0)
    __builtin_ia32_pause();
  set_timer(cpu);
  __asm__ volatile("sti" ::: "memory");
  uint64_t sum = descend(frame->rdi, frame->rsi % 64);
  cpu->has_counted_depth |= depth_counter() != 0;
  return sum;
}

// The fewest timer interrupts or NMIs that any CPU has had.
static uint64_t sys_events(struct fenceline_frame *frame) {
  (void)frame;
  uint64_t fewest = UINT64_MAX;
  for (unsigned n = 0; n != boot.cpus; ++n) {
    uint64_t ticks = data_of_cpu(n)->ticks, nmis = data_of_cpu(n)->nmis;
    fewest = ticks < fewest ? ticks : fewest;
    fewest = nmis < fewest ? nmis : fewest;
  }
  return fewest;
}

static uint64_t sys_flip_window(struct fenceline_frame *frame) {
  (void)frame;
  flip_window(this_cpu());
  return 0;
}

// As a signal handler's return might: the exit's own `iret` then faults.
static uint64_t sys_break_frame(struct fenceline_frame *frame) {
  frame->ss = FENCELINE_USER_CS;
  return 0;
}

// The next entry has no stack, which ends in a double fault.
static uint64_t sys_break_stack(struct fenceline_frame *frame) {
  (void)frame;
  fenceline_kernel_set_stack((void *)PAGE);
  return 0;
}

static uint64_t sys_finish(struct fenceline_frame *frame) {
  (void)frame;
  static unsigned finished;
  if (__atomic_add_fetch(&finished, 1, __ATOMIC_SEQ_CST) == boot.cpus) {
    report_interrupts();
    report("finished", 0);
  }
  return 0;
}

static call *const calls[] = {[SYS_REPORT] = sys_report,
                              [SYS_WORK] = sys_work,
                              [SYS_EVENTS] = sys_events,
                              [SYS_FLIP_WINDOW] = sys_flip_window,
                              [SYS_BREAK_FRAME] = sys_break_frame,
                              [SYS_BREAK_STACK] = sys_break_stack,
                              [SYS_FINISH] = sys_finish};

static void dispatch(struct fenceline_frame *frame) {
  check_entry();
  frame->rax = frame->rax < sizeof calls / sizeof *calls
                   ? calls[frame->rax](frame)
                   : UINT64_MAX;
}

FENCELINE_SYSCALL static void on_syscall(struct fenceline_frame *frame) {
  dispatch(frame);
}

FENCELINE_INTERRUPT static void on_int(struct fenceline_frame *frame) {
  dispatch(frame);
}

void install_syscalls(void) {
  require(fenceline_kernel_set_syscall(on_syscall));
  require(fenceline_kernel_set_gate(SYSCALL_VECTOR, on_int, 3));
}
