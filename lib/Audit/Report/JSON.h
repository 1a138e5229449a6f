// The parts that the JSON and SARIF formats share.

#ifndef FENCELINE_AUDIT_REPORT_JSON_H
#define FENCELINE_AUDIT_REPORT_JSON_H

#include "Audit/Report/Report.h"
#include "llvm/Support/JSON.h"

namespace fenceline::audit {

/// Each writes attributes of the object that is open.
void writeRequirements(const Report &R, llvm::json::OStream &J);
void writeFileFacts(const Report &R, const FileReport &File,
                    llvm::json::OStream &J);
void writeFindings(const Report &R, const FileReport &File, bool AreOpen,
                   size_t Most, llvm::json::OStream &J);

} // namespace fenceline::audit

#endif
