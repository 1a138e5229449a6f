// The vault's allocator. Blocks lie end to end, and each knows its own size and
// that of the one before it, so a freed block merges with its free neighbours.
// Free blocks are listed by the logarithm of their size, and hold only zeros
// past their links. Small blocks mostly take the short way of spares.h.

#include "spares.h"
#include <malloc.h>

struct {
  Block *Free[64];
  /// A bit for each list that is not empty.
  uint64_t Listed;
  bool IsReady;
} __fenceline_vault_heap;
#define HEAP __fenceline_vault_heap

HELPER unsigned listFor(size_t Size) { return 63 - __builtin_clzll(Size); }

void __fenceline_vault_list_block(Block *B, size_t Size) {
  unsigned List = listFor(Size);
  setSize(B, Size, 0);
  B->Previous = NULL;
  B->Next = HEAP.Free[List];
  if (B->Next)
    B->Next->Previous = B;
  HEAP.Free[List] = B;
  HEAP.Listed |= 1ULL << List;
}

void __fenceline_vault_unlist_block(Block *B) {
  unsigned List = listFor(B->Size);
  *(B->Previous ? &B->Previous->Next : &HEAP.Free[List]) = B->Next;
  if (B->Next)
    B->Next->Previous = B->Previous;
  if (!HEAP.Free[List])
    HEAP.Listed &= ~(1ULL << List);
  B->Next = B->Previous = NULL;
}

/// Any block of a later list fits. Its own list is searched only if the first
/// block there does not, and there is no later one.
HELPER Block *findBlock(size_t Size) {
  Block *B = HEAP.Free[listFor(Size)];
  uint64_t Later = HEAP.Listed & (~1ULL << listFor(Size));
  if (Later && !(B && B->Size >= Size))
    return HEAP.Free[__builtin_ctzll(Later)];
  while (B && B->Size < Size)
    B = B->Next;
  return B;
}

__attribute__((noinline)) void *__fenceline_vault_carve(size_t Wanted) {
  size_t Size = ((Wanted ?: 1) + HeaderSize + Alignment - 1) & -Alignment;
  lockVault();
  if (!HEAP.IsReady) {
    __fenceline_vault_list_block((Block *)heapStart(), VAULT.HeapSize);
    SPARES.Slot = fixedSlot();
    HEAP.IsReady = true;
  }
  Block *B = findBlock(Size);
  if (B) {
    __fenceline_vault_unlist_block(B);
    if (B->Size - Size >= sizeof(Block))
      __fenceline_vault_list_block(blockAt(B, Size), B->Size - Size);
    else
      Size = B->Size;
    setSize(B, Size, InUse);
  }
  unlockVault();
  return B ? (void *)&B->Next : NULL;
}

void __fenceline_vault_refuse_block(void *) {
  STOP("the vault was given a block that it did not allocate, or that is free "
       "already");
}

/// The bytes that the user may use.
HELPER size_t checkedSize(void *Address) {
  Block *B = Address - HeaderSize;
  size_t Room = roomFrom(B), Size = mayStartBlock(Room) ? B->Size - InUse : 0;
  if (Size % Alignment || Size < sizeof(Block) || Size > Room ||
      (Size != Room && blockAt(B, Size)->SizeBefore != Size))
    __fenceline_vault_outside(__fenceline_vault_refuse_block, NULL);
  return Size - HeaderSize;
}

/// Returns the size of \p B, which has become part of the block before it.
HELPER size_t dissolve(Block *B) {
  size_t Size = B->Size & ~InUse;
  B->Size = B->SizeBefore = 0;
  return Size;
}

__attribute__((noinline)) void __fenceline_vault_merge(void *Address,
                                                       size_t UserSize) {
  fillBytes(Address, 0, UserSize);
  Block *B = Address - HeaderSize;
  size_t Size = UserSize + HeaderSize;
  lockVault();
  Block *After = blockAt(B, Size), *Before = blockAt(B, -B->SizeBefore);
  if (isInHeap(After) && !(After->Size & InUse)) {
    __fenceline_vault_unlist_block(After);
    Size += dissolve(After);
  }
  if (Before != B && !(Before->Size & InUse)) {
    __fenceline_vault_unlist_block(Before);
    dissolve(B);
    Size += Before->Size;
    B = Before;
  }
  __fenceline_vault_list_block(B, Size);
  unlockVault();
}

HELPER void mergeSpares(void) {
  for (size_t N = 0; N != SpareSizes << SpareSetBits; ++N) {
    Spares *List = &SPARES.Lists[N], Head = seize(List);
    if (Head == Busy)
      continue;
    letGo(List, 0);
    while (Head) {
      Block *B = firstOf(Head);
      Head = restOf(Head);
      __fenceline_vault_merge((void *)&B->Next,
                              (N % SpareSizes + 1) * Alignment);
    }
  }
}

HELPER void *allocate(size_t Size) {
  if (Size > VAULT.HeapSize)
    return NULL;
  void *Address = takeSpare(CURRENT, Size) ?: __fenceline_vault_carve(Size);
  if (Address)
    return Address;
  mergeSpares();
  return __fenceline_vault_carve(Size);
}

typedef struct {
  /// The task overwrites each field with its answer.
  void *Address;
  size_t Size;
} Request;

void __fenceline_vault_resize(void *Frame) {
  Request *R = Frame;
  void *Old = R->Address;
  size_t OldSize = Old ? checkedSize(Old) : 0;
  if (Old && R->Size && R->Size <= OldSize)
    return fillBytes(Old + R->Size, 0, OldSize - R->Size);
  R->Address = Old && !R->Size ? NULL : allocate(R->Size);
  if (!Old || (R->Size && !R->Address))
    return;
  if (R->Address)
    copyBytes(R->Address, Old, OldSize);
  if (!keepSpare(CURRENT, Old))
    __fenceline_vault_merge(Old, OldSize);
}

void __fenceline_vault_measure(void *Frame) {
  Request *R = Frame;
  R->Size = checkedSize(R->Address);
}

__attribute__((noinline)) void *fenceline_vault_realloc(void *Address,
                                                        size_t Size) {
  Request R = {Address, Size};
  __fenceline_vault_run(__fenceline_vault_resize, &R);
  return R.Address;
}

// A short way that calls nothing has no registers to save, and so fewer fences.
// Hence the functions of their own for the long ways.

void *fenceline_vault_alloc(size_t Size) {
  return takeSpare(quickPassage(), Size) ?: fenceline_vault_realloc(NULL, Size);
}

__attribute__((noinline)) void fenceline_vault_free(void *Address) {
  if (!keepSpare(quickPassage(), Address) && Address)
    fenceline_vault_realloc(Address, 0);
}

__attribute__((noinline)) void *
__fenceline_vault_alloc_on_this_side(size_t Size) {
  return CURRENT ? fenceline_vault_realloc(NULL, Size)
                 : (void *)OUTSIDE(malloc, Size, 0, 0, 0);
}

void *fenceline_vault_hook_alloc(size_t Size) {
  return takeSpare(quickPassage(), Size)
             ?: __fenceline_vault_alloc_on_this_side(Size);
}

void *fenceline_vault_hook_realloc(void *Address, size_t Size) {
  return (Address ? isInHeap(Address) : CURRENT != NULL)
             ? fenceline_vault_realloc(Address, Size)
             : (void *)OUTSIDE(realloc, Address, Size, 0, 0);
}

void __fenceline_vault_wipe_and_free(void *Address) {
  fillBytes(Address, 0, malloc_usable_size(Address));
  free(Address);
}

void fenceline_vault_hook_free(void *Address) {
  if (keepSpare(quickPassage(), Address))
    return;
  if (isInHeap(Address))
    fenceline_vault_realloc(Address, 0);
  else if (Address)
    __fenceline_vault_outside(__fenceline_vault_wipe_and_free, Address);
}

size_t fenceline_vault_hook_size(void *Address) {
  if (!isInHeap(Address))
    return OUTSIDE(malloc_usable_size, Address, 0, 0, 0);
  if (quickPassage())
    return checkedSize(Address);
  Request R = {Address, 0};
  __fenceline_vault_run(__fenceline_vault_measure, &R);
  return R.Size;
}
