// The text report. It starts with any findings, has a line for each file, and
// ends with the verdict. A pass fits on one screen.

#include "Audit/Report/TextParts.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace fenceline::audit {

std::string countOf(size_t Count, StringRef Noun) {
  return utostr(Count) + " " + Noun.str() + (Count == 1 ? "" : "s");
}

void writeHeading(StringRef Text, raw_ostream &OS) {
  OS << "\n";
  WithColor(OS, raw_ostream::SAVEDCOLOR, /*Bold=*/true) << Text;
  OS << "\n";
}

std::string abridge(ArrayRef<std::string> Items, size_t Most) {
  return join(Items.take_front(Most), ", ") +
         (Items.size() > Most ? " and " + utostr(Items.size() - Most) + " more"
                              : "");
}

static void writeGuarantees(const Report &R, bool IsVerbose, raw_ostream &OS) {
  SetVector<StringRef> Assumptions;
  writeHeading("Required", OS);
  for (const Requirement &Required : R.Requirements) {
    OS << "  " << Required.name() << ": " << Required.guarantee() << "\n";
    for (const std::string &Weakening : Required.Weakenings)
      OS << "    " << Weakening << "\n";
    Assumptions.insert_range(Required.assumptions());
  }
  if (!IsVerbose)
    return;
  writeHeading("Assumed", OS);
  for (StringRef Assumption : Assumptions)
    OS << "  " << Assumption << "\n";
}

static void writeMark(bool Passes, raw_ostream &OS) {
  WithColor(OS, Passes ? raw_ostream::GREEN : raw_ostream::RED, /*Bold=*/true)
      << (Passes ? "pass" : "fail");
}

/// \p Members are all those of one archive, or one other file.
static void writeFileLine(ArrayRef<FileReport> Members, raw_ostream &OS) {
  size_t Functions = 0, Open = 0, Exempt = 0;
  for (const FileReport &File : Members) {
    Functions += File.FunctionCount;
    Open += File.OpenCount;
    Exempt += File.ExemptCount;
  }
  OS << "  ";
  writeMark(Open == 0, OS);
  OS << "  " << Members[0].Path << ": " << countOf(Functions, "function");
  if (!Members[0].Member.empty())
    OS << " in " << countOf(Members.size(), "member");
  OS << ", " << countOf(Open, "finding") << ", " << Exempt << " exempt\n";
}

static void writeFileLines(const Report &R, raw_ostream &OS) {
  writeHeading("Files", OS);
  for (ArrayRef<FileReport> Rest = R.Files; !Rest.empty();) {
    ArrayRef<FileReport> Members = Rest.take_while(
        [&Rest](const FileReport &File) { return File.Path == Rest[0].Path; });
    writeFileLine(Members, OS);
    Rest = Rest.drop_front(Members.size());
  }
}

static void writeExemptions(const Report &R, raw_ostream &OS) {
  std::map<Excuse, size_t> Counts;
  for (const FileReport &File : R.Files)
    for (const FunctionFindings &Group : File.Found)
      for (uint32_t Number : Group.Verdicts)
        if (!File.Verdicts[Number].isOpen())
          ++Counts[File.Verdicts[Number].Excused];
  if (!Counts.empty())
    writeHeading("Exempt", OS);
  for (auto [Why, Count] : Counts)
    OS << "  " << countOf(Count, "finding")
       << (Why == Excuse::StartUp  ? " in start-up code, without --strict"
           : Why == Excuse::Stated ? " where a throw, a longjmp or a thread's "
                                     "end runs plain code, without --strict"
           : Why == Excuse::IgnoreList ? " by an ignore list"
                                       : " by the baseline")
       << "\n";
}

static void writeSection(StringRef Heading, ArrayRef<std::string> Lines,
                         size_t Most, raw_ostream &OS) {
  if (!Lines.empty())
    writeHeading(Heading, OS);
  for (const std::string &Line : Lines.take_front(Most))
    OS << "  " << Line << "\n";
  if (Lines.size() > Most)
    OS << "  and " << Lines.size() - Most << " more\n";
}

static std::vector<std::string> listUnchecked(const Report &R) {
  std::vector<std::string> Lines;
  if (!R.UncheckedLibraries.empty())
    Lines.push_back(join(R.UncheckedLibraries, ", ") +
                    "; --with-libraries checks them");
  if (any_of(R.Files, std::mem_fn(&FileReport::GetsVDSO)))
    Lines.emplace_back("the vDSO, which Linux maps into every process");
  if (any_of(R.Files, std::mem_fn(&FileReport::LoadsGlibcModules)))
    Lines.emplace_back("the name services and converters that glibc loads on "
                       "demand, unless they are among the files");
  if (any_of(R.Files, std::mem_fn(&FileReport::MayCallDlopen)))
    Lines.emplace_back("whatever is loaded with dlopen()");
  return Lines;
}

static void writeRemarks(const Report &R, bool IsVerbose, raw_ostream &OS) {
  size_t Most = IsVerbose ? SIZE_MAX : 3;
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> Notes;
  for (const FileReport &File : R.Files)
    Notes.insert_range(File.Notes);
  std::vector<std::string> Idle = R.UnusedExcuses;
  std::set<StringRef> Unmatched(R.UnmatchedLines.begin(),
                                R.UnmatchedLines.end());
  erase_if(Idle, [&](StringRef Line) { return Unmatched.count(Line); });
  writeSection("Not checked", listUnchecked(R), SIZE_MAX, OS);
  writeSection("Notes", Notes.getArrayRef(), Most, OS);
  writeSection("Matched nothing", R.UnmatchedLines, Most, OS);
  writeSection("Excused nothing", Idle, Most, OS);
}

static void writeVerdict(const Report &R, raw_ostream &OS) {
  size_t Open = R.countOpen(), Exempt = 0;
  for (const FileReport &File : R.Files)
    Exempt += File.ExemptCount;
  OS << "\n";
  if (!R.Errors.empty())
    WithColor(OS, HighlightColor::Error) << "INCOMPLETE";
  else if (Open)
    WithColor(OS, HighlightColor::Error) << "FAIL";
  else
    WithColor(OS, raw_ostream::GREEN, /*Bold=*/true) << "PASS";
  OS << ": " << countOf(Open, "finding") << ", " << Exempt << " exempt, in "
     << countOf(R.Files.size(), "file");
  if (!R.UncheckedLibraries.empty())
    OS << "; not checked: " << abridge(to_vector(R.UncheckedLibraries), 3);
  OS << "\n";
}

void writeText(const Report &R, TextOptions How, raw_ostream &OS) {
  if (R.Files.empty() && !R.Errors.empty())
    return;
  OS << "fenceline-audit " FENCELINE_VERSION << (R.IsStrict ? ", strict" : "")
     << (How.IsVerbose ? "" : "; --verbose shows more") << "\n";
  if (R.IsRequired) {
    writeFindings(R, How.MostFindings, OS);
    writeGuarantees(R, How.IsVerbose, OS);
  }
  for (const FileReport &File : R.Files)
    if (How.IsVerbose) {
      writeDetails(R, File, OS);
    } else if (!R.IsRequired) {
      writeHeading(File.name(), OS);
      writeCoverage(R, File, OS);
    }
  if (R.IsRequired)
    writeFileLines(R, OS);
  if (!How.IsVerbose)
    writeExemptions(R, OS);
  writeRemarks(R, How.IsVerbose, OS);
  if (R.IsRequired)
    writeVerdict(R, OS);
  else
    OS << "\nNo verdict. --require=LIST gives one, with each finding.\n";
}

} // namespace fenceline::audit
