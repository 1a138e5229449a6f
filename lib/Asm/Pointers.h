// Follows an address from the instruction that takes it, down the text, until
// control cannot run on.
//
//     leaq (%rcx,%rcx,4), %rcx      # a multiple of 5
//     leaq top(%rip), %rdx
//     leaq (%rdx,%rcx,2), %rdx      # top, plus a multiple of 10
//     jmpq *%rdx

#ifndef FENCELINE_ASM_POINTERS_H
#define FENCELINE_ASM_POINTERS_H

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"

namespace fenceline::assembly {

struct PointerFate {
  /// The last indirect branch to it, if there is one.
  const Statement *Branch = nullptr;
  /// What has been added to it by then is a multiple of this. Zero for nothing.
  uint64_t Stride = 0;
  /// Whether an instruction adds to it or subtracts from it.
  bool IsMoved = false;
  /// Whether it is the address of a load or a store.
  bool IsAccessed = false;
  /// Whether it is stored, returned or passed to another file.
  bool Escapes = false;
};

/// Statement \p N of \p Code names a label's address, or loads an address.
PointerFate followPointer(const Listing &L, llvm::ArrayRef<Statement *> Code,
                          size_t N);

/// What the text does with the addresses of its labels.
struct PointerUses {
  llvm::DenseSet<const llvm::MCSymbol *> Accessed, BranchedTo;
  /// Those that are not seen to be used either way, where a branch could get
  /// them.
  llvm::DenseSet<const llvm::MCSymbol *> MayBeBranchedTo;
  /// Those that are stored, returned or passed to another file.
  llvm::DenseSet<const llvm::MCSymbol *> HandedOn;
};

PointerUses followPointers(Listing &L);

} // namespace fenceline::assembly

#endif
