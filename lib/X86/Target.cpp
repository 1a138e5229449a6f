// Looks up each name in Opcodes.def and Registers.def, and classifies
// registers.

#include "X86/Target.h"
#include "X86/Missing.h"
#include "llvm/ADT/StringMap.h"

using namespace llvm;

namespace fenceline {

Target::Target(const MCInstrInfo &MII, const MCRegisterInfo &MRI)
    : MII(MII), MRI(MRI), Registers(MRI.getNumRegs()),
      Traits(MII.getNumOpcodes()) {
  resolveOpcodes();
  resolveRegisters();
  classifyRegisters();
}

/// Stores in each entry of \p Wanted the number below \p Count with that name.
template <typename T>
static void resolve(StringMap<T *> Wanted, unsigned Count,
                    function_ref<StringRef(unsigned)> NameOf) {
  for (unsigned Number = 1; Number != Count; ++Number)
    if (auto Entry = Wanted.find(NameOf(Number)); Entry != Wanted.end()) {
      *Entry->second = Number;
      Wanted.erase(Entry);
    }
  if (!Wanted.empty())
    reportMissing(Wanted.begin()->first());
}

void Target::resolveOpcodes() {
  resolve<unsigned>(
      {
#define FENCELINE_OPCODE(Name) {#Name, &Op.Name},
#include "X86/Opcodes.def"
      },
      MII.getNumOpcodes(), [this](unsigned N) { return MII.getName(N); });
}

void Target::resolveRegisters() {
  resolve<MCRegister>(
      {
#define FENCELINE_REGISTER(Name) {#Name, &Reg.Name},
#include "X86/Registers.def"
      },
      MRI.getNumRegs(), [this](unsigned N) { return MRI.getName(N); });
}

void Target::classifyRegisters() {
  auto Members = [this](StringRef Name) -> const MCRegisterClass & {
    for (const MCRegisterClass &Class : MRI.regclasses())
      if (MRI.getRegClassName(&Class) == Name)
        return Class;
    reportMissing(Name);
  };
  const std::pair<StringRef, RegisterKind> Classes[] = {
      {"GR8", RegisterKind::Byte},      {"GR8_ABCD_H", RegisterKind::HighByte},
      {"GR16", RegisterKind::Word},     {"GR32", RegisterKind::Doubleword},
      {"GR64", RegisterKind::Quadword}, {"VR128X", RegisterKind::XMM},
      {"VR256X", RegisterKind::YMM},    {"VR512", RegisterKind::ZMM}};
  for (auto [Name, Kind] : Classes)
    for (MCPhysReg R : Members(Name))
      Registers[R].Kind = Kind;

  auto Track = [this](MCRegister R, RegisterSet Set) {
    Tracked.push_back(R);
    for (MCPhysReg Alias : MRI.sub_and_superregs_inclusive(R))
      Registers[Alias].Set = Set;
  };
  for (MCPhysReg R : Members("GR64"))
    if (R != Reg.RIP) {
      General[MRI.getEncodingValue(R)] = R;
      Track(R, RegisterSet::general(MRI.getEncodingValue(R)));
    }
  for (MCPhysReg R : Members("VR128"))
    Track(R, RegisterSet::vector(MRI.getEncodingValue(R)));
  Track(Reg.EFLAGS, RegisterSet::flags());
}

MCRegister Target::resize(MCRegister R, RegisterKind Kind) const {
  for (MCPhysReg Alias : MRI.sub_and_superregs_inclusive(R))
    if (kindOf(Alias) == Kind)
      return Alias;
  return {};
}

const OpcodeTraits &Target::traits(unsigned Opcode) const {
  std::optional<OpcodeTraits> &Entry = Traits[Opcode];
  if (!Entry)
    Entry = classifyOpcode(MII.getName(Opcode), MII.get(Opcode));
  return *Entry;
}

} // namespace fenceline
