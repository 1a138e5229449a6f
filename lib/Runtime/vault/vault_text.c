// Hardened stand-ins for memcpy() and its kin. They are the same on both sides
// of a gate.

#include "internal.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) Word;
typedef unsigned char Byte;

void *STAND_IN(memset)(void *To, int Value, size_t Size) {
  fillBytes(To, Value, Size);
  return To;
}

void STAND_IN(explicit_bzero)(void *To, size_t Size) { fillBytes(To, 0, Size); }

void STAND_IN(bzero)(void *To, size_t Size) { fillBytes(To, 0, Size); }

void *STAND_IN(mempcpy)(void *To, const void *From, size_t Size) {
  copyBytes(To, From, Size);
  return To + Size;
}

void *STAND_IN(memcpy)(void *To, const void *From, size_t Size) {
  copyBytes(To, From, Size);
  return To;
}

__attribute__((noinline)) void *STAND_IN(memmove)(void *To, const void *From,
                                                  size_t Size) {
  if ((uintptr_t)To - (uintptr_t)From >= Size)
    return STAND_IN(memcpy)(To, From, Size);
  for (; Size >= sizeof(Word); Size -= sizeof(Word))
    ((Word *)(To + Size))[-1] = ((const Word *)(From + Size))[-1];
  while (Size--)
    ((Byte *)To)[Size] = ((const Byte *)From)[Size];
  return To;
}

int STAND_IN(memcmp)(const Byte *A, const Byte *B, size_t Size) {
  size_t At = 0;
  while (Size - At >= sizeof(Word) &&
         *(const Word *)(A + At) == *(const Word *)(B + At))
    At += sizeof(Word);
  for (; At != Size; ++At)
    if (A[At] != B[At])
      return A[At] - B[At];
  return 0;
}

int STAND_IN(bcmp)(const Byte *A, const Byte *B, size_t Size) {
  return STAND_IN(memcmp)(A, B, Size);
}

const void *STAND_IN(memchr)(const Byte *Text, int Wanted, size_t Size) {
  for (; Size; --Size, ++Text)
    if (*Text == (Byte)Wanted)
      return Text;
  return NULL;
}

size_t STAND_IN(strnlen)(const char *Text, size_t Most) {
  const char *End = STAND_IN(memchr)((const Byte *)Text, 0, Most);
  return End ? (size_t)(End - Text) : Most;
}

size_t STAND_IN(strlen)(const char *Text) {
  return STAND_IN(strnlen)(Text, SIZE_MAX);
}

const void *STAND_IN(strchr)(const Byte *Text, int Wanted) {
  for (; *Text != (Byte)Wanted; ++Text)
    if (!*Text)
      return NULL;
  return Text;
}

int STAND_IN(strncmp)(const Byte *A, const Byte *B, size_t Most) {
  for (; Most; --Most, ++A, ++B)
    if (*A != *B || !*A)
      return *A - *B;
  return 0;
}

int STAND_IN(strcmp)(const Byte *A, const Byte *B) {
  return STAND_IN(strncmp)(A, B, SIZE_MAX);
}

// The optimiser turns calls of the functions above into calls of some of those
// below.

const void *STAND_IN(memrchr)(const Byte *Text, int Wanted, size_t Size) {
  while (Size--)
    if (Text[Size] == (Byte)Wanted)
      return Text + Size;
  return NULL;
}

const void *STAND_IN(strrchr)(const char *Text, int Wanted) {
  return STAND_IN(memrchr)((const Byte *)Text, Wanted,
                           STAND_IN(strlen)(Text) + 1);
}

size_t STAND_IN(wcslen)(const wchar_t *Text) {
  size_t Size = 0;
  while (Text[Size])
    ++Size;
  return Size;
}

// _FORTIFY_SOURCE gives each function that writes one more argument: the room
// that the destination has.

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CHECKED(Name, Second)                                                  \
  void *STAND_IN(__##Name##_chk)(void *To, Second From, size_t Size,           \
                                 size_t Room) {                                \
    requireRoom(Size, Room);                                                   \
    return STAND_IN(Name)(To, From, Size);                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

CHECKED(memset, int)
CHECKED(memcpy, const void *)
CHECKED(mempcpy, const void *)
CHECKED(memmove, const void *)

void STAND_IN(__explicit_bzero_chk)(void *To, size_t Size, size_t Room) {
  STAND_IN(__memset_chk)(To, 0, Size, Room);
}

/// Copies at most \p Most characters, and a zero. Returns the zero's place.
__attribute__((noinline)) char *__fenceline_vault_copy_text(char *To,
                                                            const char *From,
                                                            size_t Most,
                                                            size_t Room) {
  size_t Size = STAND_IN(strnlen)(From, Most);
  requireRoom(Size + 1, Room);
  copyBytes(To, From, Size);
  To[Size] = 0;
  return To + Size;
}

char *STAND_IN(__stpcpy_chk)(char *To, const char *From, size_t Room) {
  return __fenceline_vault_copy_text(To, From, SIZE_MAX, Room);
}

char *STAND_IN(__strcpy_chk)(char *To, const char *From, size_t Room) {
  STAND_IN(__stpcpy_chk)(To, From, Room);
  return To;
}

char *STAND_IN(__strncat_chk)(char *To, const char *From, size_t Most,
                              size_t Room) {
  size_t Used = STAND_IN(strnlen)(To, Room);
  __fenceline_vault_copy_text(To + Used, From, Most, Room - Used);
  return To;
}

char *STAND_IN(__strcat_chk)(char *To, const char *From, size_t Room) {
  return STAND_IN(__strncat_chk)(To, From, SIZE_MAX, Room);
}

char *STAND_IN(__stpncpy_chk)(char *To, const char *From, size_t Size,
                              size_t Room) {
  requireRoom(Size, Room);
  size_t Used = STAND_IN(strnlen)(From, Size);
  copyBytes(To, From, Used);
  fillBytes(To + Used, 0, Size - Used);
  return To + Used;
}

char *STAND_IN(__strncpy_chk)(char *To, const char *From, size_t Size,
                              size_t Room) {
  STAND_IN(__stpncpy_chk)(To, From, Size, Room);
  return To;
}

#define UNCHECKED(Name)                                                        \
  char *STAND_IN(Name)(char *To, const char *From) {                           \
    return STAND_IN(__##Name##_chk)(To, From, SIZE_MAX);                       \
  }
#define UNCHECKED_WITH_SIZE(Name)                                              \
  char *STAND_IN(Name)(char *To, const char *From, size_t Size) {              \
    return STAND_IN(__##Name##_chk)(To, From, Size, SIZE_MAX);                 \
  }

UNCHECKED(stpcpy)
UNCHECKED(strcpy)
UNCHECKED(strcat)
UNCHECKED_WITH_SIZE(stpncpy)
UNCHECKED_WITH_SIZE(strncpy)
UNCHECKED_WITH_SIZE(strncat)
