// Finds the load and the division by a register from the opcode's name.

#include "X86/Division.h"
#include "Internals/Releases.h"
#include "X86/Builder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace fenceline {

static StringRef nameOf(const MachineInstr &MI) {
  return MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
}

/// Zero if there is none. Such divisions are too rare to keep a table.
static unsigned findOpcode(const MachineInstr &Near, const Twine &Name) {
  const MCInstrInfo &MII = *Near.getMF()->getSubtarget().getInstrInfo();
  std::string Wanted = Name.str();
  for (unsigned Opcode = 1; Opcode != MII.getNumOpcodes(); ++Opcode)
    if (MII.getName(Opcode) == Wanted)
      return Opcode;
  return 0;
}

bool splitX87Division(const Target &X, MachineInstr &MI) {
  // DIVR_FI32m becomes ILD_F32m and DIVR_FPrST0.
  auto [Operation, Operand] = nameOf(MI).split("_F");
  StringRef LoadKind = Operand.consume_front("I") ? "ILD_F" : "LD_F";
  unsigned Load = findOpcode(MI, LoadKind + Operand);
  unsigned Divide = findOpcode(MI, Operation + "_FPrST0");
  if (!Load || !Divide)
    return false;
  Builder B = Builder::before(X, MI);
  addAddress(B.emit(Load), *addressOf(X, MI)).cloneMemRefs(MI);
  const MachineInstrBuilder Division = B.emit(Divide);
  Division.addReg(classOfOperand(*MI.getMF(), Divide, 0)->getRegister(1));
  return true;
}

bool splitScalarDivision(const Target &X, MachineInstr &MI,
                         MCRegister Scratch) {
  // VDIVSDZrm_Int becomes VMOVSDrm and VDIVSDZrr_Int.
  StringRef Name = nameOf(MI);
  StringRef Type = Name.take_while(isUpper).rtrim('Z').take_back(2);
  auto [Front, Back] = Name.split('m');
  unsigned Load = findOpcode(MI, Twine(Name.starts_with("V") ? "VMOV" : "MOV") +
                                     Type + (Type == "SH" ? "Zrm" : "rm"));
  unsigned Divide = findOpcode(MI, Front + "r" + Back);
  if (!Load || !Divide || !Back.contains("_Int"))
    return false;
  Builder B = Builder::before(X, MI);
  addAddress(B.emit(Load, Scratch), *addressOf(X, MI)).cloneMemRefs(MI);
  const MachineInstrBuilder Division = B.emit(Divide);
  for (unsigned I = 0; I != *X.traits(MI.getOpcode()).AddressIndex; ++I)
    Division.add(MI.getOperand(I));
  Division.addReg(Scratch);
  return true;
}

} // namespace fenceline
