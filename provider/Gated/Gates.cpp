// The three gates, and a key's life between them.

#include "Internal.h"
#include <cerrno>
#include <cstring>
#include <fenceline/vault_openssl.h>
#include <openssl/ec.h>
#include <openssl/err.h>

namespace fenceline::provider {

/// Keys leave this much of the vault free, so that those that are loaded can
/// still sign when no more fit.
constexpr size_t RoomToWork = 512 << 10;

static bool hasRoomToWork() {
  return bool(bssl::UniquePtr<uint8_t>(
      static_cast<uint8_t *>(OPENSSL_malloc(RoomToWork))));
}

static void describe(const PrivateKey &Key, PublicKey &Public) {
  Public.Kind = Key.Kind;
  switch (Key.Kind) {
  case KeyKind::RSA:
    Public.Bits = RSA_bits(Key.AsRSA);
    Public.Size = BN_bn2bin(RSA_get0_n(Key.AsRSA), Public.Bytes);
    Public.Exponent = BN_get_word(RSA_get0_e(Key.AsRSA));
    return;
  case KeyKind::EC:
    Public.Bits = EC_GROUP_get_degree(EC_KEY_get0_group(Key.AsEC));
    Public.Size = EC_POINT_point2oct(
        EC_KEY_get0_group(Key.AsEC), EC_KEY_get0_public_key(Key.AsEC),
        POINT_CONVERSION_UNCOMPRESSED, Public.Bytes, sizeof Public.Bytes,
        nullptr);
    return;
  case KeyKind::Ed25519:
    Public.Size = ED25519_PUBLIC_KEY_LEN;
    memcpy(Public.Bytes, std::end(Key.AsEd25519) - Public.Size, Public.Size);
    return;
  }
}

/// An RSA key makes its tables at its first signature. They take their room
/// now, and a server's workers inherit them.
static Problem trySigning(const PrivateKey &Key) {
  uint8_t Digest[32] = {}, Signature[MostSignatureBytes];
  Problem Found = sign(Key, {}, Digest, sizeof Digest, Signature).Found;
  return Found == Problem::SigningFailed ? Problem::Damaged : Found;
}

static Problem decode(Buffer &Contents, PrivateKey &Key) {
  if (!hasRoomToWork())
    return Problem::VaultFull;
  if (Problem Found = removeArmour(Contents); Found != Problem::None)
    return Found;
  CBS DER;
  CBS_init(&DER, Contents.Bytes.get(), Contents.Size);
  Problem Found = parseKey(DER, Key);
  if (Found == Problem::None)
    Found = trySigning(Key);
  if (Found == Problem::None && Key.AsRSA)
    useVectorsIfPossible(Key.AsRSA);
  return Found;
}

FENCELINE_VAULT Loaded loadKey(const char *Path, PublicKey &Public) {
  Buffer Contents;
  Problem Found = readKeyFile(Path, Contents);
  Loaded Result = {Found, Found == Problem::Unreadable ? errno : 0, nullptr};
  if (Found == Problem::None) {
    auto *Key = static_cast<PrivateKey *>(OPENSSL_zalloc(sizeof(PrivateKey)));
    Result.Found = Key ? decode(Contents, *Key) : Problem::VaultFull;
    if (Result.Found == Problem::None)
      describe(*(Result.Key = Key), Public);
    else if (Key)
      destroyKey(Key);
  }
  ERR_clear_error();
  return Result;
}

FENCELINE_VAULT Signed signWith(const PrivateKey *Key,
                                const RSAPadding &Padding, const uint8_t *Input,
                                size_t Size,
                                uint8_t (&Signature)[MostSignatureBytes]) {
  return sign(*Key, Padding, Input, Size, Signature);
}

FENCELINE_VAULT void destroyKey(PrivateKey *Key) {
  RSA_free(Key->AsRSA);
  EC_KEY_free(Key->AsEC);
  OPENSSL_free(Key->OwnGroup);
  OPENSSL_free(Key);
}

} // namespace fenceline::provider
