// What an instruction reads, writes and reveals, from its opcode alone.

#ifndef FENCELINE_X86_OPCODETRAITS_H
#define FENCELINE_X86_OPCODETRAITS_H

#include "llvm/ADT/StringRef.h"
#include "llvm/MC/MCInstrDesc.h"
#include <optional>

namespace fenceline {

/// How an instruction passes control on.
enum class Transfer : uint8_t {
  None,
  ConditionalJump,
  Jump,
  IndirectJump,
  Call,
  IndirectCall,
  Return,

  // Only compiled code has these.
  TailCall,
  ConditionalTailCall,
  IndirectTailCall,
  /// The fixed sequence that finds a thread-local variable. It calls, unless
  /// the linker rewrites it.
  TLSCall,
  /// Inline assembly, or a pseudo-instruction that expands to branches.
  Hidden,

  // Only assembly text tells these apart: see transferOf().
  /// A prefix that is written as a statement of its own.
  Prefix,
  /// lfence.
  Fence,
  /// sti, which holds interrupts back for just one more instruction.
  Unmask,
  /// jrcxz and loop, which reach only 127 bytes.
  ShortJump,
  /// syscall, int and hlt. The next instruction may never run.
  System,
  /// ud2, iret and sysret. Nothing falls through.
  Stop,
  /// A jump, call or return that changes the code segment.
  Far
};

inline bool isIndirect(Transfer T) {
  return T == Transfer::IndirectJump || T == Transfer::IndirectCall ||
         T == Transfer::IndirectTailCall;
}

/// Whether it chooses between the next instruction and a label.
inline bool isConditional(Transfer T) {
  return T == Transfer::ConditionalJump || T == Transfer::ShortJump;
}

/// How an instruction finds the memory that it touches.
enum class Access : uint8_t {
  None,
  Operand, ///< Through its address operand.
  Stack,   ///< At the stack pointer: push, pop.
  Unknown  ///< Anywhere, for all we know.
};

enum class Timing : uint8_t {
  /// Takes the same time and resources whatever the data.
  Invariant,
  /// Division, square root, floating point, and whatever we do not know.
  Variable
};

/// Which unit a division or a square root uses.
enum class Divider : uint8_t { None, Integer, Vector, X87 };

/// The defaults are the worst case.
struct OpcodeTraits {
  Transfer Transfers = Transfer::None;
  Access Memory = Access::Unknown;
  Timing Time = Timing::Variable;
  Divider Divides = Divider::None;
  bool IsX87 = false;
  /// fcmov, which LLVM's description does not show to read the flags.
  bool MovesX87OnFlags = false;
  /// Whether it gives zero for two equal registers, as `xorl %eax, %eax` does.
  bool CancelsEqualInputs = false;
  bool Loads = true;
  bool Stores = true;
  /// The first of the five operands that make up the address.
  std::optional<uint8_t> AddressIndex;
};

OpcodeTraits classifyOpcode(llvm::StringRef Name,
                            const llvm::MCInstrDesc &Desc);

} // namespace fenceline

#endif
