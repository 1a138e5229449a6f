// Turns a selection into the properties to prove.

#include "Audit/Checks/Requirement.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
struct Description {
  StringLiteral Name, Guarantee;
};
} // namespace

static constexpr Description Descriptions[] = {
    {"slh=loads", "A mispredicted path reveals nothing that it read from a "
                  "variable address."},
    {"slh=strong", "A mispredicted path reveals nothing that it read or that "
                   "was in a register."},
    {"slh=lfence",
     "A mispredicted path meets a fence before it reveals anything."},
    {"seses=full", "No access, branch, call or variable-time instruction runs "
                   "until the loads and branches before it are resolved."},
    {"seses=minimal",
     "No injected or bypassed value is revealed, and nothing is revealed under "
     "an unresolved branch."},
    {"seses=control-flow",
     "No indirect branch or return takes an injected target."},
    {"lvi", "No injected value reaches an address, a branch or a return."},
    {"randpoline", "Every indirect branch goes through a randpoline's hop or a "
                   "retpoline."},
    {"retpoline", "Every indirect branch goes through a retpoline."},
    {"call-depth=stuff",
     "Every frame that makes a deep call is counted, and its return stuffs the "
     "return stack when the count runs out."},
    {"call-depth=confuse", "Every return after a deep call takes one of "
                           "several paths, chosen by the stack pointer."},
    {"kernel-entry",
     "Every way to user mode loads the page tables that lack the kernel."},
    {"vault",
     "Only gates open the vault. They close it with the registers cleared, and "
     "all that they reach has slh=strong and retpoline."}};

StringRef Requirement::name() const { return Descriptions[size_t(What)].Name; }

StringRef Requirement::guarantee() const {
  return Descriptions[size_t(What)].Guarantee;
}

std::vector<StringRef> Requirement::assumptions() const {
  std::vector<StringRef> All = {
      "Code does not change after it is loaded, and keeps to the ABI."};
  if (What == Property::Vault) {
    All = Requirement{Property::SLHStrong}.assumptions();
    append_range(All,
                 drop_begin(Requirement{Property::Retpoline}.assumptions()));
    All.emplace_back(
        "The run-time's records name the vault's key, pages and stacks, and no "
        "other system call changes their protection.");
    All.emplace_back(
        "A pointer that is called behind a gate was made in the same file.");
    return All;
  }
  if (Options.Kernel.IsLinux)
    All.emplace_back("Linux patches only what its tables list, and makes each "
                     "branch to one of its thunks safe for the CPU in hand.");
  if (What <= Property::LVI)
    All.emplace_back("lfence holds back later instructions until earlier ones "
                     "finish. On AMD that takes a bit that the kernel sets.");
  if (What <= Property::SLHFences)
    All.emplace_back("A branch is only predicted to a place that some branch "
                     "of its kind can reach.");
  if (What <= Property::SLHStrong) {
    All.emplace_back("cmov is not predicted.");
    All.emplace_back("Nothing that an attacker controls is mapped at a masked "
                     "address or under a poisoned stack pointer.");
  }
  if (What == Property::SESESMinimal)
    All.emplace_back("cmov is not predicted.");
  if (What == Property::Randpoline)
    All.emplace_back("The run-time points hops only at slots of their pad, and "
                     "an attacker cannot find the slot.");
  if (What == Property::Randpoline || What == Property::Retpoline)
    All.emplace_back("A return is predicted from the return stack. Under a "
                     "shadow stack, a thunk may use a fenced jump instead.");
  if (What == Property::KernelEntry)
    All.emplace_back("A value of CR3 with bit 12 set names a table without the "
                     "kernel, and global pages are off.");
  else if (What >= Property::DepthStuff && !Options.CallDepth.Strict)
    All.emplace_back("A callee outside the file does not drain the return "
                     "stack.");
  return All;
}

static Property sesesProperty(const SESESPolicy &P) {
  if (P.Level == SESESLevel::Minimal)
    return Property::SESESMinimal;
  if (P.Level == SESESLevel::LVI)
    return Property::LVI;
  // These three options drop fences block by block, so that only the rule for
  // indirect targets is left to prove.
  bool KeepsOnlyTargets =
      P.OnlyFirstFence || P.SkipBlocksWithoutLoads || P.SkipBlocksWithOneLoad;
  return P.Level == SESESLevel::ControlFlow || KeepsOnlyTargets
             ? Property::SESESControlFlow
             : Property::SESESFull;
}

Expected<std::vector<Requirement>>
parseRequirements(ArrayRef<std::string> Lists) {
  std::string List;
  if (Error E = addUpSelections(Lists).moveInto(List))
    return E;
  SmallVector<StringRef> Items;
  bool NeedsLVI = false;
  for (StringRef Item : splitSelection(List)) {
    if (Item == "lvi")
      NeedsLVI = true;
    else
      Items.push_back(Item);
  }
  Expected<Policy> P = parseSelection(join(Items, ","));
  if (!P)
    return P.takeError();

  std::vector<Requirement> All;
  auto Add = [&](Property What, auto Policy::*Part) {
    Policy Own;
    Own.*Part = (*P).*Part;
    Own.Kernel.IsDeclared = P->Kernel.isKernel();
    Own.Kernel.IsLinux = P->Kernel.IsLinux;
    All.push_back({What, Own, listWeakenings(Own)});
  };
  if (P->SLH.isOn())
    Add(P->SLH.Level == SLHLevel::Loads    ? Property::SLHLoads
        : P->SLH.Level == SLHLevel::Strong ? Property::SLHStrong
                                           : Property::SLHFences,
        &Policy::SLH);
  if (P->SESES.isOn())
    Add(sesesProperty(P->SESES), &Policy::SESES);
  if (NeedsLVI && P->SESES.Level != SESESLevel::LVI)
    All.push_back({Property::LVI});
  if (P->Indirect.isOn())
    Add(P->Indirect.usesRandpoline() ? Property::Randpoline
                                     : Property::Retpoline,
        &Policy::Indirect);
  if (P->CallDepth.isOn())
    Add(P->CallDepth.Mode == CallDepthMode::Confuse ? Property::DepthConfuse
                                                    : Property::DepthStuff,
        &Policy::CallDepth);
  if (P->Kernel.MakesEntries)
    All.push_back({Property::KernelEntry});
  if (P->Vault.IsOn)
    All.push_back({Property::Vault});
  if (All.empty())
    return createStringError("the list names no mitigation that can be "
                             "audited; try slh,randpoline");
  return All;
}

std::vector<Requirement> allRequirements() {
  std::vector<Requirement> All;
  for (size_t N = 0; N != size_t(Property::KernelEntry); ++N)
    All.push_back({Property(N)});
  return All;
}

} // namespace fenceline::audit
