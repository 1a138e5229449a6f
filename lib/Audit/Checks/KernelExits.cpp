// kernel-entry. Each way out of ring 0 has to follow a write to CR3 that
// selects the user's table, unless its frame is seen to name the kernel:
//
//     testb $3, 8(%rsp)            orq   $0x1000, %rax
//     jnz   .Luser                 movq  %rax, %cr3
//     iretq                        iretq
//
// Nothing is known at a function's entry, or after a call.

#include "Audit/Checks/Checks.h"
#include "Audit/Code/Solver.h"

using namespace llvm;

namespace fenceline::audit {

/// The bit of CR3 that tells the two tables of a pair apart.
static constexpr int64_t UserTableBit = 0x1000;
static constexpr int64_t PrivilegeBits = 3;
static constexpr int64_t WordSize = 8, TrackedWords = 64;

namespace {
/// What holds on every path.
struct Facts {
  bool IsInUserView = false;
  RegSet WithUserBit = 0;
  /// A bit for each word from %rsp up: those that would select ring 0, and the
  /// one for which the zero flag says so. A path that has switched needs no
  /// such word, and has them all.
  uint64_t KernelWords = 0, TestedWord = 0;
  /// Whether no branch can be unresolved.
  bool IsFenced = true;

  bool join(const Facts &Other) {
    auto All = [this] {
      return std::tuple(IsInUserView, WithUserBit, KernelWords, TestedWord,
                        IsFenced);
    };
    auto Before = All();
    IsInUserView &= Other.IsInUserView;
    WithUserBit &= Other.WithUserBit;
    KernelWords &= Other.KernelWords;
    TestedWord &= Other.TestedWord;
    IsFenced &= Other.IsFenced;
    return All() != Before;
  }
};
} // namespace

static std::optional<unsigned> wordsIn(int64_t Bytes) {
  if (Bytes < 0 || Bytes % WordSize || Bytes >= TrackedWords * WordSize)
    return std::nullopt;
  return Bytes / WordSize;
}

static uint64_t wordTestedBy(const Instruction &I) {
  bool IsTest = I.Operation == Op::And && I.Result == NoReg && I.A == Mem &&
                I.B == Imm && (I.Immediate & PrivilegeBits) == PrivilegeBits;
  bool IsOnStack = I.Base == RSP && I.Index == NoReg &&
                   I.Seg == Segment::None && !I.HasShortAddress;
  std::optional<unsigned> Word = wordsIn(I.Displacement);
  return IsTest && IsOnStack && Word ? 1ULL << *Word : 0;
}

static uint64_t moveWithStack(const Instruction &I, uint64_t Words) {
  if (I.Stores || I.Operation == Op::Opaque || I.Transfer == Control::Stuff ||
      I.movesPair())
    return 0;
  if (I.Operation == Op::Push)
    return Words << 1;
  if (I.Operation == Op::Pop && I.Result != RSP)
    return Words >> 1;
  if (I.Operation == Op::Add && I.Result == RSP && I.B == Imm && I.Width == 8)
    if (std::optional<unsigned> Count = wordsIn(I.Immediate))
      return Words >> *Count;
  return I.Writes & setOf(RSP) ? 0 : Words;
}

static bool setsUserBit(const Instruction &I, const Facts &Known) {
  auto Has = [&](Reg R) {
    return R == Imm ? I.Immediate & UserTableBit : Known.WithUserBit & setOf(R);
  };
  return I.Width >= 4 && ((I.Operation == Op::Move && Has(I.A)) ||
                          (I.Operation == Op::Or && (Has(I.A) || Has(I.B))));
}

static void execute(const Instruction &I, Facts &Known) {
  if (I.isCall()) {
    Known = {};
    return;
  }
  if (I.Effect == System::WriteCR3) {
    Known.IsInUserView = Known.WithUserBit & setOf(I.A);
    Known.KernelWords = 0;
  }
  // A write to CR3 serialises.
  Known.IsFenced |= I.Operation == Op::Fence || I.Effect == System::WriteCR3;

  RegSet Set = setsUserBit(I, Known) ? setOf(I.Result) : 0;
  bool MovesStack = I.Operation == Op::Push || I.Operation == Op::Pop;
  Known.WithUserBit &= ~I.Writes & ~(MovesStack ? setOf(RSP) : 0);
  Known.WithUserBit |= Set;

  Known.KernelWords = moveWithStack(I, Known.KernelWords);
  if (I.Operation == Op::Push && I.A == Imm && !(I.Immediate & PrivilegeBits))
    Known.KernelWords |= 1;
  if (Known.IsInUserView)
    Known.KernelWords = ~0ULL;
  Known.TestedWord = I.Writes & FlagRegs ? wordTestedBy(I)
                                         : moveWithStack(I, Known.TestedWord);
}

static Facts along(Edge E, const Instruction &Last, Facts Known) {
  if (E.Kind != EdgeKind::Taken && E.Kind != EdgeKind::NotTaken)
    return Known;
  Known.IsFenced = false;
  if (Last.Condition == (E.Kind == EdgeKind::Taken ? IfEqual : IfNotEqual))
    Known.KernelWords |= Known.TestedWord;
  return Known;
}

static bool mayReachUserMode(const Instruction &I, const Facts &Known) {
  // The selector is the second word of the frame.
  return I.Transfer == Control::LeaveKernel &&
         !(I.Effect == System::Iret64 && (Known.KernelWords & 2));
}

static PackedFindings checkFunction(const Body &F) {
  bool SwapsGS = any_of(
      F.Code, [](const Instruction &I) { return I.Effect == System::SwapGS; });
  if (!SwapsGS && none_of(F.Code, [](const Instruction &I) {
        return I.Transfer == Control::LeaveKernel;
      }))
    return {};

  Solver<Facts> S(F);
  S.reach(0, {});
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, {});
  FindingList List(F);
  if (!S.run([&](const Block &B, Facts &Known) {
        for (const Instruction &I : F.codeOf(B))
          execute(I, Known);
        for (Edge E : B.Successors)
          S.reach(E.To, along(E, F.Code[B.End - 1], Known));
      }))
    List.addOutOfBudget();
  S.replay([&](const Block &B, Facts &Known) {
    for (const Instruction &I : F.codeOf(B)) {
      if (mayReachUserMode(I, Known) && !Known.IsInUserView)
        List.add(Rule::KernelExit, F.indexOf(I));
      bool MayUseGS = I.Seg == Segment::GS || I.isCall() || I.isTailCall() ||
                      I.Transfer == Control::Return;
      if (SwapsGS && MayUseGS && !Known.IsFenced)
        List.add(Rule::KernelSwapGS, F.indexOf(I));
      execute(I, Known);
    }
  });
  return List.take();
}

Findings checkKernelExits(const Program &P) {
  Findings All;
  for (uint32_t N = 0; N != P.Functions.size(); ++N)
    All.push_back(checkFunction(P.bodyOf(N)));
  return All;
}

} // namespace fenceline::audit
