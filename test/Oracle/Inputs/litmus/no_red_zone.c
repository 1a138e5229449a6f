// Return checks cannot read below the stack pointer here.
// FLAGS: -mno-red-zone
#include "litmus.h"

NOINLINE static const uint8_t *pass(const uint8_t *P) {
  OPAQUE(P);
  return P;
}

// LITMUS memory-secret: no_red_zone_call(1); no_red_zone_call(FAR)
void no_red_zone_call(size_t I) {
  if (I < Size)
    TRANSMIT(*pass(Bytes + I));
}

// LITMUS memory-secret: no_red_zone_other_site(HIDDEN)
void no_red_zone_other_site(const uint8_t *P) {
  Result = (uintptr_t)pass(P);
  TRANSMIT(*pass(Bytes));
}

void readsPassed(const uint8_t *P) { TRANSMIT(*pass(P)); }

// LITMUS memory-secret: readsPassed(Bytes); no_red_zone_other_function(HIDDEN)
void no_red_zone_other_function(const uint8_t *P) {
  Result = (uintptr_t)pass(P);
}
