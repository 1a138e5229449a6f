// What the audit knows of an opcode. LLVM does not install its opcode numbers,
// so this is worked out from the name and the description.

#ifndef FENCELINE_AUDIT_INSTRUCTIONS_OPCODES_H
#define FENCELINE_AUDIT_INSTRUCTIONS_OPCODES_H

#include "Audit/Instructions/Instruction.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/MC/MCInstrDesc.h"

namespace fenceline::audit {

/// The result of an instruction whose two inputs are the same register.
enum class Idiom : uint8_t { None, Zero, Ones, CarryOnly };

struct OpcodeInfo {
  Op Operation = Op::Other;
  Control Transfer = Control::Next;
  Idiom WithItself = Idiom::None;
  uint8_t Width = 8, SourceWidth = 8;
  /// Zero if the type of the memory operand decides.
  uint16_t AccessSize = 0;
  int8_t FloatPushes = 0;
  /// The first operand of the address, and how many it has.
  uint8_t AddressAt = 0, AddressOperands = 0;
  /// What LLVM's description leaves out.
  RegSet Reads = 0, Writes = 0, Keeps = 0;
  /// The flags that it leaves alone, though LLVM says that it writes them.
  RegSet Spares = 0;
  bool Loads = false, Stores = false;
  bool IsComparison = false;
  /// inc and dec, whose operand of 1 is implied.
  bool Counts = false;
  /// Its first input is only the old value of its result.
  bool MayKeepResult = false;
  /// Its result is an input too.
  bool ReadsResult = false;
  bool IsVariableTime = false, Divides = false;
  /// Works on one number from its last operand, and copies the other lanes.
  bool IsUnaryScalar = false;
  /// It is encoded with VEX or EVEX, and so writes all of a vector.
  bool ClearsUpperPart = false;
  bool HasCondition = false;
  bool IsUnderstood = true;
};

OpcodeInfo describeOpcode(llvm::StringRef Name, const llvm::MCInstrDesc &Desc);

} // namespace fenceline::audit

#endif
