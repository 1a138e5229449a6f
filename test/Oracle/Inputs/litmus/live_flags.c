// Loads between the instruction that sets the flags and the one that reads
// them, where BMI2 allows a mask that leaves the flags alone.
// FLAGS: -mbmi2
#include "litmus.h"

// LITMUS memory-secret: flags_carry_chain(Words, 1);
//   flags_carry_chain(HIDDEN, 0)
void flags_carry_chain(const unsigned __int128 *P, int Ok) {
  if (Ok) {
    unsigned __int128 Sum = *P + *(const unsigned __int128 *)Words;
    TRANSMIT(Sum >> 64);
    Result = Sum;
  }
}

// LITMUS memory-secret: flags_carry_in(Words, Words, 1, 1);
//   flags_carry_in(Words, HIDDEN, 1, 0)
void flags_carry_in(const volatile unsigned long long *Low,
                    const volatile unsigned long long *High, uint64_t Addend,
                    int Ok) {
  if (Ok) {
    unsigned long long Sum;
    unsigned char Carry = __builtin_ia32_addcarryx_u64(0, *Low, Addend, &Sum);
    __builtin_ia32_addcarryx_u64(Carry, *High, Addend, &Sum);
    TRANSMIT(Sum);
  }
}

// One comparison feeds two branches, with the load between them.
// LITMUS memory-secret: flags_three_way(1); flags_three_way(FAR)
void flags_three_way(size_t I) {
  size_t Last = Size - 1;
  if (I <= Last) {
    uint8_t Value = ((volatile uint8_t *)Bytes)[I];
    TRANSMIT(I == Last ? 0 : Value);
  }
}

// A shift by 63 leaves the top bit of a 64-bit value.
// LITMUS memory-secret: flags_top_bit(1); flags_top_bit((HIDDEN - Words) / 8)
void flags_top_bit(size_t I) {
  size_t Last = Size - 1;
  if (I <= Last) {
    uint64_t Value = ((volatile uint64_t *)Words)[I];
    TRANSMIT(I == Last ? 0 : Value);
  }
}

// That bit would also survive in an address.
// LITMUS register-secret: flags_address_top_bit(Words, 1);
//   flags_address_top_bit(SECRET, 99)
void flags_address_top_bit(const volatile uint64_t *P, size_t I) {
  size_t Last = Size - 1;
  if (I <= Last) {
    uint64_t Value = *P;
    Result = I == Last ? I : Value;
  }
}
