// Stand-ins for malloc() and its kin. Behind a gate they allocate in the vault,
// and outside they are the real functions. A block may be freed on either side.

#include "spares.h"

/// Takes more than is needed, and gives back what lies before the aligned
/// place.
void *__fenceline_vault_alloc_aligned(size_t Size, size_t Unit) {
  if (Unit <= Alignment)
    return fenceline_vault_alloc(Size);
  size_t Padded;
  if (__builtin_add_overflow(Size, Unit + 2 * sizeof(Block), &Padded))
    return NULL;
  void *Front = fenceline_vault_alloc(Padded);
  if (!Front)
    return NULL;
  size_t FrontSize =
      roundUp((uintptr_t)Front + sizeof(Block), Unit) - (uintptr_t)Front;
  Block *Whole = Front - HeaderSize;
  lockVault();
  setSize(blockAt(Whole, FrontSize), Whole->Size - InUse - FrontSize, InUse);
  setSize(Whole, FrontSize, InUse);
  unlockVault();
  fenceline_vault_free(Front);
  return Front + FrontSize;
}

HELPER void *failWith(int Error) {
  *CURRENT->Errno = Error;
  return NULL;
}

HELPER bool isPowerOfTwo(size_t N) { return N && !(N & (N - 1)); }

/// What has no spare block goes here, so that the stand-ins call nothing else.
DECLARE(malloc);
DECLARE(calloc);
__attribute__((noinline)) void *__fenceline_vault_malloc(size_t Size,
                                                         bool Clears) {
  if (CURRENT)
    return fenceline_vault_realloc(NULL, Size) ?: failWith(ENOMEM);
  if (Clears)
    return (void *)OUTSIDE(REAL(calloc), Size, 1, 0, 0);
  return (void *)OUTSIDE(REAL(malloc), Size, 0, 0, 0);
}

__attribute__((noinline)) void *STAND_IN(malloc)(size_t Size) {
  return takeSpare(quickPassage(), Size)
             ?: __fenceline_vault_malloc(Size, false);
}

/// A product that overflows asks for more than there can be.
HELPER size_t sizeOfArray(size_t Count, size_t Each) {
  size_t Size;
  return __builtin_mul_overflow(Count, Each, &Size) ? SIZE_MAX : Size;
}

void *STAND_IN(calloc)(size_t Count, size_t Each) {
  size_t Size = sizeOfArray(Count, Each);
  return takeSpare(quickPassage(), Size)
             ?: __fenceline_vault_malloc(Size, true);
}

void *fenceline_vault_alloc_public(size_t Size) {
  return (void *)OUTSIDE(REAL(calloc), 1, Size, 0, 0);
}

DECLARE(free);
__attribute__((noinline)) void STAND_IN(free)(void *Address) {
  if (keepSpare(quickPassage(), Address))
    return;
  if (isInHeap(Address))
    fenceline_vault_realloc(Address, 0);
  else if (Address)
    OUTSIDE(REAL(free), Address, 0, 0, 0);
}

/// jemalloc's, which a library may use if it is there.
void STAND_IN(sdallocx)(void *Address) { STAND_IN(free)(Address); }

size_t STAND_IN(malloc_usable_size)(void *Address) {
  return fenceline_vault_hook_size(Address);
}

/// What a gate grows, it is about to fill. So a block from outside moves in.
DECLARE(realloc);
__attribute__((noinline)) void *STAND_IN(realloc)(void *Old, size_t Size) {
  if (!CURRENT)
    return isInHeap(Old) ? fenceline_vault_realloc(Old, Size)
                         : (void *)OUTSIDE(REAL(realloc), Old, Size, 0, 0);
  if (Old && !Size)
    return STAND_IN(free)(Old), NULL;
  if (!Old || isInHeap(Old))
    return fenceline_vault_realloc(Old, Size) ?: failWith(ENOMEM);
  void *New = STAND_IN(malloc)(Size);
  if (New) {
    size_t OldSize = fenceline_vault_hook_size(Old);
    copyBytes(New, Old, OldSize < Size ? OldSize : Size);
    STAND_IN(free)(Old);
  }
  return New;
}

void *STAND_IN(reallocarray)(void *Old, size_t Count, size_t Each) {
  return STAND_IN(realloc)(Old, sizeOfArray(Count, Each));
}

DECLARE(posix_memalign);
int STAND_IN(posix_memalign)(void **Result, size_t Unit, size_t Size) {
  if (!CURRENT)
    return OUTSIDE(REAL(posix_memalign), Result, Unit, Size, 0);
  if (!isPowerOfTwo(Unit) || Unit < sizeof(void *))
    return EINVAL;
  void *Address = __fenceline_vault_alloc_aligned(Size, Unit);
  if (!Address)
    return ENOMEM;
  *Result = Address;
  return 0;
}

#define ALIGNS(Name)                                                           \
  DECLARE(Name);                                                               \
  __attribute__((noinline)) void *STAND_IN(Name)(size_t Unit, size_t Size) {   \
    if (!CURRENT)                                                              \
      return (void *)OUTSIDE(REAL(Name), Unit, Size, 0, 0);                    \
    if (!isPowerOfTwo(Unit))                                                   \
      return failWith(EINVAL);                                                 \
    return __fenceline_vault_alloc_aligned(Size, Unit) ?: failWith(ENOMEM);    \
  }

ALIGNS(aligned_alloc)
ALIGNS(memalign)

void *STAND_IN(valloc)(size_t Size) {
  return STAND_IN(memalign)(PageSize, Size);
}

void *STAND_IN(pvalloc)(size_t Size) {
  size_t Whole = roundUp(Size, PageSize);
  return STAND_IN(valloc)(Whole < Size ? Size : Whole);
}

char *STAND_IN(strndup)(const char *Text, size_t Most) {
  size_t Size = STAND_IN(strnlen)(Text, Most);
  char *Copy = STAND_IN(malloc)(Size + 1);
  if (Copy) {
    copyBytes(Copy, Text, Size);
    Copy[Size] = 0;
  }
  return Copy;
}

char *STAND_IN(strdup)(const char *Text) {
  return STAND_IN(strndup)(Text, SIZE_MAX);
}

HIDDEN size_t STAND_IN(wcslen)(const wchar_t *Text);
wchar_t *STAND_IN(wcsdup)(const wchar_t *Text) {
  size_t Size = (STAND_IN(wcslen)(Text) + 1) * sizeof *Text;
  wchar_t *Copy = STAND_IN(malloc)(Size);
  if (Copy)
    copyBytes(Copy, Text, Size);
  return Copy;
}
