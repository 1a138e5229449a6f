// Audits files: loads each, recovers its code, runs the checks, and collects
// the results in a report.

#ifndef FENCELINE_AUDIT_AUDIT_H
#define FENCELINE_AUDIT_AUDIT_H

#include "Audit/Report/Excuses.h"
#include <functional>

namespace fenceline::audit {

class Auditor {
public:
  /// Takes the requirements and the strictness from \p Into.
  explicit Auditor(Report &Into) : Out(Into) {}

  /// A file that cannot be checked adds to the report's errors.
  void addFile(llvm::StringRef Path);
  void addBuffer(llvm::MemoryBufferRef Bytes);
  /// Call once, after the last file.
  void finish();

  IgnoreList Ignored;
  Baseline Accepted;
  /// How many open findings of a file get their flow in disassembly.
  size_t MostFlows = SIZE_MAX;
  /// Told the file and the stage as each begins.
  std::function<void(const llvm::Twine &)> OnProgress = [](const auto &) {};

private:
  llvm::Error addArchive(llvm::MemoryBufferRef Bytes);
  llvm::Error addImage(llvm::MemoryBufferRef Bytes, FileReport File);
  void collect(const Program &P, FileReport &File);

  Report &Out;
};

} // namespace fenceline::audit

#endif
