// What --require asks for: the wrapper's list, plus "lvi".

#ifndef FENCELINE_AUDIT_CHECKS_REQUIREMENT_H
#define FENCELINE_AUDIT_CHECKS_REQUIREMENT_H

#include "Policy/Policy.h"
#include <vector>

namespace fenceline::audit {

enum class Property : uint8_t {
  SLHLoads,
  SLHStrong,
  SLHFences,
  SESESFull,
  SESESMinimal,
  SESESControlFlow,
  LVI,
  Randpoline,
  Retpoline,
  DepthStuff,
  DepthConfuse,
  KernelEntry,
  Vault
};

struct Requirement {
  Property What;
  /// The finer options.
  Policy Options = {};
  /// Where those options make the check prove less.
  std::vector<std::string> Weakenings = {};

  /// As it is written in a list.
  llvm::StringRef name() const;
  llvm::StringRef guarantee() const;
  std::vector<llvm::StringRef> assumptions() const;
};

llvm::Expected<std::vector<Requirement>>
parseRequirements(llvm::ArrayRef<std::string> Lists);

/// Every property of an ordinary program with its default options, for the
/// coverage table.
std::vector<Requirement> allRequirements();

} // namespace fenceline::audit

#endif
