// The findings in the text report. One plain object can have thousands, which
// all have the same cure, so they are first counted by object and cure.

#include "Audit/Report/Describer.h"
#include "Audit/Report/TextParts.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
struct Group {
  size_t Count = 0;
  std::map<StringRef, size_t> ByRule;
  SmallVector<uint32_t> Functions;
};
/// The object, the requirement and the fix.
using GroupKey = std::tuple<std::string, size_t, std::string>;
} // namespace

/// The names of templates can fill a screen. Their ends tell the most.
static std::string shorten(StringRef Text) {
  constexpr size_t EachEnd = 32;
  if (Text.size() <= 2 * EachEnd + 3 || !isASCII(Text))
    return Text.str();
  return (Text.take_front(EachEnd) + "..." + Text.take_back(EachEnd)).str();
}

static std::vector<std::pair<GroupKey, Group>>
groupFindings(const Report &R, const FileReport &File) {
  std::map<GroupKey, Group> Groups;
  for (const FunctionFindings &F : File.Found) {
    std::map<Rule, size_t> Counts;
    std::vector<Finding> All = F.Found.unpack();
    for (auto [One, Verdict] : zip(All, F.Verdicts))
      if (File.Verdicts[Verdict].isOpen())
        ++Counts[One.Broken];
    for (auto [Broken, Count] : Counts) {
      Group &G = Groups[{
          File.Describe->provenanceOf(F.Function).name().str(), F.Against,
          File.Describe->fixFor(F, Broken, R.Requirements[F.Against])}];
      G.Count += Count;
      G.ByRule[describe(Broken).ID] += Count;
      if (G.Functions.empty() || G.Functions.back() != F.Function)
        G.Functions.push_back(F.Function);
    }
  }
  std::vector<std::pair<GroupKey, Group>> Sorted(Groups.begin(), Groups.end());
  stable_sort(Sorted, [](const auto &A, const auto &B) {
    return A.second.Count > B.second.Count;
  });
  return Sorted;
}

static void writeGroup(const Report &R, const FileReport &File,
                       const GroupKey &Key, const Group &G, raw_ostream &OS) {
  constexpr size_t MostNames = 3;
  const auto &[Object, Against, Fix] = Key;
  std::vector<std::string> Names(G.Functions.size());
  for (auto [Name, Function] :
       zip(Names, ArrayRef(G.Functions).take_front(MostNames)))
    Name = shorten(File.Describe->nameOf(Function));
  OS << "  " << File.name()
     << (Object.empty() || Object == File.name() ? "" : ", from " + Object)
     << ": " << countOf(G.Count, "finding") << " in "
     << abridge(Names, MostNames) << " [" << R.Requirements[Against].name()
     << "]\n    ";
  interleaveComma(G.ByRule, OS, [&OS](const auto &Entry) {
    OS << Entry.first << " (" << Entry.second << ")";
  });
  WithColor(OS, HighlightColor::Note) << "\n    fix: ";
  OS << Fix << "\n";
}

static void writeFinding(const Report &R, const FileReport &File,
                         const ReportedFinding &F, raw_ostream &OS) {
  OS << "\n";
  WithColor(OS, raw_ostream::SAVEDCOLOR, /*Bold=*/true)
      << (F.Source.Line ? F.Source.File + ":" + utostr(F.Source.Line)
                        : File.name())
      << ": ";
  WithColor(OS, HighlightColor::Error) << describe(F.Broken).ID;
  OS << " in " << F.Function << ": " << describe(F.Broken).Problem;
  if (!F.Detail.empty())
    OS << " (" << F.Detail << ")";
  OS << " [" << R.Requirements[F.Against].name() << "]\n";
  size_t Width = 0;
  for (const ReportedFinding::Step &S : F.Steps)
    Width = std::max(Width, shorten(S.Place).size());
  for (const ReportedFinding::Step &S : F.Steps) {
    OS << "  " << left_justify(S.Part, 8)
       << left_justify(shorten(S.Place), Width + 2) << shorten(S.Text);
    if (S.Source.Line && S.Source.Line != F.Source.Line)
      OS << "  # line " << S.Source.Line;
    OS << "\n";
  }
}

static void writeRest(size_t All, size_t Shown, StringRef Noun,
                      const FileReport &File, raw_ostream &OS) {
  if (All > Shown)
    OS << "\n"
       << countOf(All - Shown, Noun) << " in " << File.name()
       << "; --max-findings=0 shows all.\n";
}

void writeFindings(const Report &R, size_t MostFindings, raw_ostream &OS) {
  if (!R.countOpen())
    return;
  writeHeading("Findings, by object and cause", OS);
  for (const FileReport &File : R.Files) {
    auto Groups = groupFindings(R, File);
    for (const auto &[Key, G] : ArrayRef(Groups).take_front(MostFindings))
      writeGroup(R, File, Key, G, OS);
    writeRest(Groups.size(), MostFindings, "more group", File, OS);
  }
  for (const FileReport &File : R.Files) {
    File.forEachFinding(
        R.Requirements, std::mem_fn(&Verdict::isOpen),
        [&](const ReportedFinding &F) { writeFinding(R, File, F, OS); },
        MostFindings);
    writeRest(File.OpenCount, MostFindings, "more finding", File, OS);
  }
}

} // namespace fenceline::audit
