// provider-signature(7): OpenSSL's calls, as calls of an Operation.

#include "Entry.h"
#include "Operation.h"

namespace fenceline::provider {
namespace {

using Purpose = Operation::Purpose;

Operation &of(void *Context) { return *static_cast<Operation *>(Context); }

void *create(void *Context, const char *) {
  return new Operation(*static_cast<Provider *>(Context));
}

void *duplicate(void *Context) { return of(Context).duplicate().release(); }

template <Purpose Aim>
int beginOnDigest(void *Context, void *K, const OSSL_PARAM *Settings) {
  return of(Context).begin(static_cast<Key *>(K), Aim, Operation::Input::Digest,
                           nullptr, Settings);
}

template <Purpose Aim>
int beginOnMessage(void *Context, const char *Digest, void *K,
                   const OSSL_PARAM *Settings) {
  return of(Context).begin(static_cast<Key *>(K), Aim,
                           Operation::Input::Message, Digest, Settings);
}

int update(void *Context, const uint8_t *Part, size_t Size) {
  return of(Context).update({Part, Size});
}

int sign(void *Context, uint8_t *Signature, size_t *Written, size_t Room,
         const uint8_t *Input, size_t Size) {
  return of(Context).sign({Input, Size}, Signature, Written, Room);
}

int finishSigning(void *Context, uint8_t *Signature, size_t *Written,
                  size_t Room) {
  return of(Context).sign({}, Signature, Written, Room);
}

int verify(void *Context, const uint8_t *Signature, size_t SignatureSize,
           const uint8_t *Input, size_t Size) {
  return of(Context).verify({Input, Size}, {Signature, SignatureSize});
}

int finishVerifying(void *Context, const uint8_t *Signature, size_t Size) {
  return of(Context).verify({}, {Signature, Size});
}

int recover(void *Context, uint8_t *Recovered, size_t *Written, size_t Room,
            const uint8_t *Signature, size_t Size) {
  EVP_PKEY_CTX *Twin = of(Context).twin();
  *Written = Room;
  return Twin &&
         EVP_PKEY_verify_recover(Twin, Recovered, Written, Signature, Size) > 0;
}

int get(void *Context, OSSL_PARAM *Settings) {
  return of(Context).get(Settings);
}

int set(void *Context, const OSSL_PARAM *Settings) {
  return of(Context).set(Settings);
}

/// The lists are constants of the default provider's.
template <KeyKind Kind, bool IsForSetting>
const OSSL_PARAM *listSettings(void *, void *Context) {
  Owned<EVP_SIGNATURE, EVP_SIGNATURE_free> Ordinary(EVP_SIGNATURE_fetch(
      static_cast<Provider *>(Context)->Public.get(),
      Kind == KeyKind::EC ? "ECDSA" : nameOf(Kind), nullptr));
  return IsForSetting ? EVP_SIGNATURE_settable_ctx_params(Ordinary.get())
                      : EVP_SIGNATURE_gettable_ctx_params(Ordinary.get());
}

template <KeyKind Kind> constexpr auto ListGettable = listSettings<Kind, false>;
template <KeyKind Kind> constexpr auto ListSettable = listSettings<Kind, true>;

#define FOR_WHOLE_MESSAGES(Kind)                                               \
  ENTRY(SIGNATURE_NEWCTX, signature_newctx, create),                           \
      ENTRY(SIGNATURE_DUPCTX, signature_dupctx, duplicate),                    \
      ENTRY(SIGNATURE_FREECTX, signature_freectx, destroy<Operation>),         \
      ENTRY(SIGNATURE_DIGEST_SIGN_INIT, signature_digest_sign_init,            \
            beginOnMessage<Purpose::Sign>),                                    \
      ENTRY(SIGNATURE_DIGEST_SIGN, signature_digest_sign, sign),               \
      ENTRY(SIGNATURE_DIGEST_VERIFY_INIT, signature_digest_verify_init,        \
            beginOnMessage<Purpose::Verify>),                                  \
      ENTRY(SIGNATURE_DIGEST_VERIFY, signature_digest_verify, verify),         \
      ENTRY(SIGNATURE_GET_CTX_PARAMS, signature_get_ctx_params, get),          \
      ENTRY(SIGNATURE_GETTABLE_CTX_PARAMS, signature_gettable_ctx_params,      \
            ListGettable<Kind>),                                               \
      ENTRY(SIGNATURE_SET_CTX_PARAMS, signature_set_ctx_params, set),          \
      ENTRY(SIGNATURE_SETTABLE_CTX_PARAMS, signature_settable_ctx_params,      \
            ListSettable<Kind>)

#define FOR_DIGESTS_AND_PARTS                                                  \
  ENTRY(SIGNATURE_SIGN_INIT, signature_sign_init,                              \
        beginOnDigest<Purpose::Sign>),                                         \
      ENTRY(SIGNATURE_SIGN, signature_sign, sign),                             \
      ENTRY(SIGNATURE_VERIFY_INIT, signature_verify_init,                      \
            beginOnDigest<Purpose::Verify>),                                   \
      ENTRY(SIGNATURE_VERIFY, signature_verify, verify),                       \
      ENTRY(SIGNATURE_DIGEST_SIGN_UPDATE, signature_digest_sign_update,        \
            update),                                                           \
      ENTRY(SIGNATURE_DIGEST_SIGN_FINAL, signature_digest_sign_final,          \
            finishSigning),                                                    \
      ENTRY(SIGNATURE_DIGEST_VERIFY_UPDATE, signature_digest_verify_update,    \
            update),                                                           \
      ENTRY(SIGNATURE_DIGEST_VERIFY_FINAL, signature_digest_verify_final,      \
            finishVerifying)

const OSSL_DISPATCH OfRSA[] = {
    FOR_WHOLE_MESSAGES(KeyKind::RSA),
    FOR_DIGESTS_AND_PARTS,
    ENTRY(SIGNATURE_VERIFY_RECOVER_INIT, signature_verify_recover_init,
          beginOnDigest<Purpose::Recover>),
    ENTRY(SIGNATURE_VERIFY_RECOVER, signature_verify_recover, recover),
    {}};
const OSSL_DISPATCH OfEC[] = {
    FOR_WHOLE_MESSAGES(KeyKind::EC), FOR_DIGESTS_AND_PARTS, {}};
const OSSL_DISPATCH OfEd25519[] = {FOR_WHOLE_MESSAGES(KeyKind::Ed25519), {}};

} // namespace

const OSSL_ALGORITHM Signatures[] = {
    {RSA_OPERATION, PROPERTIES, OfRSA, "RSA behind a gate"},
    {EC_OPERATION, PROPERTIES, OfEC, "ECDSA behind a gate"},
    {ED25519_OPERATION, PROPERTIES, OfEd25519, "Ed25519 behind a gate"},
    {}};

} // namespace fenceline::provider
