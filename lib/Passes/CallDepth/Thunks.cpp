// The linker keeps one thunk of each name, so a name spells out every setting
// that changes the thunk's code.
//
// An example is __fenceline_depth_return_16_pic_fenced. Under slh=strong the
// name ends in _apart, and only the thunks in use are emitted. After
// __fenceline_depth, which is the counter, the names go on:
//
//     _enter     credits
//     _return    debits, and stuffs at zero
//     _stuff     stuffs, keeps a CET shadow stack in step, and returns
//     _confuse   picks one of several returns
//     _early     gives ifunc resolvers a counter before TLS exists
//     _share     with _search, _settle, _distance and _offer, finds the one
//                counter that all modules use, by .note.fenceline.depth
//     _switch    patches the sites in the section __fenceline_depth_optional
//
// The thunks are fenced under SESES. The code that runs at load time always is,
// and reaches libc only by tail calls through a retpoline, so it needs no
// count.

#include "Passes/CallDepth/Thunks.h"
#include "Passes/Indirect/Thunks.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

static RuntimeParameter flag(StringRef Name, bool Value) {
  return {Name, Value ? "1" : "0"};
}

static bool fencesEverything(const Context &C) {
  return C.P.SESES.coversData();
}

static RuntimeParameter fence(const Context &C) {
  return {"FENCE", fencesEverything(C) ? "lfence" : ""};
}

static std::string fenceSuffix(const Context &C) {
  if (!C.P.SESES.isOn())
    return "";
  return fencesEverything(C) ? "_fenced" : "_fencedret";
}

namespace {
struct CounterText {
  std::string Suffix;
  std::string Operand;
};
} // namespace

static CounterText describe(const Context &C, const Counter &Depth) {
  if (Depth.home() == Counter::Home::Executable)
    return {"", "%fs:__fenceline_depth@tpoff"};
  if (Depth.home() == Counter::Home::Shared)
    return {"_pic", "%fs:(%rax)"};
  CounterLocation L = *fixedCounter(C.P);
  std::string Segment = L.Segment.empty() ? "" : "%" + L.Segment + ":";
  if (L.Symbol.empty())
    return {"_" + L.Segment + "." + utostr(uint32_t(L.Offset)),
            Segment + itostr(L.Offset)};
  return {"_" + L.Segment + "." + L.Symbol + ".",
          Segment + L.Symbol + "(%rip)"};
}

namespace {
/// What the macros of accounting.inc expand to; by default, nothing.
struct Accounting {
  /// The end of the names of the thunks that count frames, if any do.
  std::optional<std::string> Suffix;
  /// The operand to zero after calls, if any.
  std::string Cleared;
  bool IsShared = false;
  std::string ConfuseThunk;

  RuntimeParameters parameters() const {
    return {flag("COUNTS", Suffix.has_value()),
            {"SUFFIX", Suffix.value_or("")},
            flag("CLEARS", !Cleared.empty()),
            {"COUNTER", Cleared},
            flag("SHARED", IsShared),
            flag("CONFUSES", !ConfuseThunk.empty()),
            {"CONFUSE", ConfuseThunk}};
  }
};
} // namespace

static void requireSharing(const Context &C) {
  require(C, "call_depth_share.s", requireRuntimeRetpoline(C));
  require(C, "call-depth-share.s");
}

static std::string nameOf(DepthThunk Which, StringRef Suffix) {
  static constexpr StringLiteral Stems[] = {"enter", "return", "stuff"};
  return ("__fenceline_depth_" + Stems[unsigned(Which)] + Suffix).str();
}

/// Under slh=strong, a thunk that nothing calls would have to open with a
/// fence, since the audit cannot tell it from a function that is called through
/// a pointer.
static bool omitsUnusedThunks(const Context &C) {
  return C.P.SLH.isOn() && C.P.SLH.Level == SLHLevel::Strong;
}

/// Returns the suffix of the thunks' names.
static std::string emitThunk(const Context &C, const Counter &Depth,
                             DepthThunk Which) {
  const CallDepthPolicy &P = C.P.CallDepth;
  if (P.Thunks == CallDepthThunks::Extern)
    return "";
  bool IsApart = omitsUnusedThunks(C);
  if (IsApart && Which == DepthThunk::Return)
    emitThunk(C, Depth, DepthThunk::Stuff);
  CounterText Text = describe(C, Depth);
  std::string Suffix = "_" + utostr(P.entries()) + Text.Suffix +
                       fenceSuffix(C) + (P.Statistics ? "_stats" : "") +
                       (IsApart ? "_apart" : "");
  if (Depth.home() != Counter::Home::User)
    require(C, "call-depth-counter.s");
  if (Depth.home() == Counter::Home::Shared)
    requireSharing(C);
  if (P.Statistics)
    require(C, "call-depth-stats.s");
  require(C, "call-depth.s",
          {{"SUFFIX", Suffix},
           {"GROUP", nameOf(IsApart ? Which : DepthThunk::Return, Suffix)},
           flag("ENTER", !IsApart || Which == DepthThunk::Enter),
           flag("RETURN", !IsApart || Which == DepthThunk::Return),
           flag("STUFF", !IsApart || Which == DepthThunk::Stuff),
           {"COUNTER", Text.Operand},
           {"STEP", utostr(Depth.step())},
           {"ENTRIES", utostr(P.entries())},
           flag("EXECUTABLE", Depth.home() == Counter::Home::Executable),
           flag("SHARED", Depth.home() == Counter::Home::Shared),
           flag("STATS", P.Statistics),
           flag("FENCE_RETURNS", C.P.SESES.isOn()),
           fence(C)});
  return Suffix;
}

MachineOperand requireDepthThunk(const Context &C, const Counter &Depth,
                                 DepthThunk Which) {
  return C.symbol(nameOf(Which, emitThunk(C, Depth, Which)));
}

MachineOperand requireEarlyThunk(const Context &C) {
  require(C, "call-depth-counter.s");
  require(C, "call-depth-early.s");
  return C.symbol("__fenceline_depth_early");
}

MachineOperand requireConfuseThunk(const Context &C, unsigned PoppedBytes) {
  unsigned Paths = C.P.CallDepth.paths();
  std::string Name = "__fenceline_depth_confuse_" + utostr(Paths) +
                     (PoppedBytes ? "_pop" + utostr(PoppedBytes) : "") +
                     fenceSuffix(C);
  require(C, "call-depth-confuse.s",
          {{"NAME", Name},
           {"PATHS", utostr(Paths)},
           {"POP", utostr(PoppedBytes)},
           flag("FENCE_RETURNS", C.P.SESES.isOn()),
           fence(C)});
  return C.symbol(Name);
}

void requireSwitch(const Context &C) {
  require(C, "call_depth_switch.s", Accounting().parameters());
  require(C, "call-depth-switch.s");
}

RuntimeParameters requireRuntimeAccounting(const Context &C) {
  const CallDepthPolicy &P = C.P.CallDepth;
  Accounting A;
  if (P.Mode == CallDepthMode::Confuse) {
    A.ConfuseThunk = requireConfuseThunk(C, 0).getSymbolName();
  } else if (P.isOn()) {
    Counter Depth(C);
    emitThunk(C, Depth, DepthThunk::Enter);
    A.Suffix = emitThunk(C, Depth, DepthThunk::Return);
    A.Cleared = P.Strict ? describe(C, Depth).Operand : "";
    A.IsShared = Depth.home() == Counter::Home::Shared;
  }
  return A.parameters();
}

} // namespace fenceline
