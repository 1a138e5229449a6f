// The order in which glibc's loader takes files: preloaded ones first, and then
// breadth first. It matters, since the first file to get a name keeps it.
//
// Where the CPU decides between files, each is followed. What only some of them
// load settles no name for the others.

#include "Audit/Binary/GlibcSearch.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include <list>
#include <map>

using namespace llvm;
namespace fs = sys::fs;

namespace fenceline::audit {

using Kind = Dependencies::Kind;
using Purpose = GlibcSearch::Purpose;

/// In how many ways one file is followed.
static constexpr size_t MostWays = 64;

namespace {
/// Files that know each other's names. An auditor gets one of its own.
class Namespace {
public:
  Namespace(const Launch &Start, const GlibcSearch &Search,
            const Requester &Program, LoadedFiles &Out);

  /// Takes the program's own libraries before those of any other file.
  void addProgram();
  /// The loader goes on without one that it does not find.
  void addExtra(StringRef Name, Purpose For) {
    load({Name.str()}, Program, Kind::Needed, For);
  }
  void finish();

private:
  struct Known {
    std::string Path;
    bool IsCertain;
  };
  struct Ways {
    bool IsCertain = false;
    std::vector<Places> Inherited;
  };

  void learn(StringRef Name, const Known &File);
  void enter(const std::string &Path, const Requester &By, bool IsCertain,
             Kind Tag);
  bool load(const Place &Name, const Requester &By, Kind Tag, Purpose For);

  const GlibcSearch &Search;
  const Requester &Program;
  LoadedFiles &Out;
  /// A filter's libraries take their turn straight after the filter.
  std::list<Requester> Work, Filtees;
  StringMap<Known> Names;
  std::map<fs::UniqueID, Ways> Entered;
};
} // namespace

/// Adds the file's own DT_RPATH to those that it has from above.
static void inherit(Requester &File, const Places &Above,
                    const GlibcSearch &Search) {
  Places All = File.Needs.RunPath
                   ? Places()
                   : Search.listFolders(File.Needs.RPath.value_or(""), File);
  append_range(All, Above);
  for (const Place &Folder : All)
    if (!is_contained(File.Inherited, Folder))
      File.Inherited.push_back(Folder);
}

Namespace::Namespace(const Launch &Start, const GlibcSearch &Search,
                     const Requester &Program, LoadedFiles &Out)
    : Search(Search), Program(Program), Out(Out) {
  learn(Start.Loader, {Start.Loader, true});
  if (std::optional<Dependencies> Needs = readDependencies(Start.Loader))
    learn(Needs->OwnName, {Start.Loader, true});
}

void Namespace::learn(StringRef Name, const Known &File) {
  if (auto [Entry, IsNew] = Names.try_emplace(Name, File);
      !Entry->second.IsCertain)
    Entry->second = File;
}

void Namespace::addProgram() {
  Work.push_back(Program);
  learn(Program.Needs.OwnName, {Program.Path, true});
}

void Namespace::enter(const std::string &Path, const Requester &By,
                      bool IsCertain, Kind Tag) {
  std::optional<Dependencies> Needs = readDependencies(Path);
  fs::UniqueID Identity;
  if (!Needs || fs::getUniqueID(Path, Identity))
    return;
  learn(Needs->OwnName, {Path, IsCertain});
  SmallString<128> Origin(folderOf(Path));
  if (std::error_code Problem = fs::make_absolute(Origin))
    Out.Doubts.insert(Path + ": " + Problem.message());
  Requester File = {Path, Origin.str().str(), *Needs};
  inherit(File, By.Inherited, Search);

  Ways &Before = Entered[Identity];
  if (Before.IsCertain)
    return;
  // A file that some CPUs have loaded already may have inherited other folders
  // there, so this way of loading it is not certain.
  File.IsCertain = IsCertain && Before.Inherited.empty();
  Before.IsCertain = IsCertain;
  Places Way = File.Inherited;
  if (SmallString<128> Real; !fs::real_path(Origin, Real))
    Way.push_back({Real.str().str()});
  if (is_contained(Before.Inherited, Way))
    return;
  if (Before.Inherited.size() == MostWays) {
    Out.Doubts.insert(Path + " may be loaded in too many ways");
    return;
  }
  Before.Inherited.push_back(Way);
  (Tag == Kind::Needed ? Work : Filtees).push_back(std::move(File));
}

bool Namespace::load(const Place &Name, const Requester &By, Kind Tag,
                     Purpose For) {
  auto Before = Names.find(Name.Path);
  bool MayBeLoaded = Before != Names.end();
  if (MayBeLoaded)
    Out.Found.emplace_back(Name.Path, Before->second.Path);
  // The kernel has mapped the vDSO.
  if ((MayBeLoaded && Before->second.IsCertain) ||
      Name.Path == "linux-vdso.so.1")
    return true;
  std::vector<std::string> Files = Search.find(Name.Path, By, Program, For);
  bool IsAsked = By.IsCertain && Name.IsCertain;
  for (const std::string &Path : Files) {
    Out.Found.emplace_back(Name.Path, Path);
    // A name that has to be found is found on every CPU, or nothing runs.
    learn(Name.Path, {Path, IsAsked});
    enter(Path, By, IsAsked && !MayBeLoaded && Files.size() == 1, Tag);
  }
  return MayBeLoaded || !Files.empty();
}

void Namespace::finish() {
  while (!Work.empty()) {
    Requester By = std::move(Work.front());
    Work.pop_front();
    for (const auto &[Name, Tag] : By.Needs.Libraries) {
      bool IsFound = false;
      for (const Place &Expanded : Search.expand(Name, By))
        IsFound |= load(Expanded, By, Tag, Purpose::Library);
      if (!IsFound && Tag != Kind::Auxiliary)
        Out.Missing.emplace(Name, By.Path);
    }
    Work.splice(Work.begin(), Filtees);
  }
}

/// The names in the variable \p Name that the loader would use.
static SmallVector<StringRef> listFromEnvironment(const Launch &Start,
                                                  const char *Name,
                                                  StringRef Separators) {
  SmallVector<StringRef> All = splitList(std::getenv(Name), Separators);
  erase_if(All, [&](StringRef Entry) {
    return Start.IsSecure && Entry.contains('/');
  });
  return All;
}

static void addAuditors(const Launch &Start, const GlibcSearch &Search,
                        const Requester &Program, LoadedFiles &Out) {
  SmallVector<StringRef> Auditors = listFromEnvironment(Start, "LD_AUDIT", ":");
  for (StringRef List : Start.Needs.Auditors)
    append_range(Auditors, splitList(List, ":"));
  // Whether the program's DT_RUNPATH serves depends on glibc's version.
  Requester Early = Program;
  Early.Inherited =
      Search.listFolders(Start.Needs.RunPath.value_or(""), Program);
  Early.Needs.RunPath.reset();
  Requester Late = Early;
  Late.Inherited = Program.Inherited;
  for (StringRef Name : Auditors)
    for (const Requester *By : {&Early, &Late}) {
      size_t First = Out.Found.size();
      Namespace Own(Start, Search, *By, Out);
      Own.addExtra(Name, Purpose::Auditor);
      Own.finish();
      for (const auto &[Asked, Path] : drop_begin(Out.Found, First))
        if (Path != Start.Loader &&
            StringRef(contentsOf(Path).value_or("")).contains("la_objsearch"))
          Out.Doubts.insert("the auditor " + Path + " may redirect any search");
    }
}

void followGlibc(const Launch &Start, LoadedFiles &Out) {
  GlibcSearch Search(Start, Out);
  Requester Program = {Start.Path, Start.Origin, Start.Needs};
  Program.IsProgram = Out.IsProgram;
  inherit(Program, {}, Search);
  Namespace Main(Start, Search, Program, Out);
  Main.addProgram();
  if (Out.IsProgram) {
    addAuditors(Start, Search, Program, Out);
    for (StringRef Name : listFromEnvironment(Start, "LD_PRELOAD", ": "))
      Main.addExtra(Name, Purpose::Preload);
    const std::string &File = Search.Setup.PreloadFile;
    std::optional<std::string> List = contentsOf(File);
    if (!List && fs::exists(File))
      Out.Doubts.insert(File + " cannot be read");
    for (StringRef Line : splitList(List ? StringRef(*List) : "", "\n"))
      for (StringRef Name : splitList(Line.split('#').first, ": \t"))
        Main.addExtra(Name, Purpose::Preload);
  }
  Main.finish();
}

} // namespace fenceline::audit
