// Which registers cross a call or a return. Machine code has no prototypes, so
// this is inferred from liveness.

#ifndef FENCELINE_AUDIT_FLOW_ARGUMENTS_H
#define FENCELINE_AUDIT_FLOW_ARGUMENTS_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/DenseMap.h"

namespace fenceline::audit {

/// Fills in LiveIn and Clobbers of every function.
void findRegisterUse(Program &P);

RegSet clobbersOf(const Program &P, const Instruction &Call);

/// For each call and return of \p F, by its index: the registers that are
/// known to carry arguments or results.
llvm::DenseMap<uint32_t, RegSet> findHandedOver(const Program &P,
                                                const Function &F);

} // namespace fenceline::audit

#endif
