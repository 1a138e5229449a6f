// The privileged instructions and registers that the run-time uses.

#ifndef FENCELINE_RUNTIME_KERNEL_MACHINE_H
#define FENCELINE_RUNTIME_KERNEL_MACHINE_H

#include "../common.h"
#include "layout.h"

enum { CR4GlobalPages = 1 << 7, CR4FiveLevels = 1 << 12, CR4PCID = 1 << 17 };
enum { EFERSyscall = 1 << 0, EFERNoExecute = 1 << 11 };

#define MSR_SYSENTER_CS 0x174
#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_SYSCALL_MASK 0xc0000084
#define MSR_OTHER_GS_BASE 0xc0000102

#define CR3_KEEP_TRANSLATIONS (1ULL << 63)

#define PRIVATE_FIELD(Offset) (*(volatile __seg_gs uint64_t *)(Offset))

HELPER uint64_t readCR3(void) {
  uint64_t Value;
  __asm__ volatile("movq %%cr3, %0" : "=r"(Value));
  return Value;
}

HELPER void writeCR3(uint64_t Value) {
  __asm__ volatile("movq %0, %%cr3" : : "r"(Value) : "memory");
}

HELPER uint64_t readCR4(void) {
  uint64_t Value;
  __asm__ volatile("movq %%cr4, %0" : "=r"(Value));
  return Value;
}

HELPER void writeCR4(uint64_t Value) {
  __asm__ volatile("movq %0, %%cr4" : : "r"(Value) : "memory");
}

HELPER uint64_t readMSR(uint32_t Number) {
  uint32_t Low, High;
  __asm__ volatile("rdmsr" : "=a"(Low), "=d"(High) : "c"(Number));
  return (uint64_t)High << 32 | Low;
}

HELPER void writeMSR(uint32_t Number, uint64_t Value) {
  __asm__ volatile("wrmsr"
                   :
                   : "c"(Number), "a"((uint32_t)Value),
                     "d"((uint32_t)(Value >> 32))
                   : "memory");
}

/// %ecx in the low half, %edx in the high one.
HELPER uint64_t featuresIn(uint32_t Leaf) {
  uint32_t Low = 0, High;
  __asm__ volatile("cpuid" : "+a"(Leaf), "+c"(Low), "=d"(High) : : "rbx");
  return (uint64_t)High << 32 | Low;
}

HELPER bool hasPCID(void) { return featuresIn(1) >> 17 & 1; }
HELPER bool hasNoExecute(void) { return featuresIn(0x80000001) >> 52 & 1; }

HELPER uint16_t codeSelector(void) {
  uint16_t Selector;
  __asm__ volatile("movw %%cs, %0" : "=r"(Selector));
  return Selector;
}

/// The operand of lgdt and lidt.
struct __attribute__((packed)) TablePointer {
  uint16_t Limit;
  uint64_t Base;
};

struct __attribute__((packed)) TaskState {
  uint32_t Reserved;
  uint64_t Ring0Stack, OtherRings[2], AlsoReserved;
  uint64_t InterruptStacks[7];
  uint16_t Unused[5], PortBitmap;
};

#endif
