// Which blocks of assembly get masks in place of their fence, and where. The
// plan is only data; it changes no text.
//
// To *mask* a register is to give it, on wrong paths alone, an address that is
// far from all memory. It stays masked while small numbers are added to it, so
// a pointer can cross a loop whose flags are live throughout.
//
// In a masked block, every address register is masked, so a wrong path loads no
// secret and stores nowhere. That goes for %rsp too, where it is a pointer like
// any other (see StackPointer.h). At the strong level, so is all that a branch
// tests. Scans.cpp has the one exception. A wrong path enters and leaves the
// masked blocks with its state where compiled code has it, or else through a
// fence.

#ifndef FENCELINE_ASM_MASKPLAN_H
#define FENCELINE_ASM_MASKPLAN_H

#include "Asm/Graph.h"

namespace fenceline::assembly {

/// What tells a wrong path from the right one.
enum class Carrier : uint8_t {
  /// The sign of %rsp, as at the calls and returns of a compiled program.
  StackSign,
  /// The sign of %r10, in a statement that shares its function's state.
  Register,
  /// A value of %rsp that no stack has, not even a kernel's. Compiled code does
  /// not know it, so each entry, call and return has a fence.
  StackValue
};

struct MaskLevel {
  /// Whether values that were in registers before the wrong path are secret.
  bool ProtectsRegisters;
  Carrier State;
};

struct BlockMasks {
  /// The registers that may wait in the red zone.
  RegisterSet MayPark = {};
  /// If not, the block keeps its fence, and the rest is empty.
  bool IsMasked = false;
  /// Whether it may lead to a `ret` with no fence. The low bits of %rsp must
  /// then be kept, or `ret` might take a variable for its address.
  bool Returns = false;
  /// What each way in must have masked. %rsp stands for the state.
  RegisterSet OnEntry = {};
  /// The registers to mask before each step, which may include the flags.
  std::vector<RegisterSet> BeforeStep = {};
  /// A dead register through which the last jump's condition is masked.
  llvm::MCRegister Guard = {};
  /// The first block of the scan that it is in: see Scans.cpp.
  unsigned Scan = Block::None;
  /// Whether %r11 has a poisoned copy of %rsp at its end: see PoisonCopy.cpp.
  bool HoldsCopy = false;
};

/// Two parts of planMasks(), before and after it places the masks.
void planScans(const Target &X, llvm::ArrayRef<Block> Blocks,
               llvm::MutableArrayRef<BlockMasks> Plans);
void planPoisonCopies(const Target &X, llvm::ArrayRef<Block> Blocks,
                      llvm::MutableArrayRef<BlockMasks> Plans);

std::vector<BlockMasks> planMasks(const Target &X, llvm::ArrayRef<Block> Blocks,
                                  MaskLevel Level);

/// Plans the masks and writes them. protect() then fences the other blocks.
void addMasks(Listing &L, const Policy &P,
              llvm::ArrayRef<ComputedLayout> Fixed);

} // namespace fenceline::assembly

#endif
