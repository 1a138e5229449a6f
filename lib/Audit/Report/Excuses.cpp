#include "Audit/Report/Excuses.h"
#include "Policy/IgnoreList.h"
#include "Policy/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr int BaselineVersion = 1;
static constexpr StringLiteral BaselineFields[] = {"file", "symbol",
                                                   "requirement", "id"};

static Expected<std::vector<GlobPattern>> parseScope(StringRef Names) {
  std::vector<GlobPattern> Scope;
  for (StringRef Name : split(Names, '|')) {
    Expected<GlobPattern> Pattern = GlobPattern::create(Name.trim(), 1024);
    if (!Pattern)
      return Pattern.takeError();
    Scope.push_back(std::move(*Pattern));
  }
  return Scope;
}

Error IgnoreList::read(StringRef Path) {
  if (Error E = readText(Path).moveInto(Texts.emplace_back()))
    return E;
  std::vector<GlobPattern> Scope;
  unsigned Number = 0;
  for (StringRef Line : split(Texts.back(), '\n')) {
    std::string Where = (Path + ":" + Twine(++Number) + ": ").str();
    Line = Line.trim();
    if (Line.empty() || Line.starts_with("#"))
      continue;
    if (Line.starts_with("[") && Line.ends_with("]")) {
      if (Error E = parseScope(Line.drop_front().drop_back()).moveInto(Scope))
        return createStringError(Where + toString(std::move(E)));
      continue;
    }
    auto [Kind, Glob] = Line.split(':');
    auto About = StringSwitch<std::optional<Subject>>(Kind.trim())
                     .Case("fun", Subject::Function)
                     .Case("src", Subject::Source)
                     .Case("obj", Subject::Object)
                     .Default(std::nullopt);
    if (!About || Glob.trim().empty())
      return createStringError(Where + "expected fun:, src: or obj: and a "
                                       "pattern, or a [section]");
    bool OptsIn = isOptIn(Glob.split('=').second.trim());
    Expected<GlobPattern> Pattern = GlobPattern::create(
        (OptsIn ? Glob.split('=').first : Glob).trim(), 1024);
    if (!Pattern)
      return createStringError(Where + toString(Pattern.takeError()));
    Entries.push_back({*About, std::move(*Pattern), Scope,
                       printable(Where + Line.str()), OptsIn, OptsIn});
  }
  return Error::success();
}

/// A pattern may name any trailing part of a path.
static bool matchesPath(const GlobPattern &Pattern, StringRef Path) {
  for (; !Path.empty(); Path = Path.split('/').second)
    if (Pattern.match(Path))
      return true;
  return false;
}

void IgnoreList::apply(const FileReport &File, const Requirement &Against,
                       ReportedFinding &F) {
  auto Covers = [&](const GlobPattern &Name) {
    return Name.match(Against.name()) ||
           Name.match(Against.name().split('=').first) ||
           Name.match(describe(F.Broken).ID);
  };
  const Entry *Reason = nullptr;
  for (Entry &E : Entries) {
    bool Matches = false;
    if (E.About == Subject::Function)
      Matches = E.Pattern.match(F.Symbol) || E.Pattern.match(F.Function);
    else if (E.About == Subject::Source)
      Matches = matchesPath(E.Pattern, F.Source.File);
    else
      Matches = matchesPath(E.Pattern, File.Path) ||
                matchesPath(E.Pattern, File.Member);
    if (!Matches || (!E.Scope.empty() && none_of(E.Scope, Covers)))
      continue;
    E.IsUsed = true;
    if (E.OptsIn || !Reason)
      Reason = E.OptsIn ? nullptr : &E;
  }
  if (Reason && F.Excused == Excuse::None) {
    F.Excused = Excuse::IgnoreList;
    F.Reason = Reason->Description;
  }
}

void IgnoreList::listUnused(std::vector<std::string> &Out) const {
  for (const Entry &E : Entries)
    if (!E.IsUsed)
      Out.push_back(E.Description);
}

Baseline::Key Baseline::keyOf(const FileReport &File,
                              const Requirement &Against,
                              const ReportedFinding &F) {
  return {sys::path::filename(File.Path).str() +
              (File.Member.empty() ? "" : "(" + File.Member + ")"),
          F.Symbol, Against.name().str(), describe(F.Broken).ID.str()};
}

Error Baseline::read(StringRef Path) {
  Expected<std::string> Text = readText(Path);
  if (!Text)
    return Text.takeError();
  auto Fail = [Path](const Twine &Why) {
    return createStringError(Path + ": " + Why +
                             "; make a new one with --write-baseline");
  };
  // LLVM's parser recurses, and a real baseline is three levels deep.
  int Depth = 0;
  bool IsQuoted = false, IsEscaped = false;
  for (char C : *Text) {
    IsQuoted ^= C == '"' && !IsEscaped;
    IsEscaped = C == '\\' && !IsEscaped;
    if (!IsQuoted)
      Depth += (C == '[' || C == '{') - (C == ']' || C == '}');
    if (Depth > 100)
      return Fail("nested too deeply");
  }
  Expected<json::Value> Root = json::parse(*Text);
  if (!Root)
    return Fail("not JSON: " + toString(Root.takeError()));
  const json::Object *Top = Root->getAsObject();
  if (!Top || !Top->getArray("accepted"))
    return Fail("not a baseline");
  if (Top->getInteger("version") != BaselineVersion)
    return Fail("not of version " + Twine(BaselineVersion));
  for (auto [N, Item] : enumerate(*Top->getArray("accepted"))) {
    const json::Object *Entry = Item.getAsObject();
    Key K;
    for (auto [Field, Value] : zip(BaselineFields, K)) {
      if (!Entry || !Entry->getString(Field))
        return Fail("entry " + Twine(N + 1) + " has no \"" + Field + "\"");
      Value = *Entry->getString(Field);
    }
    if (Entry->getInteger("count").value_or(0) <= 0)
      return Fail("entry " + Twine(N + 1) + " has no positive \"count\"");
    Allowed[K] += *Entry->getInteger("count");
  }
  return Error::success();
}

void Baseline::apply(const FileReport &File, const Requirement &Against,
                     ReportedFinding &F) {
  if (F.Excused != Excuse::None || Allowed.empty())
    return;
  auto Found = Allowed.find(keyOf(File, Against, F));
  if (Found == Allowed.end())
    return;
  F.Excused = Excuse::Baseline;
  F.Reason = "baseline";
  if (--Found->second == 0)
    Allowed.erase(Found);
}

void Baseline::listUnused(std::vector<std::string> &Out) const {
  for (const auto &[K, Count] : Allowed)
    Out.push_back(printable("baseline: " + utostr(Count) + " of " + K[3] +
                            " in " + K[1] + " of " + K[0]));
}

Error Baseline::write(const Report &R, StringRef Path) {
  std::map<Key, uint64_t> Counts;
  for (const FileReport &File : R.Files)
    for (const ReportedFinding &F : File.Found)
      if (F.Excused == Excuse::None || F.Excused == Excuse::Baseline)
        ++Counts[keyOf(File, R.Requirements[F.Against], F)];
  return writeToOutput(Path, [&Counts](raw_ostream &OS) {
    // One entry a line, so that a change reads well in a diff.
    OS << "{\"version\": " << BaselineVersion << ", \"accepted\": [";
    ListSeparator Comma(",");
    for (const auto &[K, Count] : Counts) {
      OS << Comma << "\n  {";
      for (auto [Field, Value] : zip(BaselineFields, K))
        OS << '"' << Field << "\": " << json::Value(Value) << ", ";
      OS << "\"count\": " << Count << "}";
    }
    OS << "\n]}\n";
    return Error::success();
  });
}

} // namespace fenceline::audit
