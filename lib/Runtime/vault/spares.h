// A bignum library allocates and frees thousands of small blocks for one
// signature, and each access of the run-time waits at a fence. So a small block
// that is freed is wiped and kept whole, on a list of its size. To the heap it
// is still in use, until that runs out of room.
//
// Threads are spread over several sets of lists. A thread takes a list for
// itself by swapping its head for Busy. Another that finds it so does not wait,
// but goes to the heap. So a fork at that moment costs the child only the list.

#ifndef FENCELINE_RUNTIME_VAULT_SPARES_H
#define FENCELINE_RUNTIME_VAULT_SPARES_H

#include "heap.h"

enum {
  SpareSetBits = 4,
  SpareSizes = 64,
  /// The largest size that has a list, without the header.
  LargestSpare = SpareSizes * Alignment,
  /// Set in the size of a spare block, so that it cannot be freed again.
  IsSpare = 2,
};

/// The first block's address, and above it the length of the list.
typedef uintptr_t Spares;
enum { Busy = 1, LengthShift = 56, MostSpares = 32 };

extern HIDDEN Spares __fenceline_vault_spares[SpareSizes << SpareSetBits];

HELPER Block *firstOf(Spares List) {
  return (Block *)(List & ((1ULL << LengthShift) - 1));
}

/// \p Size, from 1 to LargestSpare, is without the header. A Passage lies on
/// its thread's stack.
HELPER Spares *listOfSpares(const Passage *P, size_t Size) {
  const uint32_t GoldenRatio = 0x9e3779b9;
  size_t Set =
      (uint32_t)((uintptr_t)P >> 16) * GoldenRatio >> (32 - SpareSetBits);
  return &__fenceline_vault_spares[Set * SpareSizes + (Size - 1) / Alignment];
}

// NOLINTBEGIN(readability-non-const-parameter)
HELPER Spares seize(Spares *List) {
  return __atomic_exchange_n(List, Busy, __ATOMIC_ACQUIRE);
}

HELPER void letGo(Spares *List, Spares Value) {
  __atomic_store_n(List, Value, __ATOMIC_RELEASE);
}
// NOLINTEND(readability-non-const-parameter)

/// Behind the gate \p P: zeroed memory, or null if there is no spare block.
HELPER void *takeSpare(const Passage *P, size_t Size) {
  if (Size - 1 >= LargestSpare)
    return NULL;
  Spares *List = listOfSpares(P, Size), Head = seize(List);
  if (Head <= Busy) {
    if (!Head)
      letGo(List, Head);
    return NULL;
  }
  Block *B = firstOf(Head);
  letGo(List, (Spares)B->Next);
  B->Next = NULL;
  B->Size = roundUp(Size, Alignment) + HeaderSize + InUse;
  return &B->Next;
}

/// Behind the gate \p P: wipes and keeps a block, or returns false.
HELPER bool keepSpare(const Passage *P, void *Address) {
  size_t Size = usableSize(Address);
  if (Size - 1 >= LargestSpare)
    return false;
  Spares *List = listOfSpares(P, Size), Head = seize(List);
  if (Head == Busy)
    return false;
  if (Head >> LengthShift == MostSpares)
    return letGo(List, Head), false;
  Block *B = Address - HeaderSize;
  fillBytes(Address, 0, Size);
  B->Size = Size + HeaderSize + InUse + IsSpare;
  B->Next = (Block *)Head;
  letGo(List, (Spares)B | ((Head >> LengthShift) + 1) << LengthShift);
  return true;
}

#endif
