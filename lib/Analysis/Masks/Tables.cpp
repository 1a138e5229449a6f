// A load that cannot leave a table of constants reads no secret, whatever its
// index is:
//
//     andl   $15, %eax
//     leaq   digits(%rip), %rcx
//     movzbl (%rcx,%rax), %eax

#include "Analysis/Masks/Events.h"
#include "Analysis/Masks/Planner.h"
#include "llvm/IR/GlobalVariable.h"

using namespace llvm;

namespace fenceline {

/// How many bytes that are never written lie from the address \p Symbol on.
static uint64_t constantBytesAt(const MachineOperand &Symbol) {
  const auto *Table = Symbol.isGlobal() && !Symbol.getTargetFlags()
                          ? dyn_cast<GlobalVariable>(Symbol.getGlobal())
                          : nullptr;
  if (!Table || !Table->isConstant() || !Table->hasDefinitiveInitializer() ||
      Table->hasSection() || Table->isThreadLocal() ||
      Table->getInitializer()->needsRelocation())
    return 0;
  uint64_t Size =
      Table->getDataLayout().getTypeAllocSize(Table->getValueType());
  return Size - std::min<uint64_t>(Symbol.getOffset(), Size);
}

/// The step of this region that last set \p R before step \p I, or null.
const MachineInstr *MaskPlanner::findSetter(unsigned I, MCRegister R) const {
  for (unsigned At = I; At != RegionStart && I - At != Horizon;)
    if (Steps[--At].Effects.Writes & X.setOf(R))
      return Steps[At].MI;
  return nullptr;
}

bool MaskPlanner::staysInTable(unsigned I, const Address &A) const {
  const MachineInstr &MI = *Steps[I].MI;
  if (Rules.ProtectsRegisters || A.Segment ||
      !passesSecretsOn(X, Rules, viewOf(X, MI)) || !MI.hasOneMemOperand() ||
      !MI.memoperands()[0]->getSize().hasValue())
    return false;
  auto Fits = [&](MCRegister Index, unsigned Scale, uint64_t Room) {
    const MachineInstr *Setter =
        X.isGeneral(Index) ? findSetter(I, Index) : nullptr;
    std::optional<uint32_t> Most =
        Setter ? greatestResult(X, *Setter) : std::nullopt;
    return Most && uint64_t(*Most) * Scale +
                           MI.memoperands()[0]->getSize().getValue() <=
                       Room;
  };
  // At a fixed address, the table is the displacement.
  if (!A.Displacement.isImm())
    return !(A.Base && A.Index) &&
           Fits(A.Base ? A.Base : A.Index, A.Base ? 1 : A.Scale,
                constantBytesAt(A.Displacement));
  auto RoomAt = [&](MCRegister Base) -> uint64_t {
    const MachineInstr *Setter = findSetter(I, Base);
    if (!Setter || Setter->getOpcode() != X.Op.LEA64r ||
        Setter->getOperand(1).getReg() != X.Reg.RIP || (Masked & X.setOf(Base)))
      return 0;
    uint64_t Room = constantBytesAt(Address::read(*Setter, 1).Displacement);
    return Room - std::min<uint64_t>(A.Displacement.getImm(), Room);
  };
  return Fits(A.Index, A.Scale, RoomAt(A.Base)) ||
         (A.Scale == 1 && Fits(A.Base, 1, RoomAt(A.Index)));
}

} // namespace fenceline
