// Parses and checks the call-depth items of a selection.

#include "Policy/Policy.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline {

static bool isIdentifier(StringRef Text) {
  return !Text.empty() && !isDigit(Text.front()) &&
         all_of(Text, [](char C) { return isAlnum(C) || C == '_'; });
}

static Error setCounter(Policy &P, StringRef Value) {
  CounterLocation &Counter = P.CallDepth.Counter.emplace();
  if (Value.starts_with("fs:") || Value.starts_with("gs:")) {
    Counter.Segment = Value.take_front(2);
    Value = Value.drop_front(3);
  }
  if (isIdentifier(Value))
    Counter.Symbol = Value;
  else if (Counter.Segment.empty() || Value.getAsInteger(0, Counter.Offset))
    return createStringError(
        "use SYMBOL, fs:SYMBOL, gs:SYMBOL, fs:OFFSET or gs:OFFSET");
  return Error::success();
}

static constexpr Option Options[] = {
    {"call-depth",
     "Keep the return stack from running empty: stuff (default), confuse",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.CallDepth.Mode, Value,
                          {{"stuff", CallDepthMode::Stuff},
                           {"confuse", CallDepthMode::Confuse}});
     },
     Audience::Everyone},
    {"call-depth-placement",
     "Where the credit goes: inline (default), which may lower a function's\n"
     "alignment to 4; padding, between its symbol and its aligned body; or\n"
     "thunk, which call-depth-when=affected, -stats, -thunks=extern and\n"
     "-list-sites imply. Under slh, a fence follows each call of a thunk",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.CallDepth.Placement.emplace(), Value,
                          {{"inline", CallDepthPlacement::Inline},
                           {"padding", CallDepthPlacement::Padding},
                           {"thunk", CallDepthPlacement::Thunk}});
     },
     Audience::Experiment},
    {"call-depth-when",
     "always (default), or affected: switch off at start-up on a safe machine",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.CallDepth.When, Value,
                          {{"always", CallDepthWhen::Always},
                           {"affected", CallDepthWhen::Affected}});
     }},
    {"call-depth-strict", "Stuff after each call that may leave hardened code",
     setFlag<&Policy::CallDepth, &CallDepthPolicy::Strict>},
    {"call-depth-entries",
     "=8..64: entries of the return stack buffer (default 16)",
     [](Policy &P, StringRef Value) {
       return parseNumber(P.CallDepth.Entries.emplace(), Value, 8, 64);
     }},
    {"call-depth-paths",
     "=2..4: return paths of 'call-depth=confuse' (default 2)",
     [](Policy &P, StringRef Value) {
       return parseNumber(P.CallDepth.Paths.emplace(), Value, 2, 4);
     },
     Audience::Experiment},
    {"call-depth-stats",
     "Count calls, returns and stuffings, with atomic additions",
     setFlag<&Policy::CallDepth, &CallDepthPolicy::Statistics>,
     Audience::Experiment},
    {"call-depth-counter",
     "Keep the depth in [fs:|gs:]SYMBOL or fs:|gs:OFFSET, not in our TLS word",
     setCounter},
    {"call-depth-thunks", "builtin (default), or extern: you supply them",
     [](Policy &P, StringRef Value) {
       return parseChoice(P.CallDepth.Thunks, Value,
                          {{"builtin", CallDepthThunks::Builtin},
                           {"extern", CallDepthThunks::Extern}});
     }},
    {"call-depth-list-sites", "List call and return sites in sections",
     setFlag<&Policy::CallDepth, &CallDepthPolicy::ListSites>},
};

static Error validate(const Policy &P) {
  const CallDepthPolicy &D = P.CallDepth;
  bool IsExtern = D.Thunks == CallDepthThunks::Extern;
  bool RefinesStuffing = D.Placement || D.Counter || D.Entries || D.Strict ||
                         D.Statistics || IsExtern;
  const std::pair<bool, const char *> Conflicts[] = {
      {!D.isOn() && (RefinesStuffing || D.Paths || D.needsThunks()),
       "the 'call-depth-...' options refine 'call-depth'; add it or drop them"},
      {D.Mode == CallDepthMode::Confuse && RefinesStuffing,
       "'call-depth=confuse' counts nothing; keep only 'call-depth-paths', "
       "'call-depth-when' and 'call-depth-list-sites'"},
      {D.Mode == CallDepthMode::Stuff && D.Paths,
       "'call-depth-paths' refines 'call-depth=confuse'; use that or drop it"},
      {D.needsThunks() && D.placement() != CallDepthPlacement::Thunk,
       "'call-depth-when=affected', '-stats', '-thunks=extern' and "
       "'-list-sites' work through thunks; drop 'call-depth-placement'"},
      {IsExtern && (D.Statistics || D.Entries),
       "'call-depth-stats' and 'call-depth-entries' change the built-in "
       "thunks; drop them or 'call-depth-thunks=extern'"},
      {IsExtern && D.Strict && !D.Counter,
       "'call-depth-strict' has to find the counter of your thunks; add "
       "'call-depth-counter'"},
      {IsExtern && !D.Strict && D.Counter,
       "only your thunks touch the counter; drop 'call-depth-counter'"}};
  for (auto [Applies, Message] : Conflicts)
    if (Applies)
      return createStringError(Message);
  return Error::success();
}

OptionGroup callDepthOptions() { return {Options, validate}; }

} // namespace fenceline
