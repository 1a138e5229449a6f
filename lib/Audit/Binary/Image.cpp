// Looks up sections, bytes, pointers and imports by their addresses.
//
// What counts as read-only:
// - In a linked file, the section and every segment on its pages lack the write
//   flag, or it lies in the whole pages of PT_GNU_RELRO. A variable that is
//   copied from a library does not count. A kernel maps itself, so there the
//   section's flags decide.
// - In an object, the section lacks the write flag, and linkers put it into no
//   writable one. A weak variable outside a group does not count, nor what
//   follows an entry of a mergeable section.

#include "Audit/Binary/Image.h"
#include "Audit/Instructions/Decoder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;

namespace fenceline::audit {

/// Within reach of an object's 32-bit relocations, and above its sections.
static constexpr uint64_t FirstImport = 0x70000000;
static constexpr uint64_t ImportStride = 64;

const Section *Image::sectionAt(uint64_t Address) const {
  auto After = partition_point(
      Sections, [Address](const Section &S) { return S.Address <= Address; });
  if (After == Sections.begin() || Address >= std::prev(After)->end())
    return nullptr;
  return &*std::prev(After);
}

const Section *Image::sectionNamed(StringRef Name) const {
  auto Found =
      find_if(Sections, [Name](const Section &S) { return S.Name == Name; });
  return Found == Sections.end() ? nullptr : &*Found;
}

ArrayRef<uint8_t> Image::codeAt(uint64_t Address) const {
  const Section *S = sectionAt(Address);
  if (!S || !S->IsCode)
    return {};
  return S->Bytes.drop_front(Address - S->Address);
}

std::optional<uint64_t> Image::read(uint64_t Address, unsigned Size) const {
  if (auto Found = Pointers.find(Address); Size == 8 && Found != Pointers.end())
    return Found->second;
  const Section *S = sectionAt(Address);
  if (!S || S->end() - Address < Size)
    return std::nullopt;
  uint64_t Value = 0;
  for (uint8_t Byte : reverse(S->Bytes.slice(Address - S->Address, Size)))
    Value = Value << 8 | Byte;
  return Value;
}

/// A linker moves the entries of a mergeable section apart, so what follows one
/// in an object need not follow it in the program.
static uint64_t endOfEntry(const Section &S, uint64_t Address) {
  if (!(S.Flags & ELF::SHF_MERGE) || !S.EntrySize ||
      S.EntrySize > S.Bytes.size())
    return S.end();
  uint64_t At = alignDown(Address - S.Address, S.EntrySize);
  while ((S.Flags & ELF::SHF_STRINGS) && At < S.Bytes.size() &&
         any_of(
             S.Bytes.drop_front(At).take_front(S.EntrySize),
             [](uint8_t B) { return B != 0; }))
    At += S.EntrySize;
  return std::min(S.end(), S.Address + At + S.EntrySize);
}

bool Image::isReadOnly(uint64_t Address, uint64_t Size) const {
  const Section *S = sectionAt(Address);
  if (!S || S->IsWritable ||
      Size > (Kind == ImageKind::Object ? endOfEntry(*S, Address) : S->end()) -
                 Address)
    return false;
  const auto Foreign = partition_point(
      ForeignData, [Address](AddressRange R) { return R.end() <= Address; });
  return Foreign == ForeignData.end() || Foreign->start() >= Address + Size;
}

LoaderWord Image::loaderWordAt(uint64_t Address) const {
  auto Found = LoaderWords.find(Address);
  return Found == LoaderWords.end() ? LoaderWord::None : Found->second;
}

/// A static program's GOT is known only by its name, and a variable may be put
/// in a section of any name. So the word must also be read-only or the
/// loader's.
bool Image::isInGOT(uint64_t Address) const {
  const Section *S = sectionAt(Address);
  if (!S || !is_contained({".got", ".got.plt"}, S->Name) ||
      Variables.contains(Address))
    return false;
  // mold leaves a weak symbol that nothing defines at zero, with no relocation.
  return !S->IsWritable || LoaderWords.count(Address) ||
         (S->Name == ".got" && read(Address, 8) == 0);
}

/// An object's addresses are made up, so only a relocation can give one.
static bool mayBeAbsolute(const Image &File, const Instruction &I,
                          uint64_t Operand) {
  if (File.Kind != ImageKind::Object)
    return File.Kind == ImageKind::FixedAddress;
  return std::any_of(
      File.AbsoluteOperands.lower_bound(I.Address),
      File.AbsoluteOperands.lower_bound(I.end()),
      [Operand](auto Relocated) { return Relocated.second == Operand; });
}

bool Image::mayHaveAddressAsImmediate(const Instruction &I) const {
  return I.isDirect() || mayBeAbsolute(*this, I, I.Immediate);
}

bool Image::mayHaveAddressAsDisplacement(const Instruction &I) const {
  return I.Base == RIP || mayBeAbsolute(*this, I, I.Displacement);
}

/// The last three letters of a string, and the zeros that pad it, often spell
/// an address in a small program. A literal has no symbol, and a table has.
static bool endsString(const Image &File, const Section &S, uint64_t At) {
  constexpr uint64_t Before = 4, Letters = 3;
  return !(S.Flags & ELF::SHF_WRITE) && At - S.Address >= Before &&
         all_of(S.Bytes.slice(At - S.Address - Before, Before + Letters),
                isPrint) &&
         !File.Variables.contains({At, At + 8});
}

/// Whether the word at \p Place lists code for a tracer to patch, which is a
/// no-op or a call. Nothing jumps there.
static bool isForTracer(const Image &File, uint64_t Place, uint64_t Value) {
  if (File.Linux.listsTracedCall(Place))
    return true;
  const Section *S = File.sectionAt(Place);
  if (!S ||
      !is_contained({"__mcount_loc", "__patchable_function_entries"},
                    S->Name) ||
      File.Variables.contains(Place))
    return false;
  std::optional<Instruction> I = decode(File.codeAt(Value), Value);
  // endbr64 is the one no-op that stands for a way in.
  return I && (I->isCall() ||
               (I->Operation == Op::Nop && File.codeAt(Value)[0] != 0xf3));
}

/// These are read by their own rules. Their packed numbers often spell an
/// address.
static bool isForUnwinder(const Section &S) {
  return is_contained({".eh_frame", ".eh_frame_hdr", ".gcc_except_table"},
                      S.Name);
}

void Image::forEachPointer(function_ref<void(uint64_t, uint64_t)> Visit) const {
  for (auto [Place, Value] : Pointers)
    if (!isForTracer(*this, Place, Value))
      Visit(Place, Value);
  // Without relocations, any word may be a pointer.
  if (Kind == ImageKind::FixedAddress)
    for (const Section &S : Sections)
      if (!S.IsCode && !isForUnwinder(S) && S.Type != ELF::SHT_RELA)
        for (uint64_t At = alignTo(S.Address, 8); At + 8 <= S.end(); At += 8)
          if (uint64_t Word = *read(At, 8); !codeAt(Word).empty() &&
                                            !endsString(*this, S, At) &&
                                            !isForTracer(*this, At, Word))
            Visit(At, Word);
}

uint64_t Image::addressOfImport(size_t Import) {
  return FirstImport + Import * ImportStride;
}

std::optional<uint32_t> Image::importAt(uint64_t Address) const {
  uint64_t Offset = Address - FirstImport;
  if (Offset % ImportStride || Offset / ImportStride >= Imports.size() ||
      sectionAt(Address))
    return std::nullopt;
  return Offset / ImportStride;
}

std::optional<uint32_t> Image::importBehind(uint64_t Slot) const {
  auto Word = Pointers.find(Slot);
  if (Word == Pointers.end() || !isInGOT(Slot))
    return std::nullopt;
  return importAt(Word->second);
}

} // namespace fenceline::audit
