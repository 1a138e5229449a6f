#include "Key.h"
#include "../Reference.h"
#include "Errors.h"
#include <algorithm>
#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/params.h>
#include <utility>

namespace fenceline::provider {

const char *nameOf(KeyKind Kind) {
  return Kind == KeyKind::RSA ? "RSA" : Kind == KeyKind::EC ? "EC" : "ED25519";
}

bool Key::importPublic(int Selection, const OSSL_PARAM *Parameters) {
  PublicContext Context(
      EVP_PKEY_CTX_new_from_name(Owner.Public.get(), nameOf(Kind), nullptr));
  EVP_PKEY *Made = nullptr;
  if (!Context || EVP_PKEY_fromdata_init(Context.get()) <= 0 ||
      EVP_PKEY_fromdata(Context.get(), &Made,
                        Selection & ~OSSL_KEYMGMT_SELECT_PRIVATE_KEY,
                        const_cast<OSSL_PARAM *>(Parameters)) <= 0)
    return false;
  Public.reset(Made);
  return true;
}

PublicContext Key::newPublicContext() const {
  return PublicContext(
      EVP_PKEY_CTX_new_from_pkey(Owner.Public.get(), Public.get(), nullptr));
}

static bool importFromGate(Key &K, PublicKey &Given) {
  OSSL_PARAM Parameters[3] = {};
  if (K.Kind == KeyKind::RSA) {
    // OpenSSL takes numbers in the machine's order.
    std::reverse(Given.Bytes, Given.Bytes + Given.Size);
    Parameters[0] =
        OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_RSA_N, Given.Bytes, Given.Size);
    Parameters[1] =
        OSSL_PARAM_construct_uint64(OSSL_PKEY_PARAM_RSA_E, &Given.Exponent);
  } else {
    Parameters[0] = OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY,
                                                      Given.Bytes, Given.Size);
  }
  if (K.Kind == KeyKind::EC)
    Parameters[1] = OSSL_PARAM_construct_utf8_string(
        OSSL_PKEY_PARAM_GROUP_NAME,
        const_cast<char *>(Given.Bits == 256 ? "prime256v1" : "secp384r1"), 0);
  return K.importPublic(EVP_PKEY_PUBLIC_KEY, Parameters);
}

std::unique_ptr<Key> Key::load(const Provider &Owner, const char *URI) {
  if (OPENSSL_strncasecmp(URI, Scheme, SchemeSize) || !URI[SchemeSize]) {
    fail(Owner, Reason::BadReference, "'%s' is not fenceline:PATH", URI);
    return nullptr;
  }
  PublicKey Public = {};
  Secret::Share Private = Secret::load(Owner, URI + SchemeSize, Public);
  if (!Private)
    return nullptr;
  std::unique_ptr<Key> K(new Key(Owner, Public.Kind));
  if (!K || !importFromGate(*K, Public))
    return nullptr;
  K->Private = std::move(Private);
  return K;
}

int handOver(std::unique_ptr<Key> K, OSSL_CALLBACK *Callback, void *Argument) {
  int Type = OSSL_OBJECT_PKEY;
  OSSL_PARAM Object[] = {
      OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &Type),
      OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_TYPE,
                                       const_cast<char *>(nameOf(K->Kind)), 0),
      OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_REFERENCE, &K,
                                        sizeof K),
      {}};
  return Callback(Object, Argument);
}

void *takeOver(const void *Reference, size_t Size) {
  using Offer = std::unique_ptr<Key>;
  return Size == sizeof(Offer)
             ? static_cast<Offer *>(const_cast<void *>(Reference))->release()
             : nullptr;
}

} // namespace fenceline::provider
