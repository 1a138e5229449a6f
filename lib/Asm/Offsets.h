// Where statements would lie if nothing were added to them.

#ifndef FENCELINE_ASM_OFFSETS_H
#define FENCELINE_ASM_OFFSETS_H

#include "Asm/Listing.h"

namespace fenceline::assembly {

class Offsets {
public:
  /// \p Section is all the statements of one section.
  Offsets(const Listing &L, llvm::ArrayRef<Statement *> Section);

  /// The offset from statement \p First of each statement from there on. The
  /// list stops before \p End, or where only the assembler could tell.
  std::vector<int64_t> from(size_t First, size_t End) const;

private:
  struct Bounds {
    int64_t Least = 0, Most = 0;
  };

  Bounds sizeOf(size_t N) const;
  uint64_t alignmentOf(size_t N) const;

  const Listing &L;
  llvm::ArrayRef<Statement *> Section;
  llvm::DenseMap<const llvm::MCSymbol *, size_t> Labels;
  /// The least and the greatest offset of each statement, whichever form the
  /// assembler gives each jump.
  std::vector<Bounds> Starts;
};

} // namespace fenceline::assembly

#endif
