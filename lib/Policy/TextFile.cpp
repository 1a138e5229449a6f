// Converts a file's encoding and line ends.

#include "Policy/TextFile.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace fenceline {

Expected<std::string> readText(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path);
  if (!Buffer)
    return createStringError(Path + ": " + Buffer.getError().message());
  StringRef Bytes = (*Buffer)->getBuffer();
  std::string Converted, Text;
  if (ArrayRef<char> Raw(Bytes.data(), Bytes.size());
      hasUTF16ByteOrderMark(Raw) && convertUTF16ToUTF8String(Raw, Converted))
    Bytes = Converted;
  Bytes.consume_front("\xef\xbb\xbf");
  if (Bytes.contains('\0'))
    return createStringError(Path + ": not a text file; save it as UTF-8");
  for (auto [N, C] : enumerate(Bytes))
    if (C != '\r' || !Bytes.substr(N + 1).starts_with("\n"))
      Text += C == '\r' ? '\n' : C;
  return Text;
}

} // namespace fenceline
