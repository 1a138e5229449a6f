// The options of the retpoline and the randpoline.

#ifndef FENCELINE_POLICY_INDIRECTPOLICY_H
#define FENCELINE_POLICY_INDIRECTPOLICY_H

#include "Policy/Option.h"

namespace fenceline {

/// How a site gets to its slot in the pad.
enum class Hop : uint8_t { None, Direct, Register };

/// When a new slot is drawn, besides at start-up, on fork and on request.
enum class Renewal : uint8_t { Process, Routine, Branch };

struct RandpolinePolicy {
  static constexpr uint64_t DefaultBits = 12;

  Hop Kind = Hop::None;
  /// The pad has 2^Bits slots.
  uint64_t Bits = DefaultBits;
  uint64_t Levels = 1;
  uint64_t Seed = 0;
  Renewal Renew = Renewal::Process;
  /// Zero for never.
  uint64_t EveryBranches = 0;
  uint64_t EveryMilliseconds = 0;
  bool FlushesPredictor = false;
  bool RefusesFallback = false;

  uint64_t entropy() const { return Bits * Levels; }
};

struct IndirectPolicy {
  /// Wins over the randpoline.
  bool Retpoline = false;
  bool KeepsJumpTables = false;
  RandpolinePolicy Randpoline;

  bool usesRandpoline() const {
    return !Retpoline && Randpoline.Kind != Hop::None;
  }
  bool isOn() const { return Retpoline || usesRandpoline(); }
};

OptionGroup indirectOptions();

} // namespace fenceline

#endif
