// Turns addresses into what a reader needs: names, lines and disassembly.

#ifndef FENCELINE_AUDIT_REPORT_DESCRIBER_H
#define FENCELINE_AUDIT_REPORT_DESCRIBER_H

#include "Audit/Report/Report.h"
#include "llvm/DebugInfo/DIContext.h"
#include "llvm/Object/ObjectFile.h"

namespace fenceline::audit {

class Describer {
public:
  /// \p Bytes is the file that \p P was loaded from.
  Describer(const Program &P, llvm::MemoryBufferRef Bytes)
      : P(P), Bytes(Bytes) {}

  /// \p Ordinal counts the function's earlier findings of the same rule.
  ReportedFinding describe(const Function &F, const Finding &Found,
                           const Requirement &Against, unsigned Ordinal);
  std::vector<ReportedFinding::Step> describeFlow(const Finding &Found);

private:
  uint64_t fileAddress(uint64_t Address) const;
  std::string placeOf(uint64_t Address) const;
  std::string instructionAt(uint64_t Address) const;
  SourceLine lineOf(uint64_t Address);

  const Program &P;
  llvm::MemoryBufferRef Bytes;
  /// Opened when the first line is asked for.
  std::optional<std::unique_ptr<llvm::object::ObjectFile>> Object;
  std::unique_ptr<llvm::DIContext> Lines;
  const Function *LastFunction = nullptr;
  std::string LastName;
};

/// The demangled name, fit to print.
std::string displayName(llvm::StringRef Symbol);

} // namespace fenceline::audit

#endif
