// The private keys. Nothing else in the server can read them.

#ifndef EXAMPLE_KEYS_H
#define EXAMPLE_KEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { Ed25519, P256, KeyCount } KeyKind;

enum { MostSignatureBytes = 72 };

#pragma GCC visibility push(default)

/// Reads a PKCS #8 key, in PEM, from a file of under 4 KiB.
bool loadKey(KeyKind Kind, const char *Path);

/// Returns the signature's size, or zero.
size_t sign(KeyKind Kind, uint8_t Signature[MostSignatureBytes],
            const uint8_t *Message, size_t Size);

#pragma GCC visibility pop

#endif
