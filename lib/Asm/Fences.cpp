// Builds the planner's graph, and writes its plan into the text.

#include "Asm/Fences.h"
#include "Analysis/Fences/Plan.h"

using namespace llvm;

namespace fenceline::assembly {

Fences::Fences(Listing &L, const Policy &P) : L(L), Open(L.Sections.size()) {
  if (P.SESES.coversWrongPaths() || P.SLH.isOn())
    Graph.Rules.ForBranches = Waits::Everything;
  if (P.SESES.coversData())
    Graph.Rules.ForLoads =
        P.SESES.followsValues() ? Waits::Dependents : Waits::Everything;
  Graph.Rules.CoversTiming = P.SESES.coversWrongPaths();
}

/// A step that passes control on in that way, and touches nothing.
static InstructionView bare(Transfer Kind) {
  InstructionView View;
  View.Kind = Kind;
  View.Traits.Memory = Access::None;
  View.Traits.Loads = View.Traits.Stores = false;
  return View;
}

void Fences::link(unsigned From, unsigned To) {
  Graph.Blocks[From].Successors.push_back(To);
  Graph.Blocks[To].Predecessors.push_back(From);
}

unsigned Fences::addBlock(std::optional<unsigned> From) {
  unsigned N = Graph.Blocks.size();
  Graph.Blocks.emplace_back();
  if (From)
    link(*From, N);
  return *(*Current = N);
}

FenceBlock &Fences::block() {
  if (!*Current)
    Graph.Blocks[addBlock({})].FromOutside.emplace().mispredict({});
  return Graph.Blocks[**Current];
}

void Fences::enterFenced() { Graph.Blocks[addBlock({})].FromOutside.emplace(); }

void Fences::enterAt(const MCSymbol *Label, Statement *RunsIn, bool IsDead) {
  if (IsDead) {
    addBlock({});
  } else if (!block().Steps.empty()) {
    if (RunsIn) {
      add(bare(Transfer::Jump), FenceSite::behind(*RunsIn));
      block().Terminators = 1;
    }
    addBlock(*Current);
  }
  block().IsSettledOnArrival = true;
  BlockAt[Label] = **Current;
}

bool Fences::startsFromAnywhere() const {
  return !*Current ||
         Graph.Blocks[**Current].FromOutside.value_or(Pending()).IsUnderBranch;
}

void Fences::dropSteps() { block().Steps.clear(); }

void Fences::add(const InstructionView &Step, FenceSite Site) {
  assert(block().Terminators == 0 && "a jump ends its block");
  block().Steps.push_back({Step, unsigned(Places.size())});
  Places.emplace_back(Site);
}

/// This is what sti asks for: it hands over, and leaves nothing pending.
void Fences::settleAll(FenceSite Site) { add(bare(Transfer::Unmask), Site); }

void Fences::addWritten(Transfer Kind) {
  block().Steps.push_back({bare(Kind), unsigned(Places.size())});
  Places.emplace_back();
}

void Fences::addJump(const InstructionView &Jump, FenceSite Site,
                     const MCSymbol *Target, std::optional<FenceSite> Detour) {
  add(Jump, Site);
  block().Terminators = 1;
  unsigned From = **Current;
  Jumps.emplace_back(From, Target);
  if (Detour) {
    addBlock(From);
    settleAll(*Detour);
  }
  if (isConditional(Jump.Kind))
    addBlock(From);
  else
    enterFromAnywhere();
}

void Fences::write() {
  for (auto [From, Target] : Jumps)
    if (auto To = BlockAt.find(Target); To != BlockAt.end())
      link(From, To->second);
  std::vector<PlannedFence> Planned = planFences(Graph).Fences;
  // From the last to the first, so that the offsets of the others still hold.
  sort(Planned, [](auto &A, auto &B) { return A.Before > B.Before; });
  for (const PlannedFence &Fence : Planned) {
    assert(Places[Fence.Before] && "a written step has to be safe as it is");
    auto [Text, Offset, Spelling] = *Places[Fence.Before];
    Text->insert(Offset, Spelling.str());
    L.HasChanged = true;
  }
}

} // namespace fenceline::assembly
