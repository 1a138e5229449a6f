// LLVM demangles C++, and Rust's second scheme. Rust's first scheme looks like
// C++'s, but ends in a hash, and has escapes for what an assembler would
// refuse:
//
//     _$LT$T$u20$as$u20$core..any..Any$GT$::type_id::h0123456789abcdef
//     <T as core::any::Any>::type_id

#include "Policy/Symbols.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;

namespace fenceline {

/// \p Code is what stood between two dollar signs.
static std::string unescape(StringRef Code) {
  char Bytes[UNI_MAX_UTF8_BYTES_PER_CODE_POINT], *End = Bytes;
  if (unsigned Number = 0; Code.starts_with("u") &&
                           to_integer(Code.drop_front(), Number, 16) &&
                           ConvertCodePointToUTF8(Number, End))
    return {Bytes, End};
  return StringSwitch<std::string>(Code)
      .Case("SP", "@")
      .Case("BP", "*")
      .Case("RF", "&")
      .Case("LT", "<")
      .Case("GT", ">")
      .Case("LP", "(")
      .Case("RP", ")")
      .Case("C", ",")
      .Default(("$" + Code + "$").str());
}

static std::string readRustPart(StringRef Part) {
  std::string Text;
  Part = Part.drop_front(Part.starts_with("_$"));
  while (!Part.empty())
    if (Part.consume_front("..")) {
      Text += "::";
    } else if (Part.consume_front("$")) {
      Text += unescape(Part.split('$').first);
      Part = Part.split('$').second;
    } else {
      Text += Part.front();
      Part = Part.drop_front();
    }
  return Text;
}

std::string readableName(StringRef Symbol) {
  constexpr size_t HashDigits = 16;
  // ThinLTO, which rustc uses within a crate, adds this to a local name.
  std::string Name = demangle(Symbol.split(".llvm.").first);
  auto [Path, Hash] = StringRef(Name).rsplit("::h");
  if (Symbol.starts_with("_R"))
    return Name;
  if (Hash.size() != HashDigits || !all_of(Hash, isHexDigit))
    return demangle(Symbol);
  return join(map_range(split(Path, "::"), readRustPart), "::");
}

} // namespace fenceline
