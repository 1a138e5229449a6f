#include <stdio.h>

int lookup(unsigned Index);
int lookup_secret(unsigned Index);

static int (*volatile Pointer)(unsigned) = lookup_secret;

int main(int Count, char **Arguments) {
  (void)Arguments;
  printf("%d\n", lookup(Count) + Pointer(Count + 1));
  return 0;
}
