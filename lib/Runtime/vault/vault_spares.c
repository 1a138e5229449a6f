// The lists of spares.h. They have a file to themselves, since the heap's may
// come from a release that has none.

#include "spares.h"

AllSpares __fenceline_vault_spares;
