// Takes dead registers first, and then slots of the red zone.

#include "Asm/Room.h"

using namespace llvm;

namespace fenceline::assembly {

RegisterSet argumentRegisters(const Target &X) {
  return X.setOf(X.Reg.RDI) | X.setOf(X.Reg.RSI) | X.setOf(X.Reg.RDX) |
         X.setOf(X.Reg.RCX) | X.setOf(X.Reg.R8) | X.setOf(X.Reg.R9);
}

RegisterSet volatileRegisters(const Target &X) {
  return argumentRegisters(X) | X.setOf(X.Reg.RAX) | X.setOf(X.Reg.R10) |
         X.setOf(X.Reg.R11);
}

MCRegister findDead(const Target &X, RegisterSet Live) {
  constexpr unsigned WithoutAPX = 16;
  for (unsigned R : RegisterSet::allGeneral() - Live - X.setOf(X.Reg.RSP))
    if (R < WithoutAPX)
      return X.generalRegister(R);
  return {};
}

MCRegister findGuard(const Target &X, RegisterSet Live) {
  return Live & RegisterSet::flags() ? MCRegister() : findDead(X, Live);
}

/// A dead register, or else one that is parked. None if there is neither.
static MCRegister take(const Target &X, RegisterSet Live, RegisterSet MayPark,
                       Room &In) {
  RegisterSet Taken = X.setOf(In.Keeper);
  if (In.SavesFlags)
    Taken |= X.setOf(X.Reg.RAX);
  if (MCRegister Dead = findDead(X, Live | Taken))
    return Dead;
  for (MCRegister R : {X.Reg.R11, X.Reg.R10})
    if ((MayPark - Taken).contains(X.setOf(R))) {
      In.Parked |= X.setOf(R);
      return R;
    }
  return {};
}

std::optional<Room> findRoom(const Target &X, RegisterSet Live,
                             RegisterSet MayPark) {
  Room In = {Live.contains(RegisterSet::flags())};
  if (!In.SavesFlags || !(Live & X.setOf(X.Reg.RAX)))
    return In;
  In.Keeper = take(X, Live, MayPark, In);
  return In.Keeper ? std::optional(In) : std::nullopt;
}

std::optional<Room> findScratch(const Target &X, RegisterSet Live,
                                RegisterSet MayPark) {
  std::optional<Room> In = findRoom(X, Live, MayPark);
  if (In)
    In->Scratch = take(X, Live, MayPark, *In);
  return In && In->Scratch ? In : std::nullopt;
}

} // namespace fenceline::assembly
