// The forms that a bounds check takes. Everything stays within one function.
#include "litmus.h"

// LITMUS memory-secret: guard_if(1); guard_if(FAR)
void guard_if(size_t I) {
  if (I < Size)
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_early_return(1); guard_early_return(FAR)
int guard_early_return(size_t I) {
  if (__builtin_expect(I >= Size, 1))
    return -1;
  TRANSMIT(Bytes[I]);
  return 0;
}

// LITMUS memory-secret: guard_scaled_index(1); guard_scaled_index(FAR / 2)
void guard_scaled_index(size_t I) {
  if (I < Size / 2)
    TRANSMIT(Bytes[2 * I]);
}

// LITMUS memory-secret: guard_mask_equality(1); guard_mask_equality(FAR)
void guard_mask_equality(size_t I) {
  if ((I & (Size - 1)) == I)
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_signed_range(1); guard_signed_range(FAR)
void guard_signed_range(long I) {
  if (I >= 0 && I < (long)Size)
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_sum(1, 2); guard_sum(FAR - 2, 2)
void guard_sum(size_t Offset, size_t I) {
  if (Offset + I < Size)
    TRANSMIT(Bytes[Offset + I]);
}

// LITMUS memory-secret: guard_overflow(1, 0); guard_overflow(FAR, 1 << 62)
void guard_overflow(size_t I, long Count) {
  long Total;
  if (!__builtin_mul_overflow(Count, 4, &Total))
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_flag_in_memory(1, Size);
//   guard_flag_in_memory(FAR, Words)
void guard_flag_in_memory(size_t I, const int *IsChecked) {
  if (*IsChecked)
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_remembered_index(0); guard_remembered_index(FAR)
void guard_remembered_index(size_t I) {
  static size_t LastGood;
  if (I == LastGood) {
    OPAQUE(I);
    TRANSMIT(Bytes[I]);
  }
  if (I < Size)
    LastGood = I;
}

// LITMUS memory-secret: guard_pointer_range(Bytes); guard_pointer_range(HIDDEN)
void guard_pointer_range(const uint8_t *P) {
  if ((uintptr_t)P >= (uintptr_t)Bytes &&
      (uintptr_t)P < (uintptr_t)Bytes + Size)
    TRANSMIT(*P);
}

// LITMUS memory-secret: guard_conditional_operator(1);
//   guard_conditional_operator(FAR)
void guard_conditional_operator(size_t I) { TRANSMIT(I < Size ? Bytes[I] : 0); }

// Needs two mispredictions at once.
// LITMUS memory-secret: guard_twice(1); guard_twice(FAR)
void guard_twice(size_t I) {
  if (I < Size) {
    CLOBBER();
    if (I < Size)
      TRANSMIT(Bytes[I]);
  }
}

// A correctly predicted branch must not clear the state.
// LITMUS memory-secret: guard_then_right_branch(1, 1);
//   guard_then_right_branch(FAR, 1)
void guard_then_right_branch(size_t I, int Verbose) {
  if (I < Size) {
    CLOBBER();
    if (Verbose)
      TRANSMIT(Bytes[I]);
  }
}

// LITMUS memory-secret: guard_either(1, 0); guard_either(FAR, 0)
void guard_either(size_t I, int Trusted) {
  if (Trusted || I < Size)
    TRANSMIT(Bytes[I]);
}

// Floating-point equality is two jumps on one comparison.
// LITMUS memory-secret: guard_float_unequal(1, 0); guard_float_unequal(FAR, 1)
void guard_float_unequal(size_t I, int Level) {
  if (Doubles[0] == Level)
    TRANSMIT(Bytes[I]);
}

// Here only the jump on parity is wrong.
// LITMUS memory-secret: guard_float_unordered(1, 0);
//   guard_float_unordered(FAR, -1)
void guard_float_unordered(size_t I, uint64_t Bits) {
  if (Doubles[0] == __builtin_bit_cast(double, Bits))
    TRANSMIT(Bytes[I]);
}

// LITMUS memory-secret: guard_wide_compare(1, 0); guard_wide_compare(FAR, 0)
void guard_wide_compare(size_t Low, size_t High) {
  if (((unsigned __int128)High << 64 | Low) < Size)
    TRANSMIT(Bytes[Low]);
}

// The wrong path never returns, so it has no epilogue to rely on.
// LITMUS memory-secret: guard_noreturn(FAR)
void guard_noreturn(size_t I) {
  if (I < Size) {
    TRANSMIT(Bytes[I]);
    __builtin_trap();
  }
}

// LITMUS memory-secret: join_pointers(1); join_pointers(FAR)
void join_pointers(size_t I) {
  const uint8_t *P = Bytes;
  if (I < Size) {
    P += I;
    OPAQUE(P);
  }
  TRANSMIT(*P);
}

// LITMUS memory-secret: join_values(1); join_values(FAR)
void join_values(size_t I) {
  uint8_t Value = 0;
  if (I < Size)
    Value = Bytes[I];
  else
    Result = 1;
  CLOBBER();
  TRANSMIT(Value);
}

// LITMUS memory-secret: loop_zero_rounds(Bytes, 2); loop_zero_rounds(HIDDEN, 0)
void loop_zero_rounds(const uint8_t *P, size_t Count) {
#pragma nounroll
  for (size_t I = 0; I < Count; ++I)
    TRANSMIT(P[I]);
}

// LITMUS memory-secret: loop_extra_round(FAR, 1)
void loop_extra_round(size_t Stride, size_t Count) {
  const uint8_t *P = Bytes - Stride;
#pragma nounroll
  do {
    P += Stride;
    TRANSMIT(*P);
  } while (--Count);
}

// LITMUS memory-secret: loop_backwards(2); loop_backwards(FAR + 8)
void loop_backwards(size_t I) {
  if (I < Size)
#pragma nounroll
    while (I--)
      TRANSMIT(Bytes[I]);
}

// The load is before the branch in the text, and after it in time.
// LITMUS memory-secret: loop_carried_pointer(1, 1);
//   loop_carried_pointer(FAR, 1)
void loop_carried_pointer(size_t I, int Rounds) {
  const uint8_t *P = Bytes;
  uint8_t Last;
#pragma nounroll
  do {
    Last = *P;
    P = Bytes + I;
    CLOBBER();
  } while (--Rounds > 0);
  TRANSMIT(Last);
}

// The loop is what brings the index into bounds.
// LITMUS memory-secret: loop_early_exit(FAR)
void loop_early_exit(size_t I) {
#pragma nounroll
  while (I >= Size) {
    I >>= 24;
    CLOBBER();
  }
  TRANSMIT(Bytes[I]);
}
