// A private key in the vault, as plain code holds it. Only this class calls the
// gates, and it turns all that would stop a gate into an error.

#ifndef FENCELINE_PROVIDER_MODULE_SECRET_H
#define FENCELINE_PROVIDER_MODULE_SECRET_H

#include "../Gated/Gates.h"
#include "Provider.h"
#include <atomic>

namespace fenceline::provider {

class Secret : public Allocated {
public:
  /// Drops a share. The last one wipes the key.
  static void release(Secret *S);
  using Share = Owned<Secret, release>;

  static Share load(const Provider &P, const char *Path, PublicKey &Public);
  Share share();

  /// Returns the signature's size, or zero.
  size_t sign(const Provider &P, const RSAPadding &Padding,
              const uint8_t *Input, size_t Size,
              uint8_t (&Signature)[MostSignatureBytes]) const;

private:
  static void wipeDropped();

  PrivateKey *Key = nullptr;
  std::atomic<unsigned> Shares = 1;
  Secret *NextDropped = nullptr;
};

/// Gives the vault \p Mebibytes in all, unless it is in use already. Null is
/// for the default. Returns false if the text is no such size.
bool setVaultSize(const char *Mebibytes);

} // namespace fenceline::provider

#endif
