// The depth counter: where it is, and the instructions that change it.

#ifndef FENCELINE_PASSES_CALLDEPTH_COUNTER_H
#define FENCELINE_PASSES_CALLDEPTH_COUNTER_H

#include "Passes/Context.h"
#include "X86/Builder.h"

namespace fenceline {

/// Where the counter is, unless it is our TLS word.
std::optional<CounterLocation> fixedCounter(const Policy &P);

class Counter {
public:
  enum class Home : uint8_t {
    /// Our TLS word, at an offset that the linker knows.
    Executable,
    /// The TLS word that the modules of the process agree on when they load.
    Shared,
    User
  };

  explicit Counter(const Context &C);

  Home home() const { return Where; }
  /// The bits that stand for one frame.
  unsigned step() const;

  /// Whether the instructions below can be written with only \p Free to use.
  bool isReachableWith(RegisterSet Free) const;
  /// The flags must be dead. Each returns the last instruction that it wrote.
  llvm::MachineInstr &credit(const Builder &B, RegisterSet Free) const;
  /// Sets the zero flag if the return stack has to be stuffed.
  llvm::MachineInstr &debit(const Builder &B, RegisterSet Free) const;
  llvm::MachineInstr &clear(const Builder &B, RegisterSet Free) const;

private:
  Address locate(const Builder &B, RegisterSet Free) const;
  llvm::MachineInstr &change(const Builder &B, RegisterSet Free,
                             unsigned Opcode, unsigned Operand) const;

  const Context &C;
  Home Where;
};

} // namespace fenceline

#endif
