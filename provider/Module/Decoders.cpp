// provider-decoder(7): from a reference file to a key, in two steps.
//
//     PEM  ->  the URI, offered as "DER" of our own structure  ->  a key
//
// OpenSSL's file store runs only the first kind of decoder itself, and drops
// the errors of the second. So the first step loads the key once, to report
// what is wrong with it and to learn its type.

#include "../Reference.h"
#include "Entry.h"
#include "Errors.h"
#include "Key.h"
#include <algorithm>
#include <climits>
#include <cstring>
#include <openssl/core_names.h>
#include <openssl/core_object.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#define STRUCTURE "FencelineReference"

namespace fenceline::provider {
namespace {

using Stream = Owned<BIO, BIO_free>;
using URIText = char[SchemeSize + PATH_MAX];

/// The decoders keep no state of their own.
void *useProvider(void *Context) { return Context; }
void keepProvider(void *) {}

int doesSelection(void *, int Selection) { return wantsPrivateKey(Selection); }

/// The next block of a PEM file. It may be an ordinary key, so it is wiped.
struct Block {
  explicit Block(BIO *From) {
    ERR_set_mark();
    PEM_read_bio_ex(From, &Label, &Header, &Bytes, &Size,
                    PEM_FLAG_SECURE | PEM_FLAG_EAY_COMPATIBLE);
    ERR_pop_to_mark();
  }
  Block(const Block &) = delete;
  ~Block() {
    OPENSSL_secure_free(Label);
    OPENSSL_secure_free(Header);
    OPENSSL_secure_clear_free(Bytes, Size);
  }

  char *Label = nullptr, *Header = nullptr;
  unsigned char *Bytes = nullptr;
  long Size = 0;
};

std::unique_ptr<Key> loadNamedKey(const Provider &P, const void *Bytes,
                                  size_t Size) {
  URIText URI = {};
  if (Size >= sizeof URI || memchr(Bytes, 0, Size)) {
    fail(P, Reason::BadReference, "it holds no path; make it anew");
    return nullptr;
  }
  memcpy(URI, Bytes, Size);
  return Key::load(P, URI);
}

/// A decoder returns true for input that is not its own.
int decodePEM(void *Context, OSSL_CORE_BIO *Input, int Selection,
              OSSL_CALLBACK *Callback, void *Argument,
              OSSL_PASSPHRASE_CALLBACK *, void *) {
  const Provider &P = *static_cast<Provider *>(Context);
  Stream From(BIO_new_from_core_bio(P.Public.get(), Input));
  if (!From)
    return false;
  Block Next(From.get());
  if (!Next.Label || strcmp(Next.Label, ReferenceLabel) != 0 ||
      !wantsPrivateKey(Selection))
    return true;
  std::unique_ptr<Key> Trial = loadNamedKey(P, Next.Bytes, Next.Size);
  if (!Trial)
    return false;
  auto *Name = const_cast<char *>(nameOf(Trial->Kind));
  Trial.reset();
  int Type = OSSL_OBJECT_PKEY;
  OSSL_PARAM Object[] = {
      OSSL_PARAM_construct_int(OSSL_OBJECT_PARAM_TYPE, &Type),
      OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_TYPE, Name, 0),
      OSSL_PARAM_construct_utf8_string(OSSL_OBJECT_PARAM_DATA_STRUCTURE,
                                       const_cast<char *>(STRUCTURE), 0),
      OSSL_PARAM_construct_octet_string(OSSL_OBJECT_PARAM_DATA, Next.Bytes,
                                        Next.Size),
      {}};
  return Callback(Object, Argument);
}

template <KeyKind Kind>
int decodeURI(void *Context, OSSL_CORE_BIO *Input, int, OSSL_CALLBACK *Callback,
              void *Argument, OSSL_PASSPHRASE_CALLBACK *, void *) {
  const Provider &P = *static_cast<Provider *>(Context);
  Stream From(BIO_new_from_core_bio(P.Public.get(), Input));
  if (!From)
    return false;
  // No more is read of what may be an ordinary key.
  URIText URI;
  if (BIO_read(From.get(), URI, SchemeSize) != SchemeSize ||
      OPENSSL_strncasecmp(URI, Scheme, SchemeSize))
    return true;
  int Tail = std::max(
      0, BIO_read(From.get(), URI + SchemeSize, sizeof URI - SchemeSize));
  std::unique_ptr<Key> K = loadNamedKey(P, URI, SchemeSize + Tail);
  return K && (K->Kind != Kind || handOver(std::move(K), Callback, Argument));
}

/// OpenSSL asks for this if it wants another provider to hold the key.
int refuseExport(void *Context, const void *, size_t, OSSL_CALLBACK *, void *) {
  return fail(*static_cast<Provider *>(Context), Reason::NotExportable,
              "the caller has asked for another provider's key");
}

template <OSSL_FUNC_decoder_decode_fn *Decode>
const OSSL_DISPATCH Functions[] = {
    ENTRY(DECODER_NEWCTX, decoder_newctx, useProvider),
    ENTRY(DECODER_FREECTX, decoder_freectx, keepProvider),
    ENTRY(DECODER_DOES_SELECTION, decoder_does_selection, doesSelection),
    ENTRY(DECODER_DECODE, decoder_decode, Decode),
    ENTRY(DECODER_EXPORT_OBJECT, decoder_export_object, refuseExport),
    {}};

constexpr char FromURI[] = PROPERTIES ",input=der,structure=" STRUCTURE;

} // namespace

const OSSL_ALGORITHM Decoders[] = {
    {"DER", PROPERTIES ",input=pem", Functions<decodePEM>, "Reference file"},
    {RSA_NAMES, FromURI, Functions<decodeURI<KeyKind::RSA>>, nullptr},
    {EC_NAMES, FromURI, Functions<decodeURI<KeyKind::EC>>, nullptr},
    {ED25519_NAMES, FromURI, Functions<decodeURI<KeyKind::Ed25519>>, nullptr},
    {}};

} // namespace fenceline::provider
