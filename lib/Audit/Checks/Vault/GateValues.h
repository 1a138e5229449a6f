// The values along one path through a gate's sequence. The sequence takes the
// key, the pages and the stack from a record, which the run-time's bookkeeping
// fills. Its numbers are not known here, so a field stands for itself: two
// loads of one field give the same value.

#ifndef FENCELINE_AUDIT_CHECKS_VAULT_GATEVALUES_H
#define FENCELINE_AUDIT_CHECKS_VAULT_GATEVALUES_H

#include "Audit/Code/Program.h"
#include <array>

namespace fenceline::audit {

struct GateValue {
  enum Kind : uint8_t {
    Unknown,
    Number,
    /// What a register held on entry. Offset is the register.
    Argument,
    /// Addresses: from %rsp on entry, from the record that the thread has while
    /// it is behind a gate, and from the field at Offset.
    InStack,
    InRecord,
    InFieldsStack,
    /// Width bytes at Offset in the record, and their complement.
    Field,
    NotField,
    /// PKRU; and the same with the bits of the field at Offset cleared or set.
    Rights,
    MoreRights,
    FewerRights,
    /// That of the last system call.
    Result
  };
  Kind Is = Unknown;
  int64_t Offset = 0;
  uint16_t Width = 8;

  auto key() const { return std::tuple(Is, Offset, Width); }
  bool operator==(const GateValue &Other) const { return key() == Other.key(); }
  bool operator!=(const GateValue &Other) const { return !(*this == Other); }
  bool operator<(const GateValue &Other) const { return key() < Other.key(); }

  bool isNumber(int64_t N) const { return Is == Number && Offset == N; }
  bool overlaps(const GateValue &Other) const {
    return Offset < Other.Offset + Other.Width && Other.Offset < Offset + Width;
  }
};

class GateValues {
public:
  GateValues();

  /// Does what \p I does to the registers, the flags and the record. The caller
  /// deals with calls, and with what a system call does.
  void execute(const Image &File, const Instruction &I);
  void forget(RegSet Registers);
  /// Takes an edge of a branch on the zero flag. False if that cannot happen.
  bool assume(bool IsEqual);

  GateValue addressIn(const Instruction &I) const;
  /// The field of \p Width bytes at \p Address; unknown outside the record.
  GateValue fieldAt(GateValue Address, uint16_t Width) const;
  void store(GateValue Address, uint16_t Width, GateValue Value);

  std::array<GateValue, R16> In;
  /// What the flags compare with zero.
  GateValue Tested;
  /// The record's address, once the sequence has shown it.
  GateValue Record;
  /// Where the thread keeps the address of its record, or the function that
  /// finds it.
  GateValue ThreadSlot;
  /// Whether each value that has been tested is zero.
  std::map<GateValue, bool> IsZero;
  /// What the sequence itself has stored: the address and width, and the value.
  std::vector<std::pair<GateValue, GateValue>> Stored;

private:
  GateValue read(GateValue Address, uint16_t Width) const;
  GateValue load(const Image &File, const Instruction &I);
  GateValue operand(const Image &File, const Instruction &I, Reg R);
  GateValue resultOf(const Image &File, const Instruction &I);
};

/// The registers that \p F is seen to leave as it found them. A thunk that
/// counts call depth saves those that it uses.
RegSet restoredBy(const Image &File, const Body &F);

} // namespace fenceline::audit

#endif
