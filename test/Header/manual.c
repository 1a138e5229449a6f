// The manual API gives the right values. Oracle/manual-api.test shows that it
// also holds on wrong paths.
// DEFINE: %{flags} = -I %root/include -Wall -Wextra -Werror %s -o %t
// RUN: %clang -O0 %{flags} && %t
// RUN: %clang -O2 -masm=intel -std=c99 -pedantic %{flags} && %t
// RUN: %clang -O2 -x c++ %{flags} && %t
// RUN: gcc -O2 %{flags} && %t
// RUN: g++ -O2 -x c++ %{flags} && %t
// RUN: %fenceline-cc -O2 %{flags} && %t

#include <assert.h>
#include <fenceline.h>
#include <stdint.h>

int main(void) {
  static const size_t Edges[] = {0, 1, 7, INT64_MAX, SIZE_MAX - 1, SIZE_MAX};
  char Text[] = "text";
  for (unsigned I = 0; I != 6; ++I)
    for (unsigned J = 0; J != 6; ++J) {
      size_t A = Edges[I], B = Edges[J];
      fenceline_guard Below = fenceline_below(A, B);
      fenceline_guard Both = fenceline_both(Below, fenceline_below(0, A));
      int Count = -5;
      int Masked = fenceline_mask_value(Count++, Below);
      assert(Masked == (A < B ? -5 : 0) && Count == -4);
      assert(fenceline_mask_value(Text, Below) == (A < B ? &Text[0] : 0));
      assert(fenceline_clamp_index(A, B) == (A < B ? A : 0));
      assert(fenceline_holds(fenceline_equal(A, B)) == (A == B));
      assert(fenceline_holds(Both) == (0 < A && A < B));
    }
  fenceline_barrier();
  return 0;
}
