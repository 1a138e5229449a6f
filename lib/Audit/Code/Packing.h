// Numbers as a string of bytes, seven bits to the byte. A large library has
// tens of millions of instructions and, if it is plain, millions of findings.
// They rest in this form, and are unpacked one function at a time.

#ifndef FENCELINE_AUDIT_CODE_PACKING_H
#define FENCELINE_AUDIT_CODE_PACKING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/MathExtras.h"
#include <vector>

namespace fenceline::audit {

using PackedNumbers = std::vector<uint8_t>;

inline void pack(PackedNumbers &Out, std::initializer_list<int64_t> Numbers) {
  uint8_t Bytes[10];
  for (int64_t Number : Numbers)
    Out.insert(Out.end(), Bytes, Bytes + llvm::encodeSLEB128(Number, Bytes));
}

class Unpacker {
public:
  explicit Unpacker(llvm::ArrayRef<uint8_t> Bytes)
      : At(Bytes.begin()), End(Bytes.end()) {}

  bool isDone() const { return At == End; }
  int64_t next() {
    assert(!isDone() && "more is read than was packed");
    // Most numbers take one byte.
    return *At < 0x80 ? llvm::SignExtend64<7>(*At++)
                      : llvm::decodeSLEB128AndInc(At, End);
  }

private:
  const uint8_t *At, *End;
};

} // namespace fenceline::audit

#endif
