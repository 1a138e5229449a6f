// Hands a signature to BoringSSL. The caller has checked the sizes.

#include "Internal.h"
#include <cstring>
#include <openssl/digest.h>
#include <openssl/ecdsa.h>
#include <openssl/err.h>

namespace fenceline::provider {

static const EVP_MD *methodOf(Hash Function) {
  switch (Function) {
  case Hash::None:
    break;
  case Hash::MD5SHA1:
    return EVP_md5_sha1();
  case Hash::SHA1:
    return EVP_sha1();
  case Hash::SHA224:
    return EVP_sha224();
  case Hash::SHA256:
    return EVP_sha256();
  case Hash::SHA384:
    return EVP_sha384();
  case Hash::SHA512:
    return EVP_sha512();
  }
  return nullptr;
}

/// These return the signature's size, or zero.
static size_t signRSA(RSA *Key, const RSAPadding &Padding, const uint8_t *Input,
                      size_t Size, uint8_t *Signature) {
  const EVP_MD *Digest = methodOf(Padding.Digest);
  size_t Written;
  unsigned AlsoWritten;
  bool IsSigned =
      !Digest ? RSA_sign_raw(Key, &Written, Signature, MostSignatureBytes,
                             Input, Size, RSA_PKCS1_PADDING)
      : Padding.IsPSS
          ? RSA_sign_pss_mgf1(Key, &Written, Signature, MostSignatureBytes,
                              Input, Size, Digest, methodOf(Padding.Mask),
                              Padding.SaltSize)
          : RSA_sign(EVP_MD_type(Digest), Input, Size, Signature, &AlsoWritten,
                     Key);
  return IsSigned ? RSA_size(Key) : 0;
}

static size_t signEC(const EC_KEY *Key, const uint8_t *Input, size_t Size,
                     uint8_t *Signature) {
  size_t Written;
  return ECDSA_sign_p1363(Input, Size, Signature, &Written, MostSignatureBytes,
                          Key)
             ? Written
             : 0;
}

static size_t signEd25519(const uint8_t *Key, const uint8_t *Input, size_t Size,
                          uint8_t *Signature) {
  return ED25519_sign(Signature, Input, Size, Key) ? ED25519_SIGNATURE_LEN : 0;
}

Signed sign(const PrivateKey &Key, const RSAPadding &Padding,
            const uint8_t *Input, size_t Size,
            uint8_t (&Signature)[MostSignatureBytes]) {
  // Only a finished signature leaves the vault. One that a fault has spoilt
  // would give RSA's primes away, and BoringSSL works in its output.
  uint8_t Draft[MostSignatureBytes];
  size_t Written = Key.Kind == KeyKind::RSA
                       ? signRSA(Key.AsRSA, Padding, Input, Size, Draft)
                   : Key.Kind == KeyKind::EC
                       ? signEC(Key.AsEC, Input, Size, Draft)
                       : signEd25519(Key.AsEd25519, Input, Size, Draft);
  if (Written) {
    memcpy(Signature, Draft, Written);
    return {Problem::None, unsigned(Written)};
  }
  // There may have been no room to record the error either.
  uint32_t Error = ERR_peek_error();
  ERR_clear_error();
  bool IsFull = !Error || ERR_GET_REASON(Error) == ERR_R_MALLOC_FAILURE;
  return {IsFull ? Problem::VaultFull : Problem::SigningFailed, 0};
}

} // namespace fenceline::provider
