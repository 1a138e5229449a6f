// Functions hardened by hand with fenceline.h, and built without the plugin.
// -DUNPROTECTED takes the calls out, to show that they are what holds.
#include "litmus.h"

#ifdef UNPROTECTED
#define fenceline_barrier()
#define fenceline_clamp_index(Index, Size) (Index)
#define fenceline_mask_value(Value, Condition) (Value)
#else
#include <fenceline.h>
#endif

// LITMUS memory-secret: manual_barrier(1); manual_barrier(FAR)
void manual_barrier(size_t I) {
  if (I < Size) {
    fenceline_barrier();
    TRANSMIT(Bytes[I]);
  }
}

// The optimiser knows that the index is in bounds, and must not use that.
// LITMUS memory-secret: manual_clamp(1); manual_clamp(FAR)
void manual_clamp(size_t I) {
  if (I < Size)
    TRANSMIT(Bytes[fenceline_clamp_index(I, Size)]);
}

// LITMUS memory-secret: manual_clamp_constant(1); manual_clamp_constant(FAR)
void manual_clamp_constant(size_t I) {
  if (I < 16)
    TRANSMIT(Bytes[fenceline_clamp_index(I, 16)]);
}

// A clamp by sign bit fails for an index above 2^63.
// LITMUS memory-secret: manual_clamp_huge(Bytes, 1);
//   manual_clamp_huge(HIDDEN + 8 + (1 << 62), -(1 << 62) - 8)
void manual_clamp_huge(const uint8_t *Array, size_t I) {
  if (I < Size)
    TRANSMIT(Array[fenceline_clamp_index(I, Size)]);
}

// LITMUS memory-secret: manual_clamp_in_loop(1, 2);
//   manual_clamp_in_loop(FAR, 2)
void manual_clamp_in_loop(size_t I, size_t Count) {
  for (size_t End = I + Count; I < End && I < Size; ++I)
    TRANSMIT(Bytes[fenceline_clamp_index(I, Size)]);
}

// LITMUS memory-secret: manual_mask_loaded(1); manual_mask_loaded(FAR)
void manual_mask_loaded(size_t I) {
  if (I < Size)
    TRANSMIT(fenceline_mask_value(Bytes[I], I < Size));
}

// LITMUS memory-secret: manual_mask_pointer(Bytes, 1);
//   manual_mask_pointer(HIDDEN, 0)
void manual_mask_pointer(const uint8_t *P, int Tag) {
  if (Tag == 1)
    TRANSMIT(*fenceline_mask_value(P, Tag == 1));
}

// LITMUS register-secret: manual_mask_held(1, 1); manual_mask_held(SECRET, 0)
void manual_mask_held(uint64_t Value, int IsPublic) {
  if (IsPublic)
    TRANSMIT(fenceline_mask_value(Value, IsPublic) >> 56);
}

// LITMUS register-secret: manual_mask_range(1, 3);
//   manual_mask_range(SECRET, 99)
void manual_mask_range(uint32_t Value, long Level) {
  if (Level >= 0 && Level < 8)
    TRANSMIT(fenceline_mask_value(Value, Level >= 0 && Level < 8));
}
