// Gives an RSA key a private operation that uses VectorPower.h. The rest of it
// is made of BoringSSL's constant-time steps. As in BoringSSL's own, each
// result is checked with the public key, so a wrong one is never given out.

#include "Internal.h"
#include "VectorPower.h"
#include <crypto/fipsmodule/bn/internal.h>
#include <crypto/fipsmodule/rsa/internal.h>
#include <crypto/internal.h>
#include <openssl/err.h>

namespace fenceline::provider {

/// \p Number must be below the product of the primes, which have equal widths.
static bool reduce(BIGNUM *Result, const BIGNUM *Number,
                   const BN_MONT_CTX *Prime, BN_CTX *Scratch) {
  return BN_from_montgomery(Result, Number, Prime, Scratch) &&
         BN_to_montgomery(Result, Result, Prime, Scratch) &&
         bssl::bn_resize_words(Result, Prime->N.width);
}

static Power powerOf(BIGNUM *Base, const BIGNUM *Exponent,
                     const BN_MONT_CTX *Prime) {
  return {Base->d, Exponent->d, Prime->N.d, Prime->RR.d, Prime->n0[0]};
}

template <size_t Words>
static bool raise(const bssl::RSAImpl &Key, BIGNUM *Result, const BIGNUM *Input,
                  BN_CTX *Scratch) {
  const BN_MONT_CTX *P = Key.mont_p.get(), *Q = Key.mont_q.get();
  BIGNUM *ModP = BN_CTX_get(Scratch), *ModQ = BN_CTX_get(Scratch);
  if (!ModP || !ModQ || !reduce(ModP, Input, P, Scratch) ||
      !reduce(ModQ, Input, Q, Scratch))
    return false;
  raiseBoth<Words>({powerOf(ModP, Key.dmp1_fixed.get(), P),
                    powerOf(ModQ, Key.dmq1_fixed.get(), Q)});
  BN_ULONG Spare[Words];
  bssl::bn_reduce_once_in_place(ModP->d, 0, P->N.d, Spare, Words);
  bssl::bn_reduce_once_in_place(ModQ->d, 0, Q->N.d, Spare, Words);
  // Garner's formula: ModQ + q * ((ModP - ModQ) / q mod p).
  return reduce(Result, ModQ, P, Scratch) &&
         bssl::bn_mod_sub_consttime(Result, ModP, Result, &P->N, Scratch) &&
         BN_mod_mul_montgomery(Result, Result, Key.iqmp_mont.get(), P,
                               Scratch) &&
         bssl::bn_mul_consttime(Result, Result, &Q->N, Scratch) &&
         bssl::bn_uadd_consttime(Result, Result, ModQ) &&
         bssl::bn_resize_words(Result, Key.mont_n->N.width);
}

template <size_t Words>
static int transform(RSA *Opaque, uint8_t *Out, const uint8_t *In,
                     size_t Size) {
  const bssl::RSAImpl &Key = *bssl::FromOpaque(Opaque);
  bssl::UniquePtr<BN_CTX> Scratch(BN_CTX_new());
  if (!Scratch)
    return false;
  bssl::BN_CTXScope Scope(Scratch.get());
  BIGNUM *Input = BN_CTX_get(Scratch.get()),
         *Result = BN_CTX_get(Scratch.get()),
         *Check = BN_CTX_get(Scratch.get());
  if (!Input || !Result || !Check || !BN_bin2bn(In, Size, Input) ||
      !raise<Words>(Key, Result, Input, Scratch.get()) ||
      !BN_mod_exp_mont(Check, Result, Key.e.get(), Key.n.get(), Scratch.get(),
                       Key.mont_n.get()))
    return false;
  if (BN_equal_consttime(Check, Input))
    return BN_bn2bin_padded(Out, Size, Result);
  OPENSSL_PUT_ERROR(RSA, ERR_R_INTERNAL_ERROR);
  return false;
}

template <size_t Words> static void useIfWidthIs(bssl::RSAImpl &Key) {
  static constexpr RSA_METHOD Method = [] {
    RSA_METHOD Made = {};
    Made.common.is_static = true;
    Made.private_transform = transform<Words>;
    return Made;
  }();
  for (const BIGNUM *Number :
       {&Key.mont_p->N, &Key.mont_p->RR, Key.dmp1_fixed.get(), &Key.mont_q->N,
        &Key.mont_q->RR, Key.dmq1_fixed.get()})
    if (Number->width != Words)
      return;
  Key.meth = const_cast<RSA_METHOD *>(&Method);
}

void useVectorsIfPossible(RSA *Key) {
  // In EBX of CPUID's leaf 7. BoringSSL clears them if Linux saves no zmm.
  constexpr uint32_t Foundation = 1 << 16, Multiplier = 1 << 21;
  if (~bssl::OPENSSL_get_ia32cap(2) & (Foundation | Multiplier))
    return;
  useIfWidthIs<16>(*bssl::FromOpaque(Key));
  useIfWidthIs<24>(*bssl::FromOpaque(Key));
  useIfWidthIs<32>(*bssl::FromOpaque(Key));
}

} // namespace fenceline::provider
