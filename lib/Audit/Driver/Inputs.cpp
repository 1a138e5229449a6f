// Walks folders, and the libraries that each program loads.

#include "Audit/Driver/Inputs.h"
#include "Audit/Binary/Libraries.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"
#include <deque>

using namespace llvm;
namespace fs = sys::fs;

namespace fenceline::audit {

/// A file that cannot be read counts, so that it is reported.
static bool holdsCode(StringRef Path) {
  file_magic Kind;
  return fs::is_regular_file(Path) &&
         (identify_magic(Path, Kind) ||
          is_contained({file_magic::archive, file_magic::elf_relocatable,
                        file_magic::elf_executable,
                        file_magic::elf_shared_object},
                       file_magic::Impl(Kind)));
}

Expected<std::vector<std::string>> expandFolders(ArrayRef<std::string> Paths) {
  std::vector<std::string> Files;
  for (const std::string &Path : Paths) {
    if (!fs::is_directory(Path)) {
      Files.push_back(Path);
      continue;
    }
    std::set<std::string> Below;
    std::error_code Problem;
    for (fs::recursive_directory_iterator
             Entry(Path, Problem, /*follow_symlinks=*/false),
         End;
         Entry != End && !Problem; Entry.increment(Problem))
      if (holdsCode(Entry->path()))
        Below.insert(Entry->path());
    if (Problem)
      return createFileError(Path, Problem);
    if (Below.empty())
      return createStringError(Path +
                               ": the folder has no ELF file or archive");
    append_range(Files, Below);
  }
  return Files;
}

const Dependencies &FileWalk::add(StringRef Path) {
  fs::UniqueID Identity;
  if (fs::getUniqueID(Path, Identity)) {
    AddFile(Path);
    return Nothing;
  }
  auto [Known, IsNew] = Seen.try_emplace(Identity);
  if (IsNew)
    Known->second = AddFile(Path);
  return Known->second;
}

void FileWalk::addWithLibraries(StringRef Path) {
  struct Step {
    std::string Path;
    const Dependencies &Needs;
    LibrarySearch Search;
  };
  const Dependencies &First = add(Path);
  bool IsProgram = !First.Loader.empty();
  // Breadth first, as a loader goes: the first file to get a name keeps it.
  std::deque<Step> Work = {{Path.str(), First, {Path, First}}};
  StringSet<> Loaded = {First.OwnName};
  for (; !Work.empty(); Work.pop_front()) {
    const Step &S = Work.front();
    std::vector<std::string> Names = S.Needs.Libraries;
    if (&S.Needs == &First && IsProgram)
      Names.push_back(First.Loader);
    for (const std::string &Name : Names) {
      if (!Loaded.insert(Name).second)
        continue;
      std::vector<std::string> Found = S.Search.find(Name);
      if (Found.empty()) {
        std::string Message =
            printable(S.Path + ": its library " + Name +
                      " was not found; put its folder in LD_LIBRARY_PATH");
        if (IsProgram)
          Out.Errors.push_back(Message);
        else
          MissedByLibraries.emplace_back(Name, Message);
        continue;
      }
      A.countAsChecked(Name);
      if (IsProgram)
        LoadedByPrograms.insert(Name);
      for (const std::string &Library : Found) {
        const Dependencies &Needs = add(Library);
        Work.push_back({Library, Needs, S.Search.descend(Library, Needs)});
      }
    }
  }
}

void FileWalk::finish() {
  for (const auto &[Name, Message] : MissedByLibraries)
    if (!LoadedByPrograms.count(Name))
      Out.Errors.push_back(Message);
}

} // namespace fenceline::audit
