// The one view of an instruction that every planner reads, whether it comes
// from the compiler (viewOf() in Instructions.h) or from assembly text
// (describe() in Assembly.h): how it passes control on, what it loads and
// stores, how values move through it, and what it reveals. The audit has a view
// of its own, so that one mistake cannot hide in both.

#ifndef FENCELINE_X86_VIEW_H
#define FENCELINE_X86_VIEW_H

#include "X86/Target.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace fenceline {

/// What the processor does, which is more than the program relies on: it reads
/// operands that LLVM calls undefined, and keeps the rest of a byte's register.
struct RegisterFlow {
  /// The registers whose values reach the results, or are stored.
  RegisterSet Inputs;
  /// The registers that say where memory is touched.
  RegisterSet AddressedBy;
  /// The results. A push or a pop moves %rsp by the same amount whatever the
  /// data, so %rsp is not among theirs.
  RegisterSet Writes;
  /// The results that keep nothing of their old value.
  RegisterSet Replaces;

  /// Carries \p Tainted forwards. A source taints all of its results.
  RegisterSet after(RegisterSet Tainted, bool IsSource) const {
    return IsSource || (Tainted & Inputs) ? Tainted | Writes
                                          : Tainted - Replaces;
  }
  /// The registers that \p Wanted are computed from. A source's results are
  /// tainted whatever its inputs are.
  RegisterSet before(RegisterSet Wanted, bool IsSource) const {
    return (Wanted - Replaces) |
           (!IsSource && (Wanted & Writes) ? Inputs : RegisterSet());
  }
};

struct InstructionView : RegisterFlow {
  Transfer Kind = Transfer::None;
  OpcodeTraits Traits;

  /// Whether its operands fail to say what it does, as for `rep movsb`.
  bool isUnknown() const {
    return Kind == Transfer::None && Traits.Memory == Access::Unknown;
  }
  /// Whether the time that it takes may give its inputs away.
  bool hasVariableTime() const {
    return Kind == Transfer::None && Traits.Time == Timing::Variable;
  }
  /// Whether an attacker can tell that it has run, even if it is then undone.
  bool isObservable() const {
    if (Kind == Transfer::None)
      return Traits.Memory != Access::None || hasVariableTime();
    return Kind != Transfer::Jump && Kind != Transfer::Fence;
  }
  /// Whether what runs in it or after it is out of sight, and so may reveal any
  /// register and anything in memory.
  bool handsOver() const {
    return isUnknown() ||
           (Kind != Transfer::None && isObservable() && !isConditional(Kind));
  }
  /// The registers whose values an attacker may learn from the addresses that
  /// it touches and the way that it goes. Its time may give away Inputs too.
  RegisterSet revealed() const {
    if (handsOver())
      return RegisterSet::all();
    if (Kind == Transfer::ConditionalJump)
      return RegisterSet::flags();
    return Kind == Transfer::ShortJump ? Inputs : AddressedBy;
  }
};

/// The view of an instruction with \p Desc. \p Operands has an entry for each
/// explicit operand, which is null unless that is a register. \p HoldsData is
/// asked about the registers that RegisterSet has no member of their own for.
InstructionView viewOf(const Target &X, const llvm::MCInstrDesc &Desc,
                       llvm::ArrayRef<llvm::MCRegister> Operands,
                       llvm::function_ref<bool(llvm::MCRegister)> HoldsData);

} // namespace fenceline

#endif
