// Threads count in atomic objects that are too large for one instruction.

#include <assert.h>
#include <pthread.h>

enum { Rounds = 100000 };

typedef struct {
  long Parts[3];
} Triple;

static _Atomic Triple Large;
static _Atomic unsigned __int128 Wide;

static void *count(void *Unused) {
  for (int N = 0; N != Rounds; ++N) {
    Triple Old = Large, New;
    do
      New = (Triple){{Old.Parts[0] + 1, 0, Old.Parts[2] - 1}};
    while (!__c11_atomic_compare_exchange_weak(
        &Large, &Old, New, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    Wide += ((unsigned __int128)1 << 64) + 1;
  }
  return Unused;
}

int main(void) {
  pthread_t Other;
  pthread_create(&Other, 0, count, 0);
  count(0);
  pthread_join(Other, 0);
  Triple Result = Large;
  assert(Result.Parts[0] == 2L * Rounds && Result.Parts[2] == -2L * Rounds);
  assert(Wide == 2L * Rounds * (((unsigned __int128)1 << 64) + 1));
}
