// Our inline advisor, and the steps before the inliners that ask no advisor.

#include "Plugin/Inlining.h"
#include "Analysis/Solver.h"
#include "Internals/SampleLoader.h"
#include "Passes/Common/Callees.h"
#include "Policy/Attributes.h"
#include "Policy/Mitigations.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

static constexpr StringLiteral IntrinsicAttribute = "fenceline-intrinsic";

void markIfIntrinsic(Function &F) {
  if (!F.hasFnAttribute(Attribute::AlwaysInline) || !F.hasLocalLinkage() ||
      F.size() != 1)
    return;
  std::string Name = demangle(F.getName());
  // Clang gives the suffix to the C library's _FORTIFY_SOURCE wrappers.
  if (Name[0] == '_' || StringRef(Name).starts_with("fenceline_") ||
      F.getName().ends_with(".inline"))
    F.addFnAttr(IntrinsicAttribute);
}

/// The optimiser may make a call through a pointer into a direct call of \p F,
/// in a less protected caller. So always_inline moves from \p F to the calls
/// that are direct already, and our advisor judges any new ones.
static void forceDirectCallsOnly(Function &F) {
  for (CallBase *Call : directCallsOf(F))
    if (!Call->getAttributes().hasFnAttr(Attribute::NoInline))
      Call->addFnAttr(Attribute::AlwaysInline);
  F.removeFnAttr(Attribute::AlwaysInline);
  F.addFnAttr(Attribute::InlineHint);
}

/// Adds the selection of \p Callee to that of the function that must inline it.
/// Returns whether that function has changed, so that its callers may have to.
static bool passOn(const Function &Callee, CallBase &Call) {
  Function &Caller = *Call.getFunction();
  bool WasIntrinsic = Caller.hasFnAttribute(IntrinsicAttribute);
  Caller.removeFnAttr(IntrinsicAttribute);
  std::string Joined = joinSelections(selectionOf(Caller), selectionOf(Callee));
  if (Joined == selectionOf(Caller))
    return WasIntrinsic;
  assert(covers(Joined, selectionOf(Callee)) && "inlining drops protection");
  setSelection(Caller, Joined);
  Caller.getContext().diagnose(
      OptimizationRemark("fenceline", "ForcedInlining", &Call)
      << ore::NV("Caller", &Caller) << " is hardened with "
      << ore::NV("Selection", Joined) << ", because it must inline "
      << ore::NV("Callee", &Callee));
  return true;
}

static void raiseForcedCallers(Module &M) {
  Solver<Function *> Pending;
  Pending.scheduleAll(make_pointer_range(M));
  Pending.run([&](Function *At) {
    Function &Callee = *At;
    if (selectionOf(Callee).empty() ||
        Callee.hasFnAttribute(IntrinsicAttribute))
      return;
    for (CallBase *Call : directCallsOf(Callee))
      if (Call->hasFnAttr(Attribute::AlwaysInline) &&
          !Call->getAttributes().hasFnAttr(Attribute::NoInline) &&
          passOn(Callee, *Call))
        Pending.schedule(Call->getFunction());
  });
}

/// The always_inline functions whose selection some function of \p M does not
/// cover.
static SmallVector<Function *> findForcedButUncovered(Module &M) {
  SetVector<StringRef> Selections;
  for (const Function &F : M)
    if (!F.isDeclaration())
      Selections.insert(selectionOf(F));
  SmallVector<Function *> Found;
  for (Function &F : M)
    if (StringRef Own = selectionOf(F);
        !Own.empty() && F.hasFnAttribute(Attribute::AlwaysInline) &&
        any_of(Selections, [Own](StringRef S) { return !covers(S, Own); }))
      Found.push_back(&F);
  return Found;
}

void protectForcedInlining(Module &M) {
  raiseForcedCallers(M);
  for (Function *F : findForcedButUncovered(M))
    if (F->hasAddressTaken())
      forceDirectCallsOnly(*F);
}

static void beforeSampleLoader(Module &M) {
  if (all_of(M, [](const Function &F) { return selectionOf(F).empty(); }))
    return;
  // Under ThinLTO, no earlier step has seen the functions that were imported.
  raiseForcedCallers(M);
  // The profile can make a call through a pointer into a call of any function.
  for (Function *F : findForcedButUncovered(M))
    if (F->hasAddressTaken() || !F->hasLocalLinkage())
      forceDirectCallsOnly(*F);
  for (Function &F : M) {
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
        Call->removeFnAttr(Attribute::AlwaysInline);
    if (!selectionOf(F).empty())
      inlineOnlyAmongEquals(F, selectionOf(F));
  }
}

void restrainSampleLoader(PassInstrumentationCallbacks &Callbacks) {
  runBeforeSampleLoader(Callbacks, beforeSampleLoader);
}

namespace {
/// Gives LLVM's own advice, except where the caller is less protected.
class Advisor : public InlineAdvisor {
public:
  Advisor(Module &M, FunctionAnalysisManager &FAM, const InlineParams &Params,
          InlineContext IC)
      : InlineAdvisor(M, FAM, IC), Default(M, FAM, Params, IC) {}

private:
  bool keepsProtection(const CallBase &Call) {
    const Function &Callee = *Call.getCalledFunction();
    StringRef Outer = selectionOf(*Call.getFunction());
    StringRef Inner = selectionOf(Callee);
    auto [Entry, IsNew] = Covers.try_emplace({Outer, Inner});
    if (IsNew)
      Entry->second = covers(Outer, Inner);
    return Entry->second || Callee.hasFnAttribute(IntrinsicAttribute);
  }

  std::unique_ptr<InlineAdvice> getAdviceImpl(CallBase &Call) override {
    if (keepsProtection(Call))
      return Default.getAdvice(Call);
    OptimizationRemarkEmitter &Remarks = getCallerORE(Call);
    Remarks.emit([&Call] {
      return OptimizationRemarkMissed("fenceline", "NotInlined", &Call)
             << ore::NV("Callee", Call.getCalledFunction())
             << " is not inlined into " << ore::NV("Caller", Call.getFunction())
             << ", which is less protected";
    });
    return std::make_unique<InlineAdvice>(this, Call, Remarks, false);
  }

  std::unique_ptr<InlineAdvice> getMandatoryAdvice(CallBase &Call,
                                                   bool Inline) override {
    return InlineAdvisor::getMandatoryAdvice(Call,
                                             Inline && keepsProtection(Call));
  }

  DefaultInlineAdvisor Default;
  DenseMap<std::pair<StringRef, StringRef>, bool> Covers;
};
} // namespace

void registerInlineAdvisor(ModuleAnalysisManager &MAM) {
  MAM.registerPass([] {
    return PluginInlineAdvisorAnalysis(
        // NOLINTNEXTLINE(performance-unnecessary-value-param): LLVM's signature
        [](Module &M, FunctionAnalysisManager &FAM, InlineParams Params,
           InlineContext IC) -> InlineAdvisor * {
          return new Advisor(M, FAM, Params, IC);
        });
  });
}

} // namespace fenceline
