// Reads an ELF file into an Image. Nothing in the file is trusted.

#include "Audit/Binary/DebugFiles.h"
#include "Audit/Binary/Relocator.h"
#include "Audit/Binary/Segments.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/Decompressor.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::ELF;

namespace fenceline::audit {

using File = object::ELF64LEFile;
using Shdr = File::Elf_Shdr;
using Sym = File::Elf_Sym;
using Rela = File::Elf_Rela;

/// Where an object file is laid out.
static constexpr uint64_t ObjectStart = 0x400000;
/// Its zero-filled data may be of any size, so that lies past all that is read.
static constexpr uint64_t ObjectZeros = ObjectGOT + 0x8000000;

namespace {
struct SymbolTable {
  ArrayRef<Sym> Entries;
  StringRef Names;
  ArrayRef<File::Elf_Word> ExtendedIndices;
};

class Loader {
public:
  Loader(const File &F, Image &Out) : F(F), Out(Out) {}
  Error run();

private:
  bool isObject() const { return Out.Kind == ImageKind::Object; }
  void addDebugSection(unsigned Index);
  Error addSections();
  Error findStrayCode(unsigned Table, const Segments &Program);
  Error readAsDebugFile(bool WantsSymbols, const Segments &Program);
  Error addDebugFile();
  Expected<StringRef> stringsOf(const Shdr &Header) const;
  Expected<SymbolTable> symbolTable(unsigned Index) const;
  unsigned sectionOf(const SymbolTable &Table, const Sym &S) const;
  uint64_t addressOf(const SymbolTable &Table, const Sym &S) const;
  Error addSymbols(unsigned Index);
  bool appliesToImage(const Shdr &Relocations) const;
  Error relocate(const Shdr &Header);
  Error addPackedPointers(const Shdr &Header);
  Error visit(unsigned Index);

  const File &F;
  Image &Out;
  Relocator Linker{Out};
  ArrayRef<Shdr> Headers;
  Segments Mapped;
  std::vector<uint64_t> Addresses;
  /// An object's sections, by their number, where they can be relocated.
  std::vector<MutableArrayRef<uint8_t>> Copies;
  std::map<unsigned, unsigned> ExtendedIndexSections;
};
} // namespace

void Loader::addDebugSection(unsigned Index) {
  // Anything that claims to shrink more is a bomb.
  constexpr uint64_t BestCompression = 100;
  const Shdr &Header = Headers[Index];
  StringRef Name = expectedToOptional(F.getSectionName(Header)).value_or("");
  if (!is_contained({".debug_line", ".debug_line_str", ".debug_str",
                     ".debug_info", ".debug_abbrev", ".debug_str_offsets",
                     ".debug_addr", ".debug_ranges", ".debug_rnglists"},
                    Name) ||
      Header.sh_type != SHT_PROGBITS || Out.DebugSections.count(Name))
    return;
  ArrayRef<uint8_t> Bytes = expectedToOptional(F.getSectionContents(Header))
                                .value_or(ArrayRef<uint8_t>());
  if (Header.sh_flags & SHF_COMPRESSED) {
    auto Packed = expectedToOptional(
        object::Decompressor::create(Name, toStringRef(Bytes), true, true));
    if (!Packed ||
        Packed->getDecompressedSize() > Bytes.size() * BestCompression)
      return;
    MutableArrayRef<uint8_t> Unpacked =
        Out.Storage.emplace_back(Packed->getDecompressedSize());
    if (errorToBool(Packed->decompress(Unpacked)))
      return;
    Bytes = Copies[Index] = Unpacked;
  } else if (isObject()) {
    Bytes = Copies[Index] = Out.Storage.emplace_back(Bytes.vec());
  }
  Out.DebugSections[Name] = Bytes;
}

/// Whether a linker puts an object's section of this name into one of
/// \p Outputs, whose flags it then gets.
static bool goesInto(StringRef Name, ArrayRef<StringRef> Outputs) {
  return any_of(Outputs, [Name](StringRef Output) {
    StringRef Rest = Name;
    return Rest.consume_front(Output) && (Rest.empty() || Rest[0] == '.');
  });
}

/// A name can only take away from what the flags promise. Even .data.rel.ro
/// stays writable under -z norelro.
static void applyLinkersRules(Section &S) {
  S.IsWritable |=
      goesInto(S.Name, {".data", ".data1", ".ldata", ".bss", ".lbss",
                        ".gnu.linkonce.d", ".gnu.linkonce.b", ".got", ".ctors",
                        ".dtors", ".init_array", ".fini_array"});
  S.IsCode |= goesInto(S.Name, {".text", ".ltext", ".gnu.linkonce.t"}) ||
              is_contained({".init", ".fini", ".plt"}, S.Name);
}

Error Loader::addSections() {
  Addresses.resize(Headers.size());
  Copies.resize(Headers.size());
  uint64_t Next = ObjectStart, NextZeros = ObjectZeros, Total = 0;
  // An address a little outside one section must not seem to be in another.
  uint64_t Gap = std::clamp<uint64_t>((1 << 24) / Headers.size(), 64, 1 << 16);
  for (auto [Index, Header] : enumerate(Headers)) {
    if (Header.sh_type == SHT_SYMTAB_SHNDX)
      ExtendedIndexSections[Header.sh_link] = Index;
    // Bounds all later work by the size of the file.
    if (Header.sh_type != SHT_NOBITS && Header.sh_type != SHT_NULL)
      Total = SaturatingAdd<uint64_t>(Total, Header.sh_size);
    if (Total > F.getBufSize())
      return createStringError("its sections are larger than the file");
    if (!(Header.sh_flags & SHF_ALLOC)) {
      addDebugSection(Index);
      continue;
    }
    Section S;
    S.Index = Index;
    S.Address = Addresses[Index] = isObject() ? Next : uint64_t(Header.sh_addr);
    S.IsCode = Header.sh_flags & SHF_EXECINSTR;
    if (Header.sh_type == SHT_NOBITS && S.IsCode && Header.sh_size)
      return createStringError("it has debug information but no code");
    if (Header.sh_type == SHT_NOBITS && isObject()) {
      Addresses[Index] = NextZeros;
      NextZeros += std::min<uint64_t>(Header.sh_size, Gap) + 1;
    }
    Next += alignTo(Gap, 64);
    if (Header.sh_type == SHT_NOBITS || Header.sh_size == 0)
      continue;
    if (Error E = F.getSectionName(Header).moveInto(S.Name))
      return E;
    if (Error E = F.getSectionContents(Header).moveInto(S.Bytes))
      return E;
    S.Type = Header.sh_type;
    S.Flags = Header.sh_flags;
    S.EntrySize = Header.sh_entsize;
    S.IsWritable = S.Flags & (SHF_WRITE | SHF_TLS);
    S.HoldsStubs = !isObject() && is_contained({".plt", ".plt.got", ".plt.sec",
                                                ".plt.bnd", ".iplt"},
                                               S.Name);
    if (S.end() < S.Address || S.end() > UINT64_MAX - 4096)
      return createStringError("a section wraps round the address space");
    if (isObject()) {
      applyLinkersRules(S);
      Copies[Index] = Out.Storage.emplace_back(S.Bytes.vec());
      S.Bytes = Copies[Index];
      Next = alignTo(Next + S.Bytes.size(), 64);
    }
    Out.Sections.push_back(S);
  }
  if (Next > ObjectGOT && isObject())
    return createStringError("an object file may hold at most 1.4 GiB");
  sort(Out.Sections, [](const Section &A, const Section &B) {
    return A.Address < B.Address;
  });
  for (size_t N = 1; N < Out.Sections.size(); ++N)
    if (Out.Sections[N - 1].end() > Out.Sections[N].Address)
      return createStringError("two sections overlap in memory");
  return Error::success();
}

/// The table of strings that \p Header links to. A tool that edits a finished
/// file, such as patchelf, may leave filler after the last string.
Expected<StringRef> Loader::stringsOf(const Shdr &Header) const {
  if (Header.sh_link >= Headers.size() ||
      Headers[Header.sh_link].sh_type != SHT_STRTAB)
    return createStringError("a section links to no table of strings");
  ArrayRef<uint8_t> Bytes;
  if (Error E = F.getSectionContents(Headers[Header.sh_link]).moveInto(Bytes))
    return E;
  return toStringRef(Bytes).take_front(toStringRef(Bytes).rfind('\0') + 1);
}

Expected<SymbolTable> Loader::symbolTable(unsigned Index) const {
  SymbolTable Table;
  if (Index == 0)
    return Table;
  if (Index >= Headers.size())
    return createStringError("a section links to one that does not exist");
  if (Error E = F.symbols(&Headers[Index]).moveInto(Table.Entries))
    return E;
  if (Error E = stringsOf(Headers[Index]).moveInto(Table.Names))
    return E;
  if (auto Found = ExtendedIndexSections.find(Index);
      Found != ExtendedIndexSections.end())
    if (Error E = F.getSHNDXTable(Headers[Found->second])
                      .moveInto(Table.ExtendedIndices))
      return E;
  return Table;
}

/// Zero if it is in no section.
unsigned Loader::sectionOf(const SymbolTable &Table, const Sym &S) const {
  size_t Number = &S - Table.Entries.data();
  unsigned Index = S.st_shndx < SHN_LORESERVE ? unsigned(S.st_shndx) : 0;
  if (S.st_shndx == SHN_XINDEX && Number < Table.ExtendedIndices.size())
    Index = Table.ExtendedIndices[Number];
  return Index < Headers.size() ? Index : 0;
}

uint64_t Loader::addressOf(const SymbolTable &Table, const Sym &S) const {
  return S.st_value + (isObject() ? Addresses[sectionOf(Table, S)] : 0);
}

/// Constants often share a segment with code, and a function among them runs
/// whatever their section's flags say.
Error Loader::findStrayCode(unsigned Table, const Segments &Program) {
  SymbolTable Symbols;
  if (Error E = symbolTable(Table).moveInto(Symbols))
    return E;
  BitVector HasFunction(Headers.size());
  for (const Sym &S : Symbols.Entries)
    if (S.getType() == STT_FUNC || S.getType() == STT_GNU_IFUNC)
      HasFunction.set(sectionOf(Symbols, S));
  // A debug file may number the sections otherwise than its program does.
  std::set<uint64_t> Starts;
  for (unsigned Index : HasFunction.set_bits())
    if (Headers[Index].sh_flags & SHF_ALLOC)
      Starts.insert(isObject() ? Addresses[Index]
                               : uint64_t(Headers[Index].sh_addr));
  for (Section &S : Out.Sections)
    S.IsCode |= Starts.count(S.Address) &&
                (isObject() ? !S.IsWritable : Program.mayRun(S.Address));
  return Error::success();
}

Error Loader::addSymbols(unsigned Index) {
  SymbolTable Table;
  if (Error E = symbolTable(Index).moveInto(Table))
    return E;
  StringRef Source;
  for (const Sym &S : Table.Entries) {
    if (S.getType() == STT_FILE)
      Source = expectedToOptional(S.getName(Table.Names)).value_or("");
    Symbol Entry;
    Entry.Address = addressOf(Table, S);
    if (!sectionOf(Table, S) || S.getType() == STT_SECTION ||
        S.getType() == STT_TLS)
      continue;
    if (Error E = S.getName(Table.Names).moveInto(Entry.Name))
      return E;
    if (Entry.Name.starts_with("__start_") || Entry.Name.starts_with("__stop_"))
      Out.Marks[Entry.Name] = Entry.Address;
    uint64_t End = SaturatingAdd<uint64_t>(Entry.Address,
                                           std::max<uint64_t>(S.st_size, 1));
    bool IsInGroup = Headers[sectionOf(Table, S)].sh_flags & SHF_GROUP;
    // gold gives the GOT's own symbol a size.
    if (S.getType() == STT_OBJECT && S.st_size &&
        Entry.Name != "_GLOBAL_OFFSET_TABLE_")
      Out.Variables.insert({Entry.Address, End});
    // All copies of a group are alike, but anything may replace a weak symbol.
    if (isObject() && S.getBinding() == STB_WEAK && !IsInGroup &&
        S.getType() != STT_FUNC)
      Out.ForeignData.insert({Entry.Address, End});
    if (Out.codeAt(Entry.Address).empty())
      continue;
    Entry.IsLinkedOnce = IsInGroup && S.getVisibility() == STV_HIDDEN;
    Entry.Size = S.st_size;
    Entry.IsLocal = S.getBinding() == STB_LOCAL;
    Entry.IsWeak = S.getBinding() == STB_WEAK;
    Entry.IsFunction = S.getType() == STT_FUNC ||
                       S.getType() == STT_GNU_IFUNC ||
                       (S.getType() == STT_NOTYPE && !Entry.IsLocal);
    Entry.IsExported =
        !Entry.IsLocal && (isObject() || Headers[Index].sh_type == SHT_DYNSYM);
    // A linker may list what it has hidden under whichever file came last.
    if (isObject() || (Entry.IsLocal && S.getVisibility() == STV_DEFAULT))
      Entry.File = Source;
    Out.Symbols.push_back(Entry);
  }
  return Error::success();
}

bool Loader::appliesToImage(const Shdr &Relocations) const {
  unsigned Into = Relocations.sh_info;
  return isObject() ? Into < Copies.size() && !Copies[Into].empty()
                    : Relocations.sh_flags & SHF_ALLOC;
}

Error Loader::relocate(const Shdr &Header) {
  unsigned Into = Header.sh_info;
  if (!appliesToImage(Header))
    return Error::success();
  SymbolTable Table;
  if (Error E = symbolTable(Header.sh_link).moveInto(Table))
    return E;
  std::vector<Rela> Entries;
  if (Header.sh_type == SHT_CREL) {
    auto Decoded = F.crels(Header);
    if (!Decoded)
      return Decoded.takeError();
    Entries = std::move(Decoded->second);
  } else {
    ArrayRef<Rela> InFile;
    if (Error E = F.relas(Header).moveInto(InFile))
      return E;
    Entries = InFile;
  }
  for (const Rela &R : Entries) {
    uint64_t Target = 0, Size = 0;
    if (unsigned Number = R.getSymbol(false)) {
      if (Number >= Table.Entries.size())
        return createStringError("a relocation names no symbol");
      const Sym &S = Table.Entries[Number];
      StringRef Name;
      if (Error E = S.getName(Table.Names).moveInto(Name))
        return E;
      // The dynamic linker may prefer another module's definition.
      bool IsOurs = isObject() && (sectionOf(Table, S) || S.isAbsolute()) &&
                    S.getType() != STT_GNU_IFUNC;
      Target = IsOurs ? addressOf(Table, S) : Linker.import(Name);
      if (!IsOurs && is_contained({STT_OBJECT, STT_TLS}, S.getType()))
        Out.ImportedData.insert(Target);
      if (!IsOurs && sectionOf(Table, S))
        Out.DefinedImports.insert(Target);
      Size = S.st_size;
    }
    Relocation Resolved = {R.getType(false), R.r_offset, R.r_addend, Target,
                           Size};
    if (!isObject())
      Linker.applyDynamic(Resolved);
    else if (Error E =
                 Linker.applyStatic(Resolved, Copies[Into], Addresses[Into],
                                    Headers[Into].sh_flags))
      return E;
  }
  return Error::success();
}

Error Loader::addPackedPointers(const Shdr &Header) {
  ArrayRef<File::Elf_Relr> Packed;
  if (Error E = F.relrs(Header).moveInto(Packed))
    return E;
  for (const File::Elf_Rel &R : F.decode_relrs(Packed))
    if (std::optional<uint64_t> Value = Out.read(R.r_offset, 8))
      Out.Pointers[R.r_offset] = *Value;
  return Error::success();
}

Error Loader::visit(unsigned Index) {
  const Shdr &Header = Headers[Index];
  switch (Header.sh_type) {
  case SHT_SYMTAB:
  case SHT_DYNSYM:
    return addSymbols(Index);
  case SHT_RELA:
  case SHT_CREL:
    return relocate(Header);
  case SHT_RELR:
    return addPackedPointers(Header);
  case SHT_REL:
    // A profile's call graph, which is for the linker, has these.
    if (!appliesToImage(Header))
      return Error::success();
    [[fallthrough]];
  case SHT_ANDROID_REL:
  case SHT_ANDROID_RELA:
  case SHT_ANDROID_RELR:
    return createStringError("its relocations are in an unsupported format");
  default:
    return Error::success();
  }
}

Error Loader::readAsDebugFile(bool WantsSymbols, const Segments &Program) {
  if (Error E = F.sections().moveInto(Headers))
    return E;
  Copies.resize(Headers.size());
  for (auto [Index, Header] : enumerate(Headers)) {
    if (const Section *S = Out.sectionAt(Header.sh_addr);
        (Header.sh_flags & SHF_EXECINSTR) && Header.sh_size &&
        (!S || S->Address != Header.sh_addr ||
         S->Bytes.size() != Header.sh_size))
      return createStringError("it describes other code");
    if (Header.sh_type == SHT_SYMTAB_SHNDX)
      ExtendedIndexSections[Header.sh_link] = Index;
    addDebugSection(Index);
  }
  for (auto [Index, Header] : enumerate(Headers))
    if (WantsSymbols && Header.sh_type == SHT_SYMTAB) {
      if (Error E = findStrayCode(Index, Program))
        return E;
      return addSymbols(Index);
    }
  return Error::success();
}

Error Loader::addDebugFile() {
  bool WantsSymbols = none_of(
      Headers, [](const Shdr &Header) { return Header.sh_type == SHT_SYMTAB; });
  Expected<File> Debug = File::create(Out.DebugFile->getBuffer());
  if (Error E = Debug
                    ? Loader(*Debug, Out).readAsDebugFile(WantsSymbols, Mapped)
                    : Debug.takeError())
    return createStringError("its debug file " +
                             Out.DebugFile->getBufferIdentifier() + ": " +
                             toString(std::move(E)));
  return Error::success();
}

Error Loader::run() {
  unsigned Type = F.getHeader().e_type;
  if (Type != ET_REL && Type != ET_EXEC && Type != ET_DYN)
    return createStringError("not an executable, a library or an object");
  Out.Kind = Type == ET_REL    ? ImageKind::Object
             : Type == ET_EXEC ? ImageKind::FixedAddress
                               : ImageKind::PositionIndependent;
  Out.Entry = isObject() ? 0 : uint64_t(F.getHeader().e_entry);
  if (Error E = F.sections().moveInto(Headers))
    return E;
  if (Headers.empty())
    return createStringError("it has no section headers; audit it before they "
                             "are removed");
  if (Error E = addSections())
    return E;
  if (Error E =
          isObject() ? Error::success() : Segments::read(F).moveInto(Mapped))
    return E;
  for (auto [Index, Header] : enumerate(Headers))
    if (Header.sh_type == SHT_SYMTAB || Header.sh_type == SHT_DYNSYM)
      if (Error E = findStrayCode(Index, Mapped))
        return E;
  if (Error E = isObject() ? Error::success() : Mapped.applyTo(Out, Headers))
    return E;
  for (unsigned Index = 0; Index != Headers.size(); ++Index)
    if (Error E = visit(Index))
      return E;
  // The dynamic symbols come first, as they do in a file that has both kinds.
  if (Error E = Out.DebugFile ? addDebugFile() : Error::success())
    return E;
  Out.BuildID = readBuildID(F);
  if (any_of(Headers,
             [this](const Shdr &Header) {
               return expectedToOptional(F.getSectionName(Header))
                   .value_or("")
                   .starts_with(".gnu.lto_");
             }) &&
      none_of(Out.Sections, [](const Section &S) { return S.IsCode; }))
    return createStringError("it holds GCC's LTO bytecode and no machine code; "
                             "audit the linked program");
  Linker.addGOT();
  return Error::success();
}

Expected<Image> loadImage(MemoryBufferRef Buffer,
                          std::unique_ptr<MemoryBuffer> Debug) {
  StringRef Bytes = Buffer.getBuffer();
  if (identify_magic(Bytes) == file_magic::bitcode)
    return createStringError("it holds LLVM bitcode and no machine code; audit "
                             "the linked program");
  if (!Bytes.starts_with(ElfMagic))
    return createStringError(Bytes.empty() ? "the file is empty"
                                           : "not an ELF file or an archive");
  Expected<File> F = File::create(Bytes);
  if (!F)
    return createStringError("the ELF header is cut short: " +
                             toString(F.takeError()));
  if (Bytes[EI_CLASS] != ELFCLASS64 || Bytes[EI_DATA] != ELFDATA2LSB ||
      F->getHeader().e_machine != EM_X86_64)
    return createStringError("not built for 64-bit x86-64, the only target");
  Image Loaded;
  Loaded.DebugFile = std::move(Debug);
  if (Error E = Loader(*F, Loaded).run())
    return E;
  return Loaded;
}

} // namespace fenceline::audit
