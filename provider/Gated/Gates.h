// All that the module can do with a private key. The files of this folder run
// behind these gates, with a hardened BoringSSL that nothing else calls. This
// header is shared with code that includes OpenSSL's, so it names neither.

#ifndef FENCELINE_PROVIDER_GATED_GATES_H
#define FENCELINE_PROVIDER_GATED_GATES_H

#include <cstddef>
#include <cstdint>

namespace fenceline::provider {

/// Lies in the vault.
struct PrivateKey;

enum class KeyKind { RSA, EC, Ed25519 };

constexpr unsigned LeastRSABits = 2048, MostRSABits = 4096;
/// BoringSSL's limit.
constexpr unsigned MostExponentBits = 33;
constexpr size_t MostSignatureBytes = MostRSABits / 8;
constexpr size_t MostKeyFileBytes = 256 << 10;

enum class Problem {
  None,
  Unreadable,
  NotRegularFile,
  FileTooLarge,
  NoKey,
  IsReference,
  Damaged,
  Encrypted,
  OtherFormat,
  OtherAlgorithm,
  OtherCurve,
  OtherRSASize,
  MoreThanTwoPrimes,
  LargeExponent,
  HybridPoint,
  VaultFull,
  SigningFailed,
};

struct PublicKey {
  KeyKind Kind;
  unsigned Bits;
  /// The modulus, big-endian; an uncompressed point; or Ed25519's 32 bytes.
  uint8_t Bytes[MostRSABits / 8];
  size_t Size;
  uint64_t Exponent;
};

struct Loaded {
  Problem Found;
  /// Says why a file is Unreadable.
  int Errno;
  PrivateKey *Key;
};

/// The hash functions that an RSA signature can name.
enum class Hash { None, MD5SHA1, SHA1, SHA224, SHA256, SHA384, SHA512 };

struct RSAPadding {
  bool IsPSS = false;
  Hash Digest = Hash::None;
  Hash Mask = Hash::None;
  int SaltSize = 0;
};

/// It has no padding, in which the vault's stack could show.
struct Signed {
  Problem Found;
  unsigned Size;
};

Loaded loadKey(const char *Path, PublicKey &Public);

/// \p Input is the message for Ed25519, and its digest for the others. ECDSA
/// gives its two numbers bare, each as long as the curve's order.
Signed signWith(const PrivateKey *Key, const RSAPadding &Padding,
                const uint8_t *Input, size_t Size,
                uint8_t (&Signature)[MostSignatureBytes]);

void destroyKey(PrivateKey *Key);

} // namespace fenceline::provider

#endif
