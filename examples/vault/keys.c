// The only file that knows of the vault. It is linked with a hardened copy of
// BoringSSL, which the rest of the server does not see.

#include "keys.h"
#include <fcntl.h>
#include <openssl/base64.h>
#include <openssl/bytestring.h>
#include <openssl/evp.h>
#include <unistd.h>

#ifdef __FENCELINE_VAULT__
#include <fenceline/vault_openssl.h>
#else
#define FENCELINE_VAULT // For the builds that the vault is measured against.
#endif

enum { MostFileBytes = 4096 };

/// The pointers are public, and what they point to is in the vault.
static EVP_PKEY *Keys[KeyCount];

/// stdio would keep a copy in a buffer of its own, outside.
static size_t readFile(const char *Path, char Text[MostFileBytes]) {
  int File = open(Path, O_RDONLY | O_CLOEXEC);
  if (File < 0)
    return 0;
  size_t Size = 0;
  ssize_t Got;
  while ((Got = read(File, Text + Size, MostFileBytes - Size)) > 0)
    Size += Got;
  close(File);
  return Got == 0 && Size < MostFileBytes ? Size : 0;
}

/// Keeps the base64 between PEM's two lines of dashes. Returns its size.
static size_t stripArmour(char *Text, size_t Size) {
  enum { DashesInLine = 10 };
  size_t Kept = 0, Dashes = 0;
  for (size_t At = 0; At != Size; ++At)
    if (Text[At] == '-')
      ++Dashes;
    else if (Dashes == DashesInLine && Text[At] > ' ')
      Text[Kept++] = Text[At];
  return Kept;
}

FENCELINE_VAULT bool loadKey(KeyKind Kind, const char *Path) {
  char Text[MostFileBytes];
  uint8_t Bytes[MostFileBytes];
  size_t Size = stripArmour(Text, readFile(Path, Text));
  if (!EVP_DecodeBase64(Bytes, &Size, sizeof Bytes, (uint8_t *)Text, Size))
    return false;
  CBS Input;
  CBS_init(&Input, Bytes, Size);
  EVP_PKEY *Key = Keys[Kind] = EVP_parse_private_key(&Input);
  return Key && (Kind == Ed25519 ? EVP_PKEY_id(Key) == EVP_PKEY_ED25519
                                 : EVP_PKEY_id(Key) == EVP_PKEY_EC &&
                                       EVP_PKEY_bits(Key) == 256);
}

FENCELINE_VAULT size_t sign(KeyKind Kind, uint8_t Signature[MostSignatureBytes],
                            const uint8_t *Message, size_t Size) {
  EVP_MD_CTX Context;
  EVP_MD_CTX_init(&Context);
  size_t Written = MostSignatureBytes;
  bool IsSigned =
      EVP_DigestSignInit(&Context, NULL, Kind == P256 ? EVP_sha256() : NULL,
                         NULL, Keys[Kind]) &&
      EVP_DigestSign(&Context, Signature, &Written, Message, Size);
  EVP_MD_CTX_cleanup(&Context);
  return IsSigned ? Written : 0;
}
