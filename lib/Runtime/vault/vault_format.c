// Hardened stand-ins for snprintf() and its kin, since a key may be written out
// as text. Behind a gate they format as glibc does in the "C" locale.

#include "format.h"

DECLARE(strerror);

NOINLINE void __fenceline_vault_put(Output *Out, int Char, size_t Times) {
  size_t Left = Out->Count < Out->Room ? Out->Room - Out->Count : 0;
  if (Left && Times)
    fillBytes(Out->To + Out->Count, Char, Times < Left ? Times : Left);
  Out->Count += Times;
}

HELPER size_t countDigits(uint64_t Value, unsigned Base) {
  size_t Count = 0;
  for (; Value; Value /= Base)
    ++Count;
  return Count;
}

NOINLINE void __fenceline_vault_put_digits(Output *Out, uint64_t Value,
                                           unsigned Base, size_t Least,
                                           char Ten) {
  if (!Value)
    return PUT('0', Least);
  __fenceline_vault_put_digits(Out, Value / Base, Base, Least - !!Least, Ten);
  int Digit = (int)(Value % Base);
  PUT(Digit < 10 ? '0' + Digit : Ten + Digit - 10, 1);
}

HELPER bool isReal(char Letter) { return isOneOf(Letter, "aAeEfFgG"); }

/// Where a value comes from, if not from the argument with that number.
enum { FromFormat = -1, FromNextArgument = 0 };

typedef struct {
  Conversion C;
  long ValueFrom, WidthFrom, PrecisionFrom;
} Directive;

/// Stops growing once it is too large for an int.
NOINLINE long __fenceline_vault_take_count(const char **Format) {
  long Count = 0;
  for (; isDigit(**Format); ++*Format)
    if (Count <= INT32_MAX)
      Count = 10 * Count + **Format - '0';
  return Count;
}

/// Takes the "2$" of "%2$d".
NOINLINE long __fenceline_vault_take_position(const char **Format) {
  const char *After = *Format;
  long Position = __fenceline_vault_take_count(&After);
  if (!Position || *After != '$')
    return FromNextArgument;
  *Format = After + 1;
  return Position;
}

HELPER bool takes(const char **Format, char Wanted) {
  bool IsThere = **Format == Wanted;
  *Format += IsThere;
  return IsThere;
}

/// \p Format follows a percent sign. Returns what follows the directive.
NOINLINE const char *__fenceline_vault_parse_directive(Directive *D,
                                                       const char *Format) {
  fillBytes(D, 0, sizeof *D);
  Conversion *C = &D->C;
  D->ValueFrom = __fenceline_vault_take_position(&Format);
  const char *Flags = FLAG_CHARACTERS;
  for (; isOneOf(*Format, Flags); ++Format)
    C->Flags |= 1 << (STAND_IN(strchr)(Flags, *Format) - Flags);
  D->WidthFrom = D->PrecisionFrom = FromFormat;
  if (takes(&Format, '*'))
    D->WidthFrom = __fenceline_vault_take_position(&Format);
  else
    C->Width = __fenceline_vault_take_count(&Format);
  if (!takes(&Format, '.'))
    C->Precision = NoPrecision;
  else if (takes(&Format, '*'))
    D->PrecisionFrom = __fenceline_vault_take_position(&Format);
  else
    C->Precision = __fenceline_vault_take_count(&Format);
  for (C->Size = sizeof(int); isOneOf(*Format, "hlLqjzZt"); ++Format)
    C->Size = *Format == 'h'   ? C->Size / 2
              : *Format == 'L' ? LongDoubleSize
                               : sizeof(long);
  C->Letter = *Format;
  if (isOneOf(C->Letter, "CSp"))
    C->Size = sizeof(long);
  if (isOneOf(C->Letter, "%m"))
    D->ValueFrom = FromFormat;
  return Format + !!*Format;
}

/// A va_list, as the ABI lays it out.
typedef struct {
  unsigned NextGeneral, NextVector;
  const uint64_t *OnStack;
  const char *Saved;
} Arguments;

/// \p C is null for a width or a precision.
NOINLINE void __fenceline_vault_take_argument(Argument *Value, Arguments *List,
                                              const Conversion *C) {
  enum { GeneralEnd = 6 * 8, VectorEnd = GeneralEnd + 8 * 16 };
  bool IsReal = C && isReal(C->Letter);
  if (IsReal && C->Size == LongDoubleSize) {
    List->OnStack = (void *)roundUp((uintptr_t)List->OnStack, LongDoubleSize);
    Value->Low = *List->OnStack++;
    Value->High = *List->OnStack++;
    return;
  }
  unsigned *Next = IsReal ? &List->NextVector : &List->NextGeneral;
  if (*Next >= (IsReal ? VectorEnd : GeneralEnd)) {
    Value->Low = *List->OnStack++;
    return;
  }
  Value->Low = *(const uint64_t *)(List->Saved + *Next);
  *Next += IsReal ? 16 : 8;
}

typedef struct {
  const char *Format;
  const Arguments *First;
  Arguments Next;
} Call;

/// A numbered argument is found from the types that the format gives to those
/// before it.
NOINLINE void __fenceline_vault_find_argument(Argument *Value, Call *Of,
                                              long From, const Conversion *C) {
  if (From != FromNextArgument)
    copyBytes(&Of->Next, Of->First, sizeof Of->Next);
  for (long Position = 1; Position < From; ++Position) {
    Directive D;
    D.ValueFrom = FromFormat;
    for (const char *At = Of->Format;
         D.ValueFrom != Position && (At = STAND_IN(strchr)(At, '%'));)
      At = __fenceline_vault_parse_directive(&D, At + 1);
    __fenceline_vault_take_argument(Value, &Of->Next,
                                    D.ValueFrom == Position ? &D.C : NULL);
  }
  __fenceline_vault_take_argument(Value, &Of->Next, C);
}

HELPER void putInteger(Output *Out, const Conversion *C, uint64_t Value) {
  char Letter = (char)toLower(C->Letter);
  unsigned Spare = C->Size < sizeof Value ? 64 - 8 * C->Size : 0;
  Value <<= Spare;
  if (Letter == 'd' || Letter == 'i') {
    bool IsNegative = (int64_t)Value < 0;
    putSign(Out, C, IsNegative);
    Value = IsNegative ? -Value : Value;
  }
  Value >>= Spare;
  unsigned Base = Letter == 'x' || Letter == 'p' ? 16
                  : Letter == 'o'                ? 8
                  : Letter == 'b'                ? 2
                                                 : 10;
  size_t Least = C->Precision == NoPrecision ? 1 : C->Precision;
  bool ShowsBase = Letter == 'p' || (C->Flags & IsAlternative);
  if (ShowsBase && Base == 8 && Least <= countDigits(Value, Base))
    Least = countDigits(Value, Base) + 1;
  if (ShowsBase && Value && (Base == 16 || Base == 2)) {
    PUT('0', 1);
    PUT(Letter == 'p' ? 'x' : C->Letter, 1);
  }
  PUT('0', C->Precision == NoPrecision ? C->Zeros : 0);
  __fenceline_vault_put_digits(Out, Value, Base, Least,
                               C->Letter == 'X' ? 'A' : 'a');
}

HELPER bool isWide(const Conversion *C) { return C->Size > sizeof(int); }

/// Returns 0 or an error. \p Most is NoPrecision for no limit.
NOINLINE int __fenceline_vault_put_text(Output *Out, const void *Text,
                                        size_t Most, bool IsWide) {
  for (size_t At = 0; At != Most; ++At) {
    unsigned Char = IsWide ? ((const wchar_t *)Text)[At] : ((char *)Text)[At];
    if (!Char)
      break;
    if (IsWide && Char > INT8_MAX)
      return EILSEQ;
    PUT((int)Char, 1);
  }
  return 0;
}

/// Returns 0 or an error.
NOINLINE int __fenceline_vault_put_value(Output *Out, const Conversion *C,
                                         const Argument *Value) {
  const void *Pointer = (const void *)Value->Low;
  if (C->Letter == 'p' && !Pointer)
    return __fenceline_vault_put_text(Out, "(nil)", NoPrecision, false);
  if (isOneOf(C->Letter, "sSm")) {
    if (Pointer)
      return __fenceline_vault_put_text(Out, Pointer, C->Precision, isWide(C));
    bool Fits = (size_t)C->Precision >= sizeof "(null)" - 1;
    return __fenceline_vault_put_text(Out, "(null)", Fits ? NoPrecision : 0,
                                      false);
  }
  if (isOneOf(C->Letter, "cC")) {
    if (isWide(C) && (uint32_t)Value->Low > INT8_MAX)
      return EILSEQ;
    PUT((int)Value->Low, 1);
  } else if (isOneOf(C->Letter, "diouxXbBp")) {
    putInteger(Out, C, Value->Low);
  } else if (isReal(C->Letter)) {
    __fenceline_vault_put_real(Out, C, Value);
  } else {
    return EINVAL;
  }
  return 0;
}

/// A value is first put nowhere, to measure it. One that takes no
/// zeros, such as a string, shows that by staying as short.
HELPER int putPadded(Output *Out, Conversion *C, const Argument *Value) {
  size_t Spaces = 0;
  if (C->Width) {
    bool WantsZeros =
        (C->Flags & (PadsWithZeros | PadsOnRight)) == PadsWithZeros;
    Output Measure;
    fillBytes(&Measure, 0, sizeof Measure);
    __fenceline_vault_put_value(&Measure, C, Value);
    if (WantsZeros && Measure.Count < (size_t)C->Width) {
      C->Zeros = C->Width - Measure.Count;
      Measure.Count = 0;
      __fenceline_vault_put_value(&Measure, C, Value);
    }
    Spaces = Measure.Count < (size_t)C->Width ? C->Width - Measure.Count : 0;
  }
  PUT(' ', C->Flags & PadsOnRight ? 0 : Spaces);
  int Error = __fenceline_vault_put_value(Out, C, Value);
  PUT(' ', C->Flags & PadsOnRight ? Spaces : 0);
  return Error;
}

/// Returns 0 or an error.
HELPER int obey(Output *Out, Directive *D, Call *Of) {
  Conversion *C = &D->C;
  Argument Value;
  if (D->WidthFrom != FromFormat) {
    __fenceline_vault_find_argument(&Value, Of, D->WidthFrom, NULL);
    C->Width = (int)Value.Low;
    C->Flags |= C->Width < 0 ? PadsOnRight : 0;
    C->Width = C->Width < 0 ? -C->Width : C->Width;
  }
  if (D->PrecisionFrom != FromFormat) {
    __fenceline_vault_find_argument(&Value, Of, D->PrecisionFrom, NULL);
    C->Precision = (int)Value.Low < 0 ? NoPrecision : (int)Value.Low;
  }
  if (C->Width > INT32_MAX || C->Precision > INT32_MAX)
    return EOVERFLOW;
  if (C->Letter == '%')
    return PUT('%', 1), 0;
  if (C->Letter == 'm')
    Value.Low = OUTSIDE(REAL(strerror), *CURRENT->Errno, 0, 0, 0);
  else
    __fenceline_vault_find_argument(&Value, Of, D->ValueFrom, C);
  if (C->Letter != 'n')
    return putPadded(Out, C, &Value);
  copyBytes((void *)Value.Low, &Out->Count, isWide(C) ? sizeof(long) : C->Size);
  return 0;
}

DECLARE(vsnprintf);
NOINLINE int STAND_IN(vsnprintf)(char *To, size_t Room, const char *Format,
                                 va_list Values) {
  REAL_UNLESS_BEHIND_GATE(int, vsnprintf, To, Room, Format, Values);
  Output Out = {To, Room - !!Room, 0};
  Call Of;
  Of.Format = Format;
  Of.First = (const Arguments *)Values;
  copyBytes(&Of.Next, Of.First, sizeof Of.Next);
  int Error = 0;
  while (*Format && !Error) {
    if (!takes(&Format, '%')) {
      __fenceline_vault_put(&Out, *Format++, 1);
      continue;
    }
    Directive D;
    Format = __fenceline_vault_parse_directive(&D, Format);
    Error = obey(&Out, &D, &Of);
  }
  if (Room)
    To[Out.Count < Out.Room ? Out.Count : Out.Room] = 0;
  if (Error || Out.Count > INT32_MAX)
    return fail(Error ?: EOVERFLOW);
  return (int)Out.Count;
}

DECLARE(vsprintf);
NOINLINE int STAND_IN(vsprintf)(char *To, const char *Format, va_list Values) {
  REAL_UNLESS_BEHIND_GATE(int, vsprintf, To, Format, Values, 0);
  return STAND_IN(vsnprintf)(To, SIZE_MAX, Format, Values);
}

/// Behind a gate, vsnprintf() leaves its list of arguments as it was.
DECLARE(vasprintf);
NOINLINE int STAND_IN(vasprintf)(char **Result, const char *Format,
                                 va_list Values) {
  REAL_UNLESS_BEHIND_GATE(int, vasprintf, Result, Format, Values, 0);
  int Count = STAND_IN(vsnprintf)(NULL, 0, Format, Values);
  *Result = Count < 0 ? NULL : STAND_IN(malloc)(Count + 1L);
  return *Result ? STAND_IN(vsnprintf)(*Result, Count + 1L, Format, Values)
                 : -1;
}

// _FORTIFY_SOURCE adds its level, and the room that the destination has.

int STAND_IN(__vsnprintf_chk)(char *To, size_t Size, int, size_t Room,
                              const char *Format, va_list Values) {
  requireRoom(Size, Room);
  return STAND_IN(vsnprintf)(To, Size, Format, Values);
}

int STAND_IN(__vsprintf_chk)(char *To, int, size_t Room, const char *Format,
                             va_list Values) {
  if (Room > INT32_MAX)
    return STAND_IN(vsprintf)(To, Format, Values);
  int Count = STAND_IN(vsnprintf)(To, Room, Format, Values);
  requireRoom(Count + 1L, Room);
  return Count;
}

int STAND_IN(__vasprintf_chk)(char **Result, int, const char *Format,
                              va_list Values) {
  return STAND_IN(vasprintf)(Result, Format, Values);
}

VARIADIC(snprintf, (char *To, size_t Room, const char *Format),
         STAND_IN(vsnprintf)(To, Room, Format, Values))
VARIADIC(sprintf, (char *To, const char *Format),
         STAND_IN(vsprintf)(To, Format, Values))
VARIADIC(asprintf, (char **Result, const char *Format),
         STAND_IN(vasprintf)(Result, Format, Values))
VARIADIC(__snprintf_chk,
         (char *To, size_t Size, int Level, size_t Room, const char *Format),
         STAND_IN(__vsnprintf_chk)(To, Size, Level, Room, Format, Values))
VARIADIC(__sprintf_chk, (char *To, int Level, size_t Room, const char *Format),
         STAND_IN(__vsprintf_chk)(To, Level, Room, Format, Values))
VARIADIC(__asprintf_chk, (char **Result, int, const char *Format),
         STAND_IN(vasprintf)(Result, Format, Values))
