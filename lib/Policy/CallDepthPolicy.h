// The options of call-depth tracking.

#ifndef FENCELINE_POLICY_CALLDEPTHPOLICY_H
#define FENCELINE_POLICY_CALLDEPTHPOLICY_H

#include "Policy/Option.h"
#include <optional>

namespace fenceline {

enum class CallDepthMode : uint8_t { Off, Stuff, Confuse };
enum class CallDepthPlacement : uint8_t { Inline, Padding, Thunk };
enum class CallDepthWhen : uint8_t { Always, Affected };
enum class CallDepthThunks : uint8_t { Builtin, Extern };

/// A 32-bit counter that the user supplies.
struct CounterLocation {
  /// "fs", "gs" or empty.
  std::string Segment;
  /// Addressed relative to %rip. If it is empty, Offset is the address.
  std::string Symbol;
  int32_t Offset = 0;
};

struct CallDepthPolicy {
  CallDepthMode Mode = CallDepthMode::Off;
  CallDepthWhen When = CallDepthWhen::Always;
  CallDepthThunks Thunks = CallDepthThunks::Builtin;
  std::optional<CallDepthPlacement> Placement;
  std::optional<CounterLocation> Counter;
  std::optional<uint64_t> Entries;
  std::optional<uint64_t> Paths;
  bool Strict = false;
  bool Statistics = false;
  bool ListSites = false;

  bool isOn() const { return Mode != CallDepthMode::Off; }
  /// Whether each site has to be one call or jump to a thunk.
  bool needsThunks() const {
    return When == CallDepthWhen::Affected ||
           Thunks == CallDepthThunks::Extern || Statistics || ListSites;
  }
  CallDepthPlacement placement() const {
    return Placement.value_or(needsThunks() ? CallDepthPlacement::Thunk
                                            : CallDepthPlacement::Inline);
  }
  unsigned entries() const { return Entries.value_or(16); }
  unsigned paths() const { return Paths.value_or(2); }
};

OptionGroup callDepthOptions();

} // namespace fenceline

#endif
