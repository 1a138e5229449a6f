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
  /// In place of its size, a spare block has the rest of its list and these
  /// bits. So it cannot be freed again, and its neighbours leave it alone.
  SpareMark = InUse | 2,
};

/// The first block's address, and above it the length of the list.
typedef uintptr_t Spares;
enum { Busy = 1, LengthShift = 56, MostSpares = 32 };

typedef struct {
  /// A copy of fixedSlot(), which costs one load. Zero until the heap is used.
  long Slot;
  _Alignas(64) Spares Lists[SpareSizes << SpareSetBits];
} AllSpares;

extern HIDDEN AllSpares __fenceline_vault_spares;
#define SPARES __fenceline_vault_spares

/// A branch waits at a fence too, so this keeps the compiler from making one
/// for each part of \p Condition.
HELPER bool allAtOnce(unsigned Condition) {
  __asm__("" : "+r"(Condition));
  return Condition;
}

/// CURRENT, or null where that takes a search.
HELPER const Passage *quickPassage(void) {
  long Slot = SPARES.Slot, Mask = Slot >> 63;
  __asm__("" : "+r"(Mask));
  return (const Passage *)((uintptr_t)*passageAt(Slot) & Mask);
}

HELPER Block *firstOf(Spares List) {
  return (Block *)(List & ((1ULL << LengthShift) - 1));
}

HELPER Spares restOf(Spares List) { return firstOf(List)->Size - SpareMark; }

/// \p Size, from 1 to LargestSpare, is without the header. A Passage lies on
/// its thread's stack.
HELPER Spares *listOfSpares(const Passage *P, size_t Size) {
  const uint32_t GoldenRatio = 0x9e3779b9;
  size_t Set =
      (uint32_t)((uintptr_t)P >> 16) * GoldenRatio >> (32 - SpareSetBits);
  return &SPARES.Lists[Set * SpareSizes + (Size - 1) / Alignment];
}

// NOLINTBEGIN(readability-non-const-parameter)
HELPER Spares seize(Spares *List) {
  return __atomic_exchange_n(List, Busy, __ATOMIC_ACQUIRE);
}

HELPER void letGo(Spares *List, Spares Value) {
  __atomic_store_n(List, Value, __ATOMIC_RELEASE);
}
// NOLINTEND(readability-non-const-parameter)

/// Zeroed memory; null if there is no spare block, or no gate \p P.
HELPER void *takeSpare(const Passage *P, size_t Size) {
  if (!allAtOnce((P != NULL) & (Size - 1 < LargestSpare)))
    return NULL;
  Spares *List = listOfSpares(P, Size), Head = seize(List);
  if (__builtin_expect(Head <= Busy, false)) {
    if (!Head)
      letGo(List, Head);
    return NULL;
  }
  Block *B = firstOf(Head);
  letGo(List, restOf(Head));
  B->Size = roundUp(Size, Alignment) + HeaderSize + InUse;
  return (void *)&B->Next;
}

/// Wipes and keeps \p Address, if it is a small block in use that is not the
/// heap's last, its list has room, and there is a gate \p P.
HELPER bool keepSpare(const Passage *P, void *Address) {
  Block *B = Address - HeaderSize;
  size_t Room = roomFrom(B);
  if (!allAtOnce((P != NULL) & mayStartBlock(Room)))
    return false;
  size_t Whole = B->Size - InUse, Size = Whole - HeaderSize;
  if (!allAtOnce((Size % Alignment == 0) & (Size - 1 < LargestSpare) &
                 (Whole < Room)))
    return false;
  bool IsBlock = blockAt(B, Whole)->SizeBefore == Whole;
  Spares *List = listOfSpares(P, Size), Head = seize(List);
  if (!allAtOnce(IsBlock & (Head != Busy) &
                 (Head >> LengthShift < MostSpares))) {
    if (Head != Busy)
      letGo(List, Head);
    return false;
  }
  fillBytes(Address, 0, Size);
  B->Size = Head + SpareMark;
  letGo(List, (Spares)B | ((Head >> LengthShift) + 1) << LengthShift);
  return true;
}

#endif
