// The linker keeps one thunk of each name, so a name spells out every setting
// that changes the thunk's code.

#include "Passes/CallDepth/Thunks.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace fenceline {

using Parameter = RuntimeEmitter::Parameter;

static void require(const Context &C, StringRef File,
                    ArrayRef<Parameter> Parameters = {}) {
  C.Runtime.require(*C.MF.getFunction().getParent(), File, Parameters);
}

static Parameter flag(StringRef Name, bool Value) {
  return {Name, Value ? "1" : "0"};
}

static bool fencesEverything(const Context &C) {
  return C.P.SESES.isOn() && C.P.SESES.Level != SESESLevel::ControlFlow;
}

static Parameter fence(const Context &C) {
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
  const CounterLocation &L = *C.P.CallDepth.Counter;
  std::string Segment = L.Segment.empty() ? "" : "%" + L.Segment + ":";
  if (L.Symbol.empty())
    return {"_" + L.Segment + "." + utostr(uint32_t(L.Offset)),
            Segment + itostr(L.Offset)};
  return {"_" + L.Segment + "." + L.Symbol + ".",
          Segment + L.Symbol + "(%rip)"};
}

/// Returns the suffix of the thunks' names.
static std::string emitThunks(const Context &C, const Counter &Depth) {
  const CallDepthPolicy &P = C.P.CallDepth;
  CounterText Text = describe(C, Depth);
  std::string Suffix = "_" + utostr(P.entries()) + Text.Suffix +
                       fenceSuffix(C) + (P.Statistics ? "_stats" : "");
  if (Depth.home() != Counter::Home::User)
    require(C, "call-depth-counter.s");
  if (Depth.home() == Counter::Home::Shared)
    require(C, "call-depth-share.s");
  if (P.Statistics)
    require(C, "call-depth-stats.s");
  require(C, "call-depth.s",
          {{"SUFFIX", Suffix},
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

DepthThunks requireDepthThunks(const Context &C, const Counter &Depth) {
  std::string Suffix = C.P.CallDepth.Thunks == CallDepthThunks::Extern
                           ? ""
                           : emitThunks(C, Depth);
  return {C.symbol("__fenceline_depth_enter" + Suffix),
          C.symbol("__fenceline_depth_return" + Suffix),
          C.symbol("__fenceline_depth_stuff" + Suffix)};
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

void requireSwitch(const Context &C) { require(C, "call-depth-switch.s"); }

} // namespace fenceline
