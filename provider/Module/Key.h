// A key as OpenSSL sees it: an ordinary public key, and a share of a secret.

#ifndef FENCELINE_PROVIDER_MODULE_KEY_H
#define FENCELINE_PROVIDER_MODULE_KEY_H

#include "Secret.h"
#include <openssl/evp.h>

namespace fenceline::provider {

using PublicContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;

struct Key : Allocated {
  Key(const Provider &Owner, KeyKind Kind) : Owner(Owner), Kind(Kind) {}

  /// Takes `fenceline:PATH`. Gives null after an error.
  static std::unique_ptr<Key> load(const Provider &Owner, const char *URI);

  bool importPublic(int Selection, const OSSL_PARAM *Parameters);

  /// For an operation of OpenSSL's own on the public key.
  PublicContext newPublicContext() const;

  const Provider &Owner;
  KeyKind Kind;
  Owned<EVP_PKEY, EVP_PKEY_free> Public;
  /// Null in a public key that OpenSSL has imported, to compare it with ours.
  Secret::Share Private;
};

/// OpenSSL's name for the type.
const char *nameOf(KeyKind Kind);

/// Offers \p K to the callback of a decoder or a store.
int handOver(std::unique_ptr<Key> K, OSSL_CALLBACK *Callback, void *Argument);
/// Takes the key that handOver() has offered.
void *takeOver(const void *Reference, size_t Size);

/// Whether a caller with \p Selection wants a private key. Zero is for
/// anything.
inline bool wantsPrivateKey(int Selection) {
  return !Selection || (Selection & OSSL_KEYMGMT_SELECT_PRIVATE_KEY);
}

} // namespace fenceline::provider

// All of OpenSSL's names for each type.
#define RSA_NAMES "RSA:rsaEncryption:1.2.840.113549.1.1.1"
#define EC_NAMES "EC:id-ecPublicKey:1.2.840.10045.2.1"
#define ED25519_NAMES "ED25519:1.3.101.112"

// Operations have names of their own, so that OpenSSL picks them for these keys
// alone, and does not first try to export the key to its own.
#define RSA_OPERATION "FENCELINE-RSA"
#define EC_OPERATION "FENCELINE-ECDSA"
#define ED25519_OPERATION "FENCELINE-ED25519"

#endif
