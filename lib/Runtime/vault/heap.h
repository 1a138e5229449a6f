// The blocks of the vault's heap.

#ifndef FENCELINE_RUNTIME_VAULT_HEAP_H
#define FENCELINE_RUNTIME_VAULT_HEAP_H

#include "internal.h"

typedef struct Block {
  /// Zero in the first block.
  size_t SizeBefore;
  /// With the header. Bit 0 is set while the block is in use.
  size_t Size;
  /// In a block that is in use, the user's bytes start here.
  struct Block *Next, *Previous;
} Block;

enum { InUse = 1, Alignment = 16, HeaderSize = offsetof(Block, Next) };

HELPER Block *blockAt(Block *B, long Offset) { return (void *)B + Offset; }

HELPER void setSize(Block *B, size_t Size, size_t Flag) {
  B->Size = Size | Flag;
  if (isInHeap(blockAt(B, Size)))
    blockAt(B, Size)->SizeBefore = Size;
}

/// The distance to the heap's end.
HELPER size_t roomFrom(const Block *B) { return VAULT.End - (uintptr_t)B; }

HELPER bool mayStartBlock(size_t Room) {
  return (Room - 1 < VAULT.HeapSize) & (Room % Alignment == 0);
}

/// Behind a gate: zeroed memory at a multiple of \p Unit, a power of two. Null
/// if the vault is full.
HIDDEN void *__fenceline_vault_alloc_aligned(size_t Size, size_t Unit);

#endif
