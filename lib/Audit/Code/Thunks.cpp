// Executes a would-be thunk symbolically, and gives up at the first instruction
// that no thunk would have.

#include "Audit/Code/Thunks.h"
#include "Audit/Code/Solver.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

/// No thunk is longer, over all its paths.
static constexpr unsigned MostSteps = 400;

/// wrgsbase %rax
static constexpr StringLiteral WriteGSBase = "\xf3\x48\x0f\xae\xd8";

bool isTrap(const Program &P, uint64_t Address) {
  for (unsigned Steps = 0; Steps != 16; ++Steps) {
    std::optional<Instruction> I = P.decodeAt(Address);
    if (!I || (I->Operation != Op::Nop && I->Transfer != Control::Jump))
      return I && (I->Transfer == Control::Trap || I->Operation == Op::Fence);
    Address = I->Transfer == Control::Jump ? I->target() : I->end();
  }
  return false;
}

Role findTableRole(const Program &P, const Function &F) {
  constexpr uint64_t PageSize = 4096;
  unsigned Hops = 0, Slots = 0;
  for (uint64_t At = P.skipPadding(F.Extent); At < F.Extent.End;) {
    std::optional<Instruction> I = P.decodeAt(At);
    if (!I || !isTrap(P, I->end()))
      return Role::Ordinary;
    if (I->Transfer == Control::Jump)
      ++Hops;
    else if (I->Transfer == Control::IndirectJump && (setOf(I->A) & SpareRegs))
      ++Slots;
    else
      return Role::Ordinary;
    At = P.skipPadding({I->end(), F.Extent.End});
  }
  if (Hops > 1 && !Slots && (F.Extent.End - F.Extent.Start) % PageSize == 0)
    return Role::Hops;
  return Slots > 1 && !Hops ? Role::Pad : Role::Ordinary;
}

namespace {
struct Path {
  uint64_t At;
  /// The stack pointer, from where it started.
  int64_t Stack = 0;
  /// Where the last call pushed the address of its trap.
  std::optional<int64_t> TrapAt = {};
  /// What has replaced that address.
  Reg Replacement = NoReg;
  RegSet Changed = 0;
  SmallVector<std::pair<Reg, int64_t>, 2> Saved = {};
  /// The register that was loaded from the word at Slot.
  Reg Loaded = NoReg;
  uint64_t Slot = 0;
  /// The operand that gives the target, and where a copy of it was pushed.
  std::optional<MemoryTarget> Operand = {};
  std::optional<int64_t> CopyAt = {};
  /// The register that is zero unless there is a shadow stack.
  Reg Cleared = NoReg, Shadow = NoReg;
  uint32_t Pad = NoIndex;
  bool IsInHops = false, HasOwnFlags = false;
  bool HasShadowStack = false, FollowsFence = false, HasCalled = false;
};

class ThunkWalk {
public:
  explicit ThunkWalk(const Program &P) : P(P) {}
  std::optional<Thunk> run(uint64_t Address);

private:
  bool follow(Path W);
  bool execute(Path &W, const Instruction &I) const;
  bool jump(const Path &W, const Instruction &I);
  bool arrive(const Path &W, Reg Target, Protection Through);

  const Program &P;
  Search<Path> Work;
  Thunk Result;
  unsigned Steps = 0;
};
} // namespace

/// A thunk is checked only at its sites, as a branch to its target. So it may
/// depend on no other value of the caller's.
static bool readsOnlyOwn(const Path &W, const Instruction &I) {
  RegSet Own =
      W.Changed | SpareRegs | setOf(RSP) | (W.HasOwnFlags ? FlagRegs : 0);
  bool ReadsSwitch = I.Base == RIP && I.AccessSize == 1 && I.Result == NoReg &&
                     I.B == Imm && I.Immediate == 0;
  return !(I.Reads & ~Own) && (!I.Loads || ReadsSwitch);
}

/// Notes the operand of \p I as the target, if the site would find the same.
static bool takeOperand(Path &W, const Instruction &I) {
  W.Operand = {I.Base, I.Index, I.Scale, I.Seg,
               I.Displacement + (I.Base == RSP ? W.Stack : 0)};
  return W.FollowsFence && !W.Changed && !W.HasCalled && !I.HasShortAddress;
}

/// Once the target has been pushed, a thunk only steps back to it and fences.
static bool returnToCopy(Path &W, const Instruction &I) {
  if (I.Operation == Op::Lea && I.Result == RSP && I.Base == RSP &&
      I.Index == NoReg)
    return (W.Stack += I.Displacement) == W.CopyAt;
  return I.Operation == Op::Fence ||
         (I.Operation == Op::ShiftLeft && I.B == Imm && I.Immediate == 0 &&
          I.Base == RSP && I.Index == NoReg && I.Displacement == 0);
}

bool ThunkWalk::execute(Path &W, const Instruction &I) const {
  if (I.movesPair())
    return false;
  if (W.CopyAt)
    return returnToCopy(W, I);
  // A stub for lazy binding pushes a word too, but with no fence.
  if (I.Operation == Op::Push && I.A == Mem && I.Width == 8) {
    bool IsTarget = takeOperand(W, I) && !W.TrapAt;
    W.CopyAt = W.Stack -= 8;
    return IsTarget;
  }
  bool IsOnTop = I.Base == RSP && I.Index == NoReg && I.Displacement == 0;
  if (I.Operation == Op::Lea && I.Result == RSP && I.Base == RSP &&
      I.Index == NoReg) {
    W.Stack += I.Displacement;
  } else if (I.Operation == Op::Push && isGeneral(I.A)) {
    W.Stack -= 8;
    if (!(W.Changed & setOf(I.A)))
      W.Saved.emplace_back(I.A, W.Stack);
  } else if (I.Operation == Op::Pop && isGeneral(I.Result)) {
    if (!is_contained(W.Saved, std::pair(I.Result, W.Stack)))
      return false;
    W.Changed &= ~setOf(I.Result);
    W.Stack += 8;
  } else if (toStringRef(P.File.codeAt(I.Address)).starts_with(WriteGSBase)) {
    // A register hop steps its generator, and stores no value of the caller's.
    return W.Changed & setOf(RAX);
  } else if (I.Stores) {
    if (!IsOnTop || W.TrapAt != W.Stack || I.Width != 8)
      return false;
    if (I.Operation == Op::Move && isGeneral(I.A))
      W.Replacement = I.A;
    else if (I.Operation != Op::ShiftLeft || I.B != Imm || I.Immediate != 0)
      return false;
  } else if (W.HasShadowStack && I.Operation == Op::Move && I.A == Mem &&
             I.Width == 8 && I.Result == R11) {
    W.Loaded = R11;
    return takeOperand(W, I);
  } else if (I.Operation == Op::Move && I.Base == RIP && I.Width == 8 &&
             P.File.isInGOT(I.Displacement) && (setOf(I.Result) & SpareRegs)) {
    W.Loaded = I.Result;
    W.Slot = I.Displacement;
  } else {
    if (!readsOnlyOwn(W, I) || I.Operation == Op::Opaque || I.IsVariableTime ||
        (I.Writes & setOf(RSP)))
      return false;
    if (I.Operation == Op::Lea && I.Base == RIP)
      W.Pad = P.functionAt(I.Displacement);
    if (I.Writes & setOf(W.Shadow))
      W.Shadow = NoReg;
    if (I.Operation == Op::ReadShadowStack && I.Result == W.Cleared)
      W.Shadow = I.Result;
    if (I.Writes)
      W.Cleared = I.A == Imm && I.Immediate == 0 && I.Operation == Op::Move
                      ? I.Result
                      : Reg(NoReg);
    W.Changed |= I.Writes & ~FlagRegs;
    W.HasOwnFlags |= (I.replaces() & FlagRegs) == FlagRegs;
  }
  return true;
}

bool ThunkWalk::arrive(const Path &W, Reg Target, Protection Through) {
  if (W.Stack != 0 || (W.Changed & (setOf(Target) | ~SpareRegs)))
    return false;
  if (Target == W.Loaded)
    Target = Mem;
  if (Result.Target != NoReg &&
      (Result.Target != Target || Result.Slot != W.Slot ||
       !(Result.Operand == W.Operand)))
    return false;
  Result.Target = Target;
  Result.Operand = W.Operand;
  if (W.IsInHops)
    Through = std::min(Through, Protection::DirectHop);
  Result.Slot = W.Slot;
  // A shadow stack forbids a retpoline, and the fence is what is left.
  if (!W.HasShadowStack || Through != Protection::Fence)
    Result.Through = std::min(Result.Through, Through);
  return true;
}

bool ThunkWalk::jump(const Path &W, const Instruction &I) {
  Protection Through = W.FollowsFence ? Protection::Fence : Protection::None;
  if (W.CopyAt)
    return false;
  if (I.A == Mem) {
    Path Loaded = W;
    if (W.HasShadowStack)
      return takeOperand(Loaded, I) && arrive(Loaded, Mem, Through);
    Loaded.Slot = I.Displacement;
    return I.Base == RIP && arrive(Loaded, Mem, Protection::None);
  }
  if (!(W.Changed & setOf(I.A)))
    return !W.HasCalled && arrive(W, I.A, Through);
  if (W.Pad == NoIndex || P.Functions[W.Pad].Purpose != Role::Pad)
    return false;
  std::optional<Instruction> Slot =
      P.decodeAt(P.skipPadding(P.Functions[W.Pad].Extent));
  return Slot && arrive(W, Slot->A, Protection::RegisterHop);
}

/// The end of `lea f, %r10; cmp %r10, %r11; je f`, if that is at \p Address. It
/// goes to the target in %r11, or else runs on.
static std::optional<uint64_t> skipShortcut(const Program &P,
                                            uint64_t Address) {
  std::optional<Instruction> Guess = P.decodeAt(Address);
  if (!Guess || Guess->Operation != Op::Lea || Guess->Base != RIP ||
      Guess->Result != R10 || Guess->Width != 8)
    return std::nullopt;
  std::optional<Instruction> Test = P.decodeAt(Guess->end());
  if (!Test || Test->Operation != Op::Subtract || Test->Result != NoReg ||
      Test->Width != 8 || setOf(Test->A, Test->B) != SpareRegs)
    return std::nullopt;
  std::optional<Instruction> Jump = P.decodeAt(Test->end());
  if (!Jump || Jump->Transfer != Control::Branch ||
      Jump->Condition != IfEqual || Jump->Immediate != Guess->Displacement)
    return std::nullopt;
  return Jump->end();
}

bool ThunkWalk::follow(Path W) {
  while (++Steps <= MostSteps) {
    std::optional<Instruction> I = P.decodeAt(W.At);
    if (!I)
      return false;
    uint32_t Around = P.functionAround(W.At);
    W.IsInHops |=
        Around != NoIndex && P.Functions[Around].Purpose == Role::Hops;
    W.At = I->end();
    switch (I->Transfer) {
    case Control::Next:
      if (!execute(W, *I))
        return false;
      break;
    case Control::Jump:
      W.At = I->target();
      break;
    case Control::Branch: {
      if (!readsOnlyOwn(W, *I))
        return false;
      Path Taken = W;
      Taken.At = I->target();
      Work.add(std::move(Taken));
      W.HasShadowStack |= W.Shadow == RCX && I->Reads == setOf(RCX);
      break;
    }
    case Control::Call:
      // A register hop calls its generator, which is checked as a function.
      if (uint32_t Callee = P.functionAt(I->target());
          Callee != NoIndex && P.Functions[Callee].Purpose != Role::Stub) {
        W.HasCalled = true;
        break;
      }
      if (!isTrap(P, I->end()))
        return false;
      W.TrapAt = W.Stack -= 8;
      W.Replacement = NoReg;
      W.At = I->target();
      break;
    case Control::Return:
      if (W.CopyAt == W.Stack && W.TrapAt == W.Stack - 8 && !W.HasCalled)
        W.Replacement = Mem;
      else if (W.TrapAt != W.Stack || W.Replacement == NoReg)
        return false;
      W.Stack += 8 + (I->A == Imm ? I->Immediate : 0);
      Result.Return = I->Address;
      return arrive(W, W.Replacement, Protection::Retpoline);
    case Control::IndirectJump:
      return jump(W, *I);
    default:
      return false;
    }
    W.FollowsFence = I->Operation == Op::Fence;
  }
  return false;
}

std::optional<Thunk> ThunkWalk::run(uint64_t Address) {
  Path First = {Address};
  if (std::optional<uint64_t> Rest = skipShortcut(P, Address)) {
    First.At = *Rest;
    First.Changed = setOf(R10);
    Result.Target = R11;
  }
  Work.add(std::move(First));
  if (!Work.run([this](Path W) { return follow(std::move(W)); }))
    return std::nullopt;
  return Result;
}

std::optional<Thunk> findThunk(const Program &P, uint64_t Address) {
  return ThunkWalk(P).run(Address);
}

} // namespace fenceline::audit
