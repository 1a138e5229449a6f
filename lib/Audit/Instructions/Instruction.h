// One decoded instruction, in the audit's own terms. The few operations that
// masks are built from are modelled exactly. Of any other, only what it reads
// and writes is known.

#ifndef FENCELINE_AUDIT_INSTRUCTIONS_INSTRUCTION_H
#define FENCELINE_AUDIT_INSTRUCTIONS_INSTRUCTION_H

#include "llvm/ADT/bit.h"
#include <cassert>
#include <cstddef>
#include <cstdint>

namespace fenceline::audit {

/// A register with all its parts, or another kind of operand.
using Reg = uint8_t;
// clang-format off
enum : Reg {
  RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
  // APX adds sixteen more.
  R16, FirstVector = R16 + 16,
  // The carry is apart because inc, dec and bt write one side only.
  Carry = FirstVector + 32, Status, X87, FirstMask,
  // All but the low 16 bytes of the first sixteen vectors, which SSE's older
  // encodings leave as they are.
  FirstUpper = FirstMask + 8,
  // The operands that are not registers.
  Mem = FirstUpper + 16, Imm, RIP, NoReg
};
// clang-format on

using RegSet = __uint128_t;
template <typename... Regs> constexpr RegSet setOf(Regs... R) {
  return ((R < Mem ? RegSet(1) << R : 0) | ...);
}
constexpr RegSet GeneralRegs = 0xffffffff, ExtendedRegs = 0xffff0000;
constexpr RegSet VectorRegs = RegSet(0xffffffff) << FirstVector;
constexpr RegSet UpperRegs = RegSet(0xffff) << FirstUpper;
constexpr RegSet AllRegs = (RegSet(1) << Mem) - 1;
constexpr RegSet FlagRegs = setOf(Carry, Status);
constexpr RegSet CalleeSaved = setOf(RBX, RBP, RSP, R12, R13, R14, R15);
constexpr RegSet GeneralArguments = setOf(RDI, RSI, RDX, RCX, R8, R9);
constexpr RegSet VectorArguments = RegSet(0xff) << FirstVector;
constexpr RegSet ArgumentRegs = GeneralArguments | VectorArguments;
constexpr RegSet ResultRegs = setOf(RAX, RDX, FirstVector, FirstVector + 1);
/// The ABI passes nothing in these, so a private convention may.
constexpr RegSet SpareRegs = setOf(R10, R11);

constexpr bool isGeneral(Reg R) { return R < FirstVector; }
constexpr bool isVector(Reg R) { return R >= FirstVector && R < Carry; }

/// \p Set, and the upper parts of the vectors in it.
constexpr RegSet withUppers(RegSet Set) {
  return Set | (Set << (FirstUpper - FirstVector) & UpperRegs);
}

inline Reg firstReg(RegSet Set) {
  assert(Set && "the set is empty");
  return uint64_t(Set) ? llvm::countr_zero(uint64_t(Set))
                       : 64 + llvm::countr_zero(uint64_t(Set >> 64));
}

template <typename Fn> void forEachReg(RegSet Set, Fn Visit) {
  for (; Set; Set &= Set - 1)
    Visit(firstReg(Set));
}

constexpr uint32_t NoIndex = ~0U;

enum class Op : uint8_t {
  Other,
  /// Touches memory in a way that its operands do not show.
  Opaque,
  Nop,
  Fence,
  Move,
  ZeroExtend,
  SignExtend,
  Lea,
  Add,
  Subtract,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  ShiftRightSigned,
  /// A register of 64 bits times an immediate.
  Multiply,
  /// sbb of such a register with itself.
  SpreadCarry,
  MoveIf,
  SetIf,
  /// Of 8 bytes, or of 16 for the pairs of APX: A then B, or Result then A.
  Push,
  Pop,
  Leave,
  /// movs, stos, lods, cmps and scas.
  String,
  /// Fills the vector's low quadword.
  ToVector,
  /// Fills every lane from the low end of one operand.
  Broadcast,
  VectorMove,
  VectorOr,
  ReadShadowStack,
  /// bswap of 64 bits.
  SwapBytes
};

/// Where control goes after an instruction.
enum class Control : uint8_t {
  Next,
  Jump,
  Branch,
  Call,
  Return,
  Trap,
  IndirectJump,
  IndirectCall,
  /// iret, sysret and sysexit. None is predicted.
  LeaveKernel,
  // The rest are assigned when control flow is recovered.
  TailCall,
  IndirectTailCall,
  /// A call that is only there to push, with a trap at its return site.
  Stuff
};

/// What stands between an indirect branch and the predictor, weakest first.
enum class Protection : uint8_t {
  None,
  Fence,
  RegisterHop,
  DirectHop,
  Retpoline
};

/// Conditions have their hardware encoding. Bit 0 negates.
enum : uint8_t { IfOverflow = 0, IfCarry = 2 };
enum : uint8_t { IfEqual = 4, IfNotEqual = 5, NoCondition = 16 };
enum : uint8_t { IfSign = 8, IfNoSign = 9, IfLess = 12, IfNotLess = 13 };

enum class Segment : uint8_t { None, FS, GS };

/// What an instruction does to the processor beyond its operands.
enum class System : uint8_t {
  None,
  WriteCR3,
  SwapGS,
  Iret64,
  Syscall,
  /// rdpkru and wrpkru.
  ReadKeyRights,
  WriteKeyRights,
  /// xrstor, which loads the parts that %eax names, and fxrstor.
  RestoreParts,
  RestoreLegacyParts,
  /// Loads or stores a floating-point control word or MXCSR.
  MoveFloatMode,
  /// fnstsw, whose word also has the x87's last comparison.
  StoreFloatStatus,
  /// `not` of a 32-bit register, as a gate has on a key's bits.
  Complement
};

/// What the code around an instruction shows of %rsp. See Code/StackUse.h.
enum class StackUse : uint8_t {
  Ordinary,
  InFrame,
  Probe,
  Walk,
  /// It puts into %rsp a state, or a poisoned copy, that has just been made.
  Merge
};

/// The size of an access that no operand type bounds, such as xsave's.
constexpr uint16_t LargestAccess = UINT16_MAX;

/// All that an instruction has in common with many others. The fields leave no
/// gaps, so that forms can be compared by their bytes.
struct Form {
  /// Without the registers that only form the address.
  RegSet Reads = 0;
  RegSet Writes = 0;
  /// Written in part, or not always.
  RegSet Keeps = 0;
  /// The general registers of which only the low byte is read.
  uint32_t ByteReads = 0;
  /// An upper bound on the bytes that its memory operand covers.
  uint16_t AccessSize = 0;
  uint8_t Size = 0;
  /// How many numbers it pushes on the x87 stack, or pops if negative.
  int8_t FloatPushes = 0;
  StackUse Stack = StackUse::Ordinary;
  Op Operation = Op::Other;
  Control Transfer = Control::Next;
  Protection Through = Protection::None;
  System Effect = System::None;
  uint8_t Condition = NoCondition;
  /// Result = A op B. Comparisons have no result, and A is a branch's target.
  Reg Result = NoReg, A = NoReg, B = NoReg;
  /// In bytes.
  uint8_t Width = 8, SourceWidth = 8;
  Reg Base = NoReg, Index = NoReg;
  /// A vector whose other lanes a scalar operation only copies into its result.
  Reg Copied = NoReg;
  uint8_t Scale = 1;
  Segment Seg = Segment::None;
  bool Loads = false, Stores = false;
  bool HasShortAddress = false;
  bool IsVariableTime = false;
  /// A direct transfer into a thunk, which now stands for the indirect one.
  bool EntersThunk = false;
  /// A branch whose arms differ only in how they return.
  bool ChoosesReturn = false;
  /// Changes a fixed word in the way that call-depth tracking does.
  bool UsesCounter = false;
  /// Of the variable-time instructions, one whose time varies widely.
  bool Divides = false;
  /// An indirect jump that could as well be a tail call.
  bool MayLeave = false;

  /// The registers that the time of a variable-time instruction depends on.
  RegSet timedInputs() const { return Reads & ~withUppers(setOf(Copied)); }

  static constexpr size_t usedBytes() { return offsetof(Form, MayLeave) + 1; }
};

struct Instruction : Form {
  uint64_t Address = 0;
  /// The immediate, or the target of a direct transfer.
  int64_t Immediate = 0;
  /// Absolute if the base is RIP.
  int64_t Displacement = 0;
  /// The function that a call enters, if it is in this file.
  uint32_t Callee = NoIndex;
  /// The symbol that a call enters, if the dynamic linker chooses it.
  uint32_t Import = NoIndex;

  uint64_t end() const { return Address + Size; }
  uint64_t target() const { return Immediate; }
  bool accessesMemory() const { return Loads || Stores; }
  RegSet addressRegs() const {
    if (Operation == Op::String)
      return Reads & setOf(RSI, RDI);
    RegSet Named = accessesMemory() ? setOf(Base, Index) : 0;
    return SourceWidth > 16 ? withUppers(Named) : Named;
  }
  RegSet allReads() const { return Reads | addressRegs(); }
  RegSet replaces() const { return Writes & ~Keeps; }
  bool movesPair() const {
    return (Operation == Op::Push || Operation == Op::Pop) && Width == 16;
  }
  /// Whether it is a transfer whose target() is part of it.
  bool isDirect() const {
    return A == Imm && Transfer != Control::Next && Transfer != Control::Return;
  }
  bool isCall() const {
    return Transfer == Control::Call || Transfer == Control::IndirectCall;
  }
  bool isTailCall() const {
    return Transfer == Control::TailCall ||
           Transfer == Control::IndirectTailCall;
  }
  bool isIndirect() const {
    return Transfer == Control::IndirectCall ||
           Transfer == Control::IndirectJump ||
           Transfer == Control::IndirectTailCall;
  }
};

} // namespace fenceline::audit

#endif
