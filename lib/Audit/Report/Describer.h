// Turns addresses into what a reader needs: names, lines and disassembly.

#ifndef FENCELINE_AUDIT_REPORT_DESCRIBER_H
#define FENCELINE_AUDIT_REPORT_DESCRIBER_H

#include "Audit/Report/Report.h"

namespace fenceline::audit {

class Describer {
public:
  explicit Describer(const Program &P) : P(P) {}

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
  /// Read when the first line is asked for.
  std::optional<LineTable> Lines;
  const Function *LastFunction = nullptr;
  std::string LastName;
};

/// The demangled name, fit to print.
std::string displayName(llvm::StringRef Symbol);

} // namespace fenceline::audit

#endif
