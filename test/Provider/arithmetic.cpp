// The provider's own arithmetic agrees with OpenSSL's, once hardened. Random
// keys would almost never carry through a full limb, so most numbers here are
// long runs of ones and zeros.
//
// DEFINE: %{build} = %fenceline-cxx --fenceline=slh=strong,retpoline -O2 \
// DEFINE:   -std=c++17 -I%root/provider/Gated %s -lcrypto -o %t
// RUN: %{build} %root/provider/Gated/Inverse.cpp \
// RUN:   %root/provider/Gated/VectorPower.cpp -mno-red-zone && %t
//
// Valgrind reports a branch or an address that depends on the number. It has no
// AVX-512, so it sees the inverse alone.
// RUN: valgrind -q --error-exitcode=1 %t 20
// RUN: not valgrind -q --error-exitcode=1 %t 20 with-a-leak 2>&1 \
// RUN:   | grep 'depends on uninitialised'

#include "Inverse.h"
#include "VectorPower.h"
#include <array>
#include <cstdio>
#include <cstdlib>
#include <openssl/bn.h>
#include <random>
#include <valgrind/memcheck.h>

using namespace fenceline::provider;

template <size_t Words> using Number = std::array<uint64_t, Words>;

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
static std::mt19937_64 Random;
static BN_CTX *Scratch = BN_CTX_new();

template <size_t Words> static BIGNUM *toBig(const Number<Words> &From) {
  return BN_lebin2bn(reinterpret_cast<const uint8_t *>(From.data()),
                     sizeof From, BN_CTX_get(Scratch));
}

template <size_t Words> static Number<Words> fromBig(const BIGNUM *From) {
  Number<Words> Made;
  BN_bn2lebinpad(From, reinterpret_cast<uint8_t *>(Made.data()), sizeof Made);
  return Made;
}

template <size_t Words> static Number<Words> draw() {
  Number<Words> Made = {};
  uint64_t Run = uint64_t(1) << Random() % 12, Bit = Random() % 2;
  for (size_t N = 0; N != 64 * Words; ++N) {
    Bit ^= Random() % (Run + 1) == 0;
    Made[N / 64] |= Bit << N % 64;
  }
  return Made;
}

template <size_t Words>
static Number<Words> reduce(const BIGNUM *Big, const Number<Words> &Modulus) {
  BIGNUM *Rest = BN_CTX_get(Scratch);
  BN_nnmod(Rest, Big, toBig(Modulus), Scratch);
  return fromBig<Words>(Rest);
}

static uint64_t negatedInverse(uint64_t Odd) {
  uint64_t Inverse = Odd;
  for (int N = 0; N != 5; ++N)
    Inverse *= 2 - Odd * Inverse;
  return -Inverse;
}

static bool inverts(const Number<4> &Prime, bool Leaks) {
  Number<4> Given = reduce(toBig(draw<4>()), Prime), Secret = Given, Result;
  VALGRIND_MAKE_MEM_UNDEFINED(&Secret, sizeof Secret);
  invert(Result.data(), Secret.data(), Prime.data(), negatedInverse(Prime[0]));
  if (!Leaks)
    VALGRIND_MAKE_MEM_DEFINED(&Result, sizeof Result);
  BIGNUM *Expected = BN_CTX_get(Scratch);
  if (Given != Number<4>{})
    BN_mod_inverse(Expected, toBig(Given), toBig(Prime), Scratch);
  return Result == fromBig<4>(Expected);
}

template <size_t Words> static bool raises() {
  Number<Words> Base[2], Exponent[2], Modulus[2], RR[2], Expected[2];
  Power Both[2];
  for (int N = 0; N != 2; ++N) {
    Modulus[N] = draw<Words>();
    Modulus[N].front() |= 1;
    Modulus[N].back() |= uint64_t(1) << Random() % 64;
    Exponent[N] = draw<Words>();
    Base[N] = reduce(toBig(draw<Words>()), Modulus[N]);
    BIGNUM *Big = BN_CTX_get(Scratch);
    BN_set_bit(Big, 128 * Words);
    RR[N] = reduce(Big, Modulus[N]);
    BN_mod_exp(Big, toBig(Base[N]), toBig(Exponent[N]), toBig(Modulus[N]),
               Scratch);
    Expected[N] = fromBig<Words>(Big);
    Both[N] = {Base[N].data(), Exponent[N].data(), Modulus[N].data(),
               RR[N].data(), negatedInverse(Modulus[N][0])};
  }
  raiseBoth<Words>(Both);
  auto IsRight = [&](int N) {
    return Base[N] == Expected[N] ||
           (Base[N] == Modulus[N] && Expected[N] == Number<Words>{});
  };
  return IsRight(0) && IsRight(1);
}

int main(int Count, char **Arguments) {
  constexpr Number<4> Field = {~0UL, 0xffffffff, 0, 0xffffffff00000001};
  constexpr Number<4> Order = {0xf3b9cac2fc632551, 0xbce6faada7179e84, ~0UL,
                               0xffffffff00000000};
  long Rounds = Count > 1 ? strtol(Arguments[1], nullptr, 10) : 20000;
  bool HasVectors = __builtin_cpu_supports("avx512ifma");
  for (long N = 0; N != Rounds; ++N) {
    BN_CTX_start(Scratch);
    bool IsRight = inverts(Field, Count > 2) && inverts(Order, Count > 2);
    if (HasVectors && N % 100 == 0)
      IsRight = IsRight && raises<16>() && raises<24>() && raises<32>();
    if (!IsRight)
      return printf("round %ld is wrong\n", N);
    BN_CTX_end(Scratch);
  }
}
