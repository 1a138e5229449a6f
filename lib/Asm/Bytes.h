// Reads numbers as instructions. Decode.cpp decides whether they are any.

#ifndef FENCELINE_ASM_BYTES_H
#define FENCELINE_ASM_BYTES_H

#include "Asm/Listing.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"

namespace fenceline::assembly {

/// Adjacent statements of numbers, as one string of bytes.
struct Run {
  explicit Run(llvm::ArrayRef<Statement> From);

  llvm::ArrayRef<Statement> Parts;
  /// Where each part ends.
  llvm::SmallVector<size_t> Ends;
  /// As in Statement.
  std::string Bytes, OtherBytes;
};

struct Decoded {
  size_t Size;
  InstructionFacts Facts;
};

/// Whether all of \p Bytes are nop or int3.
bool isPadding(llvm::StringRef Bytes);

/// The bytes of \p R from \p From to \p To, as one statement. Nothing if that
/// would cut through a statement that has a symbol.
std::optional<Statement> slice(const Run &R, size_t From, size_t To);

class ByteReader {
public:
  explicit ByteReader(Listing &L) : L(L) {}

  std::optional<Decoded> decodeAt(const Run &R, size_t At);
  /// The kind of instruction that \p R ends with, if all of it reads as code.
  std::optional<Transfer> lastInstruction(const Run &R);
  /// Whether \p R is all no-ops and traps.
  bool onlyFills(const Run &R);
  /// Whether \p R starts with ordinary instructions and a one-byte `ret`, which
  /// few constants do.
  bool startsAsFunction(const Run &R);
  /// Tuned code pads instructions with prefixes that change nothing. This finds
  /// those in the listing, so that they do not count as changing the operands.
  void excuseIdlePrefixes();

private:
  std::optional<llvm::MCInst> disassemble(llvm::StringRef Bytes,
                                          uint64_t &Size);

  Listing &L;
  std::unique_ptr<llvm::MCDisassembler> Disassembler;
};

} // namespace fenceline::assembly

#endif
