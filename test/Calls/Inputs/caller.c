#include <stdio.h>

int answer(const int *P);
int twice(const int *P);
int countDown(long N);
int __real_answer(const int *P) __attribute__((weak));

int __wrap_answer(const int *P) { return __real_answer(P) + 100; }

int bounce(long N) { return countDown(N); }

int main(void) {
  int Zero = countDown(20000000);
  int First = answer(&Zero);
  printf("%d %d\n", First, twice(&Zero));
  return 0;
}
