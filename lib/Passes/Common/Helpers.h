// Calls that the code generator adds by itself, such as of memcpy().

#ifndef FENCELINE_PASSES_COMMON_HELPERS_H
#define FENCELINE_PASSES_COMMON_HELPERS_H

#include "Passes/Context.h"

namespace fenceline {

/// \p Helper is the operand of \p MI that names one. Has it name \p Ours, a
/// function of the run-time.
void redirectHelper(const Context &C, llvm::MachineInstr &MI,
                    llvm::MachineOperand &Helper, const llvm::Twine &Ours);

} // namespace fenceline

#endif
