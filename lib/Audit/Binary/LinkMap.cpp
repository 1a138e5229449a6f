// Both formats list each section of the output, and under it the pieces that
// the objects gave. GNU's moves the numbers to the next line if a name is long:
//
//     .text    0x1040  0x120                  1040 1040 120 16 .text
//      .text   0x1040   0x22 crt1.o           1040 1040  22 16 crt1.o:(.text)

#include "Audit/Binary/LinkMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace fenceline::audit {

LinkMap::LinkMap(StringRef Text, const Image &File) {
  const Regex GNUSection("^([^ *]+)"),
      GNUPiece("^ [^ *]* +0x([0-9a-f]+) +0x([0-9a-f]+) +(.+)$"),
      LLDSection("^ *[0-9a-f]+ +[0-9a-f]+ +[0-9a-f]+ +[0-9]+ ([^ ]+)$"),
      LLDPiece("^ *([0-9a-f]+) +[0-9a-f]+ +([0-9a-f]+) +[0-9]+  +(.+):\\(");
  bool IsLLD = Text.ltrim().starts_with("VMA");
  bool IsCode = false;
  for (StringRef Line : split(Text, '\n')) {
    SmallVector<StringRef, 4> Parts;
    if ((IsLLD ? LLDSection : GNUSection).match(Line.rtrim(), &Parts)) {
      const Section *S = File.sectionNamed(Parts[1]);
      IsCode = S && S->IsCode;
    } else if (IsCode &&
               (IsLLD ? LLDPiece : GNUPiece).match(Line.rtrim(), &Parts)) {
      uint64_t Start = 0, Size = 0;
      if (to_integer(Parts[1], Start, 16) && to_integer(Parts[2], Size, 16) &&
          Size != 0)
        Pieces[Start] = {Start + Size, Parts[3].str()};
    }
  }
}

StringRef LinkMap::objectAt(uint64_t Address) const {
  auto After = Pieces.upper_bound(Address);
  if (After == Pieces.begin() || Address >= std::prev(After)->second.End)
    return {};
  return std::prev(After)->second.Object;
}

} // namespace fenceline::audit
