// The divisions by memory that LLVM's own tables cannot take apart.

#ifndef FENCELINE_X86_DIVISION_H
#define FENCELINE_X86_DIVISION_H

#include "X86/Target.h"
#include "llvm/CodeGen/MachineInstr.h"

namespace fenceline {

/// Each puts a load and a division by a register in front of \p MI, which the
/// caller erases, or returns false.

/// LLVM allocates seven of the eight x87 registers, so one more value fits.
bool splitX87Division(const Target &X, llvm::MachineInstr &MI);
/// For the scalar intrinsics, which load less than a whole register.
bool splitScalarDivision(const Target &X, llvm::MachineInstr &MI,
                         llvm::MCRegister Scratch);

} // namespace fenceline

#endif
