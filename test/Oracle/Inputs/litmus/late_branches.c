// Branches that are not in the source: LLVM makes them on the way down.
// FLAGS: -fstack-clash-protection
#include "litmus.h"

// A select of floating-point values has no conditional move.
// LITMUS memory-secret: late_float_select(1); late_float_select(FAR)
void late_float_select(size_t I) {
  double Scale = I < Size ? 1.0 : 0.0;
  __asm__("" : "+x"(Scale));
  TRANSMIT(Bytes[I * (long)Scale]);
}

// LITMUS memory-secret: late_vector_select(1); late_vector_select(FAR)
void late_vector_select(size_t I) {
  typedef size_t Pair __attribute__((vector_size(16)));
  Pair Wanted = {I, I};
  __asm__("" : "+x"(Wanted));
  Pair Chosen = I < Size ? Wanted : (Pair){0, 0};
  __asm__("" : "+x"(Chosen));
  TRANSMIT(Bytes[Chosen[0]]);
}

// LLVM turns a conditional move with a memory operand back into a branch.
// LITMUS memory-secret: late_cmov_to_branch(1, Words);
//   late_cmov_to_branch(FAR, Words)
void late_cmov_to_branch(size_t I, const size_t *Fallback) {
  size_t Other = *Fallback;
  TRANSMIT(Bytes[I < Size ? I : Other]);
}

// A 64-bit division first tests whether 32 bits would do. The short form
// ignores the top half of the dividend.
// LITMUS memory-secret 2 3: late_short_division(1, 1, 0);
//   late_short_division(1 << 32, 3, FAR)
void late_short_division(size_t Dividend, size_t Divisor, size_t I) {
  size_t Remainder = Dividend % Divisor;
  OPAQUE(Remainder);
  TRANSMIT(Bytes[(1 - Remainder) * I]);
}

// The probing loop may stop early or run on, and must not lose the state.
// LITMUS memory-secret: late_probed_frame(1); late_probed_frame(FAR)
void late_probed_frame(size_t I) {
  volatile uint8_t Frame[40000];
  Frame[0] = 0;
  if (I < Size)
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: late_probed_alloca(1, 5000);
//   late_probed_alloca(FAR, 5000)
void late_probed_alloca(size_t I, size_t Length) {
  if (I < Size) {
    void *Scratch = __builtin_alloca(Length);
    OPAQUE(Scratch);
    TRANSMIT(Bytes[I]);
  }
}

// If the probing loop stops a page early, the stack pointer is a page too high,
// and the argument on the stack is read from the caller's frame.
NOINLINE void readStackArgument(int A, int B, int C, int D, int E, int F,
                                size_t I) {
  uint8_t Frame[40000];
  __asm__ volatile("" ::"m"(Frame) : "memory");
  TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret 1 2 3 s: late_probe_stops_early(FAR)
void late_probe_stops_early(size_t Decoy) {
  size_t Frame[520];
#pragma unroll
  for (int N = 508; N < 514; ++N)
    Frame[N] = Decoy;
  __asm__ volatile("" ::"r"(Frame) : "memory");
  readStackArgument(0, 0, 0, 0, 0, 0, 1);
}
