// provider-storemgmt(7): `fenceline:PATH` is a store with one key in it.

#include "Entry.h"
#include "Key.h"

namespace fenceline::provider {
namespace {

void freeText(char *Text) { OPENSSL_free(Text); }

struct Store : Allocated {
  const Provider &Owner;
  /// Null once it has been read.
  Owned<char, freeText> URI;
};

void *openStore(void *Context, const char *URI) {
  Owned<char, freeText> Copy(OPENSSL_strdup(URI));
  if (!Copy)
    return nullptr;
  return new Store{{}, *static_cast<Provider *>(Context), std::move(Copy)};
}

int load(void *Context, OSSL_CALLBACK *Callback, void *Argument,
         OSSL_PASSPHRASE_CALLBACK *, void *) {
  Store &S = *static_cast<Store *>(Context);
  Owned<char, freeText> URI = std::move(S.URI);
  std::unique_ptr<Key> K = URI ? Key::load(S.Owner, URI.get()) : nullptr;
  return K && handOver(std::move(K), Callback, Argument);
}

int isAtEnd(void *Context) { return !static_cast<Store *>(Context)->URI; }

int closeStore(void *Context) {
  destroy<Store>(Context);
  return true;
}

/// OpenSSL itself passes over an object of a type that was not expected.
int setParameters(void *, const OSSL_PARAM *) { return true; }

const OSSL_PARAM *listParameters(void *) {
  static const OSSL_PARAM None[] = {{}};
  return None;
}

const OSSL_DISPATCH Functions[] = {
    ENTRY(STORE_OPEN, store_open, openStore),
    ENTRY(STORE_SETTABLE_CTX_PARAMS, store_settable_ctx_params, listParameters),
    ENTRY(STORE_SET_CTX_PARAMS, store_set_ctx_params, setParameters),
    ENTRY(STORE_LOAD, store_load, load),
    ENTRY(STORE_EOF, store_eof, isAtEnd),
    ENTRY(STORE_CLOSE, store_close, closeStore),
    {}};

} // namespace

const OSSL_ALGORITHM Stores[] = {
    {"fenceline", PROPERTIES, Functions, "A key's file, read in the vault"},
    {}};

} // namespace fenceline::provider
