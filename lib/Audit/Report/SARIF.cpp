// SARIF 2.1.0, in the subset that GitHub's code scanning reads. What SARIF has
// no field for goes into property bags, in the form that the JSON format has.
// So do the exempt findings: GitHub would show a suppressed result as open.

#include "Audit/Report/JSON.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using json::Array;
using json::Object;

namespace fenceline::audit {

/// GitHub shows no more of a run's results, and refuses five times as many.
static constexpr size_t MostResults = 5000;

/// The top of the Git checkout that we run in, or else the current folder.
static std::string findRepository() {
  SmallString<128> Here;
  if (sys::fs::real_path(".", Here))
    return {};
  for (StringRef Folder = Here; !Folder.empty();
       Folder = sys::path::parent_path(Folder))
    if (sys::fs::exists(Folder + "/.git"))
      return Folder.str();
  return Here.str().str();
}

/// With links resolved, since GitHub cannot show a file through one. A
/// relative \p Path counts from \p Folder, or from the current one.
static std::string relativeToRepository(StringRef Path, StringRef Folder) {
  static const std::string Repository = findRepository();
  SmallString<128> Whole(sys::path::is_absolute(Path) ? "" : Folder), Real;
  sys::path::append(Whole, Path);
  if (sys::fs::real_path(Whole, Real)) {
    Real = Whole;
    sys::path::remove_dots(Real, /*remove_dot_dot=*/true);
  }
  StringRef Result = Real;
  Result.consume_front(Repository + "/");
  return Result.str();
}

static std::string toURI(StringRef Given, StringRef Folder = "") {
  std::string Relative = relativeToRepository(Given, Folder);
  StringRef Path = Relative;
  std::string URI = Path.starts_with("/") ? "file://" : "";
  for (char C : Path)
    URI += isAlnum(C) || StringRef("/-._~").contains(C)
               ? std::string(1, C)
               : "%" + toHex(StringRef(&C, 1));
  return URI;
}

/// Square brackets would start a link, and braces a placeholder.
static Object message(StringRef Text) {
  std::string Escaped;
  for (char C : Text) {
    if (C == '[' || C == ']' || C == '\\')
      Escaped += '\\';
    else if (C == '{' || C == '}')
      Escaped += C;
    Escaped += C;
  }
  return Object{{"text", Escaped}};
}

/// GitHub wants a whole region, even in a file that has no lines.
static Object physicalLocation(const FileReport &File,
                               const SourceLine &Source) {
  unsigned Line = std::max(Source.Line, 1U);
  unsigned Column = std::max(Source.Column, 1U);
  return Object{{"artifactLocation",
                 Object{{"uri", Source.Line ? toURI(Source.File, Source.Folder)
                                            : toURI(File.Path)}}},
                {"region", Object{{"startLine", Line},
                                  {"startColumn", Column},
                                  {"endLine", Line},
                                  {"endColumn", Column + 1}}}};
}

static Object codeFlow(const FileReport &File, const ReportedFinding &F) {
  Array Steps;
  for (const ReportedFinding::Step &S : F.Steps)
    Steps.push_back(Object{
        {"location",
         Object{{"physicalLocation", physicalLocation(File, S.Source)},
                {"message",
                 message(S.Part.str() + " " + S.Place + ": " + S.Text)}}}});
  return Object{
      {"threadFlows", Array{Object{{"locations", std::move(Steps)}}}}};
}

static Object result(const Report &R, const FileReport &File, size_t Artifact,
                     const ReportedFinding &F) {
  const RuleInfo &Info = describe(F.Broken);
  std::string Text = "In " + F.Function + ", " + Info.Problem.str() +
                     (F.Detail.empty() ? "" : " (" + F.Detail + ")") +
                     ". Fix: " + F.Fix + ".";
  Object Location{{"physicalLocation", physicalLocation(File, F.Source)},
                  {"logicalLocations", Array{Object{{"name", F.Function},
                                                    {"decoratedName", F.Symbol},
                                                    {"kind", "function"}}}}};
  Object Result{
      {"ruleId", Info.ID},
      {"ruleIndex", size_t(F.Broken)},
      {"level", "error"},
      {"message", message(Text)},
      {"analysisTarget",
       Object{{"uri", toURI(File.Path)}, {"index", Artifact}}},
      {"locations", Array{std::move(Location)}},
      // GitHub reads only the second name.
      {"partialFingerprints",
       Object{{"fenceline/v1", F.Fingerprint},
              {"primaryLocationLineHash", F.Fingerprint + ":1"}}},
      {"properties", Object{{"requirement", R.Requirements[F.Against].name()},
                            {"origin", nameOf(F.From)},
                            {"place", F.Place}}}};
  if (!F.Steps.empty())
    Result["codeFlows"] = Array{codeFlow(File, F)};
  return Result;
}

static Object rule(const RuleInfo &Info) {
  std::string Whole =
      ("The binary does not keep the guarantee that was required of it: " +
       Info.Problem + ".")
          .str();
  StringRef Help = Info.Fix.empty() ? "build the function with the list that "
                                      "is required, or review it and name it "
                                      "in an ignore list"
                                    : Info.Fix;
  return Object{{"id", Info.ID},
                {"shortDescription", message(Info.Problem)},
                {"fullDescription", message(Whole)},
                {"help", message(Help)},
                {"defaultConfiguration", Object{{"level", "error"}}},
                {"properties", Object{{"tags", Array{"security"}}}}};
}

static Object driver() {
  Array Rules;
  for (const RuleInfo &Info : allRules())
    Rules.push_back(rule(Info));
  return Object{{"name", "fenceline-audit"},
                {"version", FENCELINE_VERSION},
                {"rules", std::move(Rules)}};
}

static Object invocation(const Report &R) {
  Array Errors;
  for (const std::string &Error : R.Errors)
    Errors.push_back(Object{{"level", "error"}, {"message", message(Error)}});
  if (R.countOpen() > MostResults)
    Errors.push_back(Object{
        {"level", "warning"},
        {"message", message("Only " + utostr(MostResults) + " of " +
                            utostr(R.countOpen()) +
                            " findings are listed; --format=json has all.")}});
  return Object{{"executionSuccessful", R.Errors.empty()},
                {"toolExecutionNotifications", std::move(Errors)}};
}

static void writeRun(const Report &R, json::OStream &J) {
  J.attribute("tool", Object{{"driver", driver()}});
  J.attribute("invocations", Array{invocation(R)});
  J.attributeArray("artifacts", [&] {
    for (auto [N, File] : enumerate(R.Files))
      J.object([&, N = N, &File = File] {
        J.attribute("location",
                    Object{{"uri", toURI(File.Path)}, {"index", N}});
        J.attribute("hashes", Object{{"sha-256", File.SHA256}});
        J.attributeObject("properties", [&] {
          J.attribute("member", File.Member);
          writeFileFacts(R, File, J);
          writeFindings(R, File, /*AreOpen=*/false, MostResults, J);
        });
      });
  });
  J.attributeArray("results", [&] {
    size_t Room = MostResults;
    for (size_t N = 0; N != R.Files.size(); ++N)
      R.Files[N].forEachFinding(
          R.Requirements, std::mem_fn(&Verdict::isOpen),
          [&](const ReportedFinding &F) {
            J.value(result(R, R.Files[N], N, F));
            --Room;
          },
          Room);
  });
  J.attributeObject("properties", [&] { writeRequirements(R, J); });
}

void writeSARIF(const Report &R, raw_ostream &OS) {
  json::OStream J(OS, 1);
  J.object([&] {
    J.attribute("$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/"
                           "errata01/os/schemas/sarif-schema-2.1.0.json");
    J.attribute("version", "2.1.0");
    J.attributeArray("runs", [&] { J.object([&] { writeRun(R, J); }); });
  });
  OS << "\n";
}

} // namespace fenceline::audit
