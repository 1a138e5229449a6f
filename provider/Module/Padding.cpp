#include "Padding.h"
#include "Errors.h"
#include <algorithm>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/rsa.h>

namespace fenceline::provider {

/// RSA_PSS_SALTLEN_AUTO_DIGEST_MAX, which OpenSSL has from 3.1.
constexpr int SaltUpToDigest = -4;

static bool identify(const Provider &P, const EVP_MD *Digest, Hash &Found) {
  switch (EVP_MD_get_type(Digest)) {
  case NID_md5_sha1:
    Found = Hash::MD5SHA1;
    return true;
  case NID_sha1:
    Found = Hash::SHA1;
    return true;
  case NID_sha224:
    Found = Hash::SHA224;
    return true;
  case NID_sha256:
    Found = Hash::SHA256;
    return true;
  case NID_sha384:
    Found = Hash::SHA384;
    return true;
  case NID_sha512:
    Found = Hash::SHA512;
    return true;
  default:
    return fail(P, Reason::UnsupportedOperation,
                "RSA with %s; use SHA-256, SHA-384 or SHA-512",
                EVP_MD_get0_name(Digest));
  }
}

static bool chooseSalt(const Key &K, int Asked, int DigestSize, int &Size) {
  // RFC 8017, 9.1.1: the encoded message has one bit less than the modulus.
  int Most = (EVP_PKEY_get_bits(K.Public.get()) - 1 + 7) / 8 - DigestSize - 2;
  Size = Asked == RSA_PSS_SALTLEN_DIGEST ? DigestSize
         : Asked == SaltUpToDigest       ? std::min(DigestSize, Most)
         : Asked < 0                     ? Most
                                         : Asked;
  return Size <= Most || fail(K.Owner, Reason::BadArgument,
                              "this key has room for %d bytes of salt", Most);
}

bool readPadding(const Key &K, EVP_PKEY_CTX *Settings, const EVP_MD *Digest,
                 size_t InputSize, RSAPadding &Padding) {
  int Mode = 0, Salt = 0;
  char MaskName[64] = "";
  OSSL_PARAM Asked[] = {
      OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PAD_MODE, &Mode),
      OSSL_PARAM_construct_int(OSSL_SIGNATURE_PARAM_PSS_SALTLEN, &Salt),
      OSSL_PARAM_construct_utf8_string(OSSL_SIGNATURE_PARAM_MGF1_DIGEST,
                                       MaskName, sizeof MaskName),
      {}};
  if (EVP_PKEY_CTX_get_params(Settings, Asked) <= 0 ||
      (Digest && !identify(K.Owner, Digest, Padding.Digest)))
    return false;
  if (Mode == RSA_PKCS1_PADDING)
    return InputSize + RSA_PKCS1_PADDING_SIZE <=
               size_t(EVP_PKEY_get_size(K.Public.get())) ||
           fail(K.Owner, Reason::BadArgument,
                "%zu bytes are too many for this key", InputSize);
  if (Mode != RSA_PKCS1_PSS_PADDING || !Digest)
    return fail(K.Owner, Reason::UnsupportedOperation,
                "RSA signs with the padding of PKCS #1, or PSS and a digest");
  Padding.IsPSS = true;
  Padding.Mask = Padding.Digest;
  if (*MaskName && !EVP_MD_is_a(Digest, MaskName)) {
    Owned<EVP_MD, EVP_MD_free> Mask(
        EVP_MD_fetch(K.Owner.Public.get(), MaskName, nullptr));
    if (!Mask || !identify(K.Owner, Mask.get(), Padding.Mask))
      return false;
  }
  return chooseSalt(K, Salt, EVP_MD_get_size(Digest), Padding.SaltSize);
}

} // namespace fenceline::provider
