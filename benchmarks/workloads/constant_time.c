// Runs BoringSSL's primitives on secrets that Valgrind takes for undefined, so
// that it reports each branch or address that depends on one. Prints a line for
// each primitive: its name and the number of reports.
//
// Modular exponentiation and HRSS's key generation are left out: plain clang
// already turns their masks into branches.

#include <openssl/aead.h>
#include <openssl/aes.h>
#include <openssl/bn.h>
#include <openssl/curve25519.h>
#include <openssl/digest.h>
#include <openssl/hkdf.h>
#include <openssl/hmac.h>
#include <openssl/hrss.h>
#include <openssl/mem.h>
#include <openssl/sha.h>
#include <valgrind/memcheck.h>

#include <stdio.h>
#include <stdlib.h>

static uint8_t Secret[512], Public[512], Out[1024];

static void require(int Succeeded) {
  if (!Succeeded)
    abort();
}

static void seal(const EVP_AEAD *Cipher) {
  EVP_AEAD_CTX *Context = EVP_AEAD_CTX_new(
      Cipher, Secret, EVP_AEAD_key_length(Cipher), EVP_AEAD_DEFAULT_TAG_LENGTH);
  size_t Size;
  require(Context && EVP_AEAD_CTX_seal(Context, Out, &Size, sizeof Out, Public,
                                       EVP_AEAD_nonce_length(Cipher), Secret,
                                       501, Public, 13));
  EVP_AEAD_CTX_free(Context);
}

static void aesGcm(void) { seal(EVP_aead_aes_256_gcm()); }

static void chachaPoly(void) { seal(EVP_aead_chacha20_poly1305()); }

static void aesCbc(void) {
  AES_KEY Key;
  uint8_t IV[16] = {0};
  AES_set_decrypt_key(Secret, 128, &Key);
  AES_cbc_encrypt(Secret, Out, sizeof Secret, &Key, IV, AES_DECRYPT);
}

static void sha512(void) { SHA512(Secret, 333, Out); }

static void hmac(void) {
  unsigned Size;
  require(HMAC(EVP_sha256(), Secret, 32, Secret, 333, Out, &Size) != NULL);
}

static void hkdf(void) {
  require(HKDF(Out, 100, EVP_sha384(), Secret, 48, Public, 16, Public, 9));
}

static void compare(void) { Out[0] = CRYPTO_memcmp(Secret, Public, 77); }

static void x25519(void) {
  X25519_public_from_private(Out, Secret);
  Out[0] = X25519(Out + 32, Secret, Public);
}

static void ed25519(void) {
  uint8_t Private[64];
  ED25519_keypair_from_seed(Out, Private, Secret);
  ED25519_sign(Out, Public, 100, Private);
}

// The core of RSA.
static void montgomery(void) {
  BN_CTX *Context = BN_CTX_new();
  BIGNUM *Modulus = BN_bin2bn(Public, 128, NULL), *Product = BN_new();
  BIGNUM *A = BN_bin2bn(Secret, 120, NULL), *B = BN_bin2bn(Secret, 96, NULL);
  require(BN_set_bit(Modulus, 0));
  BN_MONT_CTX *Form = BN_MONT_CTX_new_for_modulus(Modulus, Context);
  require(Form && BN_mod_mul_montgomery(Product, A, B, Form, Context));
}

static void hrss(void) {
  static uint8_t Seed[HRSS_GENERATE_KEY_BYTES], Coins[HRSS_ENCAP_BYTES];
  static uint8_t Ciphertext[HRSS_CIPHERTEXT_BYTES];
  static struct HRSS_public_key PublicKey;
  static struct HRSS_private_key PrivateKey;
  HRSS_generate_key(&PublicKey, &PrivateKey, Seed);
  VALGRIND_MAKE_MEM_UNDEFINED(&PrivateKey, sizeof PrivateKey);
  VALGRIND_MAKE_MEM_UNDEFINED(Coins, sizeof Coins);
  HRSS_encap(Ciphertext, Out, &PublicKey, Coins);
  VALGRIND_MAKE_MEM_DEFINED(Ciphertext, sizeof Ciphertext);
  HRSS_decap(Out, &PrivateKey, Ciphertext, sizeof Ciphertext);
}

// This must be reported, or the run shows nothing.
static void control(void) { Out[0] = ((volatile uint8_t *)Public)[Secret[0]]; }

static const struct Primitive {
  const char *Name;
  void (*Run)(void);
} Primitives[] = {{"AES-256-GCM", aesGcm},
                  {"ChaCha20-Poly1305", chachaPoly},
                  {"AES-128-CBC", aesCbc},
                  {"SHA-512", sha512},
                  {"HMAC-SHA-256", hmac},
                  {"HKDF-SHA-384", hkdf},
                  {"CRYPTO_memcmp", compare},
                  {"X25519", x25519},
                  {"Ed25519", ed25519},
                  {"Montgomery-product", montgomery},
                  {"HRSS", hrss},
                  {"control", control}};

int main(void) {
  for (size_t I = 0; I < sizeof Secret; ++I) {
    Secret[I] = I * 89 + 3;
    Public[I] = I * 151 + 200;
  }
  VALGRIND_MAKE_MEM_UNDEFINED(Secret, sizeof Secret);
  for (size_t I = 0; I < sizeof Primitives / sizeof *Primitives; ++I) {
    unsigned Before = VALGRIND_COUNT_ERRORS;
    Primitives[I].Run();
    printf("%s %u\n", Primitives[I].Name, VALGRIND_COUNT_ERRORS - Before);
  }
  return 0;
}
