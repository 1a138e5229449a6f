// Ignore lists and baselines. Neither removes a finding from the report.

#ifndef FENCELINE_AUDIT_REPORT_EXCUSES_H
#define FENCELINE_AUDIT_REPORT_EXCUSES_H

#include "Audit/Report/Report.h"
#include "llvm/Support/GlobPattern.h"
#include <list>

namespace fenceline::audit {

class IgnoreList {
public:
  llvm::Error read(llvm::StringRef Path);
  void apply(const FileReport &File, const Requirement &Against,
             ReportedFinding &F);
  void listUnused(std::vector<std::string> &Out) const;

private:
  enum class Subject : uint8_t { Function, Source, Object };
  struct Entry {
    Subject About;
    llvm::GlobPattern Pattern;
    /// The mitigations or IDs of its section. Empty for all.
    std::vector<llvm::GlobPattern> Scope;
    std::string Description;
    /// Takes back what earlier lines excused.
    bool OptsIn = false;
    bool IsUsed = false;
  };

  std::vector<Entry> Entries;
  /// The patterns point into these.
  std::list<std::string> Texts;
};

class Baseline {
public:
  llvm::Error read(llvm::StringRef Path);
  void apply(const FileReport &File, const Requirement &Against,
             ReportedFinding &F);
  void listUnused(std::vector<std::string> &Out) const;

  /// Writes the findings that nothing but a baseline excuses.
  static llvm::Error write(const Report &R, llvm::StringRef Path);

private:
  /// The file, the symbol, the requirement and the ID.
  using Key = std::array<std::string, 4>;
  static Key keyOf(const FileReport &File, const Requirement &Against,
                   const ReportedFinding &F);

  std::map<Key, uint64_t> Allowed;
};

} // namespace fenceline::audit

#endif
