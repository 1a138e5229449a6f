// Cuts a listing into blocks, links them, and finds liveness by a fixed point.

#include "Asm/Graph.h"
#include "Analysis/Solver.h"
#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace fenceline::assembly {

using Code = ArrayRef<Statement *>;

namespace {
class GraphBuilder {
public:
  GraphBuilder(Listing &L, ArrayRef<ComputedLayout> Fixed);
  std::vector<Block> run() &&;

private:
  bool mayChange(Code Function) const;
  bool keepsStackOfCall(Code Function) const;
  void addFunction(Code Function, bool IsFallenInto, Statement *RunsIn);
  void addSection(Code Section);
  void link();
  void findLiveness();

  Listing &L;
  DenseSet<const Statement *> InFixedLayout;
  DenseSet<const MCSymbol *> Measured;
  /// The labels that code outside the graph jumps to, and those that it calls.
  DenseSet<const MCSymbol *> JumpedTo, Called;
  /// The labels at which a branch may not reach the start of the block.
  DenseSet<const MCSymbol *> Uncertain;
  DenseMap<const MCSymbol *, unsigned> BlockAt;
  std::vector<Block> Blocks;
};
} // namespace

GraphBuilder::GraphBuilder(Listing &L, ArrayRef<ComputedLayout> Fixed) : L(L) {
  for (const ComputedLayout &Layout : Fixed)
    InFixedLayout.insert_range(Layout.Extent);
  for (const Statement &S : L.Statements)
    for (Distance D : distancesIn(L, S))
      Measured.insert_range(ArrayRef({D.From, D.To}));
}

static bool isInstruction(const Statement *S) {
  return S->What == Kind::Instruction;
}

bool GraphBuilder::mayChange(Code Function) const {
  Code Head = Function.take_until(isInstruction);
  Code Body = Function.drop_back(find_if(reverse(Function), isInstruction) -
                                 Function.rbegin());
  for (auto [N, S] : enumerate(Function)) {
    if (S->IsLeftAlone || S->IsEntered || InFixedLayout.contains(S) ||
        (S->isData() && N < Body.size()))
      return false;
    if (S->What != Kind::Label)
      continue;
    SymbolFacts Label = L.factsOf(S->Subject);
    bool IsOrdinary =
        N < Head.size() && L.From.Within == Scope::File
            ? L.startsFunction(*S) || Label.Lands == Landing::Unnamed
        : N < Body.size()
            ? Label.Lands == Landing::Unnamed
            : !L.isVisible(S->Subject) || Label.Type == SymbolType::Object;
    if (!IsOrdinary || Measured.contains(S->Subject))
      return false;
  }
  return !Body.empty();
}

/// Every transfer ends a block. So does a string comparison, since the
/// processor guesses where a repeated one ends.
static bool endsBlock(const InstructionFacts &Facts) {
  return !is_contained({Transfer::None, Transfer::Fence}, Facts.Kind) ||
         !Facts.StringComparison.empty();
}

bool accessesFrame(const Target &X, const InstructionFacts &Facts) {
  return Facts.Traits.Memory == Access::Operand && Facts.Displacement &&
         Facts.AddressedBy == X.setOf(X.Reg.RSP);
}

bool mayReachBelowStack(const Target &X, const InstructionFacts &Facts) {
  RegisterSet Stack = X.setOf(X.Reg.RSP);
  if (accessesFrame(X, Facts))
    return *Facts.Displacement < 0 || Facts.Writes.contains(Stack);
  return Facts.Names.contains(Stack) &&
         !(Facts.Writes.contains(Stack) && Facts.StackStep);
}

/// Whether no branch of the text enters \p Function, and it leaves the stack
/// alone, as a check of the arguments does.
bool GraphBuilder::keepsStackOfCall(Code Function) const {
  const Target &X = L.MC.X;
  return none_of(Function, [&](const Statement *S) {
    if (S->What == Kind::Label)
      return L.factsOf(S->Subject).has(Use::Branch);
    const InstructionFacts &Facts = S->Facts;
    return S->isData() ||
           !is_contained({Transfer::None, Transfer::ConditionalJump},
                         Facts.Kind) ||
           ((Facts.Needs | Facts.Writes) & X.setOf(X.Reg.RSP));
  });
}

void GraphBuilder::addFunction(Code Function, bool IsFallenInto,
                               Statement *RunsIn) {
  size_t First = Blocks.size();
  Blocks.emplace_back().IsEntry = IsFallenInto;
  Blocks.back().StartsFunction = L.From.Within == Scope::File;
  Blocks.back().InheritsStack =
      IsFallenInto && !RunsIn && Blocks.back().StartsFunction;
  Blocks.back().RunsIn = RunsIn;
  auto StartBlock = [this] {
    Block &Last = Blocks.back();
    if (reachAfter(Last.lastKind()) != Reach::Never)
      Last.Next = Blocks.size();
    Blocks.emplace_back();
  };
  Block::Step Pending = {};
  for (Statement *S : Function) {
    if (S->What == Kind::Label) {
      SymbolFacts Label = L.factsOf(S->Subject);
      if (Label.has(Use::Branch) && !Blocks.back().Steps.empty())
        StartBlock();
      BlockAt[S->Subject] = Blocks.size() - 1;
      if (Blocks.back().Steps.empty())
        Blocks.back().Labels.push_back(S->Subject);
      // The linker may put other code in the place of a global or an ifunc, and
      // a jump past a prefix misses whatever stands before that.
      if (L.isVisible(S->Subject) || Label.IsIFunc || Pending.First)
        Uncertain.insert(S->Subject);
      // Nothing may come between a prefix and its instruction.
      Pending.IsAltered |= Pending.First != nullptr;
      if (Label.has(Use::Operand) || Label.has(Use::Table))
        Blocks.back().IsEntry = Blocks.back().IsPointedAt = true;
      Blocks.back().IsEntry |= Label.has(Use::Alias);
    }
    if (!isInstruction(S))
      continue;
    Pending.Instruction = S;
    Pending.First = Pending.First ? Pending.First : S;
    Pending.IsAltered |= S->Facts.Prefixed.HasOthers;
    if (S->Facts.Kind == Transfer::Prefix) {
      Pending.IsAltered |= S->Facts.Prefixed.Repeats != Repeat::Never;
      continue;
    }
    Blocks.back().Steps.push_back(std::exchange(Pending, {}));
    if (endsBlock(S->Facts))
      StartBlock();
  }
  if (!Blocks.back().Steps.empty())
    StartBlock();
  // The last block is empty, and stands for whatever follows the function.
  Blocks.back().IsEntry = Blocks.back().Escapes = true;
  bool ReachesBelow = any_of(Function, [this](const Statement *S) {
    return mayReachBelowStack(L.MC.X, S->Facts);
  });
  for (Block &B : drop_begin(Blocks, First))
    B.MayUseRedZone = ReachesBelow || !Blocks[First].StartsFunction;
}

void GraphBuilder::addSection(Code Section) {
  bool IsStatement = L.From.Within == Scope::Function;
  bool IsSuitable = IsStatement
                        ? Section.front()->Section == 0
                        : L.Sections[Section.front()->Section].IsOrdinaryText;
  auto StartsFunction = [this](const Statement *S) {
    return L.startsFunction(*S);
  };
  bool RunsOn = IsStatement && !L.From.StartsFenced && !L.From.sharesState();
  Statement *RunsIn = nullptr;
  while (!Section.empty()) {
    size_t Head = StartsFunction(Section.front())
                      ? Section.take_until(isInstruction).size()
                      : 0;
    Code Function = Section.take_front(
        Head + Section.drop_front(Head).take_until(StartsFunction).size());
    Section = Section.drop_front(Function.size());
    bool IsTaken = IsSuitable && (Head || IsStatement) && mayChange(Function);
    if (IsTaken)
      addFunction(Function, RunsOn, RunsIn);
    RunsIn = IsTaken && !IsStatement && (!RunsOn || RunsIn) &&
                     keepsStackOfCall(Function)
                 ? *find_if(reverse(Function), isInstruction)
                 : nullptr;
    for (const Statement *S : Function) {
      if (isInstruction(S) || S->isData())
        RunsOn = reachAfter(S->Facts.Kind) != Reach::Never;
      if (!IsTaken && S->Target)
        (S->Facts.Kind == Transfer::Call ? Called : JumpedTo).insert(S->Target);
    }
  }
}

void GraphBuilder::link() {
  for (auto [Label, N] : BlockAt) {
    Blocks[N].InheritsStack |= JumpedTo.contains(Label);
    Blocks[N].MayUseRedZone |= Called.contains(Label);
    Blocks[N].IsEntry |= JumpedTo.contains(Label) || Called.contains(Label) ||
                         Uncertain.contains(Label);
  }
  for (auto [N, B] : enumerate(Blocks)) {
    if (B.Steps.empty())
      continue;
    const Statement &Last = *B.Steps.back().Instruction;
    if (Last.Facts.isDirectBranch())
      B.LikelyTarget = BlockAt.lookup_or(Last.Target, Block::None);
    if (!Uncertain.contains(Last.Target))
      B.Target = B.LikelyTarget;
    B.Escapes =
        B.Target == Block::None &&
        !is_contained({Transfer::None, Transfer::Fence}, Last.Facts.Kind);
    for (unsigned To : {B.Next, B.Target})
      if (To != Block::None)
        Blocks[To].WaysIn.push_back(N);
  }
}

static RegisterSet liveBefore(const Block::Step &S, RegisterSet Live) {
  const InstructionFacts &Facts = S.Instruction->Facts;
  bool IsClear =
      !S.IsAltered && (Facts.Kind != Transfer::ShortJump || Facts.TestsCount) &&
      (Facts.isDirectBranch() ||
       (Facts.Traits.Memory != Access::Unknown && !Facts.Traits.IsX87));
  return IsClear ? (Live - Facts.Replaces) | Facts.Needs : RegisterSet::all();
}

/// All registers are live at a return, so those that a callee leaves alone are
/// live at its start. A call therefore needs nothing from the block after it.
void GraphBuilder::findLiveness() {
  Solver<unsigned> Work;
  Work.scheduleAll(seq<unsigned>(Blocks.size()));
  Work.run([&](unsigned N) {
    Block &B = Blocks[N];
    RegisterSet Live = B.Escapes ? RegisterSet::all() : RegisterSet();
    if (B.Target != Block::None)
      Live |= Blocks[B.Target].LiveIn;
    if (B.Next != Block::None && B.lastKind() != Transfer::Call)
      Live |= Blocks[B.Next].LiveIn;
    B.LiveOut = Live;
    for (Block::Step &S : reverse(B.Steps))
      S.LiveBefore = Live = liveBefore(S, Live) | S.Instruction->UnwindsBy;
    assert(Live.contains(B.LiveIn) && "liveness only grows, so this ends");
    if (std::exchange(B.LiveIn, Live) != Live)
      Work.scheduleAll(B.WaysIn);
  });
}

std::vector<Block> GraphBuilder::run() && {
  if (L.From.Within == Scope::File || L.From.Within == Scope::Function)
    for (Code Section : L.bySection())
      addSection(Section);
  assert((Blocks.empty() || Blocks.back().Steps.empty()) &&
         "each function ends in an empty block");
  link();
  findLiveness();
  return std::move(Blocks);
}

std::vector<Block> buildGraph(Listing &L, ArrayRef<ComputedLayout> Fixed) {
  return GraphBuilder(L, Fixed).run();
}

DenseSet<const MCSymbol *> findClosedLabels(Listing &L,
                                            ArrayRef<ComputedLayout> Fixed) {
  DenseSet<const MCSymbol *> Closed;
  for (const Block &B : buildGraph(L, Fixed))
    if (!B.IsEntry && !B.StartsFunction)
      Closed.insert_range(B.Labels);
  return Closed;
}

void findDeadRegisters(Listing &L, ArrayRef<ComputedLayout> Fixed) {
  if (L.From.Within != Scope::File ||
      all_of(L.Statements,
             [](const Statement &S) { return S.Facts.Division.empty(); }))
    return;
  for (const Block &B : buildGraph(L, Fixed))
    for (const Block::Step &S : B.Steps)
      S.Instruction->Dead = RegisterSet::allGeneral() - S.LiveBefore;
}

} // namespace fenceline::assembly
