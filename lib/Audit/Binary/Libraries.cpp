// The orders of search are those of ld.so(8) and of musl's manual:
//
//   glibc: DT_RPATH, LD_LIBRARY_PATH, DT_RUNPATH, ld.so.cache, the defaults
//   musl:  LD_LIBRARY_PATH, either tag, the loader's own list of folders

#include "Audit/Binary/Libraries.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline::audit {

static std::string contentsOf(const Twine &Path) {
  auto File = MemoryBuffer::getFile(Path);
  return File ? (*File)->getBuffer().str() : "";
}

static std::vector<std::string> splitFolders(StringRef List,
                                             StringRef Origin = "") {
  SmallVector<StringRef> Parts;
  SplitString(List, Parts, ":\n");
  std::vector<std::string> Folders;
  for (StringRef Part : Parts)
    Folders.push_back(Part.consume_front("$ORIGIN") ||
                              Part.consume_front("${ORIGIN}")
                          ? (Origin + Part).str()
                          : Part.str());
  return Folders;
}

/// A loader passes over a library for another machine.
static bool isLoadable(const Twine &Path) {
  using Header = object::ELF64LE::Ehdr;
  if (!sys::fs::is_regular_file(Path))
    return false;
  auto Start = MemoryBuffer::getFileSlice(Path, sizeof(Header), 0);
  if (!Start)
    return false;
  const auto *H = reinterpret_cast<const Header *>((*Start)->getBufferStart());
  return H->checkMagic() && H->getFileClass() == ELF::ELFCLASS64 &&
         H->e_machine == ELF::EM_X86_64;
}

/// The format that ldconfig has written since glibc 2.32.
static std::vector<std::string> lookUpInCache(StringRef Name) {
  constexpr uint64_t CountAt = 20, HeaderSize = 48, EntrySize = 24;
  static const std::string Cache = contentsOf("/etc/ld.so.cache");
  std::vector<std::string> Found;
  size_t Start = Cache.find("glibc-ld.so.cache1.1");
  DataExtractor Data(StringRef(Cache).substr(Start), /*IsLittleEndian=*/true,
                     8);
  auto NumberAt = [&Data](uint64_t At) { return Data.getU32(&At); };
  auto TextAt = [&Data](uint64_t At) { return Data.getCStrRef(&At); };
  for (uint64_t N = 0, At = HeaderSize;
       N != NumberAt(CountAt) && Data.isValidOffset(At); ++N, At += EntrySize)
    if (StringRef Path = TextAt(NumberAt(At + 8));
        TextAt(NumberAt(At + 4)) == Name && isLoadable(Path))
      Found.push_back(Path.str());
  return Found;
}

LibrarySearch::LibrarySearch(StringRef Path, const Dependencies &Needs)
    : Loader(Needs.Loader) {
  // $ORIGIN is where the program really lies, but where a library was found.
  SmallString<128> Real;
  enter(sys::fs::real_path(Path, Real) ? Path : Real.str(), Needs);
}

LibrarySearch LibrarySearch::descend(StringRef Path,
                                     const Dependencies &Needs) const {
  LibrarySearch Below = *this;
  Below.enter(Path, Needs);
  return Below;
}

void LibrarySearch::enter(StringRef Path, const Dependencies &Needs) {
  StringRef Origin = sys::path::parent_path(Path);
  Own = splitFolders(Needs.OwnPath, Origin);
  std::vector<std::string> ForAll =
      Own.empty() ? splitFolders(Needs.InheritedPath, Origin)
      : isMusl()  ? Own
                  : std::vector<std::string>();
  Inherited.insert(Inherited.begin(), ForAll.begin(), ForAll.end());
}

bool LibrarySearch::isMusl() const {
  return sys::path::filename(Loader).starts_with("ld-musl-");
}

std::vector<std::string> LibrarySearch::listFolders() const {
  std::vector<std::string> Folders =
      splitFolders(StringRef(std::getenv("LD_LIBRARY_PATH")));
  if (!isMusl()) {
    if (Own.empty())
      Folders.insert(Folders.begin(), Inherited.begin(), Inherited.end());
    append_range(Folders, Own);
    return Folders;
  }
  append_range(Folders, Inherited);
  std::string List = (sys::path::parent_path(sys::path::parent_path(Loader)) +
                      "/etc/ld-musl-x86_64.path")
                         .str();
  append_range(Folders, splitFolders(sys::fs::exists(List)
                                         ? contentsOf(List)
                                         : "/lib:/usr/local/lib:/usr/lib"));
  return Folders;
}

std::vector<std::string> LibrarySearch::find(StringRef Name) const {
  std::vector<std::string> Found;
  auto Try = [&Found](const Twine &Path) {
    bool Exists = isLoadable(Path);
    if (Exists)
      Found.push_back(Path.str());
    return Exists;
  };
  auto TryIn = [&](StringRef Folder) {
    if (!isMusl())
      for (StringRef Level : {"v4", "v3", "v2"})
        Try(Folder + "/glibc-hwcaps/x86-64-" + Level + "/" + Name);
    return Try(Folder + "/" + Name);
  };
  // musl's loader is its C library too.
  bool IsLoader = isMusl() ? Name.starts_with("libc.")
                           : Name == sys::path::filename(Loader);
  if (IsLoader || Name.contains('/')) {
    Try(IsLoader ? StringRef(Loader) : Name);
    return Found;
  }
  if (any_of(listFolders(), TryIn) || isMusl())
    return Found;
  if (std::vector<std::string> Cached = lookUpInCache(Name); !Cached.empty())
    append_range(Found, Cached);
  else
    any_of(ArrayRef<StringRef>{"/lib/x86_64-linux-gnu",
                               "/usr/lib/x86_64-linux-gnu", "/lib64",
                               "/usr/lib64", "/lib", "/usr/lib"},
           TryIn);
  return Found;
}

} // namespace fenceline::audit
