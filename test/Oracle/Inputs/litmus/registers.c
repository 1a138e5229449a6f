// The secret is at hand before the misprediction: no load needs to go astray.
#include "litmus.h"

// LITMUS register-secret: held_load_address(1, 1); held_load_address(SECRET, 0)
void held_load_address(uint64_t Value, int IsPublic) {
  if (IsPublic)
    TRANSMIT(Value);
}

// LITMUS register-secret: held_store_address(1, 1);
//   held_store_address(SECRET, 0)
void held_store_address(uint8_t Value, int IsPublic) {
  if (IsPublic)
    Probe[Value * 64] = 0;
}

// LITMUS register-secret: held_prefetch(1, 1); held_prefetch(SECRET, 0)
void held_prefetch(const void *P, int IsPublic) {
  if (IsPublic)
    __builtin_prefetch(P);
}

// LITMUS register-secret: held_cache_flush(Bytes, 1);
//   held_cache_flush(SECRET, 0)
void held_cache_flush(const void *P, int IsPublic) {
  if (IsPublic)
    __builtin_ia32_clflush(P);
}

// LITMUS register-secret: held_branch(1, 1); held_branch(SECRET, 0)
void held_branch(uint64_t Value, int IsPublic) {
  if (IsPublic) {
    CLOBBER();
    if (Value & 4)
      Result = 1;
  }
}

// LITMUS register-secret: held_float_branch(1, 1); held_float_branch(SECRET, 0)
void held_float_branch(uint64_t Bits, int IsPublic) {
  double Value = __builtin_bit_cast(double, Bits);
  __asm__ volatile("" : "+x"(Value));
  if (IsPublic) {
    CLOBBER();
    if (Value == 0)
      Result = 1;
  }
}

// The branch on the secret is made by instruction selection.
// LITMUS register-secret: held_select(1, 1); held_select(SECRET, 0)
void held_select(uint64_t Value, int IsPublic) {
  if (IsPublic) {
    double A = Doubles[0], B = Doubles[1];
    __asm__ volatile("" : "+x"(A), "+x"(B));
    Doubles[2] = Value ? A : B;
  }
}

// LITMUS register-secret: held_jump_table(1, 1); held_jump_table(SECRET, 0)
void held_jump_table(unsigned Value, int IsPublic) {
  if (!IsPublic)
    return;
  switch (Value & 3) {
  case 0:
    __asm__ volatile("# 0");
    break;
  case 1:
    __asm__ volatile("# 1");
    break;
  case 2:
    __asm__ volatile("# 2");
    break;
  case 3:
    __asm__ volatile("# 3");
  }
}

// LITMUS register-secret: held_call_target(plain_nothing, 1);
//   held_call_target(SECRET, 0)
void held_call_target(void (*Callee)(void), int IsPublic) {
  if (IsPublic)
    Callee();
}

// LITMUS register-secret: held_dividend(1, 1, 7); held_dividend(SECRET, 0, 7)
uint32_t held_dividend(uint32_t Value, int IsPublic, uint32_t Divisor) {
  return IsPublic ? Value / Divisor : 0;
}

// LITMUS register-secret: held_divisor(1, 1, 7); held_divisor(SECRET, 0, 7)
int64_t held_divisor(int64_t Value, int IsPublic, int64_t Dividend) {
  return IsPublic ? Dividend % Value : 0;
}

// LITMUS register-secret: held_square_root(1, 1); held_square_root(SECRET, 0)
double held_square_root(uint64_t Bits, int IsPublic) {
  if (!IsPublic)
    return 0;
  OPAQUE(Bits);
  return __builtin_sqrt(__builtin_bit_cast(double, Bits));
}

// LITMUS register-secret: held_float_division(1, 1);
//   held_float_division(SECRET, 0)
float held_float_division(int Value, int IsPublic) {
  if (!IsPublic)
    return 0;
  OPAQUE(Value);
  return 3.0f / Value;
}

// LITMUS register-secret: held_x87_division(1, 1); held_x87_division(SECRET, 0)
void held_x87_division(int Value, int IsPublic) {
  if (IsPublic)
    LongDoubles[8] = 3.0L / Value;
}

// The secret sets the stack pointer, which later accesses reveal.
// LITMUS register-secret: held_alloca_size(1, 1); held_alloca_size(SECRET, 0)
void held_alloca_size(uint8_t Length, int IsPublic) {
  if (IsPublic) {
    void *Scratch = __builtin_alloca(Length);
    OPAQUE(Scratch);
    plain_nothing();
  }
}

// LITMUS register-secret: held_in_stack_slot(1, 1);
//   held_in_stack_slot(SECRET, 0)
void held_in_stack_slot(uint64_t Value, int IsPublic) {
  volatile uint64_t Slot = Value;
  if (IsPublic)
    TRANSMIT(Slot);
}

// LITMUS register-secret: held_in_global(0)
void held_in_global(int MayReveal) {
  if (MayReveal)
    TRANSMIT(Key[1]);
}

// The comparison reads the secret straight from memory.
// LITMUS register-secret: held_in_global_branch(0)
void held_in_global_branch(int MayReveal) {
  if (MayReveal && Key[1] == 0)
    Result = 1;
}

// LITMUS register-secret: held_in_global_divisor(0, 7)
uint32_t held_in_global_divisor(int MayReveal, uint32_t Dividend) {
  return MayReveal ? Dividend / (uint32_t)Key[1] : 0;
}

// Read on the right path, so a mask on the load does nothing.
// LITMUS register-secret: held_after_load(Bytes, 1); held_after_load(HIDDEN, 0)
void held_after_load(const volatile uint8_t *P, int IsPublic) {
  uint8_t Value = *P;
  if (IsPublic)
    TRANSMIT(Value);
}

// One round too few leaves the secret unblinded.
// LITMUS register-secret: held_loop_exit(SECRET, 2)
void held_loop_exit(uint64_t Value, int Rounds) {
#pragma nounroll
  do {
    Value >>= 32;
    OPAQUE(Value);
  } while (--Rounds);
  TRANSMIT(Value);
}

NOINLINE void revealHeld(uint64_t Value) { TRANSMIT(Value); }

// LITMUS register-secret: held_into_callee(1, 1); held_into_callee(SECRET, 0)
void held_into_callee(uint64_t Value, int IsPublic) {
  if (IsPublic)
    revealHeld(Value);
}

// LITMUS register-secret: held_into_plain(1, 1); held_into_plain(SECRET, 0)
void held_into_plain(uint64_t Value, int IsPublic) {
  if (IsPublic)
    plain_transmit(Value);
}

// LITMUS register-secret: held_float_into_plain(1, 1);
//   held_float_into_plain(SECRET, 0)
void held_float_into_plain(uint64_t Bits, int IsPublic) {
  double Value = __builtin_bit_cast(double, Bits);
  __asm__ volatile("" : "+x"(Value));
  if (IsPublic)
    plain_transmit_double(Value);
}

// LITMUS register-secret: held_copy_length(1, 1); held_copy_length(SECRET, 0)
void held_copy_length(size_t Length, int IsPublic) {
  if (IsPublic)
    memcpy(Words, Bytes, Length & 7);
}

static uint64_t keepIfPublic(size_t Value, size_t IsPublic) {
  if (!IsPublic)
    return 0;
  OPAQUE(Value);
  return Value;
}

// LITMUS register-secret: held_return_to_plain(1, 1);
//   held_return_to_plain(SECRET, 0)
void held_return_to_plain(size_t Value, size_t IsPublic) {
  plain_call(keepIfPublic, Value, IsPublic);
}

NOINLINE static uint32_t echo(uint32_t Value) {
  OPAQUE(Value);
  return Value;
}

// LITMUS register-secret: held_at_return_site(SECRET)
void held_at_return_site(uint32_t Value) {
  Result = echo(Value);
  TRANSMIT(echo(1));
}

// Nothing between the return site and the division touches memory.
// LITMUS register-secret: held_division_at_return_site(SECRET, 7)
uint32_t held_division_at_return_site(uint32_t Value, uint32_t Divisor) {
  Result = echo(Value);
  return echo(1) / Divisor;
}

// LITMUS register-secret: held_at_indirect_target(0, 1);
//   held_at_indirect_target(1, SECRET)
void held_at_indirect_target(size_t Op, uint64_t Value) {
  static void *const Labels[] = {&&Reveal, &&Keep, &&Done};
  goto *Labels[Op];
Reveal:
  TRANSMIT(Value);
  return;
Keep:
  Result = Value;
Done:;
}
