// The result of an audit as data, and the formats that it is written in. All
// text in it is valid UTF-8 with no control characters.

#ifndef FENCELINE_AUDIT_REPORT_REPORT_H
#define FENCELINE_AUDIT_REPORT_REPORT_H

#include "Audit/Binary/Lines.h"
#include "Audit/Checks/Finding.h"
#include "Audit/Checks/Requirement.h"
#include "llvm/Support/raw_ostream.h"
#include <array>
#include <memory>
#include <set>

namespace fenceline::audit {

enum class Excuse : uint8_t { None, StartUp, IgnoreList, Baseline, Stated };

struct Verdict {
  Excuse Excused = Excuse::None;
  /// For an ignore list, the line that matched.
  std::string Reason = {};

  bool isOpen() const { return Excused == Excuse::None; }
};

struct ReportedFinding : Verdict {
  struct Step {
    llvm::StringRef Part;
    std::string Place, Text;
    SourceLine Source;
  };

  Rule Broken;
  /// An index into the report's requirements.
  size_t Against;
  std::string Symbol, Function;
  Origin From;
  /// In an object file, the offset in its section.
  uint64_t Address;
  std::string Place, Detail, Fix;
  /// The same in every build for as long as the function has this finding.
  std::string Fingerprint;
  SourceLine Source = {};
  std::vector<Step> Steps = {};
  /// The object or the source file that the function came from, if known.
  std::string Object = {};
};

/// The findings of one function against one requirement. A plain library can
/// have millions, so they are put into words only as they are written.
struct FunctionFindings {
  uint32_t Function;
  uint32_t Against;
  PackedFindings Found;
  /// For each finding, an index into the file's verdicts.
  std::vector<uint32_t> Verdicts;
  bool ShowsMitigation = false;
};

class Describer;

struct Coverage {
  enum Column { Protected, Exempt, Open, NotUnderstood, Columns };
  std::array<uint64_t, Columns> Functions = {}, Bytes = {};
};

/// An ELF file, or one member of an archive.
struct FileReport {
  std::string Path, Member, SHA256, BuildID;
  /// One for each requirement.
  std::vector<Coverage> Covered;
  std::vector<FunctionFindings> Found;
  /// The first stands for an open finding.
  std::vector<Verdict> Verdicts = {{}};
  size_t FunctionCount = 0, OpenCount = 0, ExemptCount = 0;
  std::shared_ptr<Describer> Describe;
  std::vector<std::string> Imports, Libraries;
  /// Whether it is a program, into which Linux maps code of its own.
  bool GetsVDSO = false;
  /// See Binary/OnDemand.h.
  bool MayCallDlopen = false, LoadsGlibcModules = false;
  /// The functions that the user did not write.
  std::vector<std::pair<Origin, std::string>> Foreign;
  std::vector<std::string> Notes;

  std::string name() const {
    return Member.empty() ? Path : Path + "(" + Member + ")";
  }
  /// Visits the first \p Most of the findings whose verdict is \p Wanted.
  void forEachFinding(llvm::ArrayRef<Requirement> Requirements,
                      llvm::function_ref<bool(const Verdict &)> Wanted,
                      llvm::function_ref<void(const ReportedFinding &)> Visit,
                      size_t Most = SIZE_MAX) const;
};

struct Report {
  std::vector<Requirement> Requirements;
  /// False for the coverage table, which gives no verdict.
  bool IsRequired = false;
  bool IsStrict = false;
  /// Whether only what the gates can reach is checked of 'vault'.
  bool IsOnlyReach = false;
  std::vector<FileReport> Files;
  /// One line for each file that could not be checked.
  std::vector<std::string> Errors;
  /// Entries of the ignore list or the baseline that excused nothing.
  std::vector<std::string> UnusedExcuses;
  /// The lines of the ignore list that name no code in any file.
  std::vector<std::string> UnmatchedLines;
  /// Those that some file needs, and that are not among the files.
  std::set<std::string> UncheckedLibraries;

  size_t countOpen() const;
};

llvm::StringRef nameOf(Origin From);
llvm::StringRef nameOf(Excuse Why);
llvm::StringRef nameOf(Coverage::Column Column);

/// Escapes invalid UTF-8, and characters that could steer a terminal or
/// reorder a line.
std::string printable(llvm::StringRef Text);

struct TextOptions {
  /// How many findings of each file are shown in full.
  size_t MostFindings;
  /// Whether to list what the summary only counts.
  bool IsVerbose;
};
void writeText(const Report &R, TextOptions How, llvm::raw_ostream &OS);
void writeJSON(const Report &R, llvm::raw_ostream &OS);
void writeSARIF(const Report &R, llvm::raw_ostream &OS);

} // namespace fenceline::audit

#endif
