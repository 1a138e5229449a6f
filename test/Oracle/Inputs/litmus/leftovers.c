// A wrong path loads a secret that its own code never reveals. A second
// misprediction then carries it to code that trusts the register it is in.
// These rely on the registers that an optimised build picks.
#include "litmus.h"

struct Two {
  uint64_t First, Second;
};

NOINLINE struct Two publicPair(void) {
  return (struct Two){Words[0], Words[1]};
}
NOINLINE double publicDouble(void) { return Doubles[0]; }
NOINLINE void rest(void) { CLOBBER(); }

void revealsFirst(void) { TRANSMIT(publicPair().First); }
void revealsSecond(void) { TRANSMIT(publicPair().Second); }
void revealsDouble(void) { TRANSMIT(publicDouble() < 1); }

void revealsKept(uint64_t Value) {
  rest();
  TRANSMIT(Value);
}

// LITMUS memory-secret 1 2 3 s: revealsFirst(); leftover_result(FAR)
void leftover_result(size_t I) {
  if (I < Size)
    (void)((volatile uint8_t *)Bytes)[I];
}

// LITMUS memory-secret 1 2 3 s: revealsSecond(); leftover_second_result(FAR)
void leftover_second_result(size_t I) {
  if (I < Size)
    __asm__ volatile("" ::"d"((uint64_t)Bytes[I]));
}

// LITMUS memory-secret 1 2 3 s: revealsDouble();
//   leftover_float_result((HIDDEN - Doubles) / 8)
void leftover_float_result(size_t I) {
  if (I < Size)
    __asm__ volatile("" ::"x"(Doubles[I]));
}

// The secret waits in a preserved register, and is never used afterwards.
// LITMUS memory-secret 1 2 3 s: revealsKept(1); leftover_across_call(FAR)
void leftover_across_call(size_t I) {
  if (I < Size) {
    uint64_t Value = Bytes[I];
    rest();
    __asm__ volatile("" ::"r"(Value));
  }
}

void revealsByLabel(size_t Op, uint64_t Value) {
  static void *const Labels[] = {&&Reveal, &&Count, &&Done};
  goto *Labels[Op];
Reveal:
  TRANSMIT(Value);
  return;
Count:
  Result = 1;
Done:;
}

// LITMUS memory-secret 1 2 3 s: revealsByLabel(0, 1);
//   leftover_across_jump(1, FAR)
void leftover_across_jump(size_t Op, size_t I) {
  static void *const Labels[] = {&&Count, &&Done};
  if (I >= Size)
    return;
  __asm__ volatile("" ::"S"((uint64_t)Bytes[I]));
  goto *Labels[Op];
Count:
  Result = 1;
Done:;
}
