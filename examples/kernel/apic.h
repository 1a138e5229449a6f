// The interrupt controller of the CPU that asks.

#ifndef EXAMPLE_APIC_H
#define EXAMPLE_APIC_H

#include "abi.h"

enum {
  APIC_ID = 0x20,
  APIC_END_OF_INTERRUPT = 0xb0,
  APIC_ENABLE = 0xf0,
  APIC_SEND = 0x300,
  APIC_TIMER = 0x320,
  APIC_LEGACY_LINE = 0x350,
  APIC_TIMER_COUNT = 0x380,
  APIC_TIMER_LEFT = 0x390,
  APIC_TIMER_DIVIDER = 0x3e0
};

enum {
  SEND_NMI = 0x4400,
  SEND_INIT = 0x4500,
  SEND_START = 0x4600,
  TO_OTHERS = 0xc0000
};

static inline volatile uint32_t *apic(unsigned offset) {
  return (volatile uint32_t *)(PHYSICAL_MAP + 0xfee00000 + offset);
}

#endif
