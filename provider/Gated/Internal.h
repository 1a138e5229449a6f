// The steps from a file's name to a signature. Each runs behind a gate.

#ifndef FENCELINE_PROVIDER_GATED_INTERNAL_H
#define FENCELINE_PROVIDER_GATED_INTERNAL_H

#include "Gates.h"
#include <openssl/bn.h>
#include <openssl/bytestring.h>
#include <openssl/curve25519.h>
#include <openssl/ec_key.h>
#include <openssl/mem.h>
#include <openssl/rsa.h>

namespace fenceline::provider {

struct PrivateKey {
  KeyKind Kind;
  RSA *AsRSA;
  EC_KEY *AsEC;
  /// Null unless the curve is P-256.
  EC_GROUP *OwnGroup;
  /// The seed, and then the public key.
  uint8_t AsEd25519[ED25519_PRIVATE_KEY_LEN];
};

struct Buffer {
  bssl::UniquePtr<uint8_t> Bytes;
  size_t Size = 0;
};

/// Leaves errno set if the file is Unreadable.
Problem readKeyFile(const char *Path, Buffer &Contents);

/// Replaces PEM with the DER of its first private key. DER stays as it is.
Problem removeArmour(Buffer &Contents);

Problem parseKey(CBS DER, PrivateKey &Key);

/// Free it with OPENSSL_free(), after the key that uses it.
EC_GROUP *newFastP256();

/// \p Key must have signed once, so that BoringSSL has prepared its numbers.
void useVectorsIfPossible(RSA *Key);

Signed sign(const PrivateKey &Key, const RSAPadding &Padding,
            const uint8_t *Input, size_t Size,
            uint8_t (&Signature)[MostSignatureBytes]);

} // namespace fenceline::provider

#endif
