// Hardened stand-ins for strtol() and its kin, which are the same on both sides
// of a gate.

#include "libc.h"

HIDDEN int *STAND_IN(__errno_location)(void);

/// Whether \p Text starts with a zero, \p Letter and a digit of \p Base.
HELPER bool hasPrefix(const char *Text, size_t Most, char Letter,
                      unsigned Base) {
  return Most > 2 && Text[0] == '0' && toLower(Text[1]) == Letter &&
         valueOfDigit(Text[2]) < Base;
}

NOINLINE void __fenceline_vault_read_integer(Integer *Result, const char *Text,
                                             size_t Most, unsigned Base,
                                             unsigned How) {
  bool IsNegative = *Text == '-';
  size_t At = IsNegative || *Text == '+';
  if ((!Base || Base == 16) && hasPrefix(Text + At, Most - At, 'x', 16))
    Base = 16, At += 2;
  else if ((!Base || Base == 2) && (How & ReadsBinaryPrefix) &&
           hasPrefix(Text + At, Most - At, 'b', 2))
    Base = 2, At += 2;
  else if (!Base)
    Base = Text[At] == '0' ? 8 : 10;
  size_t First = At;
  uint64_t Value = 0;
  bool Overflows = false;
  for (; At != Most && valueOfDigit(Text[At]) < Base; ++At) {
    Overflows |= __builtin_mul_overflow(Value, Base, &Value);
    Overflows |= __builtin_add_overflow(Value, valueOfDigit(Text[At]), &Value);
  }
  uint64_t Largest =
      How & IsSigned ? (uint64_t)INT64_MAX + IsNegative : UINT64_MAX;
  Result->Overflows = Overflows || Value > Largest;
  Result->Value = Result->Overflows ? Largest : IsNegative ? -Value : Value;
  Result->Length = At == First ? 0 : At;
}

NOINLINE uint64_t __fenceline_vault_to_integer(const char *Text,
                                               const char **End, unsigned Base,
                                               unsigned How) {
  if (Base == 1 || Base > LargestBase) {
    *STAND_IN(__errno_location)() = EINVAL;
    return 0;
  }
  const char *Start = Text;
  while (isSpace(*Start))
    ++Start;
  Integer Read;
  __fenceline_vault_read_integer(&Read, Start, SIZE_MAX, Base, How);
  if (End)
    *End = Read.Length ? Start + Read.Length : Text;
  if (Read.Overflows)
    *STAND_IN(__errno_location)() = ERANGE;
  return Read.Value;
}

#define READS(Name, How)                                                       \
  uint64_t STAND_IN(Name)(const char *Text, const char **End, int Base) {      \
    return __fenceline_vault_to_integer(Text, End, Base, How);                 \
  }
/// From glibc 2.38 on, C23 has names of its own.
#define READS_IN_EACH_C(Name, How)                                             \
  READS(Name, How) READS(__isoc23_##Name, (How) | ReadsBinaryPrefix)

READS_IN_EACH_C(strtol, IsSigned)
READS_IN_EACH_C(strtoll, IsSigned)
READS_IN_EACH_C(strtoimax, IsSigned)
READS_IN_EACH_C(strtoul, 0)
READS_IN_EACH_C(strtoull, 0)
READS_IN_EACH_C(strtoumax, 0)

#define READS_DECIMAL(Name)                                                    \
  uint64_t STAND_IN(Name)(const char *Text) {                                  \
    return STAND_IN(strtol)(Text, NULL, 10);                                   \
  }

READS_DECIMAL(atoi)
READS_DECIMAL(atol)
READS_DECIMAL(atoll)
