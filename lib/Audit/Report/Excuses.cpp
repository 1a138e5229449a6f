// Matches findings with ignore lists, and reads and writes baselines.

#include "Audit/Report/Excuses.h"
#include "Audit/Report/Describer.h"
#include "Policy/TextFile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr int BaselineVersion = 1;
static constexpr StringLiteral BaselineFields[] = {"file", "symbol",
                                                   "requirement", "id"};

Error IgnoreList::read(ArrayRef<std::string> Paths, StringRef Shipped) {
  std::vector<std::string> All = Paths;
  if (!Shipped.empty())
    All.insert(All.begin(), Shipped.str());
  if (Error E = IgnoreLists::read(All).moveInto(Lists))
    return E;
  for (const IgnoreLine &Line : Lists.lines()) {
    bool IsShipped =
        !Shipped.empty() && StringRef(Line.Description).starts_with(Shipped);
    bool MayBeIdle = IsShipped || Line.namesVariables();
    IsMatched.push_back(MayBeIdle);
    // A line that asks for hardening is not meant to excuse anything.
    IsUsed.push_back(MayBeIdle || !Line.Category.empty());
  }
  return Error::success();
}

SmallVector<unsigned> IgnoreList::match(const CodeNames &Code) {
  SmallVector<unsigned> Lines = Lists.match(Code);
  for (unsigned N : Lines)
    IsMatched[N] = true;
  return Lines;
}

SmallVector<unsigned> IgnoreList::matchAlso(SmallVector<unsigned> Lines,
                                            ArrayRef<StringRef> Symbols) {
  for (StringRef Symbol : Symbols)
    append_range(Lines, match({{Symbol, displayName(Symbol)}, {}, {}}));
  sort(Lines);
  return Lines;
}

/// Whoever accepts a plain function behind a gate accepts one that is hardened
/// too little.
static Rule broaderRule(const Requirement &Against, Rule Broken) {
  bool IsGap = Against.What == Property::Vault &&
               !describe(Broken).ID.starts_with("vault-");
  return IsGap ? Rule::VaultPlain : Broken;
}

const IgnoreLine *IgnoreList::findExcuse(ArrayRef<unsigned> Lines,
                                         const Requirement &Against,
                                         Rule Broken) {
  const IgnoreLine *Excuse = nullptr;
  for (unsigned N : Lines) {
    const IgnoreLine &Line = Lists.lines()[N];
    if (!Line.isAbout(Against.name()) &&
        !Line.isAbout(Against.name().split('=').first) &&
        !Line.isAbout(describe(Broken).ID) &&
        !Line.isAbout(describe(broaderRule(Against, Broken)).ID))
      continue;
    IsUsed[N] = true;
    if (!Line.Category.empty())
      Excuse = nullptr;
    else if (!Excuse)
      Excuse = &Line;
  }
  return Excuse;
}

void IgnoreList::listUnused(Report &Out) const {
  for (auto [Line, Matched, Used] : zip(Lists.lines(), IsMatched, IsUsed)) {
    if (!Matched)
      Out.UnmatchedLines.push_back(printable(Line.Description));
    if (!Used)
      Out.UnusedExcuses.push_back(printable(Line.Description));
  }
}

Baseline::Key Baseline::keyOf(const FileReport &File, uint32_t Function,
                              const Requirement &Against, Rule Broken) {
  return {sys::path::filename(File.Path).str() +
              (File.Member.empty() ? "" : "(" + File.Member + ")"),
          File.Describe->symbolOf(Function), Against.name().str(),
          describe(Broken).ID.str()};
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

bool Baseline::accepts(const FileReport &File, uint32_t Function,
                       const Requirement &Against, Rule Broken) {
  auto Found = Allowed.empty()
                   ? Allowed.end()
                   : Allowed.find(keyOf(File, Function, Against, Broken));
  if (Found == Allowed.end())
    return false;
  if (--Found->second == 0)
    Allowed.erase(Found);
  return true;
}

void Baseline::listUnused(std::vector<std::string> &Out) const {
  for (const auto &[K, Count] : Allowed)
    Out.push_back(printable("baseline: " + utostr(Count) + " of " + K[3] +
                            " in " + K[1] + " of " + K[0]));
}

Error Baseline::write(const Report &R, StringRef Path) {
  std::map<Key, uint64_t> Counts;
  for (const FileReport &File : R.Files)
    for (const FunctionFindings &Group : File.Found) {
      std::vector<Finding> All = Group.Found.unpack();
      for (auto [F, Number] : zip(All, Group.Verdicts))
        if (is_contained({Excuse::None, Excuse::Baseline},
                         File.Verdicts[Number].Excused))
          ++Counts[keyOf(File, Group.Function, R.Requirements[Group.Against],
                         F.Broken)];
    }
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
