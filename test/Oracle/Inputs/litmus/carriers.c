// The ways in which a secret travels from its load to where it is revealed.
// Everything stays within one function.
#include "litmus.h"

typedef uint64_t Pair __attribute__((vector_size(16), aligned(1)));

static volatile uint8_t Mailbox;

// LITMUS memory-secret: via_stack_slot(1); via_stack_slot(FAR)
void via_stack_slot(size_t I) {
  volatile uint8_t Slot = 0;
  if (I < Size)
    Slot = Bytes[I];
  TRANSMIT(Slot);
}

// LITMUS memory-secret: via_global(1); via_global(FAR)
void via_global(size_t I) {
  if (I < Size)
    Mailbox = Bytes[I];
  TRANSMIT(Mailbox);
}

// LITMUS memory-secret: via_alias(1, Words, Words);
//   via_alias(FAR, Words, Words)
void via_alias(size_t I, uint8_t *Out, const uint8_t *In) {
  if (I < Size) {
    *Out = Bytes[I];
    TRANSMIT(*In);
  }
}

// Stored through a pointer, reloaded from a constant address.
// LITMUS memory-secret: via_alias_of_global(1, Result);
//   via_alias_of_global(FAR, Result)
void via_alias_of_global(size_t I, uint8_t *Out) {
  if (I < Size) {
    *Out = Bytes[I];
    TRANSMIT(Result);
  }
}

// LITMUS memory-secret: via_branch(1); via_branch(FAR)
void via_branch(size_t I) {
  if (I < Size && Bytes[I] == 0)
    TRANSMIT(1);
}

// LITMUS memory-secret: via_setcc(1, 9); via_setcc(FAR, 9)
void via_setcc(size_t I, uint8_t Guess) {
  if (I < Size)
    TRANSMIT(Bytes[I] > Guess);
}

// LITMUS memory-secret: via_cmov(1, 3, 5); via_cmov(FAR, 3, 5)
void via_cmov(size_t I, size_t A, size_t B) {
  if (I < Size)
    TRANSMIT(__builtin_unpredictable(Bytes[I] & 1) ? A : B);
}

// LITMUS memory-secret: via_carry(1, 1); via_carry((HIDDEN - Words) / 8, 1)
void via_carry(size_t I, uint64_t Addend) {
  if (I < Size)
    TRANSMIT(((unsigned __int128)Words[I] + Addend) >> 64);
}

// LITMUS memory-secret: via_high_half(1, 9);
//   via_high_half((HIDDEN - Words) / 8, 9)
void via_high_half(size_t I, uint64_t Factor) {
  if (I < Size)
    TRANSMIT((unsigned __int128)Words[I] * Factor >> 64);
}

// A mask on the low bits alone would miss this one.
// LITMUS memory-secret: via_top_bits(1); via_top_bits((HIDDEN - Words) / 8)
void via_top_bits(size_t I) {
  if (I < Size) {
    uint64_t Value = Words[I];
    OPAQUE(Value);
    TRANSMIT(Value >> 56);
  }
}

// LITMUS memory-secret: via_sign_extension(1); via_sign_extension(FAR)
void via_sign_extension(size_t I) {
  if (I < Size) {
    int64_t Value = (int8_t)Bytes[I];
    OPAQUE(Value);
    TRANSMIT(Value >> 40);
  }
}

// LITMUS memory-secret: via_arithmetic(1, 3); via_arithmetic(FAR, 3)
void via_arithmetic(size_t I, unsigned Salt) {
  if (I < Size)
    TRANSMIT(((Bytes[I] + Bytes[I + 1] * 2) ^ Salt) + Bytes[I + 2] * 4);
}

// One use can be masked late; the other cannot.
// LITMUS memory-secret: via_second_use(1, 3); via_second_use(FAR, 3)
unsigned via_second_use(size_t I, unsigned Sum) {
  if (I < Size) {
    uint8_t Value = Bytes[I];
    Sum = Sum * 3 + Value;
    TRANSMIT(Value);
  }
  return Sum;
}

// LITMUS memory-secret: via_loaded_pointer(0); via_loaded_pointer(HIDDEN)
void via_loaded_pointer(const uint8_t *const *Link) {
  if ((uintptr_t)Link - (uintptr_t)Words < Size)
    Result = **Link;
}

// The pointer is loaded, and so masked, before the branch that goes wrong.
// LITMUS memory-secret: via_earlier_load(Words, Bytes, 1);
//   via_earlier_load(Words, HIDDEN, 0)
void via_earlier_load(const uint8_t *volatile *Cell, const uint8_t *P, int Ok) {
  *Cell = P;
  const uint8_t *Loaded = *Cell;
  if (Ok)
    TRANSMIT(*Loaded);
}

// LITMUS memory-secret: via_double(1); via_double((HIDDEN - Doubles) / 8)
void via_double(size_t I) {
  if (I < Size)
    TRANSMIT((int64_t)(Doubles[I] + 1.0) >> 56);
}

// LITMUS memory-secret: via_float_branch(1);
//   via_float_branch((HIDDEN - Doubles) / 8)
void via_float_branch(size_t I) {
  if (I < Size && Doubles[I] < 1.0)
    TRANSMIT(1);
}

// LITMUS memory-secret: via_vector(1); via_vector(FAR)
void via_vector(size_t I) {
  if (I < Size) {
    Pair Value = *(const Pair *)(Bytes + I);
    __asm__("" : "+x"(Value));
    TRANSMIT(Value[1]);
  }
}

// LITMUS memory-secret: via_x87(1); via_x87((HIDDEN - LongDoubles) / 16)
void via_x87(size_t I) {
  if (I < Size)
    TRANSMIT(LongDoubles[I] < 1.0L);
}

// LITMUS memory-secret: via_atomic_load(1); via_atomic_load(FAR)
void via_atomic_load(size_t I) {
  if (I < Size)
    TRANSMIT(__atomic_load_n(&Bytes[I], __ATOMIC_SEQ_CST));
}

// LITMUS memory-secret: via_atomic_add(1); via_atomic_add(FAR)
void via_atomic_add(size_t I) {
  if (I < Size)
    TRANSMIT(__atomic_fetch_add(&Bytes[I], 2, __ATOMIC_SEQ_CST));
}

// LITMUS memory-secret: via_atomic_exchange(1); via_atomic_exchange(FAR)
void via_atomic_exchange(size_t I) {
  if (I < Size)
    TRANSMIT(__atomic_exchange_n(&Bytes[I], 0, __ATOMIC_SEQ_CST));
}

// Only the flags carry the secret.
// LITMUS memory-secret: via_compare_exchange(1); via_compare_exchange(FAR)
void via_compare_exchange(size_t I) {
  if (I < Size)
    TRANSMIT(__sync_bool_compare_and_swap(&Bytes[I], 0, 0));
}

// LLVM makes a compare-and-exchange loop of this.
// LITMUS memory-secret: via_atomic_loop(1); via_atomic_loop(FAR)
void via_atomic_loop(size_t I) {
  if (I < Size)
    TRANSMIT(__atomic_fetch_xor(&Bytes[I], 6, __ATOMIC_SEQ_CST));
}

// The source of `rep movs` is an implicit operand.
// LITMUS memory-secret: via_string_copy(1); via_string_copy(FAR)
__attribute__((minsize)) void via_string_copy(size_t I) {
  static _Alignas(8) uint8_t Copy[136];
  if (I < Size) {
    __builtin_memcpy_inline(Copy, Bytes + I, sizeof Copy);
    CLOBBER();
    TRANSMIT(Copy[0]);
  }
}

// LITMUS memory-secret: via_thread_local(1); via_thread_local(FAR)
void via_thread_local(size_t I) {
  static _Thread_local volatile uint8_t Cell;
  if (I < Size)
    Cell = Bytes[I];
  TRANSMIT(Cell);
}

// Based on the stack pointer, yet not at a constant offset.
// LITMUS memory-secret: via_stack_array(1);
//   via_stack_array(HIDDEN - STACK + 512)
void via_stack_array(size_t I) {
  volatile uint8_t Local[16];
  Local[1] = 0;
  if (I < Size)
    TRANSMIT(Local[I]);
}

// LITMUS memory-secret: sink_store_address(1); sink_store_address(FAR)
void sink_store_address(size_t I) {
  if (I < Size)
    Probe[Bytes[I] * 64] = 0;
}

// LITMUS memory-secret: sink_prefetch(1); sink_prefetch(FAR)
void sink_prefetch(size_t I) {
  if (I < Size)
    __builtin_prefetch((const void *)&Probe[Bytes[I] * 64]);
}

// LITMUS memory-secret: sink_divisor(1, 99);
//   sink_divisor((HIDDEN - Words) / 8, 99)
void sink_divisor(size_t I, uint32_t Dividend) {
  if (I < Size)
    Result = Dividend / (uint32_t)(Words[I] | 1);
}

// LITMUS memory-secret: sink_square_root(1);
//   sink_square_root((HIDDEN - Doubles) / 8)
double sink_square_root(size_t I) {
  return I < Size ? __builtin_sqrt(Doubles[I]) : 0;
}

// More values are live than there are registers.
// LITMUS memory-secret: via_spill(1); via_spill(FAR)
void via_spill(size_t I) {
  if (I < Size) {
    uint8_t Value = Bytes[I];
    CLOBBER_REGISTERS();
    TRANSMIT(Value);
  }
}
