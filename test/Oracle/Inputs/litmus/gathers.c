// Loads whose addresses are in a vector register.
// FLAGS: -mavx2
#include "litmus.h"

// The builtins, since <immintrin.h> takes longer to parse than all the rest.
typedef long long Quads __attribute__((vector_size(32)));
typedef long long TwoQuads __attribute__((vector_size(16)));
typedef int Ints __attribute__((vector_size(16)));

// LITMUS memory-secret: gather_far_index(1); gather_far_index(FAR)
void gather_far_index(long long I) {
  if ((size_t)I < Size) {
    Quads Values = __builtin_ia32_gatherq_q256(
        (Quads){0}, (const void *)Bytes, (Quads){I, I, I, I}, ~(Quads){0}, 1);
    TRANSMIT(Values[3]);
  }
}

// With no base register, only the vector can be masked.
// LITMUS memory-secret: gather_pointers(Bytes, 1); gather_pointers(HIDDEN, 0)
void gather_pointers(long long P, int Ok) {
  if (Ok) {
    TwoQuads Values = __builtin_ia32_gatherq_q(
        (TwoQuads){0}, 0, (TwoQuads){P, P}, ~(TwoQuads){0}, 1);
    TRANSMIT(Values[1]);
  }
}

// LITMUS memory-secret: gather_far_base(Bytes, 1); gather_far_base(HIDDEN, 0)
void gather_far_base(const int *P, int Ok) {
  if (Ok)
    TRANSMIT(__builtin_ia32_gatherd_d((Ints){0}, P, (Ints){0, 1, 2, 3},
                                      ~(Ints){0}, 4)[2]);
}

// LITMUS memory-secret: gather_as_sink(1); gather_as_sink(FAR)
void gather_as_sink(size_t I) {
  if (I < Size) {
    Ints Offsets;
    __builtin_memcpy(&Offsets, Bytes + I, sizeof Offsets);
    Result = __builtin_ia32_gatherd_d((Ints){0}, (const void *)Probe,
                                      Offsets & 0xfc0, ~(Ints){0}, 1)[0];
  }
}

// LITMUS register-secret: gather_register_secret(1, 1);
//   gather_register_secret(SECRET, 0)
void gather_register_secret(int Value, int IsPublic) {
  Ints Offsets = (Ints){Value, Value, Value, Value} & 0xfc0;
  __asm__ volatile("" : "+x"(Offsets));
  if (IsPublic)
    Result = __builtin_ia32_gatherd_d((Ints){0}, (const void *)Probe, Offsets,
                                      ~(Ints){0}, 1)[0];
}
