// Takes apart the instructions that no fence in front can make safe, because
// they load a value and reveal it in one go:
//
//     divq  (%rdi)          movq (%rdi), %r11; lfence; divq %r11
//     call  *8(%rax)        movq 8(%rax), %r11; lfence; call *%r11
//     repe cmpsb            a loop, with fences around each comparison
//
// Each method gives the new text, or reports why there is none. The caller has
// to settle everything in front of that text.

#ifndef FENCELINE_ASM_REWRITER_H
#define FENCELINE_ASM_REWRITER_H

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"

namespace fenceline::assembly {

class Rewriter {
public:
  Rewriter(Listing &L, const Policy &P);

  /// Names the function that the next statements are in.
  void enter(const llvm::MCSymbol *Name) { Function = Name; }

  /// The text leaves nothing unsettled.
  std::optional<std::string> splitDivision(const Statement &S);
  /// The text ends with a branch on settled flags.
  std::string unrollComparison(const Statement &S, Repeat Repeats) const;
  /// A protected branch of \p Kind to the target of \p S.
  std::optional<std::string> branchThrough(Statement &S, Transfer Kind,
                                           const Prefixes &Prefixed);
  /// For `call *x@tlscall(%rax)`.
  std::optional<std::string> callDescriptor(Statement &S,
                                            const Prefixes &Prefixed);

private:
  bool canUseScratch(const Statement &S) const;
  bool isScratchDead(const Statement &S) const;

  Listing &L;
  const Policy &P;
  const Target &X;
  /// The functions that name %r11; null stands for the code before the first.
  llvm::DenseSet<const llvm::MCSymbol *> UsingScratch;
  const llvm::MCSymbol *Function = nullptr;
};

} // namespace fenceline::assembly

#endif
