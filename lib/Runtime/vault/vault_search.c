// Hardened stand-ins for the string functions that search, and for those that
// know of letters.

#include "libc.h"

typedef unsigned char Byte;

HIDDEN int STAND_IN(memcmp)(const Byte *A, const Byte *B, size_t Size);
HIDDEN const void *STAND_IN(strchr)(const Byte *Text, int Wanted);

/// Counts the characters that are in \p Set, or that are not.
NOINLINE size_t __fenceline_vault_span(const Byte *Text, const Byte *Set,
                                       bool AreIn) {
  size_t Size = 0;
  while (Text[Size] && !STAND_IN(strchr)(Set, Text[Size]) != AreIn)
    ++Size;
  return Size;
}

DECLARE(strspn);
size_t STAND_IN(strspn)(const Byte *Text, const Byte *Set) {
  REAL_UNLESS_BEHIND_GATE(size_t, strspn, Text, Set, 0, 0);
  return __fenceline_vault_span(Text, Set, true);
}

DECLARE(strcspn);
NOINLINE size_t STAND_IN(strcspn)(const Byte *Text, const Byte *Set) {
  REAL_UNLESS_BEHIND_GATE(size_t, strcspn, Text, Set, 0, 0);
  return __fenceline_vault_span(Text, Set, false);
}

const Byte *STAND_IN(strpbrk)(const Byte *Text, const Byte *Set) {
  Text += STAND_IN(strcspn)(Text, Set);
  return *Text ? Text : NULL;
}

Byte *STAND_IN(strsep)(Byte **Rest, const Byte *Set) {
  Byte *Word = *Rest;
  if (!Word)
    return NULL;
  Byte *End = Word + STAND_IN(strcspn)(Word, Set);
  *Rest = *End ? End + 1 : NULL;
  *End = 0;
  return Word;
}

Byte *STAND_IN(strtok_r)(Byte *Text, const Byte *Set, Byte **Rest) {
  Text = Text ?: *Rest;
  if (!Text)
    return NULL;
  *Rest = Text + STAND_IN(strspn)(Text, Set);
  return **Rest ? STAND_IN(strsep)(Rest, Set) : NULL;
}

DECLARE(memmem);
const Byte *STAND_IN(memmem)(const Byte *Text, size_t Size, const Byte *Wanted,
                             size_t WantedSize) {
  REAL_UNLESS_BEHIND_GATE(const Byte *, memmem, Text, Size, Wanted, WantedSize);
  for (size_t At = 0; At + WantedSize <= Size; ++At)
    if (!STAND_IN(memcmp)(Text + At, Wanted, WantedSize))
      return Text + At;
  return NULL;
}

DECLARE(strstr);
const Byte *STAND_IN(strstr)(const Byte *Text, const Byte *Wanted) {
  REAL_UNLESS_BEHIND_GATE(const Byte *, strstr, Text, Wanted, 0, 0);
  for (;; ++Text) {
    size_t Same = 0;
    while (Wanted[Same] && Text[Same] == Wanted[Same])
      ++Same;
    if (!Wanted[Same])
      return Text;
    if (!Text[Same])
      return NULL;
  }
}

DECLARE(strncasecmp);
NOINLINE int STAND_IN(strncasecmp)(const Byte *A, const Byte *B, size_t Most) {
  REAL_UNLESS_BEHIND_GATE(int, strncasecmp, A, B, Most, 0);
  for (; Most; --Most, ++A, ++B)
    if (toLower(*A) != toLower(*B) || !*A)
      return toLower(*A) - toLower(*B);
  return 0;
}

int STAND_IN(strcasecmp)(const Byte *A, const Byte *B) {
  return STAND_IN(strncasecmp)(A, B, PTRDIFF_MAX);
}

#define OF_CHARACTER(Name, Answer)                                             \
  DECLARE(Name);                                                               \
  int STAND_IN(Name)(int Char) {                                               \
    REAL_UNLESS_BEHIND_GATE(int, Name, Char, 0, 0, 0);                         \
    return Answer;                                                             \
  }

HELPER bool isGraphic(int Char) { return Char > ' ' && Char <= '~'; }

OF_CHARACTER(tolower, toLower(Char))
OF_CHARACTER(toupper, toUpper(Char))
OF_CHARACTER(isdigit, isDigit(Char))
OF_CHARACTER(isxdigit, valueOfDigit(Char) < 16)
OF_CHARACTER(isspace, isSpace(Char))
OF_CHARACTER(isblank, Char == ' ' || Char == '\t')
OF_CHARACTER(isupper, isUpper(Char))
OF_CHARACTER(islower, isLower(Char))
OF_CHARACTER(isalpha, isLower(toLower(Char)))
OF_CHARACTER(isalnum, valueOfDigit(Char) < LargestBase)
OF_CHARACTER(isgraph, isGraphic(Char))
OF_CHARACTER(isprint, isGraphic(Char) || Char == ' ')
OF_CHARACTER(ispunct, isGraphic(Char) && valueOfDigit(Char) == LargestBase)
OF_CHARACTER(iscntrl, (unsigned)Char < ' ' || Char == '\x7f')

// glibc's headers look a character up in the tables that these return.
RUNS_OUTSIDE(__ctype_b_loc, 0)
RUNS_OUTSIDE(__ctype_tolower_loc, 0)
RUNS_OUTSIDE(__ctype_toupper_loc, 0)
