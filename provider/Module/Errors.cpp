#include "Errors.h"
#include <cerrno>
#include <cstdarg>
#include <cstring>

namespace fenceline::provider {

static constexpr OSSL_ITEM item(Reason Why, const char *Text) {
  return {static_cast<unsigned>(Why), const_cast<char *>(Text)};
}

const OSSL_ITEM *listReasons(void *) {
  static constexpr OSSL_ITEM All[] = {
      item(Reason::UnreadableKey, "cannot read the key's file"),
      item(Reason::DamagedKey, "damaged key"),
      item(Reason::EncryptedKey, "encrypted key"),
      item(Reason::UnsupportedKey, "unsupported key"),
      item(Reason::BadReference, "bad reference"),
      item(Reason::VaultFull, "the vault is full"),
      item(Reason::VaultUnavailable, "the vault cannot be opened"),
      item(Reason::NotExportable, "a private key cannot leave the vault"),
      item(Reason::UnsupportedOperation, "unsupported operation"),
      item(Reason::BadArgument, "bad argument"),
      item(Reason::SigningFailed, "signing failed"),
      {}};
  return All;
}

bool fail(const Provider &P, Reason Why, const char *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  P.NewError(P.Handle);
  P.SetError(P.Handle, static_cast<uint32_t>(Why), Format, Values);
  va_end(Values);
  return false;
}

bool fail(const Provider &P, Problem Found, const char *Subject, int Errno) {
  auto Say = [&](Reason Why, const char *Text) {
    return fail(P, Why, "%s: %s", Subject, Text);
  };
  switch (Found) {
  case Problem::Unreadable: {
    char Text[128];
    Say(Reason::UnreadableKey, strerror_r(Errno, Text, sizeof Text));
    // Python shows this, and only the last of OpenSSL's errors.
    errno = Errno;
    return false;
  }
  case Problem::NotRegularFile:
    return Say(Reason::UnreadableKey, "it is not a regular file");
  case Problem::FileTooLarge:
    return fail(P, Reason::UnreadableKey, "%s: it is larger than %zu KiB",
                Subject, MostKeyFileBytes >> 10);
  case Problem::NoKey:
    return Say(Reason::UnreadableKey, "it has no private key, in PEM or DER");
  case Problem::IsReference:
    return Say(Reason::UnreadableKey,
               "it is a reference already; name the key's own file");
  case Problem::Damaged:
    return Say(Reason::DamagedKey,
               "it cannot be parsed, or its numbers do not belong together");
  case Problem::Encrypted:
    return Say(Reason::EncryptedKey,
               "its passphrase would lie outside the vault; decrypt it with "
               "'openssl pkey'");
  case Problem::OtherFormat:
    return Say(Reason::UnsupportedKey,
               "convert PKCS #12, OpenSSH's and other formats to PKCS #8");
  case Problem::OtherAlgorithm:
    return Say(Reason::UnsupportedKey,
               "its type is not RSA, EC or Ed25519 (RSA-PSS is another type)");
  case Problem::OtherCurve:
    return Say(Reason::UnsupportedKey, "its curve is not P-256 or P-384");
  case Problem::OtherRSASize:
    return fail(P, Reason::UnsupportedKey,
                "%s: an RSA key must have from %u to %u bits", Subject,
                LeastRSABits, MostRSABits);
  case Problem::MoreThanTwoPrimes:
    return Say(Reason::UnsupportedKey, "it has more than two primes");
  case Problem::LargeExponent:
    return fail(P, Reason::UnsupportedKey,
                "%s: its public exponent has more than %u bits", Subject,
                MostExponentBits);
  case Problem::HybridPoint:
    return Say(Reason::UnsupportedKey,
               "its point is in the hybrid form; rewrite it with 'openssl ec "
               "-conv_form uncompressed'");
  case Problem::VaultFull:
    return Say(Reason::VaultFull, "raise vault_mib in OpenSSL's configuration");
  case Problem::SigningFailed:
  case Problem::None:
    break;
  }
  return Say(Reason::SigningFailed, "BoringSSL refused it");
}

} // namespace fenceline::provider
