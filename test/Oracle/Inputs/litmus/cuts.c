// Aimed at the savings: masks far from their loads, guarded branches, the state
// in a register across calls, and fences that serve many loads.
#include "litmus.h"

// The value is loaded before one branch and revealed after another.
// LITMUS memory-secret: cut_across_blocks(1, 1); cut_across_blocks(FAR, 1)
void cut_across_blocks(size_t I, size_t Go) {
  if (I < Size) {
    uint8_t Value = Bytes[I];
    OPAQUE(Value);
    if (Go)
      TRANSMIT(Value);
  }
}

// LITMUS memory-secret: cut_round_loop(1, 3); cut_round_loop(FAR, 3)
void cut_round_loop(size_t I, size_t Count) {
  uint64_t Sum = 0;
  if (I < Size) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (size_t N = 0; N != Count; ++N)
      Sum += Bytes[I + N];
  }
  TRANSMIT(Sum);
}

// The hints decide which edge of the guard is the one without an update.
// LITMUS memory-secret: guard_likely(1); guard_likely(FAR)
void guard_likely(size_t I) {
  if (I < Size && __builtin_expect(Bytes[I] == 0, 1))
    Result = 1;
}

// LITMUS memory-secret: guard_unlikely(1); guard_unlikely(FAR)
void guard_unlikely(size_t I) {
  if (I < Size && __builtin_expect(Bytes[I] == 0, 0))
    Result = 1;
}

// The guarded branch is itself the one that goes wrong, on either edge.
// LITMUS memory-secret: guard_wrong_free_edge(Size, FAR)
void guard_wrong_free_edge(const size_t *Limit, size_t I) {
  if (__builtin_expect(I < *Limit, 1))
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_wrong_other_edge(Size, FAR)
void guard_wrong_other_edge(const size_t *Limit, size_t I) {
  if (__builtin_expect(I < *Limit, 0))
    TRANSMIT(Bytes[I]);
}

// A guard leaves the value itself unmasked.
// LITMUS memory-secret: guard_then_reveal(1); guard_then_reveal(FAR)
void guard_then_reveal(size_t I) {
  if (I < Size) {
    uint8_t Value = Bytes[I];
    if (__builtin_expect(Value == 7, 0))
      TRANSMIT(Value + I);
    else
      Result = 1000 / (Value + 1U);
  }
}

// The secret goes from the flags into an x87 conditional move.
// LITMUS memory-secret: cut_x87_select(1); cut_x87_select(FAR)
void cut_x87_select(size_t I) {
  if (I < Size) {
    volatile long double Chosen = Bytes[I] == 0 ? 1.0L : 0.0L;
    TRANSMIT((int)Chosen);
  }
}

static NOINLINE uint64_t readInternally(size_t I) { return Bytes[I]; }
static NOINLINE uint64_t forward(size_t I) { return readInternally(I ^ 1); }

// LITMUS memory-secret: register_into_callee(1); register_into_callee(FAR)
void register_into_callee(size_t I) {
  if (I < Size)
    TRANSMIT(forward(I));
}

static NOINLINE size_t clampInternally(size_t I) {
  if (I < Size) {
    CLOBBER();
    return I;
  }
  return 0;
}

// LITMUS memory-secret: register_out_of_callee(1); register_out_of_callee(FAR)
void register_out_of_callee(size_t I) { TRANSMIT(Bytes[clampInternally(I)]); }

// It takes the state in a register, and has to hand it on in the stack pointer.
static NOINLINE void leaveInternally(size_t I) { plain_transmit_at(Bytes + I); }

// LITMUS memory-secret: register_then_plain(1); register_then_plain(FAR)
void register_then_plain(size_t I) {
  if (I < Size)
    leaveInternally(I);
}

// It has no register to spare, and so no state.
static NOINLINE uint64_t readWithFences(size_t I) {
  CLOBBER_REGISTERS();
  return Bytes[I];
}

// LITMUS memory-secret: register_to_fenced(1); register_to_fenced(FAR)
void register_to_fenced(size_t I) {
  if (I < Size)
    TRANSMIT(readWithFences(I));
}

// LITMUS memory-secret: heavy_block(1); heavy_block(FAR)
void heavy_block(size_t I) {
  if (I < Size) {
#pragma clang loop unroll(full)
    for (size_t N = 0; N != 70; ++N)
      TRANSMIT(*(volatile uint8_t *)&Bytes[I + N % 2]);
  }
}

// The second branch is right, but runs under the first.
// LITMUS register-secret: disarm_past_branch(99, 1, SECRET)
void disarm_past_branch(size_t I, size_t Go, uint64_t Value) {
  if (I < 16) {
    CLOBBER();
    if (Go)
      TRANSMIT(Value);
  }
}

// The move on the first edge must not count for the second.
// LITMUS register-secret: disarm_each_edge(1, 99, SECRET)
void disarm_each_edge(size_t I, size_t J, uint64_t Value) {
  if (I < 16) {
    CLOBBER();
    if (J < 16)
      TRANSMIT(Value);
  }
}

static const uint8_t *volatile Source = Bytes;

// A move on the edge does nothing about a value that was injected before it.
// LITMUS injected: disarm_after_load(1)
void disarm_after_load(size_t Go) {
  const uint8_t *P = Source;
  if (Go)
    TRANSMIT(*P);
}

// LITMUS injected: grouped_loads(Source, Source)
void grouped_loads(const uint8_t *const *P, const uint8_t *const *Q) {
  TRANSMIT(**P);
  TRANSMIT(**Q);
}
