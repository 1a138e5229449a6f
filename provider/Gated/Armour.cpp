// Finds the private key in a PEM file, and decodes it. Text,
// certificates, parameters and a byte order mark may stand around it.
//
// Every digit of base64 takes the same branches here, and BoringSSL's decoder
// runs in constant time. So the time depends on the layout, not on the key.

#include "../Reference.h"
#include "Internal.h"
#include <openssl/base64.h>
#include <optional>
#include <string_view>

namespace fenceline::provider {

using Text = std::string_view;

/// substr() could throw, which is a call of the C++ library's.
static Text first(Text Whole, size_t Size) {
  Whole.remove_suffix(Whole.size() - Size);
  return Whole;
}

static bool startsWith(Text Whole, Text Part) {
  return Whole.size() >= Part.size() && first(Whole, Part.size()) == Part;
}

/// Returns what stands before \p Mark, and leaves \p Rest just after it.
static std::optional<Text> takeUntil(Text &Rest, Text Mark) {
  size_t At = Rest.find(Mark);
  if (At == Text::npos)
    return std::nullopt;
  Text Before = first(Rest, At);
  Rest.remove_prefix(At + Mark.size());
  return Before;
}

/// Text too may start with '0', which is the tag of a sequence.
static bool isDER(const Buffer &Contents) {
  constexpr uint8_t LongLength = 0x80;
  const uint8_t *Bytes = Contents.Bytes.get();
  return Contents.Size > 2 && Bytes[0] == '0' &&
         ((Bytes[1] & LongLength) || Bytes[2] == CBS_ASN1_INTEGER ||
          Bytes[1] + 2U == Contents.Size);
}

static Problem decodeBody(Text Rest, Buffer &Contents) {
  std::optional<Text> Body = takeUntil(Rest, "-----END ");
  if (!Body)
    return Problem::Damaged;
  uint8_t *Digits = Contents.Bytes.get();
  size_t Count = 0;
  for (unsigned char Digit : *Body)
    if (Digit > ' ')
      Digits[Count++] = Digit;
  if (startsWith({reinterpret_cast<char *>(Digits), Count}, "Proc-Type:"))
    return Problem::Encrypted;
  Buffer DER;
  DER.Bytes.reset(static_cast<uint8_t *>(OPENSSL_malloc(Count + 1)));
  if (!DER.Bytes)
    return Problem::VaultFull;
  if (!EVP_DecodeBase64(DER.Bytes.get(), &DER.Size, Count, Digits, Count))
    return Problem::Damaged;
  Contents = std::move(DER);
  return Problem::None;
}

Problem removeArmour(Buffer &Contents) {
  if (isDER(Contents))
    return Problem::None;
  Text Rest(reinterpret_cast<char *>(Contents.Bytes.get()), Contents.Size);
  Problem Otherwise = Problem::NoKey;
  while (takeUntil(Rest, "-----BEGIN ")) {
    Text Label = takeUntil(Rest, "-----").value_or("");
    if (Label == "PRIVATE KEY" || Label == "RSA PRIVATE KEY" ||
        Label == "EC PRIVATE KEY" || Label == "DSA PRIVATE KEY" ||
        Label == "ENCRYPTED PRIVATE KEY")
      return decodeBody(Rest, Contents);
    if (Label.find("PRIVATE KEY") != Text::npos)
      return Problem::OtherFormat;
    if (Label == ReferenceLabel)
      Otherwise = Problem::IsReference;
  }
  return Otherwise;
}

} // namespace fenceline::provider
