// The options of SESES.

#ifndef FENCELINE_POLICY_SESESPOLICY_H
#define FENCELINE_POLICY_SESESPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

enum class SESESLevel : uint8_t { Off, Full, Minimal, LVI, ControlFlow };

struct SESESPolicy {
  SESESLevel Level = SESESLevel::Off;
  // The SESES paper's six experiments.
  bool OnlyFirstFence = false;
  bool OnlyNonConstantBranches = false;
  bool OmitBranchFences = false;
  bool SkipBlocksWithoutLoads = false;
  bool SkipBlocksWithOneLoad = false;
  bool FenceDataInvariant = true;

  bool isOn() const { return Level != SESESLevel::Off; }
  /// Whether data is protected too, and not only control flow.
  bool coversData() const { return isOn() && Level != SESESLevel::ControlFlow; }
  /// Whether wrong paths are stopped too, and nothing is revealed by timing.
  bool coversWrongPaths() const {
    return coversData() && Level != SESESLevel::LVI;
  }
  /// Whether fences go only where a value needs one.
  bool followsValues() const {
    return Level == SESESLevel::Minimal || Level == SESESLevel::LVI;
  }
};

OptionGroup sesesOptions();

} // namespace fenceline

#endif
