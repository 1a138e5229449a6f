// How values move through final code, and how often each block runs. The plans
// for masks and for fences are both made from this.

#ifndef FENCELINE_ANALYSIS_VALUEFLOW_H
#define FENCELINE_ANALYSIS_VALUEFLOW_H

#include "X86/Instructions.h"

namespace fenceline {

/// What the processor does, which is more than the program relies on: it reads
/// operands that LLVM calls undefined, and keeps the rest of a byte's register.
struct Flow {
  /// These reach the results, or are stored.
  RegisterSet Inputs;
  /// These say where memory is touched.
  RegisterSet Address;
  RegisterSet Results;
  /// The results that keep nothing of their old value.
  RegisterSet Replaced;

  RegisterSet after(RegisterSet Tainted, bool IsSource) const {
    return IsSource || (Tainted & Inputs) ? Tainted | Results
                                          : Tainted - Replaced;
  }
};

/// Leaves out a call's arguments and what the callee changes.
Flow flowOf(const Target &X, const llvm::MachineInstr &MI);

/// For each block's number, a figure in proportion to how often it runs, from
/// the profile if there is one. Each is from 1 to 2^30.
std::vector<int64_t> weighBlocks(llvm::MachineFunction &MF);

/// Why a protection is there. Either end may be null if no remark is wanted.
struct Reason {
  const llvm::MachineInstr *Source = nullptr;
  const llvm::MachineInstr *Sink = nullptr;
};

} // namespace fenceline

#endif
