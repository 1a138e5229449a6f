// Hardened stand-ins for the parts of the hash tables that libstdc++ keeps out
// of its headers. They are the same on both sides of a gate. A table grows in
// other steps than under the library's own, and may pass between the two.

#include "libc.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

/// MurmurHash64A, since a table may have been filled by the library's own.
size_t STAND_IN(_ZSt11_Hash_bytesPKvmm)(const char *Bytes, size_t Size,
                                        size_t Seed) {
  const uint64_t Factor = 0xc6a4a7935bd1e995;
  enum { Shift = 47 };
  uint64_t Hash = Seed ^ Size * Factor, Word = 0;
  for (; Size >= sizeof Word; Size -= sizeof Word, Bytes += sizeof Word) {
    __builtin_memcpy_inline(&Word, Bytes, sizeof Word);
    Word *= Factor;
    Hash = (Hash ^ (Word ^ Word >> Shift) * Factor) * Factor;
  }
  if (Size) {
    for (Word = 0; Size--;)
      Word = Word << 8 | (unsigned char)Bytes[Size];
    Hash = (Hash ^ Word) * Factor;
  }
  Hash = (Hash ^ Hash >> Shift) * Factor;
  return Hash ^ Hash >> Shift;
}

typedef struct {
  /// The bits of a float.
  uint32_t MostLoad;
  /// The table grows when it would have more elements than this.
  size_t Capacity;
} Growth;

/// The elements that fit into a bucket, in 65,536ths.
enum { LoadShift = 16 };
HELPER uint64_t loadOf(const Growth *G) {
  enum { FractionBits = 23, Bias = 127, MostShift = 16 };
  uint64_t Mantissa =
      (G->MostLoad & ((1 << FractionBits) - 1)) | 1 << FractionBits;
  int Shift =
      (int)(G->MostLoad >> FractionBits) - Bias - FractionBits + LoadShift;
  return Shift >= 0 ? Mantissa << (Shift < MostShift ? Shift : MostShift)
         : Shift >= -FractionBits ? Mantissa >> -Shift
                                  : 1;
}

HELPER size_t capacityOf(const Growth *G, size_t Buckets) {
  return (unsigned __int128)Buckets * loadOf(G) >> LoadShift;
}

/// Has no small divisor, which is as good as a prime for spreading hashes.
HELPER bool isRough(size_t N) {
  enum { LargestDivisor = 256 };
  for (size_t Divisor = 2; Divisor < LargestDivisor && Divisor < N; ++Divisor)
    if (N % Divisor == 0)
      return false;
  return true;
}

#define NEXT_BUCKETS _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm
#define NEEDS_REHASH _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm
// STAND_IN() for a name that is itself a macro.
#define STAND_IN_FOR(Name) STAND_IN(Name)

NOINLINE size_t STAND_IN_FOR(NEXT_BUCKETS)(Growth *G, size_t Least) {
  // An empty table has one bucket within itself, and leaves it at once.
  if (!Least)
    return 1;
  size_t Buckets = Least < 2 ? 2 : Least;
  while (Buckets != SIZE_MAX && !isRough(Buckets))
    ++Buckets;
  G->Capacity = capacityOf(G, Buckets);
  return Buckets;
}

typedef struct {
  bool IsNeeded;
  size_t Buckets;
} Rehash;

Rehash STAND_IN_FOR(NEEDS_REHASH)(Growth *G, size_t Buckets, size_t Elements,
                                  size_t Added) {
  enum { FirstElements = 11 };
  size_t Wanted = Elements + Added;
  if (Wanted <= G->Capacity)
    return (Rehash){false, 0};
  if (!G->Capacity && Wanted < FirstElements)
    Wanted = FirstElements;
  if (Wanted <= capacityOf(G, Buckets)) {
    G->Capacity = capacityOf(G, Buckets);
    return (Rehash){false, 0};
  }
  size_t Least = (Wanted << LoadShift) / loadOf(G) + 1;
  return (Rehash){true, STAND_IN_FOR(NEXT_BUCKETS)(
                            G, Least > 2 * Buckets ? Least : 2 * Buckets)};
}

// NOLINTEND(bugprone-reserved-identifier)
