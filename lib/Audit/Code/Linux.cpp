// Knows Linux's thunks and its tracer's hook by their names.

#include "Audit/Code/Linux.h"

namespace fenceline::audit {

std::optional<Thunk> linuxThunkAt(const Program &P, uint64_t Address) {
  const std::map<uint64_t, Reg> &Thunks = P.File.Linux.Thunks;
  auto Found = Thunks.find(Address);
  if (Found == Thunks.end())
    return std::nullopt;
  return Thunk{Found->second};
}

void dropLinuxTracersCall(const Program &P, Instruction &I) {
  if (!P.File.Linux.IsLinux || P.calleeName(I) != "__fentry__")
    return;
  Instruction Nop;
  Nop.Address = I.Address;
  Nop.Size = I.Size;
  Nop.Operation = Op::Nop;
  I = Nop;
}

} // namespace fenceline::audit
