// provider-keymgmt(7). Each question goes to the ordinary public key. Nothing
// here can reach the private one.

#include "Entry.h"
#include "Errors.h"
#include "Key.h"
#include <openssl/core_names.h>
#include <openssl/params.h>

namespace fenceline::provider {
namespace {

constexpr int PrivatePart = OSSL_KEYMGMT_SELECT_PRIVATE_KEY,
              PublicPart = OSSL_KEYMGMT_SELECT_PUBLIC_KEY;

const Key &keyOf(const void *Data) { return *static_cast<const Key *>(Data); }

template <KeyKind Kind> void *create(void *Context) {
  return new Key(*static_cast<Provider *>(Context), Kind);
}

void *duplicate(const void *Data, int Selection) {
  const Key &From = keyOf(Data);
  std::unique_ptr<Key> To(new Key(From.Owner, From.Kind));
  if (!To)
    return nullptr;
  if (From.Public) {
    OSSL_PARAM *Exported = nullptr;
    EVP_PKEY_todata(From.Public.get(), Selection & ~PrivatePart, &Exported);
    Owned<OSSL_PARAM, OSSL_PARAM_free> Parameters(Exported);
    if (!Parameters || !To->importPublic(Selection, Parameters.get()))
      return nullptr;
  }
  if (From.Private && (Selection & PrivatePart))
    To->Private = From.Private->share();
  return To.release();
}

bool hasPublicPart(const Key &K) {
  OSSL_PARAM Asked[] = {
      K.Kind == KeyKind::RSA
          ? OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_RSA_N, nullptr, 0)
          : OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr,
                                              0),
      {}};
  return EVP_PKEY_get_params(K.Public.get(), Asked) &&
         OSSL_PARAM_modified(Asked);
}

int has(const void *Data, int Selection) {
  if (!Data || !keyOf(Data).Public)
    return false;
  const Key &K = keyOf(Data);
  return K.Private || (!(Selection & PrivatePart) &&
                       (!(Selection & PublicPart) || hasPublicPart(K)));
}

/// Keys with the same public part have the same private one.
int match(const void *First, const void *Second, int Selection) {
  const EVP_PKEY *A = keyOf(First).Public.get(),
                 *B = keyOf(Second).Public.get();
  return A && B &&
         (Selection & OSSL_KEYMGMT_SELECT_KEYPAIR
              ? EVP_PKEY_eq(A, B)
              : EVP_PKEY_parameters_eq(A, B)) == 1;
}

/// The gate that loaded the private part has checked it against the public one.
int validate(const void *Data, int Selection, int) {
  if (!has(Data, Selection))
    return false;
  PublicContext Context = keyOf(Data).newPublicContext();
  return Context && (!(Selection & PublicPart) ||
                     EVP_PKEY_public_check(Context.get()) > 0);
}

/// OpenSSL gives each new key to the first provider that has its type.
bool refuseOrdinaryKey(const Provider &P) {
  return fail(P, Reason::UnsupportedOperation,
              "a key enters the vault only from its file; for other keys, load "
              "OpenSSL's default provider before this one");
}

void *beginGenerating(void *Context, int, const OSSL_PARAM *) {
  refuseOrdinaryKey(*static_cast<Provider *>(Context));
  return nullptr;
}

int importKey(void *Data, int Selection, const OSSL_PARAM *Parameters) {
  Key &K = *static_cast<Key *>(Data);
  if (K.Private ||
      ((Selection & PrivatePart) &&
       (OSSL_PARAM_locate_const(Parameters, OSSL_PKEY_PARAM_PRIV_KEY) ||
        OSSL_PARAM_locate_const(Parameters, OSSL_PKEY_PARAM_RSA_D))))
    return refuseOrdinaryKey(K.Owner);
  return K.importPublic(Selection, Parameters);
}

int exportKey(void *Data, int Selection, OSSL_CALLBACK *Callback,
              void *Argument) {
  const Key &K = keyOf(Data);
  if (K.Private && (Selection & PrivatePart))
    return fail(K.Owner, Reason::NotExportable,
                "it can only sign, through OpenSSL's EVP functions");
  return K.Public &&
         EVP_PKEY_export(K.Public.get(), Selection, Callback, Argument);
}

int getParameters(void *Data, OSSL_PARAM *Parameters) {
  const Key &K = keyOf(Data);
  return !K.Public || EVP_PKEY_get_params(K.Public.get(), Parameters);
}

/// These choose how a point or a curve is written.
const OSSL_PARAM *listFormats(void *) {
  static const OSSL_PARAM Formats[] = {
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_EC_ENCODING, nullptr, 0),
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                             nullptr, 0),
      OSSL_PARAM_END};
  return Formats;
}

int setParameters(void *Data, const OSSL_PARAM *Parameters) {
  const Key &K = keyOf(Data);
  if (OSSL_PARAM_locate_const(Parameters, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY))
    return fail(K.Owner, Reason::UnsupportedOperation,
                "the public key cannot be replaced");
  return K.Public && EVP_PKEY_set_params(K.Public.get(),
                                         const_cast<OSSL_PARAM *>(Parameters));
}

/// The list is a constant of the default provider's.
template <KeyKind Kind> const OSSL_PARAM *listParameters(void *Context) {
  Owned<EVP_KEYMGMT, EVP_KEYMGMT_free> Ordinary(EVP_KEYMGMT_fetch(
      static_cast<Provider *>(Context)->Public.get(), nameOf(Kind), nullptr));
  return Ordinary ? EVP_KEYMGMT_gettable_params(Ordinary.get()) : nullptr;
}

template <KeyKind Kind> const OSSL_PARAM *listPublicParts(int Selection) {
  static const OSSL_PARAM OfRSA[] = {
      OSSL_PARAM_BN(OSSL_PKEY_PARAM_RSA_N, nullptr, 0),
      OSSL_PARAM_BN(OSSL_PKEY_PARAM_RSA_E, nullptr, 0), OSSL_PARAM_END};
  static const OSSL_PARAM OfEC[] = {
      OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, nullptr, 0),
      OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, nullptr, 0),
      OSSL_PARAM_END};
  if (!(Selection & ~PrivatePart))
    return nullptr;
  return Kind == KeyKind::RSA ? OfRSA : Kind == KeyKind::EC ? OfEC : OfEC + 1;
}

template <KeyKind Kind> const char *nameOperation(int Operation) {
  if (Operation != OSSL_OP_SIGNATURE && Kind != KeyKind::RSA)
    return nullptr;
  return Kind == KeyKind::RSA  ? RSA_OPERATION
         : Kind == KeyKind::EC ? EC_OPERATION
                               : ED25519_OPERATION;
}

template <KeyKind Kind>
const OSSL_DISPATCH Functions[] = {
    ENTRY(KEYMGMT_NEW, keymgmt_new, create<Kind>),
    ENTRY(KEYMGMT_GEN_INIT, keymgmt_gen_init, beginGenerating),
    ENTRY(KEYMGMT_LOAD, keymgmt_load, takeOver),
    ENTRY(KEYMGMT_DUP, keymgmt_dup, duplicate),
    ENTRY(KEYMGMT_FREE, keymgmt_free, destroy<Key>),
    ENTRY(KEYMGMT_HAS, keymgmt_has, has),
    ENTRY(KEYMGMT_MATCH, keymgmt_match, match),
    ENTRY(KEYMGMT_VALIDATE, keymgmt_validate, validate),
    ENTRY(KEYMGMT_IMPORT, keymgmt_import, importKey),
    ENTRY(KEYMGMT_IMPORT_TYPES, keymgmt_import_types, listPublicParts<Kind>),
    ENTRY(KEYMGMT_EXPORT, keymgmt_export, exportKey),
    ENTRY(KEYMGMT_EXPORT_TYPES, keymgmt_export_types, listPublicParts<Kind>),
    ENTRY(KEYMGMT_GET_PARAMS, keymgmt_get_params, getParameters),
    ENTRY(KEYMGMT_GETTABLE_PARAMS, keymgmt_gettable_params,
          listParameters<Kind>),
    ENTRY(KEYMGMT_SET_PARAMS, keymgmt_set_params, setParameters),
    ENTRY(KEYMGMT_SETTABLE_PARAMS, keymgmt_settable_params, listFormats),
    ENTRY(KEYMGMT_QUERY_OPERATION_NAME, keymgmt_query_operation_name,
          nameOperation<Kind>),
    {}};

} // namespace

const OSSL_ALGORITHM KeyManagers[] = {
    {RSA_NAMES, PROPERTIES, Functions<KeyKind::RSA>, "RSA key in the vault"},
    {EC_NAMES, PROPERTIES, Functions<KeyKind::EC>, "EC key in the vault"},
    {ED25519_NAMES, PROPERTIES, Functions<KeyKind::Ed25519>,
     "Ed25519 key in the vault"},
    {}};

} // namespace fenceline::provider
