// A hardened sscanf() for integers and text. Passes/Vault/Behind.cpp sends a
// call here only if its format is a constant that asks for no more.

#include "format.h"
#include <stdio.h>

typedef unsigned char Byte;

/// \p Set follows the opening bracket. Returns the closing one.
HELPER const Byte *endOfSet(const Byte *Set) {
  Set += *Set == '^';
  for (++Set; *Set != ']';)
    ++Set;
  return Set;
}

HELPER bool isInSet(Byte Char, const Byte *Set) {
  const Byte *End = endOfSet(Set);
  bool IsInverted = *Set == '^';
  for (const Byte *At = Set + IsInverted; At != End; ++At) {
    bool IsRange = At[1] == '-' && At + 2 < End && At[0] <= At[2];
    if (IsRange ? Char >= At[0] && Char <= At[2] : Char == *At)
      return !IsInverted;
    At += IsRange;
  }
  return IsInverted;
}

/// Takes text for the conversion whose letter is at \p Letter. Returns its
/// size.
HELPER size_t scanText(char *To, const Byte *Text, size_t Most,
                       const Byte *Letter) {
  size_t Size = 0;
  while (Size != Most && Text[Size] &&
         (*Letter == '[' ? isInSet(Text[Size], Letter + 1)
                         : *Letter == 'c' || !isSpace(Text[Size])))
    ++Size;
  if (To && Size) {
    copyBytes(To, Text, Size);
    if (*Letter != 'c')
      To[Size] = 0;
  }
  return Size;
}

HELPER size_t scanInteger(void *To, size_t Size, const Byte *Text, size_t Most,
                          Byte Letter) {
  Integer Read;
  __fenceline_vault_read_integer(&Read, (const char *)Text, Most,
                                 Letter == 'o'            ? 8
                                 : toLower(Letter) == 'x' ? 16
                                                          : 10,
                                 Letter == 'd' ? IsSigned : 0);
  if (To && Read.Length)
    copyBytes(To, &Read.Value, Size);
  return Read.Length;
}

HELPER const Byte *skipSpaces(const Byte *Text) {
  while (isSpace(*Text))
    ++Text;
  return Text;
}

DECLARE(vsscanf);
NOINLINE int __fenceline_vault_scan_list(const Byte *Start, const Byte *Format,
                                         va_list Values) {
  REAL_UNLESS_BEHIND_GATE(int, vsscanf, Start, Format, Values, 0);
  int Stored = 0;
  for (const Byte *Text = Start; *Format; ++Format) {
    if (isSpace(*Format)) {
      Text = skipSpaces(Text);
      continue;
    }
    bool IsPercent = *Format == '%';
    Format += IsPercent;
    if (!IsPercent || *Format == '%') {
      Text = IsPercent ? skipSpaces(Text) : Text;
      if (*Text != *Format)
        return *Text ? Stored : Stored ?: EOF;
      ++Text;
      continue;
    }
    void *To = *Format == '*' ? ++Format, NULL : va_arg(Values, void *);
    size_t Most = 0, Size = sizeof(int);
    for (; isDigit(*Format); ++Format)
      Most = 10 * Most + *Format - '0';
    for (; isOneOf((char)*Format, "hljzt"); ++Format)
      Size = *Format == 'h' ? Size / 2 : sizeof(long);
    if (*Format == 'n') {
      size_t Taken = Text - Start;
      copyBytes(To, &Taken, To ? Size : 0);
      continue;
    }
    Most = Most ?: *Format == 'c' ? 1 : SIZE_MAX;
    Text = *Format == 'c' || *Format == '[' ? Text : skipSpaces(Text);
    if (!*Text)
      return Stored ?: EOF;
    size_t Taken = isOneOf((char)*Format, "cs[")
                       ? scanText(To, Text, Most, Format)
                       : scanInteger(To, Size, Text, Most, *Format);
    if (!Taken)
      break;
    Text += Taken;
    Stored += To != NULL;
    Format = *Format == '[' ? endOfSet(Format + 1) : Format;
  }
  return Stored;
}

int __fenceline_vault_scan(const Byte *Text, const Byte *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  int Count = __fenceline_vault_scan_list(Text, Format, Values);
  va_end(Values);
  return Count;
}
