// Stores on a wrong path that redirect what follows (Spectre v1.1 and v1.2).
#include "litmus.h"

static const uint8_t *volatile Cursor = Bytes;
static void (*volatile Hook)(void) = plain_nothing;
const uint8_t *const ReadOnlyPointer = Bytes;
void (*const ReadOnlyHook)(void) = plain_nothing;

// LITMUS memory-secret: store_return_address(1, 0);
//   store_return_address((STACK - Words) / 8, plain_gadget)
void store_return_address(size_t I, uint64_t Value) {
  if (I < Size)
    Words[I] = Value;
}

// Aims at where a poisoned stack pointer will look for the return address.
// LITMUS memory-secret: store_poisoned_stack(1, 0, 0);
//   store_poisoned_stack((STACK - Words) / 8, ((STACK | -1 << 47) - Words) / 8,
//     plain_gadget)
void store_poisoned_stack(size_t I, size_t J, uint64_t Value) {
  if ((I | J) < Size)
    Words[I] = Words[J] = Value;
}

// LITMUS memory-secret: store_data_pointer(1, 0);
//   store_data_pointer((Cursor - Words) / 8, HIDDEN)
void store_data_pointer(size_t I, uint64_t Value) {
  if (I < Size)
    Words[I] = Value;
  CLOBBER();
  TRANSMIT(*Cursor);
}

// LITMUS memory-secret: store_function_pointer(1, 0);
//   store_function_pointer((Hook - Words) / 8, plain_gadget)
void store_function_pointer(size_t I, uint64_t Value) {
  if (I < Size)
    Words[I] = Value;
  CLOBBER();
  Hook();
}

// LITMUS memory-secret: store_read_only_data(1, 0, ReadOnlyPointer);
//   store_read_only_data((ReadOnlyPointer - Words) / 8, HIDDEN,
//     ReadOnlyPointer)
void store_read_only_data(size_t I, uint64_t Value, const uint8_t *const *P) {
  if (I < Size)
    Words[I] = Value;
  CLOBBER();
  TRANSMIT(**P);
}

// LITMUS memory-secret: store_read_only_table(1, 0, ReadOnlyHook);
//   store_read_only_table((ReadOnlyHook - Words) / 8, plain_gadget,
//     ReadOnlyHook)
void store_read_only_table(size_t I, uint64_t Value, void (*const *P)(void)) {
  if (I < Size)
    Words[I] = Value;
  CLOBBER();
  (*P)();
}

// Writes zero over each stack slot in turn. One of them holds the state.
// LITMUS memory-secret: store_spilled_state(1, 1);
//   store_spilled_state((SLOT - Words) / 8, FAR)
void store_spilled_state(size_t I, size_t J) {
  if (I < Size) {
    CLOBBER_REGISTERS();
    Words[I] = 0;
    CLOBBER_REGISTERS();
    TRANSMIT(Bytes[J]);
  }
}

// The same with an atomic store, which is a different instruction.
// LITMUS memory-secret: store_spilled_state_atomic(Words, 1);
//   store_spilled_state_atomic(SLOT, FAR)
void store_spilled_state_atomic(uint64_t *P, size_t J) {
  if (J < Size) {
    CLOBBER_REGISTERS();
    __atomic_store_n(P, 0, __ATOMIC_SEQ_CST);
    CLOBBER_REGISTERS();
    TRANSMIT(Bytes[J]);
  }
}

// Replaces an index that may already have been masked and spilled.
// LITMUS memory-secret: store_spilled_index(Words, 1, 0, 1);
//   store_spilled_index(SLOT, 1, FAR, 0)
void store_spilled_index(size_t *P, size_t J, size_t Value, int Ok) {
  if (Ok) {
    TRANSMIT(Bytes[J]);
    CLOBBER_REGISTERS();
    *P = Value;
    CLOBBER_REGISTERS();
    TRANSMIT(Bytes[J]);
  }
}

// Masked addresses are all alike, so a masked load may read what a masked store
// wrote. Its result is then the attacker's, and no safe address.
// LITMUS memory-secret: store_masked_meets_load(Words, Words, Bytes, 1);
//   store_masked_meets_load(Words, Words, HIDDEN, 0)
void store_masked_meets_load(const uint8_t **Out, const uint8_t **In,
                             const uint8_t *Value, int Ok) {
  if (Ok) {
    *Out = Value;
    if (**In)
      TRANSMIT(1);
  }
}

// Adding one turns all ones into zero.
// LITMUS memory-secret: store_in_place(Words, 1); store_in_place(SLOT, FAR)
void store_in_place(uint64_t *P, size_t J) {
  if (J < Size) {
    CLOBBER_REGISTERS();
    *P += 1;
    CLOBBER_REGISTERS();
    TRANSMIT(Bytes[J]);
  }
}
