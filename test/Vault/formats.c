// Behind a gate, snprintf(), strtol() and ceil() give the C library's answers.
// RUN: %vault-cc -O2 -fno-builtin -w %s -lm -o %t && %t
// RUN: %vault-cc -O2 -D_FORTIFY_SOURCE=1 -w %s -lm -o %t && %t
// RUN: %audit --require=vault %t

#define _GNU_SOURCE
#include "Inputs/probe.h"
#include <fenceline/vault.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

enum { MostText = 6000 };

typedef struct {
  char Format[64];
  size_t Room;
  int Star;
  long Integer;
  double Real;
  long double LongReal;
} Trial;

typedef struct {
  long Result, Count;
  char Text[MostText];
} Answer;

// The format picks its arguments by number. Some lie on the stack.
#define FORMAT(T, A)                                                           \
  (A)->Result =                                                                \
      snprintf((A)->Text, (T)->Room, (T)->Format, (T)->Star, (T)->Integer,     \
               (T)->Real, "text", (T)->LongReal, L"wide", &(A)->Count)

FENCELINE_VAULT static void formatInside(const Trial *T, Answer *A) {
  FORMAT(T, A);
}

#define IN_ORDER(A)                                                            \
  (A)->Result = sprintf(                                                       \
      (A)->Text, "%d%% %*.*s %g %g %g %g %g %g %g %g %g %Lg %c %p %p %zu %m",  \
      -1, -6, 2, "text", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.L, 'c', NULL,  \
      (void *)16, SIZE_MAX)

FENCELINE_VAULT static void formatInOrderInside(Answer *A) { IN_ORDER(A); }

static unsigned Seed = 1;
static unsigned below(unsigned Limit) { return rand_r(&Seed) % Limit; }
#define ONE_OF(...)                                                            \
  ((const char *[]){__VA_ARGS__})[below(                                       \
      sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static uint64_t anyBits(void) {
  uint64_t Bits = (uint64_t)rand_r(&Seed) << 33 ^ (uint64_t)rand_r(&Seed) << 16;
  return (Bits ^ rand_r(&Seed)) >> below(64);
}

static double anyReal(void) {
  const double Edges[] = {0,   -0.,     INFINITY, NAN,          0.5,   2.5,
                          9.5, DBL_MAX, DBL_MIN,  DBL_TRUE_MIN, 0.0001};
  return !below(4)
             ? Edges[below(sizeof Edges / sizeof *Edges)]
             : __builtin_ldexp(below(2) ? 1. : -1., (int)below(160) - 100) *
                   (double)anyBits();
}

static void makeTrial(Trial *T) {
  T->Room = below(4) ? MostText : below(12);
  T->Star = (int)below(40) - 12;
  T->Integer = below(2) ? (long)anyBits() : -(long)anyBits();
  T->Real = anyReal();
  T->LongReal = below(200) ? anyReal() / 3.L
                : below(2) ? LDBL_MAX
                           : LDBL_TRUE_MIN;
  const char *Letters = ONE_OF("2d", "2hhd", "2hi", "2ld", "2u", "2llu", "2hx",
                               "2lX", "2zo", "3f", "3F", "3e", "3E", "3g", "3G",
                               "3a", "3A", "4s", "5Lf", "5Le", "5Lg", "6ls");
  // glibc leaves a subnormal's first hexadecimal digit at zero.
  if ((Letters[1] | ' ') == 'a' && fpclassify(T->Real) == FP_SUBNORMAL)
    T->Real = 1;
  sprintf(T->Format,
          "%%1$d%%2$%s%%3$.0a%%4$s%%5$.0Le%%6$ls<%%%c$%s%s%s%s%s>%%7$ln",
          *Letters == '2' ? Letters + 1 : "ld", *Letters,
          ONE_OF("", "-", "0", "-0"), ONE_OF("", "+", " ", "#", "+#"),
          ONE_OF("", "1", "9", "30", "*1$"),
          ONE_OF("", ".", ".1", ".3", ".17", ".40", ".*1$"), Letters + 1);
  // glibc pads on the right with zeros, if a numbered width is negative.
  if (strstr(T->Format, "$0"))
    T->Star = abs(T->Star);
  if (fpclassify(T->Real) == FP_SUBNORMAL)
    memcpy(strstr(T->Format, ".0a"), ".0e", 3);
}

static void requireSame(const char *What, const Answer *Ours,
                        const Answer *Theirs) {
  if (memcmp(Ours, Theirs, sizeof *Ours) != 0) {
    fprintf(stderr, "%s\n%ld %s\n%ld %s\n", What, Ours->Result, Ours->Text,
            Theirs->Result, Theirs->Text);
    exit(1);
  }
}

#define READ(Text, Base, Out)                                                  \
  do {                                                                         \
    char *End = NULL;                                                          \
    errno = 0;                                                                 \
    (Out)[0] = strtol(Text, &End, Base);                                       \
    (Out)[1] = (long)End;                                                      \
    (Out)[2] = errno;                                                          \
    (Out)[3] = (long)strtoull(Text, &End, Base);                               \
    (Out)[4] = errno;                                                          \
  } while (0)

FENCELINE_VAULT static void readInside(const char *Text, int Base, long *Out) {
  READ(Text, Base, Out);
}

static void tryReading(void) {
  char Text[80];
  sprintf(Text, "%s%s%s%s", ONE_OF("", " \t"), ONE_OF("", "-", "+", "--"),
          ONE_OF("", "0", "0x", "0X"),
          ONE_OF("", "7", "19z", "fF.", "9223372036854775807",
                 "9223372036854775808", "18446744073709551615",
                 "18446744073709551616", "ffffffffffffffff0"));
  int Base = (int[]){0, 2, 8, 10, 16, 36, 37}[below(7)];
  long Ours[5], Theirs[5];
  READ(Text, Base, Theirs);
  readInside(Text, Base, Ours);
  REQUIRE(!memcmp(Ours, Theirs, sizeof Ours));
}

FENCELINE_VAULT static void roundInside(double Value, double *Out) {
  Out[0] = ceil(Value);
  Out[1] = floor(Value);
}

static void tryRounding(double Value) {
  double Ours[2], Theirs[] = {ceil(Value), floor(Value)};
  roundInside(Value, Ours);
  REQUIRE(!memcmp((char *)Ours, (char *)Theirs, sizeof Ours));
}

int main(void) {
  for (int Round = 0; Round != 10000; ++Round) {
    Trial T;
    Answer Ours = {}, Theirs = {};
    makeTrial(&T);
    FORMAT(&T, &Theirs);
    formatInside(&T, &Ours);
    requireSame(T.Format, &Ours, &Theirs);
    tryReading();
    tryRounding(T.Real);
  }
  Answer Ours = {}, Theirs = {};
  errno = ENOENT;
  IN_ORDER(&Theirs);
  formatInOrderInside(&Ours);
  requireSame("in order", &Ours, &Theirs);
}
