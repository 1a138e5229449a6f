// Questions about one instruction of an assembly file. People write more of
// the instruction set than the compiler does.

#ifndef FENCELINE_X86_ASSEMBLY_H
#define FENCELINE_X86_ASSEMBLY_H

#include "X86/View.h"
#include "llvm/MC/MCInst.h"

namespace fenceline {

/// Whether control runs on from an instruction to the next.
enum class Reach : uint8_t { Never, IfItReturns, Always };
Reach reachAfter(Transfer Kind);

/// What an instruction does with an address among its operands.
enum class Sum : uint8_t { Nothing, Total, Difference };

enum class Repeat : uint8_t { Never, WhileEqual, WhileDifferent };

struct Prefixes {
  Repeat Repeats = Repeat::Never;
  bool NoTrack = false;
  /// Whether there is one that may change the operands.
  bool HasOthers = false;

  void add(const Prefixes &More);
};

/// Nothing if one of \p Bytes is not a prefix.
std::optional<Prefixes> decodePrefixes(llvm::StringRef Bytes);

/// The view that compiled code has too, and what only assembly needs beside it.
struct InstructionFacts : InstructionView {
  Prefixes Prefixed;
  /// A branch's target, or the displacement of an address relative to %rip.
  llvm::MCOperand Relative;
  /// The 64-bit register that holds an indirect target.
  llvm::MCRegister TargetRegister;
  /// For cmps and scas, the mnemonic. Their loads decide when a `rep` ends.
  std::string StringComparison;
  /// For an integer division by memory, the mnemonic and the operand's size.
  std::string Division;
  RegisterKind DivisorKind = RegisterKind::Other;
  Sum Sums = Sum::Nothing;
  /// A move, conditional or not, from one register to another.
  bool IsCopy = false;
  /// A no-op or a trap, as fills the gaps between pieces of code.
  bool IsFiller = false;
  /// ud2, int3 or hlt, which reveal nothing and which nothing runs past.
  bool IsTrap = false;
  /// It has a side effect, but touches no memory and reveals no register.
  bool IsInert = false;
  /// endbr64, and syscall.
  bool IsLandingMark = false, IsSystemCall = false;
  /// Whether it puts the number of rt_sigreturn into %rax.
  bool PreparesSignalReturn = false;
  /// The registers that it names.
  RegisterSet Names;
  /// Inputs and AddressedBy as they were written: all that must be live for it.
  RegisterSet Needs;
  /// The register that its result is a copy of, give or take a small number.
  RegisterSet Advances;
  /// What it adds to %rsp, unless that is no constant. Not for a branch.
  std::optional<int64_t> StackStep = 0;
  /// What it adds to the one register of its address, or to one that it copies.
  std::optional<int64_t> Displacement;
  /// jrcxz.
  bool TestsCount = false;
  /// inc and dec, which set every flag but the carry.
  bool Counts = false;
  /// Whether it rounds a register down to a power of two.
  bool Aligns = false;
  /// Whether its address adds a segment, a vector or 32 bits to a register.
  bool HasOddAddress = false;
  /// For a jump that tests the flags.
  std::optional<Condition> When;

  bool isDirectBranch() const {
    return Kind == Transfer::Jump || Kind == Transfer::ConditionalJump ||
           Kind == Transfer::ShortJump || Kind == Transfer::Call;
  }
};

InstructionFacts describe(const Target &X, const llvm::MCInstrInfo &MII,
                          const llvm::MCInst &Inst);

} // namespace fenceline

#endif
