// Parses the vault item of a selection.

#include "Policy/Policy.h"

using namespace llvm;

namespace fenceline {

static constexpr Option Options[] = {
    {"vault",
     "Keep secrets in memory that only FENCELINE_VAULT functions can read",
     setFlag<&Policy::Vault, &VaultPolicy::IsOn>, Audience::Everyone},
};

static Error validate(const Policy &P) {
  return P.Vault.IsOn && P.Kernel.isKernel()
             ? createStringError("'vault' needs Linux below it; in a kernel, "
                                 "use 'slh=strong,retpoline'")
             : Error::success();
}

OptionGroup vaultOptions() { return {Options, validate}; }

} // namespace fenceline
