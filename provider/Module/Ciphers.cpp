// provider-asym_cipher(7). Encrypting is public, and goes to OpenSSL.
// Decrypting is refused with a reason: whoever could ask the vault for that
// could read all the traffic that was ever recorded under RSA key exchange.

#include "Entry.h"
#include "Errors.h"
#include "Key.h"

namespace fenceline::provider {
namespace {

struct Cipher : Allocated {
  const Provider &Owner;
  PublicContext Ordinary;
};

Cipher &of(void *Context) { return *static_cast<Cipher *>(Context); }

void *create(void *Context) {
  return new Cipher{{}, *static_cast<Provider *>(Context), nullptr};
}

void *duplicate(void *Context) {
  PublicContext Copy(EVP_PKEY_CTX_dup(of(Context).Ordinary.get()));
  return Copy ? new Cipher{{}, of(Context).Owner, std::move(Copy)} : nullptr;
}

int beginEncrypting(void *Context, void *K, const OSSL_PARAM *Settings) {
  PublicContext &Ordinary = of(Context).Ordinary;
  Ordinary = static_cast<Key *>(K)->newPublicContext();
  return Ordinary && EVP_PKEY_encrypt_init_ex(Ordinary.get(), Settings) > 0;
}

int encrypt(void *Context, uint8_t *Output, size_t *Written, size_t Room,
            const uint8_t *Input, size_t Size) {
  *Written = Room;
  return EVP_PKEY_encrypt(of(Context).Ordinary.get(), Output, Written, Input,
                          Size) > 0;
}

int refuse(void *Context) {
  return fail(of(Context).Owner, Reason::UnsupportedOperation,
              "a key in the vault does not decrypt; in TLS, add !kRSA to the "
              "list of ciphers");
}

int beginDecrypting(void *Context, void *, const OSSL_PARAM *) {
  return refuse(Context);
}

int decrypt(void *Context, uint8_t *, size_t *, size_t, const uint8_t *,
            size_t) {
  return refuse(Context);
}

int get(void *Context, OSSL_PARAM *Settings) {
  return EVP_PKEY_CTX_get_params(of(Context).Ordinary.get(), Settings) > 0;
}

int set(void *Context, const OSSL_PARAM *Settings) {
  return EVP_PKEY_CTX_set_params(of(Context).Ordinary.get(), Settings) > 0;
}

template <bool IsForSetting>
const OSSL_PARAM *listSettings(void *, void *Context) {
  Owned<EVP_ASYM_CIPHER, EVP_ASYM_CIPHER_free> Ordinary(EVP_ASYM_CIPHER_fetch(
      static_cast<Provider *>(Context)->Public.get(), "RSA", nullptr));
  return IsForSetting ? EVP_ASYM_CIPHER_settable_ctx_params(Ordinary.get())
                      : EVP_ASYM_CIPHER_gettable_ctx_params(Ordinary.get());
}

const OSSL_DISPATCH Functions[] = {
    ENTRY(ASYM_CIPHER_NEWCTX, asym_cipher_newctx, create),
    ENTRY(ASYM_CIPHER_DUPCTX, asym_cipher_dupctx, duplicate),
    ENTRY(ASYM_CIPHER_FREECTX, asym_cipher_freectx, destroy<Cipher>),
    ENTRY(ASYM_CIPHER_ENCRYPT_INIT, asym_cipher_encrypt_init, beginEncrypting),
    ENTRY(ASYM_CIPHER_ENCRYPT, asym_cipher_encrypt, encrypt),
    ENTRY(ASYM_CIPHER_DECRYPT_INIT, asym_cipher_decrypt_init, beginDecrypting),
    ENTRY(ASYM_CIPHER_DECRYPT, asym_cipher_decrypt, decrypt),
    ENTRY(ASYM_CIPHER_GET_CTX_PARAMS, asym_cipher_get_ctx_params, get),
    ENTRY(ASYM_CIPHER_GETTABLE_CTX_PARAMS, asym_cipher_gettable_ctx_params,
          listSettings<false>),
    ENTRY(ASYM_CIPHER_SET_CTX_PARAMS, asym_cipher_set_ctx_params, set),
    ENTRY(ASYM_CIPHER_SETTABLE_CTX_PARAMS, asym_cipher_settable_ctx_params,
          listSettings<true>),
    {}};

} // namespace

const OSSL_ALGORITHM Ciphers[] = {
    {RSA_OPERATION, PROPERTIES, Functions, "RSA encryption, by OpenSSL"}, {}};

} // namespace fenceline::provider
