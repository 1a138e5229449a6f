// An abstract processor: registers, flags and stack slots on some set of paths.
// It knows nothing of SLH. A state register is just one that turns out to be
// zero on the right path and all ones on the wrong ones.

#ifndef FENCELINE_AUDIT_FLOW_MACHINE_H
#define FENCELINE_AUDIT_FLOW_MACHINE_H

#include "Audit/Code/Program.h"
#include "Audit/Flow/Value.h"
#include "llvm/ADT/SmallVector.h"
#include <array>

namespace fenceline::audit {

enum class World : uint8_t {
  /// The right path, where masks are taken to change nothing and indices to
  /// be unknown. For finding tables before anything is proven.
  Sketch,
  Right,
  /// A wrong path on which loads from variable addresses give secrets.
  SecretMemory,
  /// A wrong path on which every load does.
  SecretEverything
};

/// One bit for each combination of CF, ZF, SF, OF and PF that is possible.
using Outcomes = uint32_t;
constexpr Outcomes AnyOutcome = ~0U;
Outcomes outcomesWhere(uint8_t Condition);

/// Whether \p Stack is positive, and so large that four times it overflows. For
/// a value that is anchored to the stack, the sign alone says so.
bool isPoisonedKernelStack(const Value &Stack);

/// How many general registers a machine needs in order to run \p F.
unsigned generalCountOf(const Body &F);

class Machine {
public:
  struct Slot {
    Anchor From;
    int64_t Offset;
    Value Contents;
  };

  /// The general registers. APX's are here only if the function names one.
  llvm::SmallVector<Value, R16> General;
  llvm::SmallVector<Slot, 1> Slots;
  Outcomes Flags = AnyOutcome;
  /// A kernel's stack pointer has its sign set on the right path.
  bool HasHighStack = false;

  /// Nothing is known but that there is a stack.
  Machine(unsigned GeneralCount, Anchor Stack, bool HasHighStack = false);
  RegSet generalRegs() const { return (RegSet(1) << General.size()) - 1; }
  /// The bits of %rsp that are known to be as the right path's sign is, and
  /// those that are known to be the opposite.
  uint64_t &stackBitsAsRight() {
    return HasHighStack ? General[RSP].Ones : General[RSP].Zeros;
  }
  uint64_t &stackBitsAsWrong() {
    return HasHighStack ? General[RSP].Zeros : General[RSP].Ones;
  }

  /// Applies \p I, the instruction numbered \p At. Of a transfer, this is only
  /// what it does to the stack and to the registers that it names.
  void execute(const Instruction &I, uint32_t At, const Image &File, World In);
  /// Leaves only the paths on which the flags are among \p Possible.
  void assume(Outcomes Possible);
  /// Leaves only those on which \p R equals the stack pointer.
  void assumeStackCopy(Reg R) { Copies = setOf(R, RSP); }
  bool join(const Machine &Other);

  /// What a callee may do: change \p Clobbered, and write through pointers.
  void call(RegSet Clobbered, const Value &ReturnAddress);
  /// Gives the value \p To to everything that holds the jump's target.
  void arriveBy(const Instruction &Jump, const Value &To);
  void forget(RegSet Regs);
  void makeSecret(RegSet Regs, uint32_t Source);
  /// The registers whose value an attacker has no say in.
  RegSet pinned() const;
  RegSet allOnes() const;
  RegSet secrets() const;
  /// Those of \p Regs that are secret in the part that \p I reads.
  RegSet secretsAmong(RegSet Regs, const Instruction &I) const;
  uint32_t sourceOf(Reg R) const;

  Value addressOf(const Instruction &I, World In) const;
  bool hasPinnedAddress(const Instruction &I) const;
  /// Whether \p I, through %rsp or a copy, may reach memory that is no part of
  /// a frame. That includes pushes and pops. See StackPointer.cpp.
  bool straysFromStack(const Instruction &I) const;
  bool loadsSecret(const Instruction &I, const Image &File, World In) const;
  Value operand(Reg R, const Instruction &I, uint32_t At, const Image &File,
                World In) const;

private:
  struct Step;

  /// Forgetting a slot is safe, and keeps the cost of a join bounded.
  static constexpr size_t MostSlots = 48;

  Value stackAt(Anchor From) const;
  const Slot *findSlot(const Value &Address) const;
  bool readsPoppedWordByCopy(const Instruction &I) const;
  bool staysInConstants(const Instruction &I, const Image &File) const;
  Value load(const Value &Address, const Step &S) const;
  void store(const Value &Address, unsigned Size, const Value &V);
  void write(Reg R, Value V, const Step &S);
  void forgetRelations(RegSet Regs);
  void relateToLabel(Reg R);
  std::optional<bool> compareWithLabel(Reg A, Reg B) const;
  bool isOwnStack(const Value &Address, unsigned Size, bool IsLoad,
                  const Instruction &I) const;
  void anchorStack(Anchor From);
  void followStack(const Instruction &I, World In);
  bool joinStack(const Value &Mine, const Machine &Other);
  void moveStack(int64_t Amount);
  void push(Reg R, const Step &S);
  void pop(Reg R, const Step &S);
  void setFlags(const Value &A, const Value &B, const Value &Result,
                std::optional<bool> AreEqual, const Step &S);
  void executeArithmetic(const Step &S);
  void executeMultiply(const Step &S);
  void executeSpreadCarry(const Step &S);
  void executeConditional(const Step &S);
  void executeVector(const Step &S);
  void executeOther(const Step &S);

  /// The registers outside General that may hold a secret.
  RegSet OtherSecrets = 0;
  uint32_t FlagsSource = NoIndex, OtherSource = NoIndex;
  /// How many low bytes of each vector are known to be all ones.
  std::array<uint8_t, 32> VectorOnes = {};
  /// The register whose low bytes are zero if the zero flag is set.
  Reg Tested = NoReg;
  uint8_t TestedWidth = 8;
  /// Whether nothing has been stored, nor %rsp moved, since a call returned. A
  /// stack that is nowhere has no slots that would say so.
  bool HasJustReturned = false;
  /// The address that it returned by, if so.
  Value Popped;
  /// The lowest offset from LooseStack that has been stored to.
  int64_t LowestStored = 0;
  /// Registers that the last moves have made equal.
  uint32_t Copies = 0;
  /// The register that an address was last loaded into, and those that equal
  /// it or differ. This outlives a join of checks that share their tail.
  Reg Label = NoReg;
  uint32_t EqualToLabel = 0, UnequalToLabel = 0;
};

} // namespace fenceline::audit

#endif
