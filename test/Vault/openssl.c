// What the system's OpenSSL allocates behind a gate lies in the vault. That
// library is not hardened, and the audit says so.
// RUN: printf '[vault-import]\nfun:makeExponent\nfun:power\nfun:discard\nfun:draw\n' > %t.ignore
// RUN: %vault-cc --fenceline-ignore-list=%t.ignore -O2 %s -lcrypto -o %t
// RUN: %t && %pages %t
// RUN: %finding %audit --require=vault %t | FileCheck %s
// CHECK: BN_mod_exp

#include "Inputs/probe.h"
#include <fenceline/vault_openssl.h>
#include <openssl/bn.h>
#include <openssl/err.h>
#include <openssl/rand.h>

FENCELINE_VAULT static BIGNUM *makeExponent(void) {
  BIGNUM *Exponent = BN_new();
  return BN_hex2bn(&Exponent, "fffffffffffffffffffffffffffffffe") ? Exponent
                                                                  : NULL;
}

FENCELINE_VAULT static BN_ULONG
power(const BIGNUM *Exponent, const BIGNUM *Base, const BIGNUM *Modulus) {
  BN_CTX *Scratch = BN_CTX_new();
  BIGNUM *Result = BN_new();
  BN_mod_exp(Result, Base, Exponent, Modulus, Scratch);
  BN_ULONG Word = BN_get_word(Result);
  BN_free(Result);
  BN_CTX_free(Scratch);
  return Word;
}

FENCELINE_VAULT static void discard(BIGNUM *Exponent) { BN_free(Exponent); }

/// Gives the thread a generator and a queue of errors, in the vault.
FENCELINE_VAULT static bool draw(void) {
  unsigned char Byte;
  ERR_clear_error();
  return RAND_priv_bytes(&Byte, 1);
}

static void *run(void *UsesBothSides) {
  unsigned char Byte;
  if (UsesBothSides)
    ERR_clear_error(), RAND_bytes(&Byte, 1);
  REQUIRE(draw());
  return NULL;
}

static void endThreads(void) {
  unsigned char Byte;
  REQUIRE(RAND_bytes(&Byte, 1));
  fenceline_vault_accept_shared_pages();
  for (int N = 0; N != 4; ++N) {
    pthread_t Thread;
    REQUIRE(!pthread_create(&Thread, NULL, run, N % 2 ? &Byte : NULL));
    REQUIRE(!pthread_join(Thread, NULL));
  }
}

int main(void) {
  REQUIRE(fenceline_vault_hook_openssl());
  BIGNUM *Base = NULL, *Modulus = NULL, *Exponent = makeExponent();
  REQUIRE(BN_dec2bn(&Base, "3") && BN_dec2bn(&Modulus, "1000003"));
  REQUIRE(Exponent && !isReadable(Exponent) && isReadable(Base));
  REQUIRE(power(Exponent, Base, Modulus) == 340744);
  discard(Exponent);
  BN_free(Base);
  BN_free(Modulus);
  endThreads();
}
