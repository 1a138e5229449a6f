// Checks routines.S, and the same kinds of code as `asm`.

int sum(long Count);
int compare(const char *A, const char *B, long Count);
int divide(int X, int Y);
int choose(long Case);
int compose(int (**First)(int), int (*Second)(int), int X);

// The macro and the constant are for later statements.
__asm__(".macro follow register\n movq (\\register), \\register\n .endm\n"
        ".set Steps, 2\n"
        ".pushsection .text\n .globl outside\n .type outside, @function\n"
        "outside: movq (%rdi), %rdi\n movl (%rdi), %eax\n .byte 0xc3\n"
        ".popsection");
int outside(int **P);

static int negate(int X) { return -X; }
static int twice(int X) { return 2 * X; }

__attribute__((naked)) static int forward(int X, int (**To)(int)) {
  __asm__("jmp *(%rsi)");
}

__attribute__((noinline)) static long chase(void *P) {
  __asm__(".rept Steps\n follow %0\n .endr" : "+r"(P) : : "memory");
  return (long)P;
}

__attribute__((noinline)) static long quotient(long X, const long *Y) {
  long High = 0;
  __asm__("divq %2" : "+a"(X), "+d"(High) : "m"(*Y));
  return X;
}

__attribute__((noinline)) static long length(const char *Text) {
  long Count = -1;
  __asm__("repne scasb" : "+D"(Text), "+c"(Count) : "a"(0) : "memory");
  return -2 - Count;
}

__attribute__((noinline)) static int isZero(const int *P) {
  __asm__ goto("cmpl $0, %0; je %l1" : : "m"(*P) : "cc" : Zero);
  return 0;
Zero:
  return 1;
}

int main(void) {
  int (*Negate)(int) = negate;
  int Five = 5, *ToFive = &Five;
  long Nine = 9, *ToNine = &Nine;
  return sum(0) != 0 || sum(3) != 25 * (0x078b48 + 0xc3 + 3) ||
         compare("abzd", "abcd", 4) != 3 || compare("abc", "abc", 3) != 0 ||
         compare("z", "a", 0) != 0 || divide(-35, 7) != -5 || choose(0) != 42 ||
         choose(1) != 7 || compose(&Negate, twice, 4) != 8 ||
         outside(&ToFive) != 5 || forward(3, &Negate) != -3 ||
         chase((void *)&ToNine) != 9 || quotient(45, &Nine) != 5 ||
         length("four") != 4 || isZero(&Five) || !isZero(&(int){0});
}
