// What an instruction reads, writes and reveals, from its opcode alone.

#ifndef FENCELINE_X86_OPCODETRAITS_H
#define FENCELINE_X86_OPCODETRAITS_H

#include "llvm/ADT/StringRef.h"
#include "llvm/MC/MCInstrDesc.h"
#include <optional>

namespace fenceline {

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

struct OpcodeTraits {
  Access Memory = Access::Unknown;
  Timing Time = Timing::Variable;
  Divider Divides = Divider::None;
  bool IsX87 = false;
  bool Loads = true;
  bool Stores = true;
  /// The first of the five operands that make up the address.
  std::optional<uint8_t> AddressIndex;
};

OpcodeTraits classifyOpcode(llvm::StringRef Name,
                            const llvm::MCInstrDesc &Desc);

} // namespace fenceline

#endif
