// What to do about a finding. That depends less on the finding than on where
// its function came from.

#ifndef FENCELINE_AUDIT_REPORT_ADVICE_H
#define FENCELINE_AUDIT_REPORT_ADVICE_H

#include "Audit/Checks/Finding.h"
#include "Audit/Checks/Requirement.h"

namespace fenceline::audit {

/// Either may be empty.
struct Provenance {
  /// The object that was linked, and the file that was compiled.
  std::string Object, Source;

  llvm::StringRef name() const { return Object.empty() ? Source : Object; }
};

/// Whether \p F has any of the code that \p Against's mitigation adds.
bool showsMitigation(const Body &F, const Requirement &Against);

std::string adviseOn(Rule Broken, const Requirement &Against, Origin From,
                     const Provenance &Made, bool ShowsMitigation);

} // namespace fenceline::audit

#endif
