// The body of float_complex.c for one type. The operands are A + Bi and C + Di.

#ifdef LIMIT
/// A power of two that keeps the steps of a division within range.
INLINE REAL NAMED(scale)(REAL A, REAL B, REAL C, REAL D) {
  const REAL Large = LIMIT(MAX) / 2, Safe = Large * LIMIT(EPSILON);
  A = WITH_SIGN(A, 1), B = WITH_SIGN(B, 1);
  REAL Major = WITH_SIGN(WITH_SIGN(C, 1) < WITH_SIGN(D, 1) ? D : C, 1);
  _Bool HasTinyPart =
      (A < LIMIT(MIN) && B < Safe) || (B < LIMIT(MIN) && A < Safe);
  if (Major < (HasTinyPart ? Safe : LIMIT(EPSILON)))
    return 1 / LIMIT(EPSILON);
  return Major >= Large ? (REAL)0.5 : 1;
}

INLINE _Complex REAL NAMED(quotient)(REAL A, REAL B, REAL C, REAL D) {
  _Bool IsSteep = WITH_SIGN(C, 1) < WITH_SIGN(D, 1);
  REAL Major = IsSteep ? D : C, Minor = IsSteep ? C : D;
  REAL Ratio = Minor / Major, Norm = Minor * Ratio + Major;
  // A ratio that is subnormal has lost digits.
  _Bool IsExact = WITH_SIGN(Ratio, 1) > LIMIT(MIN);
  REAL OfA = IsExact ? A * Ratio : Minor * (A / Major);
  REAL OfB = IsExact ? B * Ratio : Minor * (B / Major);
  return __builtin_complex((IsSteep ? OfA + B : A + OfB) / Norm,
                           (IsSteep ? OfB - A : B - OfA) / Norm);
}
#else
/// A float's square cannot leave the range of a double.
INLINE _Complex REAL NAMED(quotient)(double A, double B, double C, double D) {
  double Norm = C * C + D * D;
  return __builtin_complex((REAL)((A * C + B * D) / Norm),
                           (REAL)((B * C - A * D) / Norm));
}
#endif

/// 1 for an infinity and otherwise 0, with the sign kept.
INLINE REAL NAMED(direction)(REAL X) {
  return WITH_SIGN(IS_INFINITE(X) != 0, X);
}

INLINE REAL NAMED(zeroIfNaN)(REAL X) { return IS_NAN(X) ? WITH_SIGN(0, X) : X; }

_Complex REAL NAMED(__fenceline_mul)(REAL A, REAL B, REAL C, REAL D) {
  REAL X = A * C - B * D, Y = A * D + B * C;
  if (!IS_NAN(X) || !IS_NAN(Y))
    return __builtin_complex(X, Y);
  _Bool FirstIsInfinite = IS_INFINITE(A) || IS_INFINITE(B);
  _Bool SecondIsInfinite = IS_INFINITE(C) || IS_INFINITE(D);
  if (!FirstIsInfinite && !SecondIsInfinite && !IS_INFINITE(A * C) &&
      !IS_INFINITE(B * D) && !IS_INFINITE(A * D) && !IS_INFINITE(B * C))
    return __builtin_complex(X, Y);
  A = FirstIsInfinite ? NAMED(direction)(A) : NAMED(zeroIfNaN)(A);
  B = FirstIsInfinite ? NAMED(direction)(B) : NAMED(zeroIfNaN)(B);
  C = SecondIsInfinite ? NAMED(direction)(C) : NAMED(zeroIfNaN)(C);
  D = SecondIsInfinite ? NAMED(direction)(D) : NAMED(zeroIfNaN)(D);
  return __builtin_complex(ENDLESS * (A * C - B * D),
                           ENDLESS * (A * D + B * C));
}

_Complex REAL NAMED(__fenceline_div)(REAL A, REAL B, REAL C, REAL D) {
#ifdef LIMIT
  REAL Scale = NAMED(scale)(A, B, C, D);
  A *= Scale, B *= Scale, C *= Scale, D *= Scale;
#endif
  _Complex REAL Z = NAMED(quotient)(A, B, C, D);
  if (!IS_NAN(__real__ Z) || !IS_NAN(__imag__ Z))
    return Z;
  if (C == 0 && D == 0 && !(IS_NAN(A) && IS_NAN(B)))
    return __builtin_complex(WITH_SIGN(ENDLESS, C) * A,
                             WITH_SIGN(ENDLESS, C) * B);
  REAL Size = 0;
  if ((IS_INFINITE(A) || IS_INFINITE(B)) && __builtin_isfinite(C) &&
      __builtin_isfinite(D))
    A = NAMED(direction)(A), B = NAMED(direction)(B), Size = ENDLESS;
  else if ((IS_INFINITE(C) || IS_INFINITE(D)) && __builtin_isfinite(A) &&
           __builtin_isfinite(B))
    C = NAMED(direction)(C), D = NAMED(direction)(D);
  else
    return Z;
  return __builtin_complex(Size * (A * C + B * D), Size * (B * C - A * D));
}

#undef REAL
#undef NAMED
#undef WITH_SIGN
#undef LIMIT
