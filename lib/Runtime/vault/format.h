// Shared by the parts of printf() and sscanf() that run behind a gate.

#ifndef FENCELINE_RUNTIME_VAULT_FORMAT_H
#define FENCELINE_RUNTIME_VAULT_FORMAT_H

#include "libc.h"
#include <stdarg.h>

/// Text past the room is only counted.
typedef struct {
  char *To;
  size_t Room, Count;
} Output;

/// The flags of a conversion, in the order of their characters here.
#define FLAG_CHARACTERS "-+ #0'I"
enum {
  PadsOnRight = 1,
  ShowsPlus = 2,
  ShowsSpace = 4,
  IsAlternative = 8,
  PadsWithZeros = 16
};

enum { NoPrecision = -1, LongDoubleSize = 16 };

typedef struct {
  unsigned Flags;
  long Width, Precision;
  /// Of the argument, in bytes.
  unsigned Size;
  char Letter;
  /// The zeros that go between the sign or prefix and the digits.
  size_t Zeros;
} Conversion;

/// An argument's bits. Only a long double has a second word.
typedef struct {
  uint64_t Low, High;
} Argument;

HIDDEN void __fenceline_vault_put(Output *Out, int Char, size_t Times);
#define PUT(Char, Times) __fenceline_vault_put(Out, Char, Times)

/// Puts at least \p Least digits. \p Ten is 'a' or 'A'.
HIDDEN void __fenceline_vault_put_digits(Output *Out, uint64_t Value,
                                         unsigned Base, size_t Least, char Ten);

HIDDEN void __fenceline_vault_put_real(Output *Out, const Conversion *C,
                                       const Argument *Value);

HIDDEN const char *STAND_IN(strchr)(const char *Text, int Wanted);

HELPER bool isOneOf(char Letter, const char *Letters) {
  return Letter && STAND_IN(strchr)(Letters, Letter);
}

HELPER void putSign(Output *Out, const Conversion *C, bool IsNegative) {
  PUT(IsNegative             ? '-'
      : C->Flags & ShowsPlus ? '+'
                             : ' ',
      IsNegative || (C->Flags & (ShowsPlus | ShowsSpace)));
}

HIDDEN int STAND_IN(vsnprintf)(char *To, size_t Room, const char *Format,
                               va_list Values);
HIDDEN int STAND_IN(vasprintf)(char **Result, const char *Format,
                               va_list Values);

#define LIST(...) __VA_ARGS__

/// Defines a stand-in that takes \p Parameters, a format and any arguments, and
/// returns \p Result. The run-time is otherwise built without the registers
/// that doubles come in.
#define VARIADIC(Name, Parameters, Result)                                     \
  __attribute__((target("sse2"))) int STAND_IN(Name)(LIST Parameters, ...) {   \
    va_list Values;                                                            \
    va_start(Values, Format);                                                  \
    int Count = Result;                                                        \
    va_end(Values);                                                            \
    return Count;                                                              \
  }

#endif
