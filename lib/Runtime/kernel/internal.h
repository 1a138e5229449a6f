// Shared by the parts of the kernel's run-time that are written in C.

#ifndef FENCELINE_RUNTIME_KERNEL_INTERNAL_H
#define FENCELINE_RUNTIME_KERNEL_INTERNAL_H

#include "machine.h"
#include <fenceline/kernel.h>

typedef enum fenceline_kernel_status Status;

#define ENTRY_PRESENT 1ULL
#define ENTRY_WRITABLE 2ULL
#define ENTRY_USED 0x60ULL
#define ENTRY_LARGE 0x80ULL
#define ENTRY_NO_EXECUTE (1ULL << 63)
#define ENTRY_ADDRESS 0x000ffffffffff000ULL

enum { TableEntries = 512, TopLevelShift = 39 };

/// Debug exceptions, NMIs, double faults and machine checks each have their own
/// stacks, since one may interrupt another.
enum { CriticalVectors = 4, CriticalStackPages = 4 };

struct EntryStack {
  uint64_t Words[60];
  uint64_t KernelCR3Bits, HiddenStack, GSBase, Unused;
};

/// The page of each CPU that stays mapped in user mode.
struct VisiblePage {
  uint64_t UserRSP, KernelCR3Bits;
  uint64_t GDT[8];
  struct TaskState TSS;
  /// Stacks[0] is for ordinary entries, and each critical vector has one of the
  /// rest.
  _Alignas(16) struct EntryStack Stacks[1 + CriticalVectors];
};

struct Kernel {
  struct fenceline_kernel_hooks Hooks;
  /// Zero until set-up has succeeded.
  unsigned CPUs;
  /// Where the kernel writes the table that all CPUs read.
  uint64_t *IDT;
  uint64_t SyscallStub;
};

extern HIDDEN struct Kernel __fenceline_kernel;
extern HIDDEN const char __start___fenceline_entry_text[];
extern HIDDEN const char __stop___fenceline_entry_text[];

/// The start of the top-level entry that holds the kernel.
HELPER uint64_t hiddenStart(void) {
  uint64_t Here = (uint64_t)__start___fenceline_entry_text;
  return Here >> TopLevelShift << TopLevelShift;
}

HELPER unsigned hiddenIndex(void) {
  return (hiddenStart() >> TopLevelShift) % TableEntries;
}

HELPER uint64_t gsBaseOf(unsigned CPU) {
  return hiddenStart() + (uint64_t)CPU * CPU_STRIDE + CPU_STRIDE / 2;
}

HELPER uint64_t idtAddress(void) { return hiddenStart() + GS_VISIBLE / 2; }
HELPER uint64_t entryTextCopy(void) { return idtAddress() + PAGE_BYTES; }

HELPER uint64_t slide(void) {
  return (uint64_t)__start___fenceline_entry_text - entryTextCopy();
}

/// An unmapped page lies below each stack.
HELPER uint64_t criticalStackTop(unsigned CPU, unsigned Number) {
  return gsBaseOf(CPU) - (2 + Number * (CriticalStackPages + 1)) * PAGE_BYTES;
}

HELPER bool isSpace(uint64_t Space) {
  return Space && Space == (Space & ENTRY_ADDRESS & CR3_KERNEL_TABLE_MASK);
}

HELPER uint64_t *tableAt(uint64_t Entry) {
  return __fenceline_kernel.Hooks.reach(Entry & ENTRY_ADDRESS);
}

#endif
