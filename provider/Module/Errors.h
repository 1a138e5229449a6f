// Puts the module's errors on the host's queue.

#ifndef FENCELINE_PROVIDER_MODULE_ERRORS_H
#define FENCELINE_PROVIDER_MODULE_ERRORS_H

#include "../Gated/Gates.h"
#include "Provider.h"

namespace fenceline::provider {

enum class Reason {
  UnreadableKey = 1,
  DamagedKey,
  EncryptedKey,
  UnsupportedKey,
  BadReference,
  VaultFull,
  VaultUnavailable,
  NotExportable,
  UnsupportedOperation,
  BadArgument,
  SigningFailed,
};

const OSSL_ITEM *listReasons(void *);

/// Returns false, for the caller to pass on.
__attribute__((format(printf, 3, 4))) bool fail(const Provider &P, Reason Why,
                                                const char *Format, ...);

/// Explains what a gate has found wrong with \p Subject.
bool fail(const Provider &P, Problem Found, const char *Subject, int Errno = 0);

} // namespace fenceline::provider

#endif
