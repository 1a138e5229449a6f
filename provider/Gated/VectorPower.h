// RSA's two exponentiations at once, with AVX-512's multiplier of 52 bits.

#ifndef FENCELINE_PROVIDER_GATED_VECTORPOWER_H
#define FENCELINE_PROVIDER_GATED_VECTORPOWER_H

#include <cstddef>
#include <cstdint>

namespace fenceline::provider {

/// Each number is little-endian, and has as many words as the modulus.
struct Power {
  /// Less than the modulus. It becomes the result, which may equal the modulus
  /// where zero is meant.
  uint64_t *Base;
  const uint64_t *Exponent, *Modulus;
  /// The square of 2^(64 * words), reduced by the modulus.
  const uint64_t *RR;
  /// The modulus's inverse modulo 2^64, negated.
  uint64_t Inverse;
};

/// Takes 16, 24 or 32 \p Words.
template <size_t Words> void raiseBoth(const Power (&Both)[2]);

} // namespace fenceline::provider

#endif
