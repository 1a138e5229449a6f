// Writes the report as JSON.

#include "Audit/Report/JSON.h"

using namespace llvm;

namespace fenceline::audit {

/// Goes up when a field is removed or changes its meaning.
static constexpr int FormatVersion = 1;

void writeRequirements(const Report &R, json::OStream &J) {
  J.attribute("strict", R.IsStrict);
  J.attributeArray("requirements", [&] {
    for (const Requirement &Required : R.Requirements)
      J.object([&] {
        J.attribute("name", Required.name());
        J.attribute("guarantee", Required.guarantee());
        J.attribute("assumptions", json::Array(Required.assumptions()));
        J.attribute("weakenings", json::Array(Required.Weakenings));
      });
  });
  J.attribute("unusedExcuses", json::Array(R.UnusedExcuses));
  J.attribute("unmatchedLines", json::Array(R.UnmatchedLines));
  J.attribute("uncheckedLibraries", json::Array(R.UncheckedLibraries));
}

void writeFileFacts(const Report &R, const FileReport &File, json::OStream &J) {
  J.attribute("buildID", File.BuildID);
  J.attributeObject("coverage", [&] {
    for (size_t Row = 0; Row != File.Covered.size(); ++Row)
      J.attributeObject(R.Requirements[Row].name(), [&] {
        for (unsigned N = 0; N != Coverage::Columns; ++N)
          J.attribute(
              nameOf(Coverage::Column(N)),
              json::Object{{"functions", File.Covered[Row].Functions[N]},
                           {"bytes", File.Covered[Row].Bytes[N]}});
      });
  });
  J.attribute("notChecked",
              json::Object{{"imports", json::Array(File.Imports)},
                           {"libraries", json::Array(File.Libraries)},
                           {"vdso", File.GetsVDSO},
                           {"dlopen", File.MayCallDlopen},
                           {"glibcModules", File.LoadsGlibcModules}});
  J.attributeArray("outsideUserCode", [&] {
    for (const auto &[From, Name] : File.Foreign)
      J.value(json::Object{{"function", Name}, {"origin", nameOf(From)}});
  });
  J.attribute("notes", json::Array(File.Notes));
}

static void writeSource(const SourceLine &Source, json::OStream &J) {
  if (Source.Line)
    J.attribute("source",
                json::Object{{"file", Source.File}, {"line", Source.Line}});
}

static void writeFinding(const Report &R, const ReportedFinding &F,
                         json::OStream &J) {
  J.attribute("id", describe(F.Broken).ID);
  J.attribute("fingerprint", F.Fingerprint);
  J.attribute("requirement", R.Requirements[F.Against].name());
  J.attribute("function", F.Function);
  J.attribute("symbol", F.Symbol);
  J.attribute("origin", nameOf(F.From));
  J.attribute("object", F.Object);
  J.attribute("address", F.Address);
  J.attribute("place", F.Place);
  writeSource(F.Source, J);
  J.attribute("problem", describe(F.Broken).Problem);
  J.attribute("detail", F.Detail);
  J.attribute("fix", F.Fix);
  J.attributeArray("flow", [&] {
    for (const ReportedFinding::Step &S : F.Steps)
      J.object([&] {
        J.attribute("part", S.Part);
        J.attribute("place", S.Place);
        J.attribute("instruction", S.Text);
        writeSource(S.Source, J);
      });
  });
  if (F.Excused != Excuse::None)
    J.attribute("excuse", json::Object{{"kind", nameOf(F.Excused)},
                                       {"reason", F.Reason}});
}

void writeFindings(const Report &R, const FileReport &File, bool AreOpen,
                   size_t Most, json::OStream &J) {
  J.attributeArray(AreOpen ? "findings" : "exempt", [&] {
    File.forEachFinding(
        R.Requirements, [=](const Verdict &V) { return V.isOpen() == AreOpen; },
        [&](const ReportedFinding &F) {
          J.object([&] { writeFinding(R, F, J); });
        },
        Most);
  });
}

static void writeFile(const Report &R, const FileReport &File,
                      json::OStream &J) {
  J.attribute("path", File.Path);
  if (!File.Member.empty())
    J.attribute("member", File.Member);
  J.attribute("sha256", File.SHA256);
  writeFileFacts(R, File, J);
  writeFindings(R, File, /*AreOpen=*/true, SIZE_MAX, J);
  writeFindings(R, File, /*AreOpen=*/false, SIZE_MAX, J);
}

void writeJSON(const Report &R, raw_ostream &OS) {
  json::OStream J(OS, 1);
  J.object([&] {
    J.attribute("version", FormatVersion);
    J.attribute("tool", json::Object{{"name", "fenceline-audit"},
                                     {"version", FENCELINE_VERSION}});
    J.attribute("verdict", !R.Errors.empty() ? "incomplete"
                           : !R.IsRequired   ? "none"
                           : R.countOpen()   ? "fail"
                                             : "pass");
    writeRequirements(R, J);
    J.attribute("errors", json::Array(R.Errors));
    J.attributeArray("files", [&] {
      for (const FileReport &File : R.Files)
        J.object([&] { writeFile(R, File, J); });
    });
  });
  OS << "\n";
}

} // namespace fenceline::audit
