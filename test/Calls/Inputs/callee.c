#ifndef RESULT
#define RESULT 1
#endif
#ifndef LINKAGE
#define LINKAGE
#endif

int bounce(long N);

LINKAGE __attribute__((noinline)) int answer(const int *P) {
  return *P + RESULT;
}

#ifndef ONLY_ANSWER
int twice(const int *P) { return answer(P) * 2; }

// With its partner, this would run out of stack if a tail call became a call.
int countDown(long N) { return N ? bounce(N - 1) : 0; }
#endif
