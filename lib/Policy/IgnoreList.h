// Ignore lists, in the sanitizers' format. One file serves both the compiler
// and fenceline-audit:
//
//     [slh|seses]
//     src:third_party/*
//     fun:parse_*=sanitize
//     [slh]
//     fun:decrypt=strong

#ifndef FENCELINE_POLICY_IGNORELIST_H
#define FENCELINE_POLICY_IGNORELIST_H

#include "Policy/Policy.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SpecialCaseList.h"

namespace fenceline {

/// The paths that the "ignore-list=" items of \p List give.
std::vector<std::string> ignoreListsIn(llvm::StringRef List);

/// Whether a line that ends in "=<Category>" asks for hardening.
bool isOptIn(llvm::StringRef Category);

class IgnoreLists {
public:
  static llvm::Expected<IgnoreLists> read(llvm::ArrayRef<std::string> Paths);

  /// What the lists ask for one function, for editSelection(). For each
  /// mitigation, the last line that matches decides.
  std::string editsFor(llvm::StringRef Symbol,
                       llvm::StringRef SourceFile) const;
  /// For assembly, in which no function is known.
  llvm::Expected<Policy> policyForFile(llvm::StringRef Selection,
                                       llvm::StringRef SourceFile) const;

private:
  std::vector<std::unique_ptr<llvm::SpecialCaseList>> Lists;
};

} // namespace fenceline

#endif
