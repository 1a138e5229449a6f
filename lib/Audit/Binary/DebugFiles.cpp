// Looks among the files of the audit, and then where GDB would:
//  1. by build ID, among those files;
//  2. by .gnu_debuglink, among them, beside the program, in .debug/ there, and
//     under /usr/lib/debug;
//  3. by build ID, in /usr/lib/debug/.build-id.

#include "Audit/Binary/DebugFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace llvm::ELF;

namespace fenceline::audit {

using File = object::ELF64LEFile;
using Shdr = File::Elf_Shdr;

static constexpr StringLiteral SystemFolder = "/usr/lib/debug";

// A damaged file is no debug file, and has none. The loader says what is wrong.

static std::optional<File> parse(StringRef Bytes) {
  if (!Bytes.starts_with("\177ELF\2\1"))
    return std::nullopt;
  return expectedToOptional(File::create(Bytes));
}

static ArrayRef<Shdr> sectionsOf(const File &F) {
  return expectedToOptional(F.sections()).value_or(ArrayRef<Shdr>());
}

static StringRef nameOf(const File &F, const Shdr &S) {
  return expectedToOptional(F.getSectionName(S)).value_or("");
}

static StringRef contentsOf(const File &F, const Shdr &S) {
  return toStringRef(expectedToOptional(F.getSectionContents(S))
                         .value_or(ArrayRef<uint8_t>()));
}

static const Shdr *sectionNamed(const File &F, StringRef Name) {
  for (const Shdr &S : sectionsOf(F))
    if (nameOf(F, S) == Name)
      return &S;
  return nullptr;
}

static std::unique_ptr<MemoryBuffer> open(const Twine &Path) {
  if (!sys::fs::is_regular_file(Path))
    return nullptr;
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  return Buffer ? std::move(*Buffer) : nullptr;
}

std::string readBuildID(const File &F) {
  for (const Shdr &S : sectionsOf(F))
    // After the two sizes: the type NT_GNU_BUILD_ID, and the owner.
    if (StringRef Note = S.sh_type == SHT_NOTE ? contentsOf(F, S) : "";
        Note.substr(8, 8) == StringRef("\3\0\0\0GNU\0", 8))
      return toHex(Note.substr(16, support::endian::read32le(Note.data() + 4)),
                   /*LowerCase=*/true);
  return {};
}

/// A program whose section headers deny its code still runs. There the code
/// lies before the sections that are not loaded. eu-strip leaves the segments
/// of a debug file as they were, so that they point at or past those sections.
static bool hidesCode(const File &F) {
  uint64_t FirstUnloaded = F.getBufSize();
  for (const Shdr &S : sectionsOf(F))
    if (!(S.sh_flags & SHF_ALLOC) && S.sh_size && S.sh_type != SHT_NOBITS)
      FirstUnloaded = std::min<uint64_t>(FirstUnloaded, S.sh_offset);
  auto Segments = expectedToOptional(F.program_headers());
  if (!Segments)
    return true;
  for (const File::Elf_Phdr &P : *Segments)
    for (const Shdr &S : sectionsOf(F))
      if (uint64_t Offset = S.sh_addr - P.p_vaddr;
          P.p_type == PT_LOAD && (S.sh_flags & SHF_EXECINSTR) &&
          Offset < P.p_filesz && P.p_offset + Offset < FirstUnloaded)
        return true;
  return false;
}

/// Of all that would be loaded, only the notes are left. The files of dwz and
/// of -gsplit-dwarf have not even those.
static bool isDebugFile(const File &F) {
  bool HasLostCode = false, HasDWARF = false;
  for (const Shdr &S : sectionsOf(F)) {
    bool IsCode = S.sh_flags & SHF_EXECINSTR;
    if ((S.sh_flags & SHF_ALLOC) && S.sh_type != SHT_NOBITS &&
        (S.sh_type != SHT_NOTE || IsCode))
      return false;
    HasLostCode |= IsCode;
    HasDWARF |= nameOf(F, S).starts_with(".debug_");
  }
  return (HasLostCode || (HasDWARF && F.getHeader().e_type == ET_REL)) &&
         !hidesCode(F);
}

bool DebugFiles::take(StringRef Path) {
  std::unique_ptr<MemoryBuffer> Bytes = open(Path);
  std::optional<File> F = Bytes ? parse(Bytes->getBuffer()) : std::nullopt;
  if (!F || !isDebugFile(*F))
    return false;
  if (std::string ID = readBuildID(*F); !ID.empty())
    ByID[ID].push_back(Path.str());
  ByName[sys::path::filename(Path)].push_back(Path.str());
  return true;
}

namespace {
/// What .gnu_debuglink holds. The name is empty if there is none.
struct DebugLink {
  StringRef Name;
  uint32_t Checksum = 0;
};
} // namespace

static DebugLink readDebugLink(const File &F) {
  const Shdr *S = sectionNamed(F, ".gnu_debuglink");
  StringRef Bytes = S ? contentsOf(F, *S) : "";
  StringRef Name = Bytes.split('\0').first;
  StringRef Checksum = Bytes.substr(alignTo(Name.size() + 1, 4));
  if (Checksum.size() < 4)
    return {};
  return {sys::path::filename(Name),
          support::endian::read32le(Checksum.data())};
}

std::unique_ptr<MemoryBuffer> DebugFiles::find(MemoryBufferRef Program,
                                               std::string &Stale) const {
  std::optional<File> F = parse(Program.getBuffer());
  if (!F || F->getHeader().e_type == ET_REL ||
      (sectionNamed(*F, ".symtab") && sectionNamed(*F, ".debug_line")))
    return nullptr;
  std::string ID = readBuildID(*F);
  std::vector<std::string> Paths = ByID.lookup(ID);
  DebugLink Link = readDebugLink(*F);
  if (SmallString<0> Folder;
      !Link.Name.empty() &&
      !sys::fs::real_path(Program.getBufferIdentifier(), Folder)) {
    sys::path::remove_filename(Folder);
    append_range(Paths, ByName.lookup(Link.Name));
    Paths.push_back((Folder + "/" + Link.Name).str());
    Paths.push_back((Folder + "/.debug/" + Link.Name).str());
    Paths.push_back((SystemFolder + Folder + "/" + Link.Name).str());
  }
  if (!ID.empty())
    Paths.push_back((SystemFolder + "/.build-id/" + ID.substr(0, 2) + "/" +
                     ID.substr(2) + ".debug")
                        .str());

  for (const std::string &Path : Paths) {
    std::unique_ptr<MemoryBuffer> Bytes = open(Path);
    std::optional<File> Debug =
        Bytes ? parse(Bytes->getBuffer()) : std::nullopt;
    // A link may give the program's own name, for a file in another folder.
    if (!Debug || Bytes->getBuffer() == Program.getBuffer())
      continue;
    if (ID.empty()
            ? crc32(arrayRefFromStringRef(Bytes->getBuffer())) == Link.Checksum
            : readBuildID(*Debug) == ID)
      return Bytes;
    if (Stale.empty())
      Stale = Path;
  }
  return nullptr;
}

} // namespace fenceline::audit
