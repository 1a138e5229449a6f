// Shared by the stand-ins for the C library.
//
// A file refers only to functions that both glibc and musl have, since a link
// takes all of it or none.

#ifndef FENCELINE_RUNTIME_VAULT_LIBC_H
#define FENCELINE_RUNTIME_VAULT_LIBC_H

#include "internal.h"

#define NOINLINE __attribute__((noinline))

/// Opens a stand-in that is the real function outside a gate.
#define REAL_UNLESS_BEHIND_GATE(Type, Name, A, B, C, D)                        \
  if (!CURRENT)                                                                \
  return (Type)OUTSIDE(REAL(Name), A, B, C, D)

HIDDEN void STAND_IN(free)(void *Address);
HIDDEN size_t STAND_IN(strlen)(const char *Text);

/// Behind a gate: a system call that sets errno. Outside: a call of \p Real.
HIDDEN long __fenceline_vault_system_call(long A, long B, long C, long D,
                                          long E, long F, long Number,
                                          long (*Real)());

#define SYSTEM_CALL(Name, Number)                                              \
  long STAND_IN(Name)(long A, long B, long C, long D, long E, long F) {        \
    return __fenceline_vault_system_call(A, B, C, D, E, F, __NR_##Number,      \
                                         REAL(Number));                        \
  }
#define SYSTEM_CALL_NAMED(Name)                                                \
  DECLARE(Name);                                                               \
  SYSTEM_CALL(Name, Name)

/// Behind a gate: sets errno, and returns -1.
HELPER int fail(int Error) {
  *CURRENT->Errno = Error;
  return -1;
}

/// Also knows the stacks of other threads' gates.
HIDDEN bool __fenceline_vault_holds(const void *Address);

/// Returns a public copy of \p Object for a call that runs outside, or the
/// object itself if that is public.
HIDDEN void *__fenceline_vault_lend(const void *Object, size_t Size);
/// Ends such a loan. With \p IsChanged, the copy is written back.
HIDDEN void __fenceline_vault_take_back(const void *Object, void *Copy,
                                        size_t Size, bool IsChanged);

// Behind a gate, characters are those of the "C" locale.

HELPER bool isDigit(unsigned Char) { return Char - '0' < 10; }
HELPER bool isSpace(unsigned Char) { return Char == ' ' || Char - '\t' < 5; }
HELPER bool isUpper(unsigned Char) { return Char - 'A' < 26; }
HELPER bool isLower(unsigned Char) { return Char - 'a' < 26; }
HELPER int toLower(int Char) { return isUpper(Char) ? Char + 32 : Char; }
HELPER int toUpper(int Char) { return isLower(Char) ? Char - 32 : Char; }

enum { LargestBase = 36 };

/// At least LargestBase for a character that is no digit.
HELPER unsigned valueOfDigit(int Char) {
  return isDigit(Char)            ? Char - '0'
         : isLower(toLower(Char)) ? toLower(Char) - 'a' + 10
                                  : LargestBase;
}

typedef struct {
  /// Of characters; zero if they are no number.
  size_t Length;
  uint64_t Value;
  bool Overflows;
} Integer;

enum { IsSigned = 1, ReadsBinaryPrefix = 2 };

/// Reads at most \p Most characters, which start with no space, as strtol()
/// does. \p How is a set of the flags above.
HIDDEN void __fenceline_vault_read_integer(Integer *Result, const char *Text,
                                           size_t Most, unsigned Base,
                                           unsigned How);

#endif
