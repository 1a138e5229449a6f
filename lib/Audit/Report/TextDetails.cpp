// What --verbose adds to the text report for each file.

#include "Audit/Report/Describer.h"
#include "Audit/Report/TextParts.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr size_t LineWidth = 80;

static void writeList(StringRef Label, ArrayRef<std::string> Items,
                      raw_ostream &OS) {
  if (Items.empty())
    return;
  OS << "  " << Label << ":";
  size_t Column = Label.size() + 3;
  for (auto [N, Item] : enumerate(Items)) {
    if (Column + Item.size() + 2 > LineWidth) {
      OS << "\n   ";
      Column = 3;
    }
    OS << " " << Item << (N + 1 == Items.size() ? "\n" : ",");
    Column += Item.size() + 2;
  }
}

void writeCoverage(const Report &R, const FileReport &File, raw_ostream &OS) {
  constexpr unsigned NameWidth = 20, CellWidth = 16;
  OS << "\n" << left_justify("functions (bytes)", NameWidth);
  for (unsigned N = 0; N != Coverage::Columns; ++N)
    OS << right_justify(nameOf(Coverage::Column(N)), CellWidth);
  OS << "\n";
  for (auto [Required, Row] : zip(R.Requirements, File.Covered)) {
    OS << left_justify(Required.name(), NameWidth);
    for (auto [Functions, Bytes] : zip(Row.Functions, Row.Bytes))
      OS << " "
         << right_justify(utostr(Functions) + " (" + utostr(Bytes) + ")",
                          CellWidth - 1);
    OS << "\n";
  }
}

/// Lists the functions, with their counts, under each label that \p Group
/// gives.
static void writeByFunction(
    StringRef Heading, const FileReport &File, raw_ostream &OS,
    function_ref<StringRef(const Verdict &, size_t Against)> Group) {
  std::map<StringRef, MapVector<uint32_t, size_t>> Groups;
  for (const FunctionFindings &F : File.Found)
    for (uint32_t Number : F.Verdicts)
      if (StringRef Label = Group(File.Verdicts[Number], F.Against);
          !Label.empty())
        ++Groups[Label][F.Function];
  if (!Groups.empty())
    writeHeading(Heading, OS);
  for (const auto &[Label, Counts] : Groups) {
    std::vector<std::string> Items;
    for (auto [Function, Count] : Counts)
      Items.push_back(File.Describe->nameOf(Function) + " (" + utostr(Count) +
                      ")");
    writeList(Label, Items, OS);
  }
}

static void writeLimits(const FileReport &File, raw_ostream &OS) {
  std::map<Origin, std::vector<std::string>> Foreign;
  for (const auto &[From, Name] : File.Foreign)
    Foreign[From].push_back(Name);
  if (!Foreign.empty())
    writeHeading("Checked, but outside your code", OS);
  for (const auto &[From, Names] : Foreign)
    writeList(nameOf(From), Names, OS);
  if (!File.Imports.empty() || !File.Libraries.empty())
    writeHeading("Outside this file", OS);
  writeList("libraries", File.Libraries, OS);
  writeList("imports", File.Imports, OS);
}

void writeDetails(const Report &R, const FileReport &File, raw_ostream &OS) {
  writeHeading(File.name(), OS);
  OS << "  SHA-256:  " << File.SHA256
     << "\n  build ID: " << (File.BuildID.empty() ? "none" : File.BuildID)
     << "\n";
  writeCoverage(R, File, OS);
  writeByFunction("Open", File, OS, [&R](const Verdict &V, size_t Against) {
    return V.isOpen() ? R.Requirements[Against].name() : "";
  });
  writeByFunction("Exempt", File, OS,
                  [](const Verdict &V, size_t) { return StringRef(V.Reason); });
  writeLimits(File, OS);
}

} // namespace fenceline::audit
