// The functions that OpenSSL calls through its tables.
//
// BoringSSL calls through pointers behind the gates, and such a call may reach
// any function whose address the module takes. The module's side of OpenSSL is
// plain code that calls libcrypto, so it must not be among those. A table
// therefore holds a hardened stub, which closes the vault if it is open and
// only then calls the real function. For OpenSSL, that is one more jump.

#ifndef FENCELINE_PROVIDER_MODULE_ENTRY_H
#define FENCELINE_PROVIDER_MODULE_ENTRY_H

#include <fenceline/attributes.h>
#include <openssl/core_dispatch.h>
#include <tuple>
#include <type_traits>

/// The run-time's way out of a gate. Outside one, it just calls \p Task.
extern "C" __attribute__((visibility("hidden"))) void
__fenceline_vault_outside(void (*Task)(void *), void *Frame);

namespace fenceline::provider {

template <typename Type, Type *Function> struct Entry;

template <typename Result, typename... Arguments,
          Result (*Function)(Arguments...)>
struct Entry<Result(Arguments...), Function> {
  struct Frame {
    std::tuple<Arguments...> Given;
    std::conditional_t<std::is_void_v<Result>, int, Result> Returned;
  };

  static void run(void *Opaque) {
    Frame &F = *static_cast<Frame *>(Opaque);
    if constexpr (std::is_void_v<Result>)
      std::apply(Function, F.Given);
    else
      F.Returned = std::apply(Function, F.Given);
  }

  FENCELINE_HARDEN("slh=strong,retpoline")
  static Result stub(Arguments... Given) {
    Frame F = {{Given...}, {}};
    __fenceline_vault_outside(run, &F);
    return static_cast<Result>(F.Returned);
  }
};

} // namespace fenceline::provider

/// A row of a dispatch table. \p Function must have the type that OpenSSL
/// gives.
#define ENTRY(Number, Name, Function)                                          \
  {OSSL_FUNC_##Number,                                                         \
   reinterpret_cast<void (*)()>(Entry<OSSL_FUNC_##Name##_fn, Function>::stub)}

#endif
