// Call-depth tracking. A frame needs its entry in the return stack only if a
// deep call can push that entry out before the frame returns. So on every path
//  - a deep call that the function outlives is made with one credit in hand;
//  - each debit is followed by a branch to stuffing if it gave zero;
//  - as much is debited by the exit as was credited.
// In the confuse mode, each return after a deep call chooses among several.

#include "Audit/Checks/Checks.h"
#include "Audit/Code/Solver.h"
#include <set>

using namespace llvm;

namespace fenceline::audit {

/// The most frames that a call may add without being counted.
static constexpr unsigned ShallowHeight = 2;
static constexpr unsigned Deep = ShallowHeight + 1;
/// Entries that a count cannot promise: a shallow call, its caller and a thunk.
static constexpr unsigned ReservedEntries = ShallowHeight + 2;

namespace {
struct Summary {
  /// The most frames that a call to it has on the stack, up to Deep.
  unsigned Height = 0;
  /// Only a thunk, which touches nothing but the counter, may be unbalanced.
  bool IsThunk = false;
  int Net = 0;
  bool Clears = false;
  /// Whether some return of it is not chosen among several.
  bool HasFixedReturn = false;
};

struct Account {
  /// One bit for each possible balance. The ends stand for all beyond them.
  static constexpr uint8_t Even = 1 << 3;

  uint8_t Balances = Even;
  /// The debit whose result has not been tested yet.
  uint32_t Untested = NoIndex;
  /// A deep call on the way, and one outside since the count was cleared.
  uint32_t DeepCall = NoIndex, OutsideCall = NoIndex;
  bool HasChosen = false;

  void add(int Amount) {
    for (; Amount > 0; --Amount)
      Balances = Balances << 1 | (Balances & 0x80);
    for (; Amount < 0; ++Amount)
      Balances = Balances >> 1 | (Balances & 1);
  }

  bool join(const Account &Other) {
    auto Facts = [this] {
      return std::tuple(Balances, Untested, DeepCall, OutsideCall, HasChosen);
    };
    auto Old = Facts();
    Balances |= Other.Balances;
    Untested = std::min(Untested, Other.Untested);
    DeepCall = std::min(DeepCall, Other.DeepCall);
    OutsideCall = std::min(OutsideCall, Other.OutsideCall);
    HasChosen &= Other.HasChosen;
    return Facts() != Old;
  }
};

using Place = std::tuple<Segment, bool, int64_t>;

struct Context {
  const Program &P;
  const Requirement &R;
  /// The words that stuffing refills. Other shifts of memory are the user's.
  std::set<Place> Counters;
  std::vector<Summary> Summaries;
};

class Accountant {
public:
  Accountant(const Context &C, uint32_t Index, const Body &F)
      : Own(C.Summaries[Index]), C(C), F(F), List(F) {}
  PackedFindings run();

  Summary Own;

private:
  bool confuses() const { return C.R.What == Property::DepthConfuse; }
  void report(Rule Broken, uint32_t At, uint32_t Start = NoIndex);
  void count(const Instruction &I, Account &A);
  void call(const Instruction &I, Account &A, bool Outlives);
  void leave(const Instruction &I, Account &A);
  void visit(const Block &B, Account &A);

  const Context &C;
  const Body &F;
  FindingList List;
  BitVector MayExit;
  /// The number of bits by which the function's first credit or debit shifts.
  std::optional<int64_t> Step;
  /// The account at the first deep call.
  std::optional<Account> AtDeepCall;
  bool IsFinal = false;
};
} // namespace

static Place placeOf(const Instruction &I) {
  return {I.Seg, isGeneral(I.Base), I.Displacement};
}

/// How many entries the straight path from \p At pushes on the return stack.
static unsigned countStuffing(const Program &P, uint64_t At) {
  unsigned Entries = 0;
  for (unsigned Steps = 0; Steps != 2048; ++Steps) {
    std::optional<Instruction> I = P.decodeAt(At);
    if (!I || (I->Transfer != Control::Next && I->A != Imm) ||
        I->Transfer == Control::Branch || I->Transfer == Control::Return)
      break;
    if (I->Transfer == Control::Call)
      if (std::optional<Instruction> Site = P.decodeAt(I->end()))
        Entries += Site->Transfer == Control::Trap;
    At = I->Transfer == Control::Next ? I->end() : I->target();
  }
  return Entries;
}

void Accountant::report(Rule Broken, uint32_t At, uint32_t Start) {
  if (IsFinal)
    List.add(Broken, At, FindingList::Trail{Start, NoIndex, At});
}

void Accountant::count(const Instruction &I, Account &A) {
  uint32_t At = F.indexOf(I);
  if (I.Operation == Op::Move) {
    if (I.Immediate == 0) {
      A.OutsideCall = NoIndex;
      Own.Clears = Own.IsThunk;
    }
    return;
  }
  if (Step.value_or(I.Immediate) != I.Immediate)
    report(Rule::DepthBalance, At);
  Step = Step.value_or(I.Immediate);
  A.add(I.Operation == Op::ShiftLeft ? -1 : 1);
  if (I.Operation != Op::ShiftLeft)
    return;
  A.Untested = At;
  // A full counter promises this many frames.
  if (I.Immediate <= 0 ||
      divideCeil(I.Width * 8U, I.Immediate) + ReservedEntries >
          C.R.Options.CallDepth.entries())
    report(Rule::DepthStuffing, At);
}

void Accountant::call(const Instruction &I, Account &A, bool Outlives) {
  Summary Outside;
  Outside.Height = Deep;
  const Summary &Callee = I.Callee == NoIndex ? Outside : C.Summaries[I.Callee];
  uint32_t At = F.indexOf(I);
  if (Callee.IsThunk) {
    A.add(Callee.Net);
    if (Callee.Clears)
      A.OutsideCall = NoIndex;
    return;
  }
  if (!Outlives)
    return;
  Own.Height = std::max(Own.Height, std::min(Deep, Callee.Height + I.isCall()));
  if (Callee.Height != Deep || !I.isCall())
    return;
  A.DeepCall = At;
  AtDeepCall = AtDeepCall.value_or(A);
  if (I.Callee == NoIndex && C.R.Options.CallDepth.Strict)
    A.OutsideCall = At;
  if (!confuses() && (A.Balances & (2 * Account::Even - 1)))
    report(Rule::DepthUncounted, At);
}

void Accountant::leave(const Instruction &I, Account &A) {
  uint32_t At = F.indexOf(I);
  bool IsFixed = I.Callee != NoIndex ? C.Summaries[I.Callee].HasFixedReturn
                                     : I.Transfer == Control::Return;
  Own.HasFixedReturn |= IsFixed && !A.HasChosen;
  if (confuses()) {
    if (IsFixed && !A.HasChosen && A.DeepCall != NoIndex)
      report(Rule::DepthUncounted, At, A.DeepCall);
    return;
  }
  if (Own.IsThunk && has_single_bit(A.Balances) && IsFinal)
    Own.Net = countr_zero(A.Balances) - countr_zero(Account::Even);
  else if (A.Balances != Account::Even)
    report(Rule::DepthBalance, At);
  if (A.OutsideCall != NoIndex)
    report(Rule::DepthStrict, A.OutsideCall);
}

/// __builtin_longjmp loads another frame's stack pointer and jumps. As with
/// longjmp, the frames in between never return.
static bool abandonsFrame(const Body &F, const Block &B) {
  return F.Code[B.End - 1].isIndirect() &&
         any_of(F.codeOf(B), [](const Instruction &I) {
           return I.Operation == Op::Move && I.Result == RSP && I.Loads;
         });
}

void Accountant::visit(const Block &B, Account &A) {
  for (const Instruction &I : F.codeOf(B)) {
    if (A.Untested != NoIndex &&
        ((I.Writes & FlagRegs) ||
         (I.Transfer != Control::Next && I.Transfer != Control::Jump))) {
      uint64_t IfZero = I.Condition == IfEqual ? I.target() : I.end();
      if (I.Transfer != Control::Branch || (I.Condition | 1) != IfNotEqual ||
          countStuffing(C.P, IfZero) < C.R.Options.CallDepth.entries())
        report(Rule::DepthStuffing, A.Untested);
      A.Untested = NoIndex;
    }
    if (I.UsesCounter && C.Counters.count(placeOf(I)))
      count(I, A);
    A.HasChosen |= I.ChoosesReturn;
    if (I.isCall() || I.isTailCall())
      call(I, A, MayExit[&B - F.Blocks.data()]);
    if ((I.isTailCall() && !abandonsFrame(F, B)) ||
        I.Transfer == Control::Return)
      leave(I, A);
  }
}

/// A kernel's stub ends by jumping to an exit that never returns.
static bool mayReturn(const Program &P, const Instruction &I) {
  if (I.isTailCall())
    return I.Callee == NoIndex || P.Functions[I.Callee].MayReturn;
  return I.Transfer == Control::Return;
}

static BitVector findBlocksThatMayExit(const Program &P, const Body &F) {
  BitVector MayExit(F.Blocks.size());
  solveBackward(F, [&](size_t N) {
    const Instruction &Last = F.Code[F.Blocks[N].End - 1];
    bool IsNew = !MayExit[N] &&
                 ((mayReturn(P, Last) && !abandonsFrame(F, F.Blocks[N])) ||
                  any_of(F.Blocks[N].Successors, [&](Edge E) {
                    return MayExit[E.To] && E.Kind != EdgeKind::Unwind;
                  }));
    if (IsNew)
      MayExit.set(N);
    return IsNew;
  });
  return MayExit;
}

/// A fault table may send control to \p Orphan from anywhere in the function.
/// Returns a block that leads to the same place, and so has the same count.
static std::optional<uint32_t> findSibling(const Body &F, uint32_t Orphan) {
  uint32_t Reached = F.Orphans.front();
  for (uint32_t N = Orphan;
       N != F.Blocks.size() && (N == Orphan || !binary_search(F.Orphans, N));
       ++N)
    for (Edge Join : F.Blocks[N].Successors)
      for (uint32_t Other = 0; Join.To < Reached && Other != Reached; ++Other)
        if (any_of(F.Blocks[Other].Successors,
                   [&](Edge E) { return E.To == Join.To; }))
          return Other;
  return std::nullopt;
}

PackedFindings Accountant::run() {
  MayExit = findBlocksThatMayExit(C.P, F);
  Own.Height = std::max(Own.Height, F.Problems.empty() ? 1 : Deep);
  Solver<Account> S(F);
  S.reach(0, {});
  // __builtin_longjmp arrives at a label whose address the function has taken,
  // and the frame is then counted as it was at that point.
  DenseMap<uint64_t, uint32_t> OrphanAt;
  for (uint32_t Orphan : F.Orphans)
    OrphanAt[F.Code[F.Blocks[Orphan].First].Address] = Orphan;
  SmallVector<SmallVector<uint32_t, 0>> Labels(F.Blocks.size());
  std::set<uint32_t> Unnamed(F.Orphans.begin(), F.Orphans.end());
  for (auto [N, B] : enumerate(F.Blocks))
    for (const Instruction &I : F.codeOf(B))
      for (int64_t Named : {I.Displacement, I.Immediate})
        if (auto Label = Named > 0 ? OrphanAt.find(Named) : OrphanAt.end();
            Label != OrphanAt.end() && N < Label->second) {
          Labels[N].push_back(Label->second);
          Unnamed.erase(Label->second);
        }
  // Any other orphan is taken to have its sibling's count, or else that of the
  // function's first deep call.
  SmallVector<uint32_t, 0> Loose;
  for (uint32_t Orphan : Unnamed) {
    std::optional<uint32_t> Sibling = findSibling(F, Orphan);
    (Sibling ? Labels[*Sibling] : Loose).push_back(Orphan);
  }
  if (!S.run([&](const Block &B, Account &A) {
        visit(B, A);
        for (uint32_t Label : Labels[&B - F.Blocks.data()])
          S.reach(Label, A);
        if (&B == &F.Blocks.front())
          for (uint32_t Orphan : Loose)
            S.reach(Orphan, AtDeepCall.value_or(A));
        for (Edge E : B.Successors)
          S.reach(E.To, A);
      }))
    List.addOutOfBudget();
  IsFinal = true;
  S.replay([this](const Block &B, Account &A) { visit(B, A); });
  return List.take();
}

/// It keeps every register, and does nothing but count, stuff and choose.
static bool isThunk(const Context &C, const Body &F) {
  bool Counts = false;
  RegSet Saved = 0;
  for (const Instruction &I : F.Code) {
    Counts |=
        I.ChoosesReturn || (I.UsesCounter && C.Counters.count(placeOf(I)));
    if (I.Operation == Op::Push)
      Saved |= setOf(I.A);
    if (I.isCall() || I.isIndirect() ||
        (I.Writes & ~(Saved | FlagRegs | setOf(RSP))))
      return false;
  }
  return Counts && !binary_search(C.P.Referenced, F.Extent.Start);
}

Findings checkCallDepth(const Program &P, const Requirement &R) {
  Context C = {P, R, {}, std::vector<Summary>(P.Functions.size())};
  for (uint32_t N = 0; N != P.Functions.size(); ++N) {
    Body F = P.bodyOf(N);
    if (any_of(F.Code, [](const Instruction &I) {
          return I.Transfer == Control::Stuff;
        }))
      for (const Instruction &I : F.Code)
        if (I.UsesCounter && I.Operation == Op::Move &&
            int32_t(I.Immediate) == -1)
          C.Counters.insert(placeOf(I));
  }
  for (auto [N, S] : enumerate(C.Summaries))
    S.IsThunk = isThunk(C, P.bodyOf(N));

  Findings All(P.Functions.size());
  std::vector<Summary> Results = C.Summaries;
  std::vector<unsigned> Changes(P.Functions.size());
  solveCallGraph(
      P,
      [&](uint32_t N) {
        Body F = P.bodyOf(N);
        Results[N].Height = Deep;
        if (F.Blocks.empty() || F.Purpose != Role::Ordinary)
          return;
        Accountant A(C, N, F);
        All[N] = A.run();
        Results[N] = A.Own;
      },
      [&](uint32_t N, std::vector<uint32_t> &Again) {
        auto Facts = [](const Summary &S) {
          return std::tie(S.Height, S.IsThunk, S.Net, S.Clears,
                          S.HasFixedReturn);
        };
        if (Facts(Results[N]) == Facts(C.Summaries[N]))
          return;
        // Thunks that jump to each other in a ring have no net effect to find.
        if (++Changes[N] > 8 && Results[N].IsThunk) {
          Results[N].IsThunk = false;
          Again.push_back(N);
        }
        C.Summaries[N] = Results[N];
        append_range(Again, P.Functions[N].Callers);
      });
  return All;
}

} // namespace fenceline::audit
