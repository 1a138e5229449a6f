// Functions hardened by hand with fenceline.h, and built without the plugin.
// -DUNPROTECTED takes the calls out, to show that they are what holds.
#include "litmus.h"

#ifdef UNPROTECTED
#define fenceline_barrier()
#define fenceline_clamp_index(Index, Size) (Index)
#define fenceline_guard int
#define fenceline_below(A, B) ((size_t)(A) < (B))
#define fenceline_equal(A, B) ((A) == (B))
#define fenceline_both(A, B) ((A) && (B))
#define fenceline_holds(Guard) (Guard)
#define fenceline_mask_value(Value, Guard) (Value)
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
  fenceline_guard InBounds = fenceline_below(I, Size);
  if (fenceline_holds(InBounds))
    TRANSMIT(fenceline_mask_value(Bytes[I], InBounds));
}

// LITMUS memory-secret: manual_mask_pointer(Bytes, 1);
//   manual_mask_pointer(HIDDEN, 0)
void manual_mask_pointer(const uint8_t *P, int Tag) {
  fenceline_guard IsPointer = fenceline_equal(Tag, 1);
  if (fenceline_holds(IsPointer))
    TRANSMIT(*fenceline_mask_value(P, IsPointer));
}

// LITMUS register-secret: manual_mask_held(1, 1); manual_mask_held(SECRET, 0)
void manual_mask_held(uint64_t Value, int IsPublic) {
  fenceline_guard MayShow = fenceline_below(0, IsPublic);
  if (fenceline_holds(MayShow))
    TRANSMIT(fenceline_mask_value(Value, MayShow) >> 56);
}

// LITMUS register-secret: manual_mask_range(1, 3);
//   manual_mask_range(SECRET, 99)
void manual_mask_range(uint32_t Value, long Level) {
  fenceline_guard InRange =
      fenceline_both(fenceline_below(0, Level), fenceline_below(Level, 8));
  if (fenceline_holds(InRange))
    TRANSMIT(fenceline_mask_value(Value, InRange));
}
