// What the parts of the text report share.

#ifndef FENCELINE_AUDIT_REPORT_TEXTPARTS_H
#define FENCELINE_AUDIT_REPORT_TEXTPARTS_H

#include "Audit/Report/Report.h"

namespace fenceline::audit {

/// As in "1 file" and "2 files".
std::string countOf(size_t Count, llvm::StringRef Noun);
/// The first \p Most of \p Items, and how many more there are.
std::string abridge(llvm::ArrayRef<std::string> Items, size_t Most);
void writeHeading(llvm::StringRef Text, llvm::raw_ostream &OS);

/// The open findings, counted by object and cause, and then some in full.
void writeFindings(const Report &R, size_t MostFindings, llvm::raw_ostream &OS);

void writeCoverage(const Report &R, const FileReport &File,
                   llvm::raw_ostream &OS);
/// All that is known of one file, with every function by name.
void writeDetails(const Report &R, const FileReport &File,
                  llvm::raw_ostream &OS);

} // namespace fenceline::audit

#endif
