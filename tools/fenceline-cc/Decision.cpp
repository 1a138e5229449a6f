// Reads the marks of a command's sources, and weighs them against its flags.
// A mark from another build of the plugin is an error. When a server gives it,
// distcc compiles locally instead.

#include "Decision.h"
#include "Launchers.h"
#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Streams.h"

using namespace llvm;

namespace fenceline {

namespace {
struct MarkedSource {
  const Source *Input;
  FoundMark Found;
  /// Whether the compiler will find the original name in the first line.
  bool KeepsName;

  /// A generated file can pass for a hand-written one, and outlive its build.
  bool hidesMark() const { return Found.IsBlank && !Input->IsPreprocessed; }
};
} // namespace

/// A list that is not valid protects nothing.
static bool protectsAsMuch(StringRef Outer, StringRef Inner) {
  auto Canonical = [](StringRef List) -> std::string {
    std::optional<Setup> S = expectedToOptional(makeSetup(List.str(), {}));
    return S ? cantFail(editSelection(S->Selection, "")) : "";
  };
  return covers(Canonical(Outer), Canonical(Inner));
}

/// The server of a distributor has its own plugin, and its own list for Linux.
static std::string digestOf(const Installation &Files) {
  Setup Installed;
  Installed.IgnoreLists = {Files.linuxIgnoreList()};
  return stampOf(Installed, Files);
}

/// The list from which makeSetup() gives \p S again.
static std::string spellSelection(const Setup &S) {
  if (S.P.hasMitigation() || S.IsOnlyKernel)
    return S.Selection;
  return S.Selection.empty() ? "none" : "none," + S.Selection;
}

/// Checks each list here, where a message can still name its file.
static Error addLists(ArrayRef<std::string> Paths, Mark &M) {
  for (const std::string &Path : Paths) {
    Expected<IgnoreLists> Lists = IgnoreLists::read(Path);
    if (!Lists)
      return Lists.takeError();
    M.Lists.push_back({Path, Lists->texts().front()});
  }
  return Error::success();
}

static Mark describe(const Setup &S, const Request &R) {
  Mark M;
  M.Selection = spellSelection(S);
  M.BuildsVDSO = R.BuildsVDSO;
  if (Error E = addLists(S.IgnoreLists, M))
    M.Problem = toString(std::move(E));
  return M;
}

/// A distributor repeats the flags that made the mark, which then add nothing.
static Expected<Mark> addFlags(Mark M, const Request &R) {
  std::vector<std::string> Lists = R.Selections;
  if (Lists.empty())
    Lists = {M.Selection};
  Expected<Setup> Own = makeSetup(Lists, R.IgnoreLists);
  if (!Own)
    return Own.takeError();
  if (spellSelection(*Own) != M.Selection) {
    Lists.insert(Lists.begin(), M.Selection);
    Expected<Setup> Sum = makeSetup(Lists, {});
    if (!Sum)
      return Sum.takeError();
    M.Selection = spellSelection(*Sum);
  }
  for (const ListText &List : M.Lists)
    erase(Own->IgnoreLists, List.Name);
  if (Error E = addLists(Own->IgnoreLists, M))
    return E;
  M.BuildsVDSO |= R.BuildsVDSO;
  return M;
}

static void warnOfLoss(const MarkedSource &S, const Mark &Used,
                       const Request &R, StringRef FromEnvironment,
                       StringRef Default, std::vector<std::string> &Warnings) {
  const Mark &Own = S.Found.Content;
  std::string Start =
      S.Input->Path + " was preprocessed with '" + Own.Selection + "'";
  StringRef Ambient =
      FromEnvironment.empty() && S.hidesMark() ? Default : FromEnvironment;
  if (!protectsAsMuch(Used.Selection, Own.Selection))
    Warnings.push_back(Start + ", which the flags weaken to '" +
                       Used.Selection + "'");
  if (R.Selections.empty() && !protectsAsMuch(Own.Selection, Ambient))
    Warnings.push_back(Start + ", and keeps that in place of '" +
                       Ambient.str() + "'; --fenceline=LIST adds to it");
  if (S.hidesMark())
    for (const ListText &List : Own.Lists)
      Warnings.push_back(Start + ", and keeps the ignore list " + List.Name +
                         " as it was then");
}

static bool hardenAlike(const Mark &A, const Mark &B) {
  return A.Selection == B.Selection &&
         std::equal(A.Lists.begin(), A.Lists.end(), B.Lists.begin(),
                    B.Lists.end(), [](const ListText &X, const ListText &Y) {
                      return X.Text == Y.Text;
                    });
}

static Error readMarks(const Request &R, const Installation &Files,
                       std::vector<MarkedSource> &Marked) {
  for (const Source &Input : R.Sources) {
    auto Buffer = peek(Input.Path);
    if (!Buffer)
      return Buffer.takeError();
    StringRef Text = *Buffer ? (*Buffer)->getBuffer() : "";
    std::optional<FoundMark> Found;
    if (Error E = findMark(Text).moveInto(Found))
      return createFileError(Input.Path, std::move(E));
    if (!Found)
      continue;
    if (!Found->Content.Problem.empty())
      return createStringError(Found->Content.Problem);
    bool KeepsName = Input.IsPreprocessed && Text.starts_with("# 1 \"") &&
                     !Text.starts_with("# 1 \"<built-in>");
    Marked.push_back({&Input, *Found, KeepsName});
    if (!Marked.back().hidesMark() && Found->Content.Build != digestOf(Files))
      return createStringError(
          Input.Path + " was preprocessed with another build of Fenceline; "
                       "preprocess it again, or install that build here");
  }
  return Error::success();
}

static Expected<Setup> setUp(const Mark &M) {
  std::vector<std::string> Paths;
  for (const ListText &List : M.Lists)
    if (Error E = keepInMemory(List.Text).moveInto(Paths.emplace_back()))
      return E;
  return makeSetup(M.Selection, Paths);
}

static Expected<Setup> setUpUnmarked(const Request &R, StringRef Ambient) {
  if (R.Selections.empty())
    return makeSetup(Ambient.str(), R.IgnoreLists);
  return makeSetup(R.Selections, R.IgnoreLists);
}

/// Clang gives all the sources of a command the same options.
static Expected<Mark> agreeOnMark(ArrayRef<MarkedSource> Marked,
                                  const Request &R, StringRef Ambient) {
  std::vector<Mark> All;
  for (const MarkedSource &S : Marked)
    if (Error E = addFlags(S.Found.Content, R).moveInto(All.emplace_back()))
      return E;
  if (Marked.size() != R.Sources.size() || R.HasBitcode) {
    Expected<Setup> Others = setUpUnmarked(R, Ambient);
    if (!Others)
      return Others.takeError();
    All.push_back(describe(*Others, R));
    if (!All.back().Problem.empty())
      return createStringError(All.back().Problem);
  }
  for (auto [S, M] : zip(Marked, All)) {
    bool NeedsName = !S.KeepsName && !M.Lists.empty() && R.Sources.size() > 1;
    if (NeedsName || !hardenAlike(M, All.back()))
      return createStringError(
          S.Input->Path +
          " was preprocessed with a selection or ignore lists "
          "that the other inputs cannot share; compile it alone");
  }
  return All.front();
}

static Expected<Decision> decideMarked(ArrayRef<MarkedSource> Marked,
                                       const Request &R,
                                       StringRef FromEnvironment,
                                       StringRef Default) {
  Expected<Mark> M = agreeOnMark(
      Marked, R, FromEnvironment.empty() ? Default : FromEnvironment);
  if (!M)
    return M.takeError();
  Decision D;
  if (Error E = setUp(*M).moveInto(D.Asked))
    return E;
  for (const MarkedSource &S : Marked)
    warnOfLoss(S, *M, R, FromEnvironment, Default, D.Warnings);
  D.BuildsVDSO = M->BuildsVDSO;
  if (R.Sources.size() == 1)
    D.OriginalName = M->Source;
  if (R.WritesText)
    D.ToWrite = std::move(*M);
  return D;
}

static Expected<Decision> decideUnmarked(const Request &R, StringRef Ambient) {
  Decision D;
  D.BuildsVDSO = R.BuildsVDSO;
  if (Error E = setUpUnmarked(R, Ambient).moveInto(D.Asked))
    return E;
  if (R.Sources.empty())
    return D;
  if (Error E = refuseBlindLauncher(R, R.Sources.front(), D.Asked))
    return E;
  if (!R.WritesText && !R.SavesTemporaries)
    return D;
  D.ToWrite = describe(D.Asked, R);
  if (R.WritesText)
    D.ToWrite->Source = R.Sources.front().Path;
  return D;
}

Expected<Decision> decide(const Request &R, StringRef FromEnvironment,
                          StringRef Default, const Installation &Files) {
  FromEnvironment = FromEnvironment.trim();
  std::vector<MarkedSource> Marked;
  if (Error E = readMarks(R, Files, Marked))
    return E;
  Expected<Decision> D =
      Marked.empty()
          ? decideUnmarked(R,
                           FromEnvironment.empty() ? Default : FromEnvironment)
          : decideMarked(Marked, R, FromEnvironment, Default);
  if (D && D->ToWrite)
    D->ToWrite->Build = digestOf(Files);
  return D;
}

Expected<Setup> withSourceName(Setup S, StringRef Name) {
  for (std::string &Path : S.IgnoreLists) {
    Expected<IgnoreLists> List = IgnoreLists::read(Path);
    if (!List)
      return List.takeError();
    if (Error E = keepInMemory(List->textForSource(Name)).moveInto(Path))
      return E;
  }
  return S;
}

} // namespace fenceline
