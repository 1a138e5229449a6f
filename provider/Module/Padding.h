// Turns the settings of an RSA signature into what the gate takes.

#ifndef FENCELINE_PROVIDER_MODULE_PADDING_H
#define FENCELINE_PROVIDER_MODULE_PADDING_H

#include "Key.h"

namespace fenceline::provider {

/// \p Settings is OpenSSL's own operation, which holds them. \p Digest may be
/// null, and \p InputSize is the size of what is to be padded.
bool readPadding(const Key &K, EVP_PKEY_CTX *Settings, const EVP_MD *Digest,
                 size_t InputSize, RSAPadding &Padding);

} // namespace fenceline::provider

#endif
