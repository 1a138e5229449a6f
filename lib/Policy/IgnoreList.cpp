// Parses ignore lists, and matches their patterns with names and paths.
//
// llvm::SpecialCaseList has nearly this format, but would take these lines
// without an error and then not apply them:
//
//     [slh|seses]            '|' is no alternative in its globs
//     fun:Key::operator==    its category starts at the first '='
//     fun: parse             the space is part of its pattern
//     fun:parse=santize      it takes any word for a category
//
// It also reports one matching line, where the audit needs them all to tell
// which lines match nothing.

#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "Policy/Symbols.h"
#include "Policy/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline {

/// The limit on the expansions of one pattern's braces.
static constexpr size_t MostAlternatives = 1024;

static constexpr StringLiteral KeepCategory = "sanitize";
static constexpr StringLiteral OnCategory = "on";

/// Sections that only the audit acts on.
static constexpr StringLiteral AuditSections[] = {
    "lvi",
    "kernel-entry",
#define RULE(Name, ID, Problem, Fix) ID,
#include "Policy/Rules.def"
#undef RULE
};

std::vector<std::string> ignoreListsIn(StringRef List) {
  std::vector<std::string> Paths;
  for (StringRef Item : splitSelection(List))
    if (Item.split('=').first == IgnoreListItem)
      Paths.push_back(Item.split('=').second.str());
  return Paths;
}

static bool takesCategory(const Mitigation &M, StringRef Category) {
  return Category == KeepCategory || Category == OnCategory ||
         (M.Levels.size() > 1 && is_contained(M.Levels, Category));
}

static bool isCategory(StringRef Word) {
  return any_of(allMitigations(),
                [Word](const Mitigation &M) { return takesCategory(M, Word); });
}

bool IgnoreLine::isAbout(StringRef Topic) const {
  // In the section of two mitigations, a level belongs to only one.
  for (const Mitigation &M : allMitigations())
    if (M.Name == Topic.split('=').first && !Category.empty() &&
        !takesCategory(M, Category))
      return false;
  return Section.empty() || any_of(Section, [Topic](const GlobPattern &Name) {
           return Name.match(Topic);
         });
}

static bool namesSomeTopic(const GlobPattern &Pattern) {
  for (const Mitigation &M : allMitigations())
    for (StringRef Level : M.Levels)
      if (Pattern.match(M.Name) || Pattern.match((M.Name + "=" + Level).str()))
        return true;
  return any_of(AuditSections, [&](StringRef ID) { return Pattern.match(ID); });
}

static Error readHeading(StringRef Names, std::vector<GlobPattern> &Section) {
  Section.clear();
  SmallVector<StringRef> Parts;
  Names.split(Parts, '|');
  for (StringRef Name : Parts) {
    if (Error E = GlobPattern::create(Name.trim(), MostAlternatives)
                      .moveInto(Section.emplace_back()))
      return E;
    if (!namesSomeTopic(Section.back()))
      return createStringError(
          "unknown section " + quoted(Name.trim()) + "; " +
          toString(expectedOneOf(to_vector(map_range(
              allMitigations(), [](auto &M) { return StringRef(M.Name); })))));
  }
  return Error::success();
}

/// Takes the category off \p Glob. An '=' may also belong to the pattern: in
/// the name of a C++ operator, or in a folder or a file's stem.
static Expected<StringRef> takeCategory(StringRef &Glob, bool IsPath) {
  auto [Before, Last] = Glob.rsplit('=');
  StringRef Category;
  if (isCategory(Last.trim())) {
    Glob = Before.rtrim();
    Category = Last.trim();
  }
  std::tie(Before, Last) = Glob.rsplit('=');
  bool IsInPattern = IsPath
                         ? Last.find_first_of("/.") != StringRef::npos
                         : Before.rtrim("=!<>+-*/%&|^\\").ends_with("operator");
  if (Glob.contains('=') && !IsInPattern)
    return createStringError(
        "unknown category " + quoted(Last.trim()) +
        "; after '=' write sanitize, on or a level, and in a pattern write '?' "
        "for '='");
  return Category;
}

static Error checkCategory(const IgnoreLine &Line) {
  if (Line.Category.empty() || Line.Category == KeepCategory ||
      (!Line.Section.empty() &&
       any_of(allMitigations(),
              [&](const Mitigation &M) { return Line.isAbout(M.Name); })))
    return Error::success();
  return createStringError("'=" + Line.Category + "' must be in the section " +
                           "of the mitigation that it turns on");
}

Error IgnoreLists::addLine(StringRef Text, const Twine &Where,
                           std::vector<GlobPattern> &Section) {
  if (Text.starts_with("#!special-case-list-v1"))
    return createStringError("regular expressions are not supported; drop "
                             "this line and write globs");
  if (Text.empty() || Text.starts_with("#"))
    return Error::success();
  if (Text.starts_with("[") && Text.ends_with("]"))
    return readHeading(Text.drop_front().drop_back(), Section);

  StringRef Kind = Text.split(':').first.trim();
  StringRef Glob = Text.split(':').second.trim();
  Index *Into = Kind == "fun"      ? &Functions
                : Kind == "src"    ? &Sources
                : Kind == "obj"    ? &Objects
                : Kind == "global" ? &Variables
                                   : nullptr;
  if (!Into || Glob.empty() || Glob.starts_with("="))
    return createStringError("expected fun:, src: or obj: and a pattern, or a "
                             "[section]; or global: under [vault-static]");
  if (Text.contains(" #") || Text.contains("\t#"))
    return createStringError("a comment needs a line of its own");
  bool IsPath = Into == &Sources || Into == &Objects;
  IgnoreLine Line = {{}, Section, {}, (Where + Text).str(), Text};
  if (Error E = takeCategory(Glob, IsPath).moveInto(Line.Category))
    return E;
  if (Line.namesVariables() &&
      (Section.empty() || !Line.isAbout("vault-static") ||
       !Line.Category.empty()))
    return createStringError(
        "global: belongs under [vault-static], and takes no category");
  if (IsPath)
    Glob = sys::path::remove_leading_dotslash(Glob);
  if (Error E =
          GlobPattern::create(Glob, MostAlternatives).moveInto(Line.Pattern))
    return E;
  if (Error E = checkCategory(Line))
    return E;
  if (Glob.find_first_of("*?[{\\") == StringRef::npos)
    Into->Literal[Glob].push_back(Lines.size());
  else
    Into->Wild.push_back(Lines.size());
  Lines.push_back(std::move(Line));
  return Error::success();
}

Expected<IgnoreLists> IgnoreLists::read(ArrayRef<std::string> Paths) {
  IgnoreLists Result;
  for (const std::string &Path : Paths) {
    if (Error E = readText(Path).moveInto(Result.Texts.emplace_back()))
      return createStringError("cannot read the ignore list " +
                               toString(std::move(E)));
    std::vector<GlobPattern> Section;
    unsigned Number = 0;
    for (StringRef Line : split(Result.Texts.back(), '\n')) {
      std::string Where = Path + ":" + utostr(++Number) + ": ";
      if (Error E = Result.addLine(Line.trim(), Where, Section))
        return createStringError(Where + toString(std::move(E)));
    }
  }
  return Result;
}

void IgnoreLists::lookUp(const Index &In, StringRef Name,
                         SmallVectorImpl<unsigned> &Found) const {
  append_range(Found, In.Literal.lookup(Name));
  for (unsigned N : In.Wild)
    if (Lines[N].Pattern.match(Name))
      Found.push_back(N);
}

bool IgnoreLists::isPublicVariable(StringRef Symbol) const {
  if (Variables.Literal.empty() && Variables.Wild.empty())
    return false;
  SmallVector<unsigned> Found;
  lookUp(Variables, Symbol, Found);
  lookUp(Variables, demangle(Symbol), Found);
  return !Found.empty();
}

SmallVector<unsigned> IgnoreLists::match(const CodeNames &Code) const {
  SmallVector<unsigned> Found;
  // A pattern may name any trailing part of a path.
  auto LookUpPaths = [&](const Index &In, ArrayRef<StringRef> Paths) {
    for (StringRef Path : Paths)
      for (; !Path.empty(); Path = Path.split('/').second)
        lookUp(In, Path, Found);
  };
  for (StringRef Name : Code.Functions)
    lookUp(Functions, Name, Found);
  LookUpPaths(Sources, Code.Sources);
  LookUpPaths(Objects, Code.Objects);
  sort(Found);
  return Found;
}

std::string IgnoreLists::textForSource(StringRef OwnName) const {
  SmallVector<unsigned> Found = match({{}, {OwnName}, {}});
  std::string Result;
  StringRef Rest = Texts.front();
  for (auto [N, Line] : enumerate(Lines)) {
    if (!Line.Text.starts_with("src"))
      continue;
    size_t Before = Line.Text.data() - Rest.data();
    Result += Rest.take_front(Before);
    if (binary_search(Found, N))
      Result +=
          Line.Category.empty() ? "src:*" : "src:*=" + Line.Category.str();
    Rest = Rest.drop_front(Before + Line.Text.size());
  }
  return Result + Rest.str();
}

static std::string editFor(const Mitigation &M, StringRef Category) {
  if (Category == KeepCategory)
    return "";
  if (Category.empty())
    return "no-" + M.Name.str();
  return M.Name.str() + (Category == OnCategory ? "" : "=" + Category.str());
}

std::string IgnoreLists::editsFor(StringRef Symbol,
                                  StringRef SourceFile) const {
  if (Lines.empty())
    return "";
  SmallVector<unsigned> Found = match(
      {{Symbol, readableName(Symbol), demangle(Symbol)}, {SourceFile}, {}});
  SmallVector<std::string> Edits;
  for (const Mitigation &M : allMitigations()) {
    std::string &Edit = Edits.emplace_back();
    for (unsigned N : Found)
      if (Lines[N].isAbout(M.Name))
        Edit = editFor(M, Lines[N].Category);
  }
  erase(Edits, "");
  return join(Edits, ",");
}

Expected<Policy> IgnoreLists::policyForFile(StringRef Selection,
                                            StringRef SourceFile) const {
  Expected<std::string> List =
      editSelection(Selection, editsFor("", SourceFile));
  return List ? parseSelection(*List) : List.takeError();
}

} // namespace fenceline
