// Hardened stand-ins for qsort() and bsearch(). A heapsort needs no memory, and
// so cannot fail when the vault is full.

#include "libc.h"

typedef int Comparison(const void *, const void *);

NOINLINE int __fenceline_vault_call_back_to_compare(const void *A,
                                                    const void *B,
                                                    Comparison *Compare) {
  return Compare(A, B);
}
#define COMPARE(A, B) __fenceline_vault_call_back_to_compare(A, B, Compare)

HELPER void swap(char *A, char *B, size_t Size) {
  while (Size--) {
    char Kept = A[Size];
    A[Size] = B[Size];
    B[Size] = Kept;
  }
}

NOINLINE void __fenceline_vault_sift(char *Items, size_t Count, size_t Size,
                                     Comparison *Compare, size_t Parent) {
  for (size_t Child = 0; (Child = 2 * Parent + 1) < Count; Parent = Child) {
    Child += Child + 1 < Count &&
             COMPARE(Items + Child * Size, Items + (Child + 1) * Size) < 0;
    if (COMPARE(Items + Parent * Size, Items + Child * Size) >= 0)
      return;
    swap(Items + Parent * Size, Items + Child * Size, Size);
  }
}

DECLARE(qsort);
void STAND_IN(qsort)(char *Items, size_t Count, size_t Size,
                     Comparison *Compare) {
  REAL_UNLESS_BEHIND_GATE(void, qsort, Items, Count, Size, Compare);
  for (size_t Parent = Count / 2; Parent--;)
    __fenceline_vault_sift(Items, Count, Size, Compare, Parent);
  while (Count-- > 1) {
    swap(Items, Items + Count * Size, Size);
    __fenceline_vault_sift(Items, Count, Size, Compare, 0);
  }
}

const void *STAND_IN(bsearch)(const void *Wanted, const char *Items,
                              size_t Count, size_t Size, Comparison *Compare) {
  while (Count) {
    const char *Middle = Items + Count / 2 * Size;
    int Order = COMPARE(Wanted, Middle);
    if (!Order)
      return Middle;
    if (Order > 0)
      Items = Middle + Size;
    Count = (Count - (Order > 0)) / 2;
  }
  return NULL;
}
