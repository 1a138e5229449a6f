// Hardened stand-ins for memcpy() and its kin. Code that may run behind a gate
// calls __fenceline_vault_libc_NAME in place of NAME.

#include "internal.h"

typedef uint64_t __attribute__((aligned(1), may_alias)) Word;
typedef unsigned char Byte;

void *STAND_IN(memset)(void *To, int Value, size_t Size) {
  fillBytes(To, Value, Size);
  return To;
}

void STAND_IN(explicit_bzero)(void *To, size_t Size) { fillBytes(To, 0, Size); }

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

// What _FORTIFY_SOURCE makes of the three.

void *STAND_IN(__memset_chk)(void *To, int Value, size_t Size, size_t Room) {
  if (Size > Room)
    __builtin_trap();
  return STAND_IN(memset)(To, Value, Size);
}

void *STAND_IN(__memmove_chk)(void *To, const void *From, size_t Size,
                              size_t Room) {
  if (Size > Room)
    __builtin_trap();
  return STAND_IN(memmove)(To, From, Size);
}

void *STAND_IN(__memcpy_chk)(void *To, const void *From, size_t Size,
                             size_t Room) {
  return STAND_IN(__memmove_chk)(To, From, Size, Room);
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

size_t STAND_IN(strnlen)(const Byte *Text, size_t Most) {
  const Byte *End = STAND_IN(memchr)(Text, 0, Most);
  return End ? (size_t)(End - Text) : Most;
}

size_t STAND_IN(strlen)(const Byte *Text) {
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

void *STAND_IN(strcpy)(Byte *To, const Byte *From) {
  return STAND_IN(memcpy)(To, From, STAND_IN(strlen)(From) + 1);
}
