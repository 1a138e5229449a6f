// What the parts of the module share.

#ifndef FENCELINE_PROVIDER_MODULE_PROVIDER_H
#define FENCELINE_PROVIDER_MODULE_PROVIDER_H

#include <memory>
#include <openssl/core_dispatch.h>
#include <openssl/crypto.h>

namespace fenceline::provider {

template <auto Free> struct FreeWith {
  template <typename Type> void operator()(Type *Object) const { Free(Object); }
};
template <typename Type, auto Free>
using Owned = std::unique_ptr<Type, FreeWith<Free>>;

/// With this base, `new` gives null when there is no memory, and the module
/// needs no C++ library.
struct Allocated {
  static void *operator new(size_t Size) noexcept {
    return OPENSSL_zalloc(Size);
  }
  static void operator delete(void *Block) { OPENSSL_free(Block); }
};

template <typename Type> void destroy(void *Object) {
  delete static_cast<Type *>(Object);
}

/// One for each library context that loads the module.
struct Provider : Allocated {
  const OSSL_CORE_HANDLE *Handle;
  OSSL_FUNC_core_new_error_fn *NewError;
  OSSL_FUNC_core_vset_error_fn *SetError;
  /// Holds OpenSSL's default provider alone, for all that is public. In the
  /// host's context, a fetch could lead back to this module.
  Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free> Public;
  /// Reported with each key, since OpenSSL hides why a provider did not load.
  const char *BadVaultSize;
};

extern const OSSL_ALGORITHM Ciphers[], Decoders[], KeyManagers[], Signatures[],
    Stores[];

} // namespace fenceline::provider

#define PROPERTIES "provider=fenceline"

#endif
