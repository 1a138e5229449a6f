// Looks up sections, bytes, pointers and imports by their addresses.

#include "Audit/Binary/Image.h"
#include "llvm/ADT/AddressRanges.h"
#include "llvm/ADT/StringExtras.h"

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

bool Image::isReadOnly(uint64_t Address) const {
  const Section *S = sectionAt(Address);
  return S && !S->IsWritable;
}

bool Image::isInGOT(uint64_t Address) const {
  const Section *S = sectionAt(Address);
  return S && S->Name.starts_with(".got");
}

/// The last three letters of a string, and the zeros that pad it, often spell
/// an address in a small program.
static bool endsString(const Section &S, uint64_t At) {
  constexpr uint64_t Before = 4, Letters = 3;
  return !S.IsWritable && At - S.Address >= Before &&
         all_of(S.Bytes.slice(At - S.Address - Before, Before + Letters),
                isPrint);
}

void Image::forEachPointer(function_ref<void(uint64_t, uint64_t)> Visit) const {
  // These list the places that a tracer may patch. Nothing jumps to them.
  AddressRanges TracersTables;
  if (Linux.TracedStart < Linux.TracedEnd)
    TracersTables.insert({Linux.TracedStart, Linux.TracedEnd});
  for (const Section &S : Sections)
    if (is_contained({"__mcount_loc", "__patchable_function_entries"}, S.Name))
      TracersTables.insert({S.Address, S.end()});

  for (auto [Place, Value] : Pointers)
    if (!TracersTables.contains(Place))
      Visit(Place, Value);
  // Without relocations, any word may be a pointer.
  if (Kind == ImageKind::FixedAddress)
    for (const Section &S : Sections)
      if (!S.IsCode && S.Name != ".eh_frame" && !S.Name.starts_with(".rela"))
        for (uint64_t At = alignTo(S.Address, 8); At + 8 <= S.end(); At += 8)
          if (uint64_t Word = *read(At, 8); !codeAt(Word).empty() &&
                                            !endsString(S, At) &&
                                            !TracersTables.contains(At))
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
