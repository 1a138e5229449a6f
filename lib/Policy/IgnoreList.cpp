// LLVM's SpecialCaseList does the matching. It skips what it does not know, so
// each line is checked first: a slip must not leave a function open in silence.

#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "Policy/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace fenceline {

/// SpecialCaseList's own limit on the expansions of one pattern's braces.
static constexpr size_t MostAlternatives = 1024;

static constexpr StringLiteral KeepCategory = "sanitize";
static constexpr StringLiteral OnCategory = "on";

/// Sections that only the audit acts on.
static constexpr StringLiteral AuditSections[] = {
    "lvi",
#define RULE(Name, ID, Problem, Fix) ID,
#include "Audit/Checks/Rules.def"
#undef RULE
};

std::vector<std::string> ignoreListsIn(StringRef List) {
  std::vector<std::string> Paths;
  for (StringRef Item : splitSelection(List))
    if (Item.split('=').first == IgnoreListItem)
      Paths.push_back(Item.split('=').second.str());
  return Paths;
}

static SmallVector<StringRef> categoriesOf(const Mitigation &M) {
  SmallVector<StringRef> Categories = {KeepCategory, OnCategory};
  if (M.Levels.size() > 1)
    append_range(Categories, M.Levels);
  return Categories;
}

bool isOptIn(StringRef Category) {
  return any_of(allMitigations(), [Category](const Mitigation &M) {
    return is_contained(categoriesOf(M), Category);
  });
}

namespace {
/// Checks a list and spells it as SpecialCaseList wants, line for line.
class LineChecker {
public:
  Expected<std::string> check(StringRef Line);

private:
  Expected<std::string> checkSection(StringRef Names);
  Error checkCategory(StringRef Category) const;

  /// The mitigations that the current section names; none before the first.
  std::optional<SmallVector<const Mitigation *>> Section;
};
} // namespace

static bool matchesAuditSection(const GlobPattern &Pattern) {
  for (const Mitigation &M : allMitigations())
    for (StringRef Level : M.Levels)
      if (Pattern.match((M.Name + "=" + Level).str()))
        return true;
  return any_of(AuditSections, [&](StringRef ID) { return Pattern.match(ID); });
}

Expected<std::string> LineChecker::checkSection(StringRef Names) {
  Section.emplace();
  for (StringRef Name : split(Names, '|')) {
    Expected<GlobPattern> Pattern =
        GlobPattern::create(Name.trim(), MostAlternatives);
    if (!Pattern)
      return Pattern.takeError();
    bool IsKnown = matchesAuditSection(*Pattern);
    SmallVector<StringRef> Choices;
    for (const Mitigation &M : allMitigations()) {
      Choices.push_back(M.Name);
      if (Pattern->match(M.Name)) {
        Section->push_back(&M);
        IsKnown = true;
      }
    }
    if (!IsKnown)
      return createStringError("unknown section " + quoted(Name.trim()) + "; " +
                               toString(expectedOneOf(Choices)));
  }
  std::string Header = "[{none";
  for (const Mitigation *M : *Section)
    Header += "," + M->Name.str();
  return Header + ",none}]";
}

Error LineChecker::checkCategory(StringRef Category) const {
  if (Category == KeepCategory)
    return Error::success();
  if (!isOptIn(Category))
    return createStringError(
        "unknown category " + quoted(Category) +
        "; after '=' write sanitize, on or a level, and in a pattern write '?' "
        "for '='");
  auto Takes = [Category](const Mitigation *M) {
    return is_contained(categoriesOf(*M), Category);
  };
  if (Section && any_of(*Section, Takes))
    return Error::success();
  return createStringError("'=" + Category + "' must be in the section of " +
                           "the mitigation that it turns on");
}

Expected<std::string> LineChecker::check(StringRef Line) {
  if (Line.starts_with("#!special-case-list-v1"))
    return createStringError("regular expressions are not supported; drop "
                             "this line and write globs");
  if (Line.empty() || Line.starts_with("#"))
    return "";
  if (Line.starts_with("[") && Line.ends_with("]"))
    return checkSection(Line.drop_front().drop_back());

  StringRef Kind = Line.split(':').first.trim();
  auto [Glob, Category] = Line.split(':').second.split('=');
  Glob = Glob.trim();
  if (!is_contained({"fun", "src", "obj"}, Kind) || Glob.empty())
    return createStringError(
        "expected fun:, src: or obj: and a pattern, or a [section]");
  if (Line.contains(" #") || Line.contains("\t#"))
    return createStringError("a comment needs a line of its own");
  if (Error E = GlobPattern::create(Glob, MostAlternatives).takeError())
    return E;
  if (Line.contains('='))
    if (Error E = checkCategory(Category.trim()))
      return E;
  if (Kind == "src")
    Glob.consume_front("./");
  return (Kind + ":" + Glob + "=" + Category.trim()).str();
}

Expected<IgnoreLists> IgnoreLists::read(ArrayRef<std::string> Paths) {
  IgnoreLists Result;
  for (const std::string &Path : Paths) {
    Expected<std::string> Text = readText(Path);
    if (!Text)
      return createStringError("cannot read the ignore list " +
                               toString(Text.takeError()));
    LineChecker Checker;
    std::string Checked;
    unsigned Number = 0;
    for (StringRef Line : split(*Text, '\n')) {
      ++Number;
      Expected<std::string> Spelled = Checker.check(Line.trim());
      if (!Spelled)
        return createStringError(Path + ":" + Twine(Number) + ": " +
                                 toString(Spelled.takeError()));
      Checked += *Spelled + "\n";
    }
    std::string Problem;
    Result.Lists.push_back(SpecialCaseList::create(
        MemoryBuffer::getMemBuffer(Checked).get(), Problem));
    if (!Result.Lists.back())
      return createStringError(Twine(Path) + ": " + Problem);
  }
  return Result;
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
  if (Lists.empty())
    return "";
  std::string Demangled = demangle(Symbol);
  SmallVector<std::pair<StringRef, StringRef>> Queries = {{"fun", Symbol},
                                                          {"fun", Demangled}};
  // As in the audit, a pattern may name any trailing part of a path.
  for (StringRef Path = SourceFile; !Path.empty();
       Path = Path.split('/').second)
    Queries.emplace_back("src", Path);

  SmallVector<std::string> Edits;
  for (const Mitigation &M : allMitigations()) {
    SmallVector<StringRef> Categories = categoriesOf(M);
    Categories.emplace_back();
    std::string &Edit = Edits.emplace_back();
    for (const std::unique_ptr<SpecialCaseList> &List : Lists) {
      unsigned LastLine = 0;
      for (StringRef Category : Categories)
        for (auto [Kind, Text] : Queries) {
          unsigned Line =
              List->inSectionBlame(M.Name, Kind, Text, Category).second;
          if (Line > LastLine)
            Edit = editFor(M, Category);
          LastLine = std::max(LastLine, Line);
        }
    }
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
