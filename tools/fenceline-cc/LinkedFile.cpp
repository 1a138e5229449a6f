// Reads the headers of a linked ELF file, and searches its code.

#include "LinkedFile.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"
#include <cstring>
#include <vector>

using namespace llvm;
using namespace llvm::ELF;

namespace fenceline {

namespace {
class LinkedFile {
public:
  explicit LinkedFile(StringRef Path);

  std::vector<StringRef> codeSegments() const;
  std::vector<StringRef> codeSections() const;
  /// The missing DT_PLTGOT, and its offset in the file.
  std::optional<std::pair<Elf64_Dyn, uint64_t>> findMissingGOTTag() const;

private:
  std::vector<Elf64_Phdr> segments() const {
    return readTable<Elf64_Phdr>(Header.e_phoff, Header.e_phnum);
  }
  template <typename T> std::optional<T> readAt(uint64_t Address) const {
    for (const Elf64_Phdr &S : segments())
      if (S.p_type == PT_LOAD && Address - S.p_vaddr < S.p_filesz)
        for (const T &Found : readTable<T>(Address - S.p_vaddr + S.p_offset, 1))
          return Found;
    return std::nullopt;
  }
  /// Empty if the file is too short.
  template <typename T>
  std::vector<T> readTable(uint64_t Offset, size_t Count) const {
    StringRef Part = Bytes.substr(Offset, Count * sizeof(T));
    std::vector<T> Table(Part.size() == Count * sizeof(T) ? Count : 0);
    if (!Table.empty())
      std::memcpy(Table.data(), Part.data(), Part.size());
    return Table;
  }

  std::unique_ptr<MemoryBuffer> Buffer;
  StringRef Bytes;
  /// Zeros for any other kind of file.
  Elf64_Ehdr Header = {};
};
} // namespace

LinkedFile::LinkedFile(StringRef Path) {
  if (auto Read = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                        /*RequiresNullTerminator=*/false)) {
    Buffer = std::move(*Read);
    Bytes = Buffer->getBuffer();
  }
  for (const Elf64_Ehdr &First : readTable<Elf64_Ehdr>(0, 1))
    if (First.checkMagic() && First.getFileClass() == ELFCLASS64 &&
        First.e_machine == EM_X86_64 &&
        (First.e_type == ET_EXEC || First.e_type == ET_DYN))
      Header = First;
}

std::vector<StringRef> LinkedFile::codeSegments() const {
  std::vector<StringRef> Code;
  for (const Elf64_Phdr &S : segments())
    if (S.p_type == PT_LOAD && (S.p_flags & PF_X))
      Code.push_back(Bytes.substr(S.p_offset, S.p_filesz));
  return Code;
}

std::vector<StringRef> LinkedFile::codeSections() const {
  std::vector<StringRef> Code;
  for (const auto &S : readTable<Elf64_Shdr>(Header.e_shoff, Header.e_shnum))
    if (S.sh_flags & SHF_EXECINSTR)
      Code.push_back(Bytes.substr(S.sh_offset, S.sh_size));
  return Code;
}

std::optional<std::pair<Elf64_Dyn, uint64_t>>
LinkedFile::findMissingGOTTag() const {
  std::vector<Elf64_Phdr> All = segments();
  auto Dynamic = find_if(All, [](auto &S) { return S.p_type == PT_DYNAMIC; });
  if (Dynamic == All.end())
    return std::nullopt;
  auto Tags = readTable<Elf64_Dyn>(Dynamic->p_offset,
                                   Dynamic->p_filesz / sizeof(Elf64_Dyn));
  auto Find = [&](int64_t Tag) {
    return find_if(Tags, [Tag](auto &Entry) { return Entry.d_tag == Tag; });
  };
  auto Relocations = Find(DT_JMPREL), End = Find(DT_NULL);
  if (Relocations == Tags.end() || Find(DT_PLTGOT) != Tags.end() ||
      Tags.end() - End < 2)
    return std::nullopt;
  // The descriptors follow the table's three reserved words, of which the first
  // has the address of the tags.
  constexpr uint64_t Reserved = 3 * sizeof(uint64_t);
  uint64_t First = UINT64_MAX;
  auto Size = Find(DT_PLTRELSZ);
  for (uint64_t At = 0; Size != Tags.end() && At < Size->d_un.d_val;
       At += sizeof(Elf64_Rela))
    if (auto Entry = readAt<Elf64_Rela>(Relocations->d_un.d_ptr + At))
      First = std::min(First, Entry->r_offset);
  if (readAt<uint64_t>(First - Reserved) != Dynamic->p_vaddr)
    return std::nullopt;
  return {{{DT_PLTGOT, {First - Reserved}},
           Dynamic->p_offset + (End - Tags.begin()) * sizeof(Elf64_Dyn)}};
}

Error addMissingGOTTag(StringRef Path) {
  auto Missing = LinkedFile(Path).findMissingGOTTag();
  if (!Missing)
    return Error::success();
  std::error_code Code;
  raw_fd_ostream File(Path, Code, sys::fs::CD_OpenExisting);
  if (Code)
    return createFileError(Path, Code);
  auto [Tag, Offset] = *Missing;
  File.seek(Offset);
  File.write(reinterpret_cast<const char *>(&Tag), sizeof Tag);
  return Error::success();
}

/// Every release's gate has `lfence; rdpkru`, which no strip removes.
bool mayHaveGate(StringRef Path) {
  constexpr StringLiteral Opening = "\x0f\xae\xe8\x0f\x01\xee";
  LinkedFile File(Path);
  return any_of(File.codeSegments(), [Opening](StringRef Code) {
    return memmem(Code.data(), Code.size(), Opening.data(), Opening.size());
  });
}

bool haveSameCode(StringRef Path, StringRef OtherPath) {
  LinkedFile One(Path), Other(OtherPath);
  std::vector<StringRef> Code = One.codeSections();
  return !Code.empty() && Code == Other.codeSections();
}

} // namespace fenceline
