// X86's opcode and register numbers. LLVM does not install the headers that
// define them, so they are found by name in the MC layer's tables.

#ifndef FENCELINE_X86_TARGET_H
#define FENCELINE_X86_TARGET_H

#include "X86/OpcodeTraits.h"
#include "X86/RegisterSet.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include <optional>
#include <vector>

namespace fenceline {

/// The condition of a jump, as the instruction encodes it.
enum class Condition : uint8_t {
  Overflow = 0,
  Below = 2,
  Equal = 4,
  NotEqual = 5,
  BelowOrEqual = 6,
  Sign = 8,
  Less = 12
};

inline Condition opposite(Condition C) { return Condition(uint8_t(C) ^ 1); }

inline bool readsCarry(Condition C) {
  auto Positive = Condition(uint8_t(C) & ~1);
  return Positive == Condition::Below || Positive == Condition::BelowOrEqual;
}

enum class RegisterKind : uint8_t {
  Other,
  Byte,
  HighByte,
  Word,
  Doubleword,
  Quadword,
  XMM,
  YMM,
  ZMM
};

class Target {
public:
  /// Stops with an error if this LLVM lacks a name that we use.
  Target(const llvm::MCInstrInfo &MII, const llvm::MCRegisterInfo &MRI);

  struct {
#define FENCELINE_OPCODE(Name) unsigned Name = 0;
#include "X86/Opcodes.def"
  } Op;

  struct {
#define FENCELINE_REGISTER(Name) llvm::MCRegister Name;
#include "X86/Registers.def"
  } Reg;

  const OpcodeTraits &traits(unsigned Opcode) const;

  RegisterKind kindOf(llvm::MCRegister R) const {
    return Registers[R.id()].Kind;
  }
  bool isGeneral(llvm::MCRegister R) const {
    return bool(setOf(R) & RegisterSet::allGeneral());
  }
  bool isVector(llvm::MCRegister R) const {
    return kindOf(R) >= RegisterKind::XMM;
  }
  /// Empty for a register that RegisterSet does not cover.
  RegisterSet setOf(llvm::MCRegister R) const { return Registers[R.id()].Set; }
  /// The register of kind \p Kind that overlaps \p R: %rax for %al.
  llvm::MCRegister resize(llvm::MCRegister R, RegisterKind Kind) const;
  llvm::MCRegister whole(llvm::MCRegister R) const {
    return resize(R, RegisterKind::Quadword);
  }

  /// The 64-bit register that is member \p Number of a RegisterSet.
  llvm::MCRegister generalRegister(unsigned Number) const {
    return General[Number];
  }
  /// Each member of RegisterSet, as its 64-bit register, %xmm or the flags.
  llvm::ArrayRef<llvm::MCRegister> trackedRegisters() const { return Tracked; }

private:
  struct RegisterFacts {
    RegisterKind Kind = RegisterKind::Other;
    RegisterSet Set;
  };

  void resolveOpcodes();
  void resolveRegisters();
  void classifyRegisters();

  const llvm::MCInstrInfo &MII;
  const llvm::MCRegisterInfo &MRI;
  std::vector<RegisterFacts> Registers;
  std::vector<llvm::MCRegister> Tracked;
  llvm::MCRegister General[RegisterSet::GeneralCount];
  /// Filled on demand: a program uses a few hundred of the 22,000 opcodes.
  mutable std::vector<std::optional<OpcodeTraits>> Traits;
};

} // namespace fenceline

#endif
