// Fills in the run-time's templates for each kind of thunk.

#include "Passes/Indirect/Thunks.h"
#include "Passes/CallDepth/Thunks.h"
#include "Runtime/Embedded.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

/// The number changes with the contract between thunks and run-time.
static constexpr StringLiteral Prefix = "__fenceline_randpoline_v1_";

namespace {
enum class Fences : uint8_t { Without, With };
enum class ShadowStack : uint8_t { Never, Possible };
/// The last priorities that belong to the implementation, in running order.
enum class Priority : uint8_t { SetUp = 98, AfterSetUp = 99 };
} // namespace

void require(const Context &C, StringRef File,
             ArrayRef<RuntimeParameter> Parameters) {
  C.Runtime.require(*C.MF.getFunction().getParent(), File, Parameters);
}

static Fences fencesOf(const Context &C) {
  return C.P.SESES.isOn() ? Fences::With : Fences::Without;
}

static std::string suffix(Fences F) {
  return F == Fences::With ? "_fenced" : "";
}

static RuntimeParameter parameter(Fences F) {
  return {"FENCE", F == Fences::With ? "lfence" : ""};
}

static std::string registerNumber(const Context &C, BranchShape Shape) {
  assert(is_contained({C.X.Reg.R10, C.X.Reg.R11}, Shape.TargetRegister) &&
         "no thunk takes its target in this register");
  return Shape.TargetRegister == C.X.Reg.R11 ? "11" : "10";
}

static std::string spell(StringRef Number, bool IsNoTrack) {
  return ("r" + Number + (IsNoTrack ? "_notrack" : "")).str();
}

static std::string spell(const Context &C, BranchShape Shape) {
  return spell(registerNumber(C, Shape), Shape.IsNoTrack);
}

static std::string requireRetpoline(const Context &C, BranchShape Shape,
                                    ShadowStack Shadow, Fences F) {
  bool ChecksShadow = Shadow == ShadowStack::Possible;
  // Only the path for a shadow stack has a branch that CET tracks.
  Shape.IsNoTrack &= ChecksShadow;
  std::string Name =
      (Twine("__fenceline_retpoline_") + (Shape.IsJump ? "jump_" : "call_") +
       spell(C, Shape) + (ChecksShadow ? "_shadow" : "") + suffix(F))
          .str();
  require(C, "retpoline.s",
          parametersOf({Name, "r" + registerNumber(C, Shape), Shape.IsJump,
                        ChecksShadow, Shape.IsNoTrack, F == Fences::With}));
  return Name;
}

std::string requireRetpoline(const Context &C, BranchShape Shape) {
  const Module &M = *C.MF.getFunction().getParent();
  return requireRetpoline(C, Shape,
                          M.getModuleFlag("cf-protection-return")
                              ? ShadowStack::Possible
                              : ShadowStack::Never,
                          fencesOf(C));
}

/// Files with different options share a randpoline, so its slow path is the
/// retpoline that suits them all.
static std::string requireFallback(const Context &C, BranchShape Shape) {
  Shape.IsJump = true;
  return requireRetpoline(C, Shape, ShadowStack::Possible, Fences::With);
}

std::string requireSharedRetpoline(const Context &C) {
  BranchShape Call = {C.X.Reg.R11};
  return C.P.Indirect.Retpoline ? requireRetpoline(C, Call)
                                : requireFallback(C, Call);
}

RuntimeParameter requireRuntimeRetpoline(const Context &C, RuntimeForm Form) {
  BranchShape Call = {C.X.Reg.R11};
  return {"RETPOLINE", Form == RuntimeForm::Fenced
                           ? requireFallback(C, Call)
                           : requireRetpoline(C, Call, ShadowStack::Possible,
                                              Fences::Without)};
}

void requireCompiled(const Context &C, StringRef File, RuntimeForm Form) {
  RuntimeParameters Parameters = requireRuntimeAccounting(C);
  Parameters.push_back(requireRuntimeRetpoline(C, Form));
  require(C, File, Parameters);
}

static void requireConstructor(const Context &C, StringRef Function,
                               Priority When, uint64_t Argument = 0) {
  require(C, "randpoline_constructor.s",
          {{"NAME", (Prefix + Function + "_" + Twine(Argument)).str()},
           {"FUNCTION", ("__fenceline_randpoline_" + Function).str()},
           {"ARGUMENT", utostr(Argument)},
           {"PRIORITY", utostr(unsigned(When))}});
}

/// The part that points the hops at their slots.
static void requireRuntime(const Context &C) {
  // A kernel has no constructors. It starts its randpolines by a call.
  if (C.P.Kernel.isKernel())
    return requireCompiled(C, "kernel_randpoline.s");
  requireCompiled(C, "randpoline.s");
  requireConstructor(C, "start", Priority::SetUp);
  // The part for musl defines __fork_handler, which would clash in those of
  // musl's own files that have that name.
  if (!C.MF.getFunction().getParent()->getNamedValue("__fork_handler"))
    requireCompiled(C, "randpoline_musl.s");
}

static void requireOptionalRuntime(const Context &C) {
  const RandpolinePolicy &P = C.P.Indirect.Randpoline;
  if (C.P.Kernel.isKernel())
    return;
  if (P.EveryMilliseconds) {
    requireCompiled(C, "randpoline_timer.s");
    requireConstructor(C, "start_timer", Priority::AfterSetUp,
                       P.EveryMilliseconds);
  }
  if (P.FlushesPredictor) {
    requireCompiled(C, "randpoline_flush.s");
    requireConstructor(C, "start_flushing", Priority::SetUp);
  }
  if (P.RefusesFallback) {
    requireCompiled(C, "randpoline_require.s");
    requireConstructor(C, "refuse_fallback", Priority::AfterSetUp);
  }
}

static PartNames partsOf(const RandpolinePolicy &P, StringRef Shape) {
  return {
      (Prefix + "pad_" + Shape + "_" + Twine(P.Bits)).str(),
      (Prefix + "hops_" + Shape + "_" + Twine(P.Bits) + "x" + Twine(P.Levels))
          .str()};
}

PartNames usualPartsOf(const RandpolinePolicy &P, bool IsNoTrack) {
  return partsOf(P, spell("11", IsNoTrack));
}

/// Whether the linker has chosen another file's copy of \p Part. This module
/// then has a declaration of it: see Election.cpp.
static bool comesFromAnotherFile(const Context &C, StringRef Part) {
  return C.MF.getFunction().getParent()->getFunction(Part);
}

Pad requirePad(const Context &C, BranchShape Shape) {
  const RandpolinePolicy &P = C.P.Indirect.Randpoline;
  uint64_t SlotSize = Shape.IsNoTrack ? 8 : 4;
  // Half of each cache line stays empty.
  uint64_t Size = 2 * SlotSize << P.Bits;
  std::string Name = partsOf(P, spell(C, Shape)).Pad;
  if (!comesFromAnotherFile(C, Name))
    require(C, "randpoline_pad.s",
            {{"NAME", Name},
             {"NUMBER", registerNumber(C, Shape)},
             {"NOTRACK", utostr(Shape.IsNoTrack)},
             {"SIZE", utostr(Size)}});
  return {Name, Size, Size - SlotSize};
}

std::string requireDirectHops(const Context &C, BranchShape Shape) {
  const RandpolinePolicy &P = C.P.Indirect.Randpoline;
  std::string Name = partsOf(P, spell(C, Shape)).Hops;
  if (!comesFromAnotherFile(C, Name)) {
    Pad Slots = requirePad(C, Shape);
    require(C, "randpoline_hops.s",
            {{"NAME", Name},
             {"REGISTER", "%r" + registerNumber(C, Shape)},
             {"PAD", Slots.Name},
             {"MASK", utostr(Slots.Mask)},
             {"RELAYS", utostr(P.Levels - 1)},
             {"RELAY_SIZE", utostr(uint64_t(HopSize) << P.Bits)},
             {"FALLBACK", requireFallback(C, Shape)}});
    requireRuntime(C);
  }
  requireOptionalRuntime(C);
  return Name;
}

static RuntimeParameter advance() {
  return {"ADVANCE", runtimeSource("randpoline_advance.s").str()};
}

std::string requireRegisterStep(const Context &C) {
  // Its callers pass it no state, so under SLH it needs fences.
  Fences F = C.P.SLH.isOn() ? Fences::With : fencesOf(C);
  std::string Name = (Prefix + "step" + suffix(F)).str();
  require(C, "randpoline_step.s",
          {{"NAME", Name},
           {"FENCED", utostr(F == Fences::With)},
           advance(),
           parameter(F)});
  return Name;
}

std::string requireRegisterHop(const Context &C, BranchShape Shape) {
  const RandpolinePolicy &P = C.P.Indirect.Randpoline;
  uint64_t Period = P.Renew == Renewal::Branch ? 1 : P.EveryBranches;
  std::string Name =
      (Prefix + "register_" + spell(C, Shape) + "_" + Twine(P.Bits) +
       (Period ? "_every" + utostr(Period) : "") + suffix(fencesOf(C)))
          .str();
  Pad Slots = requirePad(C, Shape);
  require(C, "randpoline_register_hop.s",
          {{"NAME", Name},
           {"PAD", Slots.Name},
           {"PAD_BITS", utostr(Log2_64(Slots.Size))},
           {"MASK", utostr(Slots.Mask)},
           {"PERIOD", utostr(Period)},
           advance(),
           {"FALLBACK", requireFallback(C, Shape)},
           parameter(fencesOf(C))});
  requireCompiled(C, "randpoline_register.s");
  requireRuntime(C);
  requireOptionalRuntime(C);
  return Name;
}

std::string requireIdentityDescriptor(const Context &C) {
  // Its address is taken, so any call may be predicted to it.
  Fences F = C.P.SLH.isOn() && C.P.SLH.Level != SLHLevel::Loads ? Fences::With
                                                                : fencesOf(C);
  std::string Name = "__fenceline_tls_identity" + suffix(F);
  require(C, "retpoline_tls.s",
          {{"NAME", Name}, {"FENCED", utostr(F == Fences::With)}});
  return Name;
}

} // namespace fenceline
