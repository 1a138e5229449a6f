// Writes the calls and jumps to thunks, and lists them for patching.

#ifndef FENCELINE_PASSES_CALLDEPTH_SITES_H
#define FENCELINE_PASSES_CALLDEPTH_SITES_H

#include "Passes/Context.h"
#include "X86/Builder.h"

namespace fenceline {

enum class Site : uint8_t { Call, Return };

/// A builder for code that runs once, when the function is entered.
Builder atEntry(const Context &C);

/// The same, but past the fence with which SLH may open the function.
Builder atFencedEntry(const Context &C);

/// Under SLH, a fence follows the call.
llvm::MachineInstr &callThunk(const Context &C, const Builder &B,
                              const llvm::MachineOperand &Thunk);

/// Calls \p Thunk between the epilogue and the return or tail call \p Exit.
llvm::MachineInstr &callThunkAtExit(const Context &C, llvm::MachineInstr &Exit,
                                    const llvm::MachineOperand &Thunk);

/// Replaces \p Return by a jump to \p Thunk.
llvm::MachineInstr &returnThroughThunk(const Context &C,
                                       llvm::MachineInstr &Return,
                                       const llvm::MachineOperand &Thunk);

/// Puts a jump to \p Thunk, taken if the zero flag is set, before \p Return.
void returnThroughThunkIfZero(const Context &C, llvm::MachineInstr &Return,
                              const llvm::MachineOperand &Thunk);

/// Whether a patcher may turn a jump that replaces \p Return into a bare ret.
bool isBareReturn(const Context &C, const llvm::MachineInstr &Return);

/// Enters the call or jump \p MI in the sections that the policy asks for.
void listSite(const Context &C, llvm::MachineInstr &MI, Site Kind);

} // namespace fenceline

#endif
