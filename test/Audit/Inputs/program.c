// A little of everything: a guarded load, a jump table, an indirect call, a
// library call and recursion.
#include <string.h>

unsigned char Table[16], Probe[256 * 64];
unsigned long Size = 16;
int (*volatile Callback)(int);

__attribute__((noinline)) int lookup(unsigned long I) {
  if (I < Size)
    return Probe[Table[I] * 64];
  return 0;
}

__attribute__((noinline)) int walk(int N) {
  return N < 2 ? N : walk(N - 1) * 3 + walk(N - 2);
}

__attribute__((noinline)) int dispatch(int Code, char *To, const char *From) {
  switch (Code) {
  case 0:
    return lookup(*From) + 1;
  case 1:
    return walk(*From) + 2;
  case 2:
    memcpy(To, From, Size);
    return 3;
  case 3:
    return Callback(*From) + 4;
  case 4:
    return *To = 5;
  case 5:
    return From[7] / Code;
  }
  return 0;
}

int main(int Count, char **Arguments) {
  return dispatch(Count + 8, Arguments[0], Arguments[0]);
}
