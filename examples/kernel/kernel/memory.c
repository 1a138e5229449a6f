// Physical pages, the run-time's hooks, and each task's address space.

#include "kernel.h"

enum { USER_CODE = 5, USER_DATA = 7 };

static void *reach(uint64_t physical) {
  return (void *)(PHYSICAL_MAP + physical);
}

// Only the first CPU allocates, and nothing is freed.
static uint64_t allocate(size_t pages) {
  uint64_t bytes = pages * PAGE;
  uint64_t start = (boot.free_start + bytes - 1) & -bytes;
  if (start + bytes > boot.free_end)
    return 0;
  boot.free_start = start + bytes;
  return start;
}

static uint64_t zeroed_page(void) {
  uint64_t page = allocate(1);
  if (!page)
    panic("out of memory", 0);
  volatile uint64_t *words = reach(page);
  for (unsigned n = 0; n != PAGE / sizeof *words; ++n)
    words[n] = 0;
  return page;
}

static uint64_t page_of_cpu(unsigned number) {
  static uint64_t pages[MOST_CPUS];
  if (!pages[number])
    pages[number] = zeroed_page();
  return pages[number];
}

const struct fenceline_kernel_hooks memory_hooks = {.allocate = allocate,
                                                    .reach = reach,
                                                    .cpu_data = page_of_cpu,
                                                    .cpu_data_size =
                                                        sizeof(struct cpu)};

struct cpu *data_of_cpu(unsigned number) { return reach(page_of_cpu(number)); }

static uint64_t *user_entry(struct cpu *cpu, uint64_t address) {
  return &cpu->user_pages[address / PAGE % 512];
}

// A task's memory fits one table of each level.
uint64_t create_user_space(struct cpu *cpu) {
  uint64_t space = fenceline_kernel_create_space();
  uint64_t upper = zeroed_page(), middle = zeroed_page(), last = zeroed_page();
  require(fenceline_kernel_set_top_entry(space, 0, upper | USER_DATA));
  ((uint64_t *)reach(upper))[0] = middle | USER_DATA;
  ((uint64_t *)reach(middle))[USER_TEXT >> 21] = last | USER_DATA;

  cpu->user_pages = reach(last);
  for (uint64_t at = 0; at < boot.user_bytes; at += PAGE)
    *user_entry(cpu, USER_TEXT + at) = (boot.user_image + at) | USER_CODE;
  *user_entry(cpu, USER_STACK_TOP - PAGE) = zeroed_page() | USER_DATA;
  for (unsigned n = 0; n != 2; ++n) {
    cpu->window[n] = zeroed_page() | USER_DATA;
    *(uint64_t *)reach(cpu->window[n] & -PAGE) = n;
  }
  *user_entry(cpu, USER_WINDOW) = cpu->window[0];
  return space;
}

void flip_window(struct cpu *cpu) {
  uint64_t *entry = user_entry(cpu, USER_WINDOW);
  *entry = cpu->window[(*entry ^ cpu->window[0]) < PAGE];
  fenceline_kernel_invalidate((void *)USER_WINDOW);
}
