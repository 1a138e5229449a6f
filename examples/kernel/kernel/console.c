// Lines of a name and a number, on the first serial port.

#include "kernel.h"

static void put(char c) { write_port(0x3f8, c); }

static void print(const char *prefix, const char *name, uint64_t value) {
  while (*prefix)
    put(*prefix++);
  while (*name)
    put(*name++);
  put(' ');
  for (int shift = 60; shift >= 0; shift -= 4)
    put("0123456789abcdef"[value >> shift & 15]);
  put('\n');
}

void report(const char *name, uint64_t value) {
  static bool is_busy;
  while (__atomic_test_and_set(&is_busy, __ATOMIC_ACQUIRE))
    __builtin_ia32_pause();
  print("", name, value);
  __atomic_clear(&is_busy, __ATOMIC_RELEASE);
}

void panic(const char *why, uint64_t detail) {
  print("\npanic: ", why, detail);
  for (;;)
    __asm__ volatile("cli; hlt");
}

void require(enum fenceline_kernel_status status) {
  if (status != FENCELINE_KERNEL_OK)
    panic("the run-time refused", status);
}
