// Finds registers for added code that changes the flags, among hand-written
// code that may need both. Live flags wait in %rax, by lahf and seto.

#ifndef FENCELINE_ASM_ROOM_H
#define FENCELINE_ASM_ROOM_H

#include "Asm/Graph.h"

namespace fenceline::assembly {

struct Room {
  bool SavesFlags = false;
  /// Holds the value of %rax meanwhile.
  llvm::MCRegister Keeper = {};
  llvm::MCRegister Scratch = {};
  /// The live registers that wait in the red zone, so as to serve for those
  /// two.
  RegisterSet Parked = {};
};

/// By the ABI: the general registers for arguments, and all that a callee may
/// change.
RegisterSet argumentRegisters(const Target &X);
RegisterSet volatileRegisters(const Target &X);

/// A general register that \p Live lacks, or none.
llvm::MCRegister findDead(const Target &X, RegisterSet Live);

/// A register through which a jump's condition can be masked, or none. That
/// changes the flags. \p Live is what follows the jump.
llvm::MCRegister findGuard(const Target &X, RegisterSet Live);

/// Nothing if there is no room. Only \p MayPark can go into the red zone.
std::optional<Room> findRoom(const Target &X, RegisterSet Live,
                             RegisterSet MayPark);
/// The same, but the room always has a Scratch.
std::optional<Room> findScratch(const Target &X, RegisterSet Live,
                                RegisterSet MayPark);

} // namespace fenceline::assembly

#endif
