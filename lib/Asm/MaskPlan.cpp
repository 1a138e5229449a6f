// A backward data-flow analysis, as liveness is. Each access *demands* that its
// address registers be masked:
//
//     1: adcq (%rsi), %rax     # demands %rsi, but the flags are live here
//        leaq 8(%rsi), %rsi    # a masked %rsi stays masked
//        decq %rcx
//        jnz  1b               # so the mask goes on the edges into the block
//
// A demand is met at the nearest place before it where the flags are dead, or
// else on the edges into its block. Where it can go no further back, the flags
// are saved around it. A block that has no room for that keeps its fence.
//
// These keep a fence too:
// - an indirect branch, a `ret` to a stored address, and a jump to a global;
// - a call whose frame may hold arguments;
// - the entry of a function whose address the file takes;
// - at the strong level, all entries, returns and calls, except between the
//   file's own local functions;
// - a global function's first block, if it opens with a store, or with a load
//   into a vector or the flags;
// - a block with a system call, a string instruction or an unknown instruction;
// - a block that loads %rsp, except from a copy that it has just made, and all
//   after it until an access through %rsp.

#include "Asm/MaskPlan.h"
#include "Analysis/Solver.h"
#include "Asm/Room.h"
#include "Asm/StackPointer.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {
class Planner {
public:
  Planner(const Target &X, ArrayRef<Block> Blocks, MaskLevel Level)
      : X(X), Blocks(Blocks), Level(Level), Stack(X.setOf(X.Reg.RSP)),
        Stacks(findStackFacts(X, Blocks)), Plans(Blocks.size()) {}
  std::vector<BlockMasks> run() &&;

private:
  bool crossesCalls() const { return Level.State == Carrier::StackSign; }
  bool hasOnlyEdges(unsigned N) const;
  bool takesMasksOnEdges(const Block &From) const;
  bool canEnter(unsigned N) const;
  bool canLeave(unsigned N) const;
  bool canRun(const Block::Step &S) const;
  std::optional<size_t> findComparison(const Block &B) const;
  bool planBlock(unsigned N);
  void dropRepeats(unsigned N);

  const Target &X;
  ArrayRef<Block> Blocks;
  MaskLevel Level;
  RegisterSet Stack;
  std::vector<StackFacts> Stacks;
  std::vector<BlockMasks> Plans;
};
} // namespace

static constexpr RegisterSet Flags = RegisterSet::flags();

/// Whether each way in can mask registers. A call or a return brings the state
/// alone, and so does the code before a statement.
bool Planner::hasOnlyEdges(unsigned N) const {
  const Block &B = Blocks[N];
  return !B.IsEntry && !B.StartsFunction && !B.WaysIn.empty() &&
         none_of(B.WaysIn, [this](unsigned From) {
           return Blocks[From].lastKind() == Transfer::Call;
         });
}

/// Whether what \p From ends with is understood, and can be rewritten.
bool Planner::takesMasksOnEdges(const Block &From) const {
  const Block::Step &Last = From.Steps.back();
  const Statement &S = *Last.Instruction;
  switch (S.Facts.Kind) {
  case Transfer::None:
  case Transfer::Fence:
    return S.Facts.StringComparison.empty();
  case Transfer::Jump:
    return !From.Escapes;
  case Transfer::ConditionalJump:
  case Transfer::ShortJump:
    return !From.Escapes && S.LastOperand && Last.First == &S &&
           !Last.IsAltered &&
           (S.Facts.When ||
            (S.Facts.TestsCount && findRoom(X, Last.LiveBefore, {})));
  case Transfer::Call:
    // The linker may remove the call that finds a thread-local variable.
    return crossesCalls() && From.Target != From.Next && S.Target &&
           S.LastOperand && none_of(From.Steps, [](const Block::Step &Step) {
             return Step.Instruction->startsTLSSequence();
           });
  default:
    return false;
  }
}

bool Planner::canEnter(unsigned N) const {
  const Block &B = Blocks[N];
  // Nothing checks the target of an indirect branch, and at the strong level a
  // call may be predicted to the wrong function.
  bool GetsState =
      B.StartsFunction
          ? crossesCalls() && !Level.ProtectsRegisters && !B.InheritsStack &&
                !B.IsPointedAt
          : N == 0 && Level.State == Carrier::Register && !B.IsEntry;
  if (B.Steps.empty() || ((B.IsEntry || B.WaysIn.empty()) && !GetsState))
    return false;
  return all_of(B.WaysIn, [&](unsigned From) {
    if (!takesMasksOnEdges(Blocks[From]))
      return false;
    if (Blocks[From].lastKind() != Transfer::Call)
      return true;
    // The audit knows a callee by its being a function.
    return Blocks[From].Next == N
               ? findScratch(X, B.LiveIn, Plans[N].MayPark).has_value()
               : B.StartsFunction;
  });
}

/// At the strong level, plain code could reveal any argument or result.
bool Planner::canLeave(unsigned N) const {
  const Block &B = Blocks[N];
  if (B.lastKind() == Transfer::Return)
    return crossesCalls() && Stacks[N].IsAtReturnAddress &&
           !(Level.ProtectsRegisters && Stacks[N].IsCalledFromOutside);
  return takesMasksOnEdges(B) &&
         (!B.Escapes ||
          (!Level.ProtectsRegisters && !Stacks[N].MayHaveArguments &&
           findScratch(X, B.LiveOut, Plans[N].MayPark)));
}

bool Planner::canRun(const Block::Step &S) const {
  const InstructionFacts &Facts = S.Instruction->Facts;
  if (Facts.Kind != Transfer::None)
    return !S.IsAltered;
  bool KeepsState = Facts.Traits.Memory == Access::Stack
                        ? Facts.AddressedBy == Stack && !(Facts.Writes & Stack)
                        : !(Facts.Writes & Stack) || Facts.Advances == Stack;
  return !S.IsAltered && KeepsState && !Facts.HasOddAddress &&
         !Facts.isUnknown() &&
         (!Level.ProtectsRegisters || !Facts.hasVariableTime());
}

/// The step that works out the condition of the block's last jump, if it does
/// so from general registers alone.
std::optional<size_t> Planner::findComparison(const Block &B) const {
  Condition When = *B.Steps.back().Instruction->Facts.When;
  for (size_t At = B.Steps.size() - 1; At-- != 0;) {
    const InstructionFacts &Facts = B.Steps[At].Instruction->Facts;
    if (!(Facts.Writes & Flags))
      continue;
    bool Decides =
        Facts.Replaces.contains(Flags) || (Facts.Counts && !readsCarry(When));
    if (Decides && !Facts.Traits.Loads &&
        RegisterSet::allGeneral().contains(Facts.Needs))
      return At;
    break;
  }
  return std::nullopt;
}

/// Returns whether every demand can be met.
bool Planner::planBlock(unsigned N) {
  const Block &B = Blocks[N];
  BlockMasks &Plan = Plans[N];
  Plan.BeforeStep.assign(B.Steps.size(), {});
  if (Plan.Scan != Block::None) {
    Plan.OnEntry = Stack;
    return true;
  }
  bool Calls = B.lastKind() == Transfer::Call;
  Plan.Returns |=
      B.lastKind() == Transfer::Return ||
      (B.Next != Block::None && Plans[B.Next].Returns) ||
      (B.Target != Block::None && Plans[B.Target].Returns && !Calls);
  bool EndsStatement =
      Level.State == Carrier::Register && B.Next == Blocks.size() - 1;
  RegisterSet Wanted =
      Calls || Plan.Returns || EndsStatement ? Stack : RegisterSet();
  for (unsigned To : {B.Next, B.Target})
    if (To != Block::None && Plans[To].IsMasked && !Calls)
      Wanted |= Plans[To].OnEntry;
  auto MaskBefore = [&](size_t At) {
    if (At == B.Steps.size() ||
        !findRoom(X, B.Steps[At].LiveBefore, Plan.MayPark - Wanted))
      return false;
    Plan.BeforeStep[At] |= std::exchange(Wanted, Stack) - Stack;
    return true;
  };

  bool MasksCondition =
      Level.ProtectsRegisters && B.lastKind() == Transfer::ConditionalJump;
  std::optional<size_t> Comparison =
      MasksCondition ? findComparison(B) : std::nullopt;
  if (MasksCondition && !Comparison) {
    Plan.Guard = findGuard(X, B.LiveOut | Wanted);
    // Saving the flags masks them too.
    size_t Jump = B.Steps.size() - 1;
    if (!Plan.Guard) {
      if (!findRoom(X, B.Steps[Jump].LiveBefore, Plan.MayPark - Wanted))
        return false;
      Plan.BeforeStep[Jump] = Flags;
      // So that none of these is parked.
      if (!findRoom(X, B.Steps[Jump].LiveBefore, {}))
        Plan.BeforeStep[Jump] |= Wanted - Stack;
    }
    Wanted |= Stack;
  }

  bool IsPointer = Stacks[N].Use == StackUse::Pointer;
  // An indirect call has to land on its endbr64, and a handler may know a fault
  // by the function's address.
  const InstructionFacts &Opening = B.Steps[0].Instruction->Facts;
  size_t First =
      Opening.IsLandingMark || (B.StartsFunction && B.IsEntry &&
                                Opening.Traits.Memory == Access::Operand &&
                                Opening.Kind == Transfer::None);
  for (size_t At = B.Steps.size(); At-- != First;) {
    const InstructionFacts &Facts = B.Steps[At].Instruction->Facts;
    if (Facts.Kind == Transfer::Fence)
      Wanted = {};
    if (RegisterSet Changed = (Wanted - Stack) & Facts.Writes) {
      if (Facts.Advances && !(Facts.Advances == Stack))
        Wanted = (Wanted - Changed) | Facts.Advances;
      else if (!MaskBefore(At + 1))
        return false;
    }
    if (Facts.Traits.Memory == Access::Operand)
      Wanted |= (Facts.AddressedBy & RegisterSet::allGeneral()) - Stack;
    if (Comparison == At || (Level.ProtectsRegisters && Facts.TestsCount))
      Wanted |= Facts.Needs - (IsPointer ? RegisterSet() : Stack);
    // The poison is a mask for %rsp itself. A masked index does as well.
    if (IsPointer && Facts.Traits.Memory != Access::None &&
        (Facts.AddressedBy & RegisterSet::allGeneral()) == Stack)
      Wanted |= Stack;
    if ((Wanted - Stack) && !(B.Steps[At].LiveBefore & Flags))
      MaskBefore(At);
  }
  // So such a load runs with no mask, and its result gets one.
  if (First && (Opening.AddressedBy - Stack)) {
    if (Opening.Traits.Stores ||
        !RegisterSet::allGeneral().contains(Opening.Writes))
      return false;
    Wanted |= Opening.Writes;
  } else if (First && IsPointer) {
    Wanted |= Stack;
  }
  if ((Wanted - Stack) && (First || !hasOnlyEdges(N)) && !MaskBefore(First))
    return false;
  Plan.OnEntry |= Wanted;
  // The flags would wait in %rax.
  return none_of(zip(B.Steps, Plan.BeforeStep), [this](auto Pair) {
    auto [S, Masks] = Pair;
    return Masks && (S.LiveBefore & Flags) &&
           (S.Instruction->UnwindsBy & X.setOf(X.Reg.RAX));
  });
}

/// A register stays masked to the end of its block, or until it is changed.
void Planner::dropRepeats(unsigned N) {
  RegisterSet Masked = Plans[N].OnEntry - Stack;
  for (auto [S, Masks] : zip(Blocks[N].Steps, Plans[N].BeforeStep)) {
    const InstructionFacts &Facts = S.Instruction->Facts;
    // The writer parks none of these, and what it parks comes back unmasked.
    if (Masks && !findRoom(X, S.LiveBefore, {}))
      Masked -= findRoom(X, S.LiveBefore, Plans[N].MayPark - Masks)->Parked;
    else
      Masks -= Masked;
    Masked |= Masks;
    if (Facts.Advances && Masked.contains(Facts.Advances))
      Masked |= (Facts.Writes & RegisterSet::allGeneral()) - Stack;
    else
      Masked -= Facts.Writes;
  }
}

std::vector<BlockMasks> Planner::run() && {
  for (auto [N, B] : enumerate(Blocks)) {
    if (crossesCalls() && Stacks[N].HasFreeRedZone)
      Plans[N].MayPark = RegisterSet::all() - B.unwindsBy();
    Plans[N].IsMasked =
        Stacks[N].Use != StackUse::Data && canEnter(N) && canLeave(N) &&
        all_of(B.Steps, [this](const Block::Step &S) { return canRun(S); });
  }

  if (crossesCalls() && !Level.ProtectsRegisters)
    planScans(X, Blocks, Plans);

  // Demands only grow, and no block gets its masks back, so this ends.
  Solver<unsigned> Work;
  Work.scheduleAll(seq<unsigned>(Blocks.size()));
  Work.run([&](unsigned N) {
    auto Before = std::pair(Plans[N].OnEntry, Plans[N].Returns);
    if (Plans[N].IsMasked && !planBlock(N))
      Plans[N].IsMasked = false;
    if (!(std::pair(Plans[N].OnEntry, Plans[N].Returns) == Before))
      Work.scheduleAll(Blocks[N].WaysIn);
  });
  planPoisonCopies(X, Blocks, Plans);
  for (unsigned N = 0; N != Blocks.size(); ++N)
    if (Plans[N].IsMasked)
      dropRepeats(N);
    else
      Plans[N] = {};
  return std::move(Plans);
}

std::vector<BlockMasks> planMasks(const Target &X, ArrayRef<Block> Blocks,
                                  MaskLevel Level) {
  return Planner(X, Blocks, Level).run();
}

} // namespace fenceline::assembly
