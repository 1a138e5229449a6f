// The lists of spares.h. They have a file to themselves, since the heap's may
// come from a release that has none.

#include "spares.h"

__attribute__((
    aligned(64))) Spares __fenceline_vault_spares[SpareSizes << SpareSetBits];
