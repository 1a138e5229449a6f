// Finds functions by address, and tells padding from code.

#include "Audit/Code/Program.h"
#include "Audit/Instructions/Decoder.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

Body Program::bodyOf(uint32_t Function) const {
  Body Unpacked(Functions[Function]);
  Code.get(Function, Unpacked);
  return Unpacked;
}

uint32_t Program::certainCallee(const Instruction &Call) const {
  return Call.Callee != NoIndex && Functions[Call.Callee].IsReplaceable
             ? NoIndex
             : Call.Callee;
}

uint32_t Program::functionAround(uint64_t Address) const {
  auto After = partition_point(Functions, [Address](const Function &F) {
    return F.Extent.Start <= Address;
  });
  if (After == Functions.begin() || !std::prev(After)->Extent.contains(Address))
    return NoIndex;
  return After - Functions.begin() - 1;
}

uint32_t Program::functionAt(uint64_t Entry) const {
  uint32_t N = functionAround(Entry);
  return N != NoIndex && Functions[N].Extent.Start == Entry ? N : NoIndex;
}

std::optional<Instruction> Program::decodeAt(uint64_t Address) const {
  std::optional<Instruction> I = decode(File.codeAt(Address), Address);
  if (I)
    File.Linux.rewrite(*I);
  return I;
}

/// An indirect jump may have to land on an endbr64.
static std::optional<Instruction> firstAtLabel(const Program &P,
                                               uint64_t Address) {
  std::optional<Instruction> I = P.decodeAt(Address);
  return I && I->Operation == Op::Nop ? P.decodeAt(I->end()) : I;
}

bool Program::takesOwnAddress(uint64_t Address) const {
  std::optional<Instruction> I = firstAtLabel(*this, Address);
  return (I && I->Base == RIP && uint64_t(I->Displacement) == Address) ||
         slotNamedAt(Address);
}

std::optional<uint64_t> Program::slotNamedAt(uint64_t Address) const {
  std::optional<Instruction> I = firstAtLabel(*this, Address);
  if (!I || I->Operation != Op::Lea || I->Base != RIP || I->Result != R11)
    return std::nullopt;
  uint64_t Table = I->Displacement, Slot = Table;
  I = decodeAt(I->end());
  if (I && I->Operation == Op::Add && I->B == Imm)
    Slot += I->Immediate;
  std::optional<uint64_t> Distance = File.read(Slot, 4);
  bool LeadsHere = File.read(Slot, 8) == Address ||
                   (Distance && Table + SignExtend64<32>(*Distance) == Address);
  return LeadsHere ? std::optional(Slot) : std::nullopt;
}

/// gold fills a long gap with a jump over one-byte nops.
static bool jumpsOverNops(const Instruction &I, ArrayRef<uint8_t> Bytes) {
  constexpr uint64_t ShortestGap = 16;
  uint64_t Gap = I.target() - I.Address;
  return I.Transfer == Control::Jump && Gap >= ShortestGap &&
         Gap <= Bytes.size() &&
         all_of(Bytes.take_front(Gap).drop_front(I.Size),
                [](uint8_t B) { return B == 0x90; });
}

uint64_t Program::skipPadding(Range Within) const {
  uint64_t At = Within.Start;
  while (At < Within.End) {
    ArrayRef<uint8_t> Bytes = File.codeAt(At).take_front(Within.End - At);
    size_t Zeros = Bytes.take_while([](uint8_t B) { return B == 0; }).size();
    if (Zeros == Bytes.size())
      break;
    // No function starts with two zero bytes, and linkers fill gaps with them.
    if (Zeros > 1 || Bytes[0] == 0xcc) {
      At += std::max<size_t>(Zeros, 1);
      continue;
    }
    std::optional<Instruction> I = decode(Bytes, At);
    // A lone endbr64 or prefix is the start of real code.
    bool IsFiller = I && I->Operation == Op::Nop && Bytes[0] != 0xf3 &&
                    (I->Size > 1 || Bytes[0] == 0x90);
    if (!IsFiller &&
        !(I && (I->Transfer == Control::Trap || jumpsOverNops(*I, Bytes))))
      return At;
    At = I->end();
  }
  return Within.End;
}

ArrayRef<uint64_t> Program::referencesInto(Range Within) const {
  size_t First = lower_bound(Referenced, Within.Start) - Referenced.begin();
  size_t End = lower_bound(Referenced, Within.End) - Referenced.begin();
  return ArrayRef(Referenced).slice(First, End - First);
}

StringRef Program::calleeName(const Instruction &Call) const {
  if (Call.Import != NoIndex)
    return File.Imports[Call.Import];
  return Call.Callee == NoIndex ? StringRef() : Functions[Call.Callee].Name;
}

StringRef Program::importedName(const Instruction &Call) const {
  return Call.Import == NoIndex ||
                 File.DefinedImports.count(Image::addressOfImport(Call.Import))
             ? StringRef()
             : File.Imports[Call.Import];
}

} // namespace fenceline::audit
