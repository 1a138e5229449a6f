// Complex multiplication and division. The compiler's own library has them too,
// but not hardened. Infinities are recovered as Annex G of the C standard says.
// A quotient is found by Smith's method, with the scaling of Baudin and Smith's
// "A Robust Complex Division in Scilab", and has the same bits as libgcc's.

#include <float.h>

#define INLINE static inline __attribute__((always_inline))
#define IS_NAN __builtin_isnan
#define IS_INFINITE __builtin_isinf
#define ENDLESS __builtin_inff()

#define REAL float
#define NAMED(Stem) Stem##sc3
#define WITH_SIGN __builtin_copysignf
#include "complex.inc"

#define REAL double
#define NAMED(Stem) Stem##dc3
#define WITH_SIGN __builtin_copysign
#define LIMIT(Name) DBL_##Name
#include "complex.inc"

#define REAL long double
#define NAMED(Stem) Stem##xc3
#define WITH_SIGN __builtin_copysignl
#define LIMIT(Name) LDBL_##Name
#include "complex.inc"
