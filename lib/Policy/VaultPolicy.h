// The option of the vault.

#ifndef FENCELINE_POLICY_VAULTPOLICY_H
#define FENCELINE_POLICY_VAULTPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

/// What all code behind a gate has at least.
constexpr llvm::StringLiteral BehindGateSelection =
    "slh=strong,retpoline,vault";

struct VaultPolicy {
  bool IsOn = false;
};

OptionGroup vaultOptions();

} // namespace fenceline

#endif
