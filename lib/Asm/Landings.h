// What a label allows to be put between itself and its instruction. Places.cpp
// has decided what each label stands for.

#ifndef FENCELINE_ASM_LANDINGS_H
#define FENCELINE_ASM_LANDINGS_H

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"

namespace fenceline::assembly {

/// The labels that must stay directly before their instructions: those that
/// mark an instruction, and those between an instruction and its prefix.
llvm::DenseSet<const llvm::MCSymbol *> findPinnedLabels(const Listing &L);

/// Where the fence goes for an instruction at a label that is *named*: control
/// may arrive there by its address, but a table or a handler may also take it
/// for the address of that instruction.
enum class FenceAtLabel : uint8_t {
  InFront,
  /// The instruction reveals nothing as long as nothing can use its results.
  Behind,
  /// It is a trap.
  Nowhere
};

FenceAtLabel chooseFenceAt(const Listing &L, const Policy &P,
                           const Statement &Label, const Statement &S);

/// \p S is no longer at the address of \p Label. Reports an error if the label
/// may have been meant to mark it.
void checkDisplaced(Listing &L, const Statement &Label, const Statement &S);

} // namespace fenceline::assembly

#endif
