// One signature, or one verification, from its start to its end.
//
// An operation has a twin: the same operation of OpenSSL's own, on the public
// key. The twin checks and keeps the settings, names the algorithm for
// certificates, and verifies. Making one takes longer than a gate does, so TLS
// with an EC or Ed25519 key, which sets nothing, goes without.

#ifndef FENCELINE_PROVIDER_MODULE_OPERATION_H
#define FENCELINE_PROVIDER_MODULE_OPERATION_H

#include "Key.h"

namespace fenceline::provider {

struct Bytes {
  const uint8_t *Data;
  size_t Size;
};

class Operation : public Allocated {
public:
  enum class Purpose { Sign, Verify, Recover };
  enum class Input { Digest, Message };

  explicit Operation(const Provider &Owner) : Owner(Owner) {}
  std::unique_ptr<Operation> duplicate() const;

  /// A null \p K starts again with the same key, digest and settings.
  bool begin(const Key *K, Purpose, Input, const char *DigestName,
             const OSSL_PARAM *Settings);
  bool set(const OSSL_PARAM *Settings);
  bool get(OSSL_PARAM *Settings);

  /// Adds to the message, which Ed25519 can only take whole.
  bool update(Bytes Part);

  /// These take the digest, or the last part of the message. With a null
  /// \p Signature, sign() only gives the greatest size.
  bool sign(Bytes Last, uint8_t *Signature, size_t *Size, size_t Room);
  int verify(Bytes Last, Bytes Signature);

  /// Null after an error.
  EVP_PKEY_CTX *twin();

private:
  using Hasher = Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

  bool setDigest(const char *Name);
  bool beginEd25519Twin();
  bool finishHashing(Bytes &Last, uint8_t (&Room)[EVP_MAX_MD_SIZE]);

  const Provider &Owner;
  /// The caller's EVP_PKEY_CTX keeps it alive.
  const Key *Subject = nullptr;
  Purpose Aim = Purpose::Sign;
  Owned<EVP_MD, EVP_MD_free> Digest;
  /// Null unless the operation hashes the message itself.
  Hasher Hashing;
  PublicContext Twin;
  /// OpenSSL 3.0 has Ed25519 only in this form.
  Hasher Ed25519Twin;
};

} // namespace fenceline::provider

#endif
