// printf()'s floating-point conversions, behind a gate. A binary fraction has a
// finite decimal form. This works all of it out in integers, and rounds that to
// the nearest, with ties to even.

#include "format.h"

/// The value is Mantissa times 2 to the Exponent.
typedef struct {
  uint64_t Mantissa;
  int Exponent;
  bool IsNegative, IsFinite;
} Binary;

/// The mantissa of an infinity is zero.
HELPER void unpack(Binary *B, const Argument *Value, bool IsLong) {
  int FractionBits = IsLong ? 63 : 52, Largest = IsLong ? 0x7fff : 0x7ff;
  unsigned Top = IsLong ? (uint16_t)Value->High : Value->Low >> FractionBits;
  int Biased = (int)Top & Largest;
  B->IsNegative = Top > (unsigned)Largest;
  B->IsFinite = Biased != Largest;
  B->Mantissa = (Value->Low & ((1ULL << FractionBits) - 1)) |
                (uint64_t)(Biased && B->IsFinite) << FractionBits;
  B->Exponent = B->Mantissa ? (Biased ?: 1) - Largest / 2 - FractionBits : 0;
}

enum { DigitsInLimb = 9, LimbBase = 1000000000 };
/// The longest is 64 bits times 5 to the 16,445th, which has 11,514 digits.
enum { MostLimbs = 1282 };

/// The value is the integer in Limbs, with Point digits after the point.
typedef struct {
  long Count, Point;
  uint32_t Limbs[MostLimbs];
} Decimal;

/// Multiplies the limbs from \p First on, and adds \p Carry to the first.
NOINLINE void __fenceline_vault_scale(Decimal *D, long First, uint32_t Factor,
                                      uint64_t Carry) {
  for (long N = First; N < D->Count || Carry; ++N) {
    if (N < D->Count)
      Carry += (uint64_t)D->Limbs[N] * Factor;
    else
      D->Count = N + 1;
    D->Limbs[N] = Carry % LimbBase;
    Carry /= LimbBase;
  }
}

NOINLINE uint32_t __fenceline_vault_power(uint32_t Base, long Exponent) {
  uint32_t Result = 1;
  while (Exponent--)
    Result *= Base;
  return Result;
}

/// Dividing by two is multiplying by five, and moving the point.
HELPER void expand(Decimal *D, const Binary *B) {
  enum { MostAtOnce = 12 };
  D->Count = 0;
  D->Point = B->Exponent < 0 ? -B->Exponent : 0;
  __fenceline_vault_scale(D, 0, 1, B->Mantissa);
  for (long Left = D->Point ?: B->Exponent; Left > 0; Left -= MostAtOnce)
    __fenceline_vault_scale(
        D, 0,
        __fenceline_vault_power(D->Point ? 5 : 2,
                                Left < MostAtOnce ? Left : MostAtOnce),
        0);
}

/// The digit that counts 10 to the \p Power.
NOINLINE int __fenceline_vault_digit(const Decimal *D, long Power) {
  long Place = Power + D->Point;
  if (Place < 0 || Place / DigitsInLimb >= D->Count)
    return 0;
  return (int)(D->Limbs[Place / DigitsInLimb] /
               __fenceline_vault_power(10, Place % DigitsInLimb) % 10);
}
#define DIGIT(Power) __fenceline_vault_digit(D, Power)

NOINLINE long __fenceline_vault_highest_power(const Decimal *D) {
  if (!D->Count)
    return 0;
  long Power = D->Count * DigitsInLimb - D->Point;
  while (!DIGIT(Power))
    --Power;
  return Power;
}

/// The digits below \p Power are left as they were, and no longer count.
HELPER void roundAt(Decimal *D, long Power) {
  bool GoesUp = DIGIT(Power - 1) > 5;
  if (DIGIT(Power - 1) == 5) {
    GoesUp = DIGIT(Power) & 1;
    for (long Lower = -D->Point; Lower < Power - 1 && !GoesUp; ++Lower)
      GoesUp = DIGIT(Lower);
  }
  long Place = Power + D->Point;
  if (GoesUp)
    __fenceline_vault_scale(D, Place / DigitsInLimb, 1,
                            __fenceline_vault_power(10, Place % DigitsInLimb));
}

HELPER int inCaseOf(const Conversion *C, int Char) {
  return isUpper(C->Letter) ? toUpper(Char) : Char;
}

HELPER void putExponent(Output *Out, int Letter, long Exponent, size_t Least) {
  PUT(Letter, 1);
  PUT(Exponent < 0 ? '-' : '+', 1);
  __fenceline_vault_put_digits(Out, Exponent < 0 ? -Exponent : Exponent, 10,
                               Least, 0);
}

HELPER void putDecimal(Output *Out, const Conversion *C, const Binary *B) {
  Decimal Digits, *D = &Digits;
  expand(D, B);
  int Style = toLower(C->Letter);
  long Places = C->Precision == NoPrecision ? 6 : C->Precision;
  Places -= Style == 'g' && Places;
  roundAt(D, (Style == 'f' ? 0 : __fenceline_vault_highest_power(D)) - Places);
  long Highest = __fenceline_vault_highest_power(D);
  bool HasExponent =
      Style == 'e' || (Style == 'g' && (Highest < -4 || Highest > Places));
  // The power of the digit before the point, and that of the last.
  long Unit = HasExponent ? Highest : 0;
  long Last = (Style == 'f' ? 0 : Highest) - Places;
  if (Style == 'g' && !(C->Flags & IsAlternative))
    for (Last = Last < -D->Point ? -D->Point : Last;
         Last < Unit && !DIGIT(Last);)
      ++Last;
  PUT('0', C->Zeros);
  for (long Power = Highest > Unit ? Highest : Unit; Power >= Last; --Power) {
    PUT('0' + DIGIT(Power), 1);
    PUT('.', Power == Unit && (Last < Unit || (C->Flags & IsAlternative)));
  }
  if (HasExponent)
    putExponent(Out, inCaseOf(C, 'e'), Highest, 2);
}

/// The first digit is 1, unless the value is zero or is rounded up to 2.
HELPER void putHexadecimal(Output *Out, const Conversion *C, const Binary *B) {
  enum { AllPlaces = 16 };
  int Shift = B->Mantissa ? __builtin_clzll(B->Mantissa) : 63;
  unsigned __int128 Bits = (unsigned __int128)(B->Mantissa << Shift) << 1;
  long Places = C->Precision;
  if (Places == NoPrecision)
    Places = (uint64_t)Bits ? AllPlaces - __builtin_ctzll(Bits) / 4 : 0;
  if (Places < AllPlaces) {
    unsigned __int128 Step = (unsigned __int128)1 << 4 * (AllPlaces - Places);
    Bits += Step / 2 - !(Bits & Step);
  }
  PUT('0', 1);
  PUT(inCaseOf(C, 'x'), 1);
  PUT('0', C->Zeros);
  PUT('0' + (int)(Bits >> 64), 1);
  PUT('.', Places || (C->Flags & IsAlternative));
  long Kept = Places < AllPlaces ? Places : AllPlaces;
  if (Kept)
    __fenceline_vault_put_digits(Out, (uint64_t)Bits >> 4 * (AllPlaces - Kept),
                                 16, Kept, (char)inCaseOf(C, 'a'));
  PUT('0', Places - Kept);
  putExponent(Out, inCaseOf(C, 'p'), B->Exponent + 63 - Shift, 1);
}

void __fenceline_vault_put_real(Output *Out, const Conversion *C,
                                const Argument *Value) {
  Binary B;
  unpack(&B, Value, C->Size == LongDoubleSize);
  putSign(Out, C, B.IsNegative);
  if (!B.IsFinite)
    for (const char *Name = B.Mantissa ? "nan" : "inf"; *Name; ++Name)
      PUT(inCaseOf(C, *Name), 1);
  else if (toLower(C->Letter) == 'a')
    putHexadecimal(Out, C, &B);
  else
    putDecimal(Out, C, &B);
}
