#include "Secret.h"
#include "Errors.h"
#include <charconv>
#include <cstring>
#include <fenceline/vault.h>

namespace fenceline::provider {

constexpr size_t LeastMebibytes = 2, MostMebibytes = 65536;

namespace {
/// While one is held, no gate of this thread can stop the process.
class Reservation {
public:
  Reservation() : IsHeld(!fenceline_vault_reserve(&Why)) {}
  Reservation(const Reservation &) = delete;
  ~Reservation() {
    if (IsHeld)
      fenceline_vault_release();
  }

  bool isHeld() const { return IsHeld; }
  bool require(const Provider &P) const {
    return IsHeld || fail(P, Reason::VaultUnavailable, "%s", Why);
  }

private:
  const char *Why = "";
  bool IsHeld;
};
} // namespace

/// Keys that nothing uses. One waits here if the vault cannot be opened just
/// then, as when a process without protection keys has started a thread.
static std::atomic<Secret *> Dropped;

void Secret::wipeDropped() {
  if (!Dropped.load(std::memory_order_relaxed))
    return;
  for (Secret *Next = Dropped.exchange(nullptr); Next;) {
    std::unique_ptr<Secret> S(Next);
    Next = S->NextDropped;
    destroyKey(S->Key);
  }
}

void Secret::release(Secret *S) {
  if (--S->Shares)
    return;
  while (!Dropped.compare_exchange_weak(S->NextDropped, S))
    ;
  if (Reservation Vault; Vault.isHeld())
    wipeDropped();
}

Secret::Share Secret::load(const Provider &P, const char *Path,
                           PublicKey &Public) {
  if (P.BadVaultSize) {
    fail(P, Reason::BadArgument,
         "vault_mib is '%s', not a number from %zu to %zu", P.BadVaultSize,
         LeastMebibytes, MostMebibytes);
    return nullptr;
  }
  std::unique_ptr<Secret> S(new Secret);
  Loaded Result;
  {
    Reservation Vault;
    if (!S || !Vault.require(P))
      return nullptr;
    wipeDropped();
    Result = loadKey(Path, Public);
  }
  if (Result.Found != Problem::None) {
    fail(P, Result.Found, Path, Result.Errno);
    return nullptr;
  }
  S->Key = Result.Key;
  return Share(S.release());
}

Secret::Share Secret::share() {
  ++Shares;
  return Share(this);
}

size_t Secret::sign(const Provider &P, const RSAPadding &Padding,
                    const uint8_t *Input, size_t Size,
                    uint8_t (&Signature)[MostSignatureBytes]) const {
  Reservation Vault;
  if (!Vault.require(P))
    return 0;
  wipeDropped();
  Signed Result = signWith(Key, Padding, Input, Size, Signature);
  if (Result.Found != Problem::None)
    fail(P, Result.Found, "a signature");
  return Result.Size;
}

bool setVaultSize(const char *Mebibytes) {
  size_t Size = LeastMebibytes;
  if (Mebibytes) {
    const char *End = Mebibytes + strlen(Mebibytes);
    auto [Stop, Error] = std::from_chars(Mebibytes, End, Size);
    if (Error != std::errc() || Stop != End || Size < LeastMebibytes ||
        Size > MostMebibytes)
      return false;
  }
  // Each thread that signs locks a stack in memory, so these are kept small.
  // The run-time leaves a gap between the first of them and the heap.
  constexpr size_t Stack = 64 << 10, Gap = 64 << 10;
  fenceline_vault_set_sizes((Size << 20) - Stack - Gap, Stack);
  return true;
}

} // namespace fenceline::provider
