// A spill and an argument are both stores to the stack. But an argument is
// pushed, or lies at the very top, and the caller never reads it back:
//
//     pushq %rbx           # saved: it still has the caller's value
//     pushq %rax           # aligns the frame
//     ...
//     pushq %rdi           # an argument
//     callq f

#include "Audit/Code/Solver.h"
#include "Audit/Code/StackUse.h"
#include "Audit/Flow/Arguments.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace fenceline::audit {

static bool storesToTop(const Instruction &I) {
  return I.Stores && !I.Loads && I.Base == RSP && I.Index == NoReg &&
         I.Displacement == 0;
}

namespace {
struct Frame {
  /// The registers that a prologue may yet save. None once the frame is made.
  RegSet Unsaved;
  /// Pushes since the last call that are no part of the prologue.
  unsigned Pushed = 0;
  /// How far %rsp is from where it was on entry, if that is known.
  std::optional<int64_t> Offset = std::nullopt;
  /// Whether %rbp points to its own saved value, next to the return address.
  bool HasFramePointer = false;

  auto fields() const {
    return std::tuple(Unsaved, Pushed, Offset, HasFramePointer);
  }

  bool join(const Frame &Other) {
    auto Old = fields();
    Unsaved |= Other.Unsaved;
    Pushed = std::max(Pushed, std::min(Other.Pushed, 1U));
    if (Offset != Other.Offset)
      Offset.reset();
    HasFramePointer &= Other.HasFramePointer;
    return Old != fields();
  }

  void followStackPointer(const Instruction &I) {
    std::optional<int64_t> Step = stackStepOf(I);
    if (HasFramePointer && I.Base == RBP && I.Result == RSP &&
        I.Operation == Op::Lea && I.Index == NoReg)
      Offset = I.Displacement - 8;
    else if (HasFramePointer && I.A == RBP && I.Result == RSP &&
             I.Operation == Op::Move)
      Offset = -8;
    else if (HasFramePointer && I.Operation == Op::Leave)
      Offset = 0;
    else
      Offset = Offset && Step ? std::optional(*Offset + *Step) : std::nullopt;
    if (I.Writes & setOf(RBP))
      HasFramePointer = I.Operation == Op::Move && I.A == RSP && Offset == -8;
  }

  void execute(const Instruction &I) {
    followStackPointer(I);
    // Merging a state into %rsp does not move it.
    bool MovesStack = (I.Writes & setOf(RSP)) && I.Operation != Op::Or &&
                      I.Operation != Op::MoveIf && I.Operation != Op::And;
    if (I.Operation == Op::Push) {
      bool IsPrologue = Unsaved & setOf(I.A);
      Pushed += !IsPrologue;
      Unsaved &= IsPrologue && I.A != RAX ? ~setOf(I.A) : 0;
    } else if (I.Operation == Op::Pop) {
      Pushed -= Pushed != 0;
    } else if (I.Transfer == Control::LeaveKernel) {
      Pushed = 0;
    } else if (I.isCall() || MovesStack) {
      Pushed = 0;
      Unsaved &= I.isCall() ? AllRegs : 0;
    } else if (storesToTop(I) && I.A == Imm && I.Immediate == 0) {
      // A probe of a new page, after which a push may round the frame off.
      Unsaved |= setOf(RAX);
    }
  }
};
} // namespace

/// Whether the instruction \p At may read the top \p Size bytes of the stack,
/// or take their address.
static bool readsTop(const Body &F, size_t At, unsigned Size) {
  const Instruction &I = F.Code[At];
  if (I.Base == RSP && (I.Loads || I.Operation == Op::Lea))
    return I.Index != NoReg || uint64_t(I.Displacement) < Size;
  bool SetsFramePointer =
      I.Result == RBP && At != 0 && F.Code[At - 1].Operation == Op::Push;
  bool ReadsState = At + 1 != F.Code.size() && F.Code[At + 1].A == I.Result &&
                    F.Code[At + 1].Operation == Op::ShiftRightSigned;
  return (I.Reads & setOf(RSP)) && !(I.Writes & setOf(RSP)) &&
         (I.Stores || (I.Writes & ~FlagRegs)) && !SetsFramePointer &&
         !ReadsState;
}

static void addStored(const Body &F, BitVector &Calls) {
  SmallDenseMap<unsigned, bool> IsReadBySize;
  for (const Block &B : F.Blocks) {
    bool HasArgument = false;
    for (const Instruction &I : F.codeOf(B)) {
      if (storesToTop(I)) {
        auto [IsRead, IsNew] = IsReadBySize.try_emplace(I.AccessSize);
        if (IsNew)
          IsRead->second = any_of(seq(F.Code.size()), [&](size_t At) {
            return readsTop(F, At, I.AccessSize);
          });
        HasArgument |= !IsRead->second;
      }
      if (I.isCall() && std::exchange(HasArgument, false))
        Calls.set(F.indexOf(I));
    }
  }
}

BitVector findStackArguments(const Body &F) {
  BitVector Calls(F.Code.size());
  if (F.Blocks.empty())
    return Calls;
  // Other conventions save more registers, and then pop them.
  RegSet Savable = CalleeSaved | setOf(RAX);
  for (const Instruction &I : F.Code)
    if (I.Operation == Op::Pop)
      Savable |= setOf(I.Result);
  Solver<Frame> S(F);
  const Frame OnEntry = {Savable, 0, 0};
  S.reach(0, OnEntry);
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, {0});
  // Each block's state can change only a few times, so this settles.
  S.run([&](const Block &B, Frame &State) {
    for (const Instruction &I : F.codeOf(B)) {
      if (I.isCall() && State.Pushed)
        Calls.set(F.indexOf(I));
      State.execute(I);
    }
    // With no symbols, the target of a tail call may pass for more of this
    // function. It has a prologue of its own.
    if (State.Offset == 0)
      State = OnEntry;
    for (Edge E : B.Successors)
      S.reach(E.To, State);
  });
  // Among pushes, a displacement does not always name the same slot.
  if (Calls.none())
    addStored(F, Calls);
  return Calls;
}

} // namespace fenceline::audit
