// Division modulo a prime of 256 bits, in constant time.

#ifndef FENCELINE_PROVIDER_GATED_INVERSE_H
#define FENCELINE_PROVIDER_GATED_INVERSE_H

#include <cstdint>

namespace fenceline::provider {

/// Each number has four little-endian words. \p Number is below \p Prime, and
/// zero gives zero. \p Factor is the prime's inverse modulo 2^64, negated.
void invert(uint64_t *Result, const uint64_t *Number, const uint64_t *Prime,
            uint64_t Factor);

} // namespace fenceline::provider

#endif
