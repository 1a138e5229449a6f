// What is asked for one function. Every pass reads this and nothing else.

#ifndef FENCELINE_POLICY_POLICY_H
#define FENCELINE_POLICY_POLICY_H

#include "Policy/CallDepthPolicy.h"
#include "Policy/IndirectPolicy.h"
#include "Policy/KernelPolicy.h"
#include "Policy/SESESPolicy.h"
#include "Policy/SLHPolicy.h"
#include "Policy/VaultPolicy.h"

namespace fenceline {

struct Policy {
  SLHPolicy SLH;
  SESESPolicy SESES;
  IndirectPolicy Indirect;
  CallDepthPolicy CallDepth;
  KernelPolicy Kernel;
  VaultPolicy Vault;

  /// Whether an indirect branch in a PLT stub or a TLS sequence is a gap.
  bool needsEveryIndirectBranch() const {
    return Indirect.isOn() || SESES.isOn();
  }

  bool hasMitigation() const {
    return SLH.isOn() || SESES.isOn() || Indirect.isOn() || CallDepth.isOn() ||
           Kernel.MakesEntries;
  }

  /// 'kernel' alone counts, since it changes what a function may ask for.
  bool hardensAnything() const { return hasMitigation() || Kernel.isKernel(); }

  /// 'vault' alone leaves a function as it is, unless a gate reaches it.
  bool asksForAnything() const { return hardensAnything() || Vault.IsOn; }

  bool mayRunBehindGate() const {
    return Vault.IsOn && SLH.Level >= SLHLevel::Strong && Indirect.Retpoline;
  }
};

} // namespace fenceline

#endif
