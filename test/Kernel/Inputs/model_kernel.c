// A kernel for model.py, which calls these functions and raises the events.

#include <fenceline.h>

#define PHYSICAL_MAP 0xffffffc000000000
#define EXPECT(status, call)                                                   \
  if ((call) != FENCELINE_KERNEL_##status)                                     \
  return __LINE__

enum { Window = 0x1000, Page = 4096, UserData = 7 };
enum Request { Nothing, Remap, Switch, RemapWithInvlpg };

static uint64_t next_free = 0x400000, end_of_free;
static uint64_t spaces[2], *windows[2];
static unsigned current;
static char stack[Page];

static void *reach(uint64_t physical) {
  return (void *)(PHYSICAL_MAP + physical);
}

static uint64_t allocate(size_t pages) {
  uint64_t start = (next_free + pages * Page - 1) & -(pages * Page);
  next_free = start + pages * Page;
  return next_free <= end_of_free ? start : 0;
}

static uint64_t cpu_data(unsigned cpu) { return 0x300000 + cpu * Page; }

static void serve(struct fenceline_frame *frame) {
  if (frame->rax == Switch)
    fenceline_kernel_switch_space(spaces[current ^= 1]);
  else if (frame->rax != Nothing)
    *windows[current] += Page;
  if (frame->rax == Remap)
    fenceline_kernel_invalidate((void *)Window);
  if (frame->rax == RemapWithInvlpg)
    __asm__ volatile("invlpg %c0" : : "i"(Window) : "memory");
}

FENCELINE_SYSCALL static void on_syscall(struct fenceline_frame *frame) {
  serve(frame);
}

FENCELINE_INTERRUPT static void on_interrupt(struct fenceline_frame *frame) {
  serve(frame);
}

FENCELINE_NMI static void on_nmi(struct fenceline_frame *frame) {
  __asm__ volatile("incq %%gs:0" ::: "memory");
}

static void unmarked(struct fenceline_frame *frame) {}

static const struct fenceline_kernel_hooks hooks = {allocate, reach, cpu_data,
                                                    8};

int init_with(uint64_t pages) {
  end_of_free = next_free + pages * Page;
  return fenceline_kernel_init(&hooks, 2);
}

static uint64_t *table_for(uint64_t *entry) {
  *entry = allocate(1) | UserData;
  return reach(*entry & -Page);
}

/// Returns the line of the first call that answers wrongly, or 0.
int set_up(void) {
  EXPECT(INVALID, fenceline_kernel_set_gate(32, on_interrupt, 0));
  EXPECT(INVALID, fenceline_kernel_init(0, 1));
  EXPECT(INVALID, fenceline_kernel_init(&hooks, 0));
  EXPECT(INVALID, fenceline_kernel_init(&hooks, 257));
  EXPECT(OK, init_with(100));
  EXPECT(INVALID, fenceline_kernel_init(&hooks, 1));

  EXPECT(WRONG_HANDLER, fenceline_kernel_set_gate(32, unmarked, 0));
  EXPECT(WRONG_HANDLER, fenceline_kernel_set_gate(32, on_syscall, 0));
  EXPECT(WRONG_HANDLER, fenceline_kernel_set_gate(14, on_interrupt, 0));
  EXPECT(WRONG_HANDLER, fenceline_kernel_set_gate(2, on_interrupt, 0));
  EXPECT(WRONG_HANDLER, fenceline_kernel_set_gate(8, on_nmi, 0));
  EXPECT(WRONG_HANDLER, fenceline_kernel_set_syscall(on_interrupt));
  EXPECT(INVALID, fenceline_kernel_set_gate(2, on_nmi, 3));
  EXPECT(INVALID, fenceline_kernel_set_gate(256, on_interrupt, 0));
  EXPECT(OK, fenceline_kernel_set_gate(0, on_interrupt, 0));
  EXPECT(OK, fenceline_kernel_set_gate(32, on_interrupt, 0));
  EXPECT(OK, fenceline_kernel_set_gate(2, on_nmi, 0));
  EXPECT(OK, fenceline_kernel_set_syscall(on_syscall));

  for (unsigned n = 0; n != 2; ++n) {
    uint64_t top;
    spaces[n] = fenceline_kernel_create_space();
    windows[n] = &table_for(table_for(table_for(&top)))[Window / Page];
    *windows[n] = (n + 1) << 28 | UserData;
    EXPECT(INVALID, fenceline_kernel_set_top_entry(spaces[n], 512, top));
    EXPECT(OK, fenceline_kernel_set_top_entry(spaces[n], 0, top));
  }
  EXPECT(INVALID, fenceline_kernel_start_cpu(2, spaces[0]));
  EXPECT(INVALID, fenceline_kernel_start_cpu(1, spaces[0] + Page));
  EXPECT(OK, fenceline_kernel_start_cpu(1, spaces[0]));
  fenceline_kernel_set_stack(stack + sizeof stack);
  return 0;
}

void start_task(void) {
  static const struct fenceline_frame first = {
      .cs = FENCELINE_USER_CS, .ss = FENCELINE_USER_SS, .rflags = 2};
  fenceline_kernel_enter_user(&first);
}
