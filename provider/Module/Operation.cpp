#include "Operation.h"
#include "Errors.h"
#include "Padding.h"
#include <algorithm>
#include <cstring>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/params.h>

namespace fenceline::provider {

template <typename Hasher> static bool copy(const Hasher &From, Hasher &To) {
  To.reset(From ? EVP_MD_CTX_new() : nullptr);
  return !From || (To && EVP_MD_CTX_copy_ex(To.get(), From.get()));
}

std::unique_ptr<Operation> Operation::duplicate() const {
  std::unique_ptr<Operation> To(new Operation(Owner));
  if (!To || (Digest && !EVP_MD_up_ref(Digest.get())))
    return nullptr;
  To->Digest.reset(Digest.get());
  To->Subject = Subject;
  To->Aim = Aim;
  To->Twin.reset(Twin ? EVP_PKEY_CTX_dup(Twin.get()) : nullptr);
  if ((Twin && !To->Twin) || !copy(Hashing, To->Hashing) ||
      !copy(Ed25519Twin, To->Ed25519Twin))
    return nullptr;
  return To;
}

bool Operation::setDigest(const char *Name) {
  if (Digest && EVP_MD_is_a(Digest.get(), Name))
    return true;
  if (Subject->Kind == KeyKind::Ed25519)
    return fail(Owner, Reason::BadArgument, "Ed25519 takes no digest");
  if (Hashing)
    return fail(Owner, Reason::BadArgument, "it is too late for %s", Name);
  Digest.reset(EVP_MD_fetch(Owner.Public.get(), Name, nullptr));
  return Digest || fail(Owner, Reason::BadArgument, "no digest %s", Name);
}

bool Operation::begin(const Key *K, Purpose For, Input Takes,
                      const char *DigestName, const OSSL_PARAM *Settings) {
  Hashing.reset();
  Ed25519Twin.reset();
  if (K) {
    Subject = K;
    Digest.reset();
    Twin.reset();
  }
  Aim = For;
  if (!Subject || !Subject->Public ||
      (Aim == Purpose::Sign && !Subject->Private))
    return fail(Owner, Reason::BadArgument, "there is no key in the vault");
  if ((DigestName && *DigestName && !setDigest(DigestName)) || !set(Settings))
    return false;
  if (Takes == Input::Digest || Subject->Kind == KeyKind::Ed25519)
    return true;
  if (!Digest)
    return fail(Owner, Reason::BadArgument, "no digest was named");
  Hashing.reset(EVP_MD_CTX_new());
  return Hashing && EVP_DigestInit_ex2(Hashing.get(), Digest.get(), nullptr) &&
         (!Twin || EVP_PKEY_CTX_set_signature_md(Twin.get(), Digest.get()) > 0);
}

bool Operation::beginEd25519Twin() {
  Hasher Made(EVP_MD_CTX_new());
  if (!Made ||
      EVP_DigestVerifyInit_ex(Made.get(), nullptr, nullptr, Owner.Public.get(),
                              nullptr, Subject->Public.get(), nullptr) <= 0)
    return false;
  Ed25519Twin = std::move(Made);
  return true;
}

EVP_PKEY_CTX *Operation::twin() {
  if (!Subject)
    return nullptr;
  if (Subject->Kind == KeyKind::Ed25519)
    return Ed25519Twin || beginEd25519Twin()
               ? EVP_MD_CTX_get_pkey_ctx(Ed25519Twin.get())
               : nullptr;
  if (Twin)
    return Twin.get();
  PublicContext Made = Subject->newPublicContext();
  if (!Made || (Aim == Purpose::Sign ? EVP_PKEY_sign_init(Made.get())
                : Aim == Purpose::Verify
                    ? EVP_PKEY_verify_init(Made.get())
                    : EVP_PKEY_verify_recover_init(Made.get())) <= 0)
    return nullptr;
  if (Digest && EVP_PKEY_CTX_set_signature_md(Made.get(), Digest.get()) <= 0)
    return nullptr;
  Twin = std::move(Made);
  return Twin.get();
}

/// Later releases of OpenSSL have these. The twin might take one, or pass over
/// it, and either way the gate would sign otherwise than was asked.
static const char *findOtherVariant(const OSSL_PARAM *Settings) {
  const char *Instance = "Ed25519";
  unsigned Nonce = 0;
  const OSSL_PARAM *P = OSSL_PARAM_locate_const(Settings, "nonce-type");
  if (P && (!OSSL_PARAM_get_uint(P, &Nonce) || Nonce))
    return "deterministic ECDSA";
  P = OSSL_PARAM_locate_const(Settings, "instance");
  if (P && (!OSSL_PARAM_get_utf8_string_ptr(P, &Instance) ||
            OPENSSL_strcasecmp(Instance, "Ed25519")))
    return "Ed25519ph or Ed25519ctx";
  P = OSSL_PARAM_locate_const(Settings, "context-string");
  if (P && P->data_size)
    return "a context string";
  return nullptr;
}

bool Operation::set(const OSSL_PARAM *Settings) {
  if (!Settings || !Settings->key)
    return true;
  if (const char *Variant = findOtherVariant(Settings))
    return fail(Owner, Reason::UnsupportedOperation, "%s", Variant);
  EVP_PKEY_CTX *Context = twin();
  if (!Context)
    return false;
  const char *Name;
  if (const OSSL_PARAM *P =
          OSSL_PARAM_locate_const(Settings, OSSL_SIGNATURE_PARAM_DIGEST))
    if (!OSSL_PARAM_get_utf8_string_ptr(P, &Name) || !setDigest(Name))
      return false;
  return Subject->Kind == KeyKind::Ed25519 ||
         EVP_PKEY_CTX_set_params(Context, Settings) > 0;
}

bool Operation::get(OSSL_PARAM *Settings) {
  EVP_PKEY_CTX *Context = twin();
  return Context && EVP_PKEY_CTX_get_params(Context, Settings) > 0;
}

bool Operation::update(Bytes Part) {
  return Hashing && EVP_DigestUpdate(Hashing.get(), Part.Data, Part.Size);
}

bool Operation::finishHashing(Bytes &Last, uint8_t (&Room)[EVP_MAX_MD_SIZE]) {
  unsigned Size;
  if (!Hashing)
    return true;
  if (!update(Last) || !EVP_DigestFinal_ex(Hashing.get(), Room, &Size))
    return false;
  Last = {Room, Size};
  return true;
}

/// Returns the size of the DER, or zero.
static size_t encodeECDSA(Bytes Both, uint8_t *DER) {
  int Half = Both.Size / 2;
  Owned<ECDSA_SIG, ECDSA_SIG_free> Pair(ECDSA_SIG_new());
  Owned<BIGNUM, BN_free> R(BN_bin2bn(Both.Data, Half, nullptr)),
      S(BN_bin2bn(Both.Data + Half, Half, nullptr));
  if (!Pair || !R || !S)
    return 0;
  ECDSA_SIG_set0(Pair.get(), R.release(), S.release());
  return std::max(0, i2d_ECDSA_SIG(Pair.get(), &DER));
}

bool Operation::sign(Bytes Last, uint8_t *Signature, size_t *Size,
                     size_t Room) {
  size_t Greatest = EVP_PKEY_get_size(Subject->Public.get());
  if (!Signature) {
    *Size = Greatest;
    return true;
  }
  if (Room < Greatest)
    return fail(Owner, Reason::BadArgument,
                "a signature needs room for %zu bytes", Greatest);
  uint8_t Hashed[EVP_MAX_MD_SIZE], Made[MostSignatureBytes];
  if (!finishHashing(Last, Hashed))
    return false;
  if (Digest && Last.Size != size_t(EVP_MD_get_size(Digest.get())))
    return fail(Owner, Reason::BadArgument, "%zu bytes are no digest of %s",
                Last.Size, EVP_MD_get0_name(Digest.get()));
  RSAPadding Padding;
  if (Subject->Kind == KeyKind::RSA &&
      (!twin() ||
       !readPadding(*Subject, Twin.get(), Digest.get(), Last.Size, Padding)))
    return false;
  *Size = Subject->Private->sign(Owner, Padding, Last.Data, Last.Size, Made);
  if (*Size && Subject->Kind == KeyKind::EC)
    *Size = encodeECDSA({Made, *Size}, Signature);
  else
    memcpy(Signature, Made, *Size);
  return *Size;
}

int Operation::verify(Bytes Last, Bytes Signature) {
  uint8_t Hashed[EVP_MAX_MD_SIZE];
  if (!twin() || !finishHashing(Last, Hashed))
    return 0;
  if (Twin)
    return EVP_PKEY_verify(Twin.get(), Signature.Data, Signature.Size,
                           Last.Data, Last.Size);
  // Later releases of OpenSSL let it verify only once.
  Hasher Spent = std::move(Ed25519Twin);
  return EVP_DigestVerify(Spent.get(), Signature.Data, Signature.Size,
                          Last.Data, Last.Size);
}

} // namespace fenceline::provider
