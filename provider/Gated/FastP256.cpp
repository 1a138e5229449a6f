// P-256 as BoringSSL has it, but for its two divisions. BoringSSL raises to a
// power for each, and once hardened those are a third of a signature's time.

#include "Internal.h"
#include "Inverse.h"
#include <crypto/fipsmodule/bn/internal.h>
#include <crypto/fipsmodule/ec/internal.h>
#include <cstring>

namespace fenceline::provider {

constexpr size_t Words = 4;

/// Both numbers are in Montgomery's form. Inverting leaves R in the divisor, so
/// it is multiplied in twice.
static void invertIn(const BN_MONT_CTX &Ring, BN_ULONG *Result,
                     const BN_ULONG *Number) {
  invert(Result, Number, Ring.N.d, Ring.n0[0]);
  bssl::bn_to_montgomery_small(Result, Result, Words, &Ring);
  bssl::bn_to_montgomery_small(Result, Result, Words, &Ring);
}

static void invertScalar(const EC_GROUP *Group, bssl::EC_SCALAR *Result,
                         const bssl::EC_SCALAR *Scalar) {
  invertIn(Group->order, Result->words, Scalar->words);
}

static int makeAffine(const EC_GROUP *Group, const bssl::EC_JACOBIAN *Point,
                      bssl::EC_FELEM *X, bssl::EC_FELEM *Y) {
  if (bssl::ec_GFp_simple_is_at_infinity(Group, Point))
    return false;
  auto Multiply = [Group](bssl::EC_FELEM &Product, const bssl::EC_FELEM &A,
                          const bssl::EC_FELEM &B) {
    bssl::bn_mod_mul_montgomery_small(Product.words, A.words, B.words, Words,
                                      &Group->field);
  };
  bssl::EC_FELEM OverZ, OverZ2;
  invertIn(Group->field, OverZ.words, Point->Z.words);
  Multiply(OverZ2, OverZ, OverZ);
  if (X)
    Multiply(*X, Point->X, OverZ2);
  if (Y) {
    Multiply(*Y, Point->Y, OverZ2);
    Multiply(*Y, *Y, OverZ);
  }
  return true;
}

EC_GROUP *newFastP256() {
  struct Both {
    EC_GROUP Group;
    EC_METHOD Method;
  };
  // A built-in group owns nothing: its numbers point to constants.
  void *Room = OPENSSL_malloc(sizeof(Both));
  if (!Room)
    return nullptr;
  memcpy(Room, static_cast<const void *>(EC_group_p256()), sizeof(EC_GROUP));
  auto &[Group, Method] = *static_cast<Both *>(Room);
  Method = *Group.meth;
  Method.scalar_inv0_montgomery = invertScalar;
  Method.point_get_affine_coordinates = makeAffine;
  Group.meth = &Method;
  Group.generator.group = &Group;
  return &Group;
}

} // namespace fenceline::provider
