// What each of SLH's sequences adds to a loop whose state goes round with it,
// in cycles. The costs in lib/Analysis/Masks/Cut.cpp rest on these. A cycle is
// the time of one addition that waits for another.

#include <stdio.h>
#include <time.h>

enum { Rounds = 5000000, Tries = 9 };

// The loaded value is zero and no branch is taken, so the state stays zero.
#define LOOP(Name, Body)                                                       \
  static void Name(void) {                                                     \
    static const long Zero;                                                    \
    long Count = Rounds;                                                       \
    asm volatile("xorl %%r10d, %%r10d; movq $-1, %%r11\n"                      \
                 "1: .rept 4; movq (%1), %%rax\n" Body "\n.endr\n"             \
                 "decq %0; jnz 1b; 2:"                                         \
                 : "+r"(Count)                                                 \
                 : "r"(&Zero), "m"(Zero)                                       \
                 : "rax", "rcx", "r10", "r11", "cc");                          \
  }
#define BRANCH "cmpq $7, %%rax; je 2f; cmove %%r11, %%r10;"
#define MASK "orq %%r10, %%rax;"

LOOP(addition, "addq %%r11, %%r10")
LOOP(update, BRANCH)
LOOP(guard, "cmpq $7, %%rax; movq %%r10, %%rcx; cmove %%r11, %%r10;"
            "testq %%r10, %%r10; jne 2f")
LOOP(maskAside, "movq %%rax, %%rcx; orq %%r10, %%rcx;" BRANCH)
LOOP(maskAhead, MASK BRANCH)
LOOP(maskFurtherAhead, MASK "andl $255, %%eax;" BRANCH)
LOOP(maskedPointer, MASK "movq (%1,%%rax), %%rax;" BRANCH)
LOOP(fence, "lfence;" BRANCH)

static double leastSeconds(void (*Loop)(void)) {
  double Least = 0;
  for (int Try = 0; Try != Tries; ++Try) {
    clock_t Start = clock();
    Loop();
    double Taken = (double)(clock() - Start) / CLOCKS_PER_SEC;
    if (Try == 0 || Taken < Least)
      Least = Taken;
  }
  return Least;
}

int main(void) {
  static const struct {
    const char *Name;
    void (*Loop)(void);
  } Loops[] = {{"an update alone", update},
               {"a guard", guard},
               {"a mask that the branch does not wait for", maskAside},
               {"a mask ahead of the comparison", maskAhead},
               {"a mask one instruction further up", maskFurtherAhead},
               {"a mask of the pointer to what is compared", maskedPointer},
               {"a fence", fence}};
  double Cycle = leastSeconds(addition);
  for (size_t N = 0; N != sizeof Loops / sizeof *Loops; ++N)
    printf("%5.1f  %s\n", leastSeconds(Loops[N].Loop) / Cycle, Loops[N].Name);
}
