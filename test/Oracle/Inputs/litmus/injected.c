// No branch needs to be mispredicted: a load returns the wrong value.
#include "litmus.h"

static const uint8_t *volatile Source = Bytes;
static void (*volatile Callback)(void) = plain_nothing;

// LITMUS injected: inject_pointer()
void inject_pointer(void) { TRANSMIT(*Source); }

// LITMUS injected: inject_index(Words)
void inject_index(const size_t *I) { TRANSMIT(Bytes[*I]); }

// LITMUS injected: inject_store_address()
void inject_store_address(void) { Probe[*Source * 64] = 0; }

// LITMUS injected: inject_branch()
void inject_branch(void) {
  if (*Source)
    Result = 1;
}

// LITMUS injected: inject_return()
void inject_return(void) {}

// LITMUS injected: inject_call_target()
void inject_call_target(void) {
  Callback();
  CLOBBER();
}

// The load is folded into the jump.
// LITMUS injected: inject_jump_through_memory(Callback)
void inject_jump_through_memory(void (**Slot)(void)) { (*Slot)(); }

// LITMUS injected: inject_goto_table(1)
void inject_goto_table(size_t Op) {
  static void *const Labels[] = {&&Set, &&Done};
  goto *Labels[Op];
Set:
  Result = 1;
Done:;
}

// LITMUS injected: inject_spill_slot(Bytes)
void inject_spill_slot(const uint8_t *P) {
  CLOBBER_REGISTERS();
  TRANSMIT(*P);
}

NOINLINE static void savesRegisters(void) { CLOBBER_REGISTERS(); }

// The pointer comes back from the callee's `pop`.
// LITMUS injected: inject_saved_register(Bytes)
void inject_saved_register(const uint8_t *P) {
  savesRegisters();
  TRANSMIT(*P);
}

// LITMUS injected: inject_plain_argument()
void inject_plain_argument(void) { plain_transmit_at(Source); }

// LITMUS injected: inject_copy_source(8)
void inject_copy_source(size_t Length) {
  memcpy(Words + 8, Source, Length);
  TRANSMIT(Words[8]);
}

// LITMUS injected: bypass_index_reset(FAR, Words, Words)
void bypass_index_reset(size_t I, volatile size_t *Out,
                        const volatile size_t *In) {
  *Out = I;
  *Out = 0;
  TRANSMIT(Bytes[*In]);
}

// LITMUS injected: bypass_wiped_key()
void bypass_wiped_key(void) {
  volatile uint64_t *Word = Key;
  *Word = 0;
  TRANSMIT(*Word);
}

// LITMUS injected: bypass_into_division(SECRET, 7)
uint32_t bypass_into_division(uint32_t Value, uint32_t Divisor) {
  volatile uint32_t Slot = Value;
  Slot = 1;
  return Slot / Divisor;
}

// A wrong mask lets the secret through to the division.
// LITMUS injected: inject_mask_before_division(SECRET, Words, 7)
uint64_t inject_mask_before_division(uint64_t Value, const uint64_t *Mask,
                                     uint32_t Divisor) {
  return (uint32_t)((Value & *Mask) >> 24) / Divisor;
}

// LITMUS injected: inject_mask_before_square_root(SECRET, Words)
double inject_mask_before_square_root(uint64_t Value, const uint64_t *Mask) {
  return __builtin_sqrt(__builtin_bit_cast(double, Value &*Mask));
}

// The load is folded into the `and`.
// LITMUS injected: inject_folded_operand(SECRET, Words)
void inject_folded_operand(uint64_t Value, const uint64_t *Mask) {
  TRANSMIT((Value & *Mask) >> 40);
}
