// The options of speculative load hardening.

#ifndef FENCELINE_POLICY_SLHPOLICY_H
#define FENCELINE_POLICY_SLHPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

enum class SLHLevel : uint8_t { Off, Loads, Strong, Fences };

struct SLHPolicy {
  SLHLevel Level = SLHLevel::Off;
  /// Fence entries and return sites; the stack pointer carries nothing.
  bool FenceCalls = false;
  /// Hand the state to callees and back to callers.
  bool TrackCalls = true;
  /// Hand it to internal functions in its register.
  bool UsesRegisterForCalls = true;
  /// The steps that the search for the cut may take for each edge of its graph.
  uint64_t Budget = 400;

  bool isOn() const { return Level != SLHLevel::Off; }
  bool masks() const {
    return Level == SLHLevel::Loads || Level == SLHLevel::Strong;
  }
};

OptionGroup slhOptions();

} // namespace fenceline

#endif
