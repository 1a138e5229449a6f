// Tells the forms of a private key apart, and has BoringSSL parse each:
//
//     PKCS #8      { version, { algorithm, parameters }, octets, ... }
//     encrypted    { { cipher, parameters }, octets }
//     RSA          { version, n, e, d, p, q, dp, dq, qinv, more primes }
//     EC           { version, octets, [0] curve, [1] point }
//
// BoringSSL's own reader of PKCS #8 would bring all its algorithms behind the
// gates, and cannot say which of a key's features it has refused.

#include "Internal.h"
#include <openssl/ec.h>
#include <openssl/nid.h>

namespace fenceline::provider {

constexpr uint8_t RSAOID[] = {0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 1, 1, 1};
constexpr uint8_t ECOID[] = {0x2a, 0x86, 0x48, 0xce, 0x3d, 2, 1};
constexpr uint8_t Ed25519OID[] = {0x2b, 0x65, 0x70};
constexpr CBS_ASN1_TAG CurveTag =
                           CBS_ASN1_CONSTRUCTED | CBS_ASN1_CONTEXT_SPECIFIC,
                       PointTag = CurveTag | 1;

template <size_t Size> static bool is(CBS OID, const uint8_t (&Known)[Size]) {
  return CBS_mem_equal(&OID, Known, Size);
}

/// Gives the fields that follow the version.
static bool openVersioned(CBS DER, uint64_t &Version, CBS &Fields) {
  return CBS_get_asn1(&DER, &Fields, CBS_ASN1_SEQUENCE) &&
         CBS_get_asn1_uint64(&Fields, &Version);
}

static Problem parseRSA(CBS DER, PrivateKey &Key) {
  uint64_t Version;
  CBS Fields;
  bssl::UniquePtr<BIGNUM> Modulus(BN_new()), Exponent(BN_new());
  if (!Modulus || !Exponent || !openVersioned(DER, Version, Fields) ||
      !BN_parse_asn1_unsigned(&Fields, Modulus.get()) ||
      !BN_parse_asn1_unsigned(&Fields, Exponent.get()))
    return Problem::Damaged;
  if (Version == 1)
    return Problem::MoreThanTwoPrimes;
  unsigned Bits = BN_num_bits(Modulus.get());
  if (Bits < LeastRSABits || Bits > MostRSABits)
    return Problem::OtherRSASize;
  if (BN_num_bits(Exponent.get()) > MostExponentBits)
    return Problem::LargeExponent;
  Key.Kind = KeyKind::RSA;
  Key.AsRSA = RSA_parse_private_key(&DER);
  return Key.AsRSA ? Problem::None : Problem::Damaged;
}

static bool hasHybridPoint(CBS DER) {
  uint64_t Version;
  CBS Fields, Tagged, Point;
  uint16_t Form;
  return openVersioned(DER, Version, Fields) &&
         CBS_get_asn1(&Fields, nullptr, CBS_ASN1_OCTETSTRING) &&
         CBS_get_optional_asn1(&Fields, nullptr, nullptr, CurveTag) &&
         CBS_get_asn1(&Fields, &Tagged, PointTag) &&
         CBS_get_asn1(&Tagged, &Point, CBS_ASN1_BITSTRING) &&
         CBS_get_u16(&Point, &Form) && (Form & ~1) == POINT_CONVERSION_HYBRID;
}

static Problem parseEC(CBS DER, CBS Curve, PrivateKey &Key) {
  const EC_GROUP *Group = EC_KEY_parse_parameters(&Curve);
  if (Group != EC_group_p256() && Group != EC_group_p384())
    return Problem::OtherCurve;
  if (hasHybridPoint(DER))
    return Problem::HybridPoint;
  if (Group == EC_group_p256())
    Group = Key.OwnGroup = newFastP256();
  if (!Group)
    return Problem::VaultFull;
  Key.Kind = KeyKind::EC;
  Key.AsEC = EC_KEY_parse_private_key(&DER, Group);
  return Key.AsEC ? Problem::None : Problem::Damaged;
}

static Problem parseEd25519(CBS DER, PrivateKey &Key) {
  CBS Seed;
  if (!CBS_get_asn1(&DER, &Seed, CBS_ASN1_OCTETSTRING) ||
      CBS_len(&Seed) != ED25519_PRIVATE_KEY_LEN - ED25519_PUBLIC_KEY_LEN)
    return Problem::Damaged;
  uint8_t Public[ED25519_PUBLIC_KEY_LEN];
  Key.Kind = KeyKind::Ed25519;
  ED25519_keypair_from_seed(Public, Key.AsEd25519, CBS_data(&Seed));
  return Problem::None;
}

static Problem parsePKCS8(CBS Fields, PrivateKey &Key) {
  CBS Algorithm, OID, Inner;
  if (!CBS_get_asn1(&Fields, &Algorithm, CBS_ASN1_SEQUENCE) ||
      !CBS_get_asn1(&Algorithm, &OID, CBS_ASN1_OBJECT) ||
      !CBS_get_asn1(&Fields, &Inner, CBS_ASN1_OCTETSTRING))
    return Problem::Damaged;
  return is(OID, RSAOID)       ? parseRSA(Inner, Key)
         : is(OID, ECOID)      ? parseEC(Inner, Algorithm, Key)
         : is(OID, Ed25519OID) ? parseEd25519(Inner, Key)
                               : Problem::OtherAlgorithm;
}

/// A certificate and a public key start with a sequence too.
static Problem explainUnversioned(CBS DER) {
  CBS Fields;
  if (!CBS_get_asn1(&DER, &Fields, CBS_ASN1_SEQUENCE) ||
      !CBS_get_asn1(&Fields, nullptr, CBS_ASN1_SEQUENCE))
    return Problem::Damaged;
  return CBS_peek_asn1_tag(&Fields, CBS_ASN1_OCTETSTRING) ? Problem::Encrypted
                                                          : Problem::NoKey;
}

static bool isDSA(CBS Fields) {
  constexpr unsigned NumbersOfDSA = 5;
  unsigned Count = 0;
  while (CBS_get_asn1(&Fields, nullptr, CBS_ASN1_INTEGER))
    ++Count;
  return Count == NumbersOfDSA && !CBS_len(&Fields);
}

Problem parseKey(CBS DER, PrivateKey &Key) {
  constexpr uint64_t VersionOfPKCS12 = 3;
  uint64_t Version;
  CBS Fields, Curve;
  if (!openVersioned(DER, Version, Fields))
    return explainUnversioned(DER);
  if (Version == VersionOfPKCS12)
    return Problem::OtherFormat;
  if (CBS_peek_asn1_tag(&Fields, CBS_ASN1_SEQUENCE))
    return parsePKCS8(Fields, Key);
  if (CBS_peek_asn1_tag(&Fields, CBS_ASN1_INTEGER))
    return isDSA(Fields) ? Problem::OtherAlgorithm : parseRSA(DER, Key);
  if (!CBS_get_asn1(&Fields, nullptr, CBS_ASN1_OCTETSTRING) ||
      !CBS_get_asn1(&Fields, &Curve, CurveTag))
    return Problem::Damaged;
  return parseEC(DER, Curve, Key);
}

} // namespace fenceline::provider
