// Divides the code into functions. Symbols and unwind tables give most; call
// targets and whatever is left between them give the rest.

#include "Audit/Code/DepthIdioms.h"
#include "Audit/Code/Thunks.h"
#include "Audit/Recovery/LandingPads.h"
#include "Audit/Recovery/Library.h"
#include "Audit/Recovery/Recovery.h"
#include "Audit/Recovery/StartUp.h"
#include "Audit/Recovery/Undeclared.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace fenceline::audit {

/// How often code with no symbols is divided further.
static constexpr size_t MostRounds = 4;

namespace {
struct Start {
  std::string Name;
  /// Zero if nothing says.
  uint64_t End = 0;
  bool IsExported = false;
  bool HasGlobalName = false;
  bool HasWeakName = false, HasFirmName = false;
  bool IsLinkedOnce = false;
};
using Starts = std::map<uint64_t, Start>;

/// What one pass over the bytes of a function finds.
struct Sweep {
  std::vector<uint64_t> Referenced, Spelled, Called, JumpedTo;
  /// The variables that it adds to a register.
  std::vector<uint64_t> Added;
  bool MayReturn = false, Stuffs = false;
};
} // namespace

static void addDeclared(const Program &P, Starts &All) {
  for (const Symbol &S : P.File.Symbols) {
    if (!S.IsFunction || P.File.codeAt(S.Address).empty())
      continue;
    Start &Entry = All[S.Address];
    if (Entry.Name.empty() || (!S.IsLocal && !Entry.HasGlobalName)) {
      Entry.Name = S.Name;
      Entry.HasGlobalName = !S.IsLocal;
    }
    // CFI marks its jump table with a symbol of one byte.
    if (std::optional<Instruction> First = P.decodeAt(S.Address);
        S.Size >= (First ? First->Size : 1))
      Entry.End = std::max(Entry.End, S.Address + S.Size);
    Entry.IsExported |= S.IsExported;
    Entry.IsLinkedOnce |= S.IsLinkedOnce;
    (S.IsWeak ? Entry.HasWeakName : Entry.HasFirmName) = true;
  }
  for (Range Frame : P.Unwind.Frames) {
    // A handler returns there, and unwinders look up the byte before that.
    if (Frame.Start + 1 < Frame.End && startsSignalReturn(P, Frame.Start + 1))
      ++Frame.Start;
    auto After = All.upper_bound(Frame.Start);
    bool IsCovered =
        After != All.begin() && std::prev(After)->second.End > Frame.Start;
    if (!IsCovered && !P.File.sectionAt(Frame.Start)->HoldsStubs)
      All[Frame.Start].End = Frame.End;
  }
  if (P.File.Entry)
    All[P.File.Entry].IsExported = true;
}

/// A stub starts where it reads its word of the GOT.
static void addStubs(const Program &P, const Section &PLT, Starts &All) {
  All.try_emplace(PLT.Address, Start{PLT.Name.str()});
  uint64_t First = PLT.Address;
  for (uint64_t At = First; At < PLT.end();) {
    std::optional<Instruction> I = P.decodeAt(At);
    if (I && I->Base == RIP && I->Loads)
      if (auto Word = P.File.Pointers.find(I->Displacement);
          Word != P.File.Pointers.end())
        if (std::optional<uint32_t> Import = P.File.importAt(Word->second))
          All[First].Name = P.File.Imports[*Import] + "@plt";
    bool IsLandingMark = I && I->Size == 4 && P.File.codeAt(At)[0] == 0xf3;
    At = I ? I->end() : At + 1;
    if (!IsLandingMark)
      First = At;
  }
}

static void addFunction(Program &P, const Section &S, Range Extent,
                        const Start &Entry) {
  Function &F = P.Functions.emplace_back();
  assert((P.Functions.size() == 1 ||
          P.Functions.end()[-2].Extent.End <= Extent.Start) &&
         "functions are in order of address, and do not overlap");
  F.Name = Entry.Name;
  F.Extent = Extent;
  F.IsDeclared = Entry.End != 0;
  F.IsExposed = F.IsExported = Entry.IsExported;
  F.IsLinkedOnce = Entry.IsLinkedOnce;
  F.IsReplaceable = P.File.Kind == ImageKind::Object && Entry.HasWeakName &&
                    !Entry.HasFirmName;
  F.IsReplaceable |= P.File.Linux.Trampolines.count(Extent.Start) != 0;
  F.Purpose = S.HoldsStubs ? Role::Stub : Role::Ordinary;
}

/// -fsanitize=function puts a signature and a type's hash before each function.
static bool isTypePrefix(const Program &P, Range Gap) {
  return Gap.End - Gap.Start == 8 && P.File.read(Gap.Start, 4) == 0xc105cafe;
}

/// GNU ld gives a function that has no size the size of a weak one that it
/// replaces, as with musl's _init. \p Limit is where the next function starts.
static bool splitsInstruction(const Program &P, Range Declared,
                              uint64_t Limit) {
  if (P.skipPadding({Declared.End, Limit}) == Limit)
    return false;
  uint64_t At = Declared.Start;
  while (At < Declared.End) {
    std::optional<Instruction> I = P.decodeAt(At);
    if (!I)
      return false;
    At = I->end();
  }
  return At != Declared.End;
}

static void layOut(Program &P, const Starts &All) {
  P.Functions.clear();
  for (const Section &S : P.File.Sections) {
    if (!S.IsCode || P.File.Linux.isOutOfLine(S.Address))
      continue;
    uint64_t At = S.Address;
    for (auto Next = All.lower_bound(At); At < S.end();) {
      bool HasNext = Next != All.end() && Next->first < S.end();
      uint64_t Limit = HasNext ? Next->first : S.end();
      if (uint64_t First = P.skipPadding({At, Limit});
          First < Limit && !isTypePrefix(P, {First, Limit}))
        addFunction(P, S, {First, Limit}, {});
      if (!HasNext)
        break;
      const auto &[Address, Entry] = *Next++;
      At = Next == All.end() ? S.end() : std::min(S.end(), Next->first);
      if (Entry.End > Address && Entry.End < At &&
          !splitsInstruction(P, {Address, Entry.End}, At))
        At = Entry.End;
      addFunction(P, S, {Address, At}, Entry);
    }
  }
}

/// Whether nothing says that \p F is one function, and not several.
/// A thunk is known by its start, so others may follow it.
static bool mayHoldSeveral(const Function &F) {
  return !F.IsDeclared && F.Name.empty() &&
         (F.Purpose == Role::Ordinary || F.Purpose == Role::Thunk);
}

/// Tells the call in a retpoline or in stuffing from one that is merely fenced,
/// and from a call of a function that never returns.
static bool onlyPushes(const Program &P, const Function &F,
                       const Instruction &Call) {
  std::optional<Instruction> Site = P.decodeAt(Call.end());
  return F.Extent.contains(Call.target()) && Site &&
         isTrap(P, Site->Operation == Op::Fence ? Site->end() : Call.end()) &&
         (!mayHoldSeveral(F) || discardsReturnAddress(P, Call.target()));
}

/// As where `asm goto` comes back from another section, or where two functions
/// in assembly share their ends.
static bool jumpsIntoMiddle(const Program &P, const Function &From,
                            uint64_t To) {
  uint32_t N = P.functionAround(To);
  if (N == NoIndex || P.Functions[N].Extent.Start == To)
    return false;
  return P.Functions[N].IsDeclared ||
         (!From.Name.empty() && !P.Functions[N].Name.empty());
}

/// As masked assembly does for its constants. That gives no branch the address.
static bool readsOwnBytes(const Function &F, const Instruction &I) {
  return I.Loads && I.Transfer == Control::Next && I.Base == RIP &&
         F.Extent.contains(I.Displacement);
}

/// Three letters and a zero often spell an address in a small program. What is
/// too narrow for a pointer is not taken for a label inside another function.
static bool storesMereNumber(const Program &P, const Function &F,
                             const Instruction &I) {
  if (!I.Stores || I.Width >= 8 || F.Extent.contains(I.Immediate))
    return false;
  uint32_t Around = P.functionAround(I.Immediate);
  return Around != NoIndex && P.Functions[Around].IsDeclared &&
         P.functionAt(I.Immediate) == NoIndex;
}

static Sweep sweep(const Program &P, const Function &F) {
  Sweep Result;
  auto Mention = [&](uint64_t Address, bool MayBeNumber = false) {
    if (P.File.sectionAt(Address))
      (MayBeNumber ? Result.Spelled : Result.Referenced).push_back(Address);
  };
  bool RunsOn = true;
  for (uint64_t At = F.Extent.Start; At < F.Extent.End;) {
    std::optional<Instruction> I = P.decodeAt(At);
    At = I ? I->end() : At + 1;
    Result.MayReturn |= !I;
    if (!I || I->Operation == Op::Nop)
      continue;
    RunsOn = I->Transfer == Control::Next || I->Transfer == Control::Branch;
    if (P.File.mayHaveAddressAsDisplacement(*I) && !readsOwnBytes(F, *I))
      Mention(I->Displacement);
    // The factor that stands for a division can look like a kernel's address.
    if (I->Transfer == Control::Next && I->Operation != Op::Multiply &&
        P.File.mayHaveAddressAsImmediate(*I) && !storesMereNumber(P, F, *I))
      Mention(I->Immediate, P.File.Kind == ImageKind::FixedAddress);
    if (I->Operation == Op::Add && I->B == Mem && I->Base == RIP)
      Result.Added.push_back(I->Displacement);
    bool IsInside = F.Extent.contains(I->target());
    bool OnlyPushes = I->Transfer == Control::Call && onlyPushes(P, F, *I);
    Result.Stuffs |= OnlyPushes && I->target() == At + 1;
    if (I->Transfer == Control::Call && !OnlyPushes)
      Result.Called.push_back(I->target());
    else if (I->Transfer == Control::Jump || I->Transfer == Control::Branch ||
             I->Transfer == Control::Call)
      Result.MayReturn |= !IsInside;
    else
      Result.MayReturn |= I->Transfer == Control::Return ||
                          I->Transfer == Control::IndirectJump;
    if (I->isDirect() && I->Transfer != Control::Call && !IsInside)
      Result.JumpedTo.push_back(I->target());
    // Code with no symbols, such as crtbegin's, also tail-calls itself.
    if (I->Transfer == Control::Jump && !F.IsDeclared && !IsInside &&
        !jumpsIntoMiddle(P, F, I->target()))
      Result.Called.push_back(I->target());
  }
  Result.MayReturn |= RunsOn;
  return Result;
}

static void findRoles(Program &P) {
  parallelForEach(P.Functions, [&P](Function &F) {
    // Nothing checks a table's entries, so no other file may enter it.
    if (F.Purpose == Role::Ordinary && (!F.IsExported || F.IsLinkedOnce))
      F.Purpose = findTableRole(P, F);
  });
  // The walk reads the roles, so they change only afterwards.
  std::vector<char> IsThunk(P.Functions.size());
  parallelFor(0, P.Functions.size(), [&](size_t N) {
    const Function &F = P.Functions[N];
    if (F.Purpose != Role::Ordinary)
      return;
    // A function that ends in a call to its argument is not a thunk.
    std::optional<Thunk> T = findThunk(P, F.Extent.Start);
    IsThunk[N] =
        T && (isGeneral(T->Target) || T->Operand) &&
        ((setOf(T->Target) & SpareRegs) || F.Extent.contains(T->Return) ||
         P.decodeAt(F.Extent.Start)->Transfer == Control::Call);
  });
  for (auto [F, Is] : zip(P.Functions, IsThunk))
    if (Is)
      F.Purpose = Role::Thunk;
}

static void addRandpolineTables(const Program &P, Starts &All) {
  uint64_t Previous = 0;
  for (const Function &F : P.Functions) {
    // A pad starts with traps, which are taken for the padding before it.
    uint64_t Start = std::max(std::exchange(Previous, F.Extent.End),
                              P.File.sectionAt(F.Extent.Start)->Address);
    if (mayHoldSeveral(F))
      for (Range Table : findRandpolineTables(P, {Start, F.Extent.End}))
        All[Table.Start].End = Table.End;
  }
}

/// Adds the call targets, and the constructors, that start no function yet.
static void addEntered(const Program &P, ArrayRef<Sweep> Sweeps, Starts &All) {
  auto Add = [&](uint64_t Target) {
    uint32_t N = P.functionAround(Target);
    if (N == NoIndex || P.Functions[N].Extent.Start == Target ||
        All.count(Target))
      return;
    if (!mayHoldSeveral(P.Functions[N]) &&
        (P.Functions[N].Purpose != Role::Ordinary || findThunk(P, Target)))
      return;
    All[Target].End = P.Functions[N].IsDeclared ? P.Functions[N].Extent.End : 0;
  };
  for (const Sweep &S : Sweeps)
    for_each(S.Called, Add);
  for_each(listConstructors(P.File), Add);
}

/// Adds the targets of the jumps that leave a function. Functions in assembly
/// may share their ends, which are no functions.
static void addTailCalled(const Program &P, ArrayRef<Sweep> Sweeps,
                          Starts &All) {
  std::map<uint32_t, std::set<uint64_t>> ByFunction;
  for (const Sweep &S : Sweeps)
    for (uint64_t Target : S.JumpedTo)
      if (uint32_t N = P.functionAround(Target);
          N != NoIndex && mayHoldSeveral(P.Functions[N]) &&
          P.Functions[N].Extent.Start != Target)
        ByFunction[N].insert(Target);
  for (auto &[N, Targets] : ByFunction) {
    Trace T = traceFromStart(P, P.Functions[N]);
    std::vector<uint64_t> Entries = T.findEntries(P);
    for (uint64_t Target : Targets)
      if (!T.reaches(Target) || binary_search(Entries, Target))
        All[Target];
  }
}

/// With neither symbols nor unwind tables, a function that is only ever called
/// through a pointer runs on from the one before it.
static void addUndeclared(const Program &P, LandingPadFinder &Pads,
                          Starts &All) {
  for (Function F : P.Functions)
    while (mayHoldSeveral(F) && F.Extent.Start != F.Extent.End) {
      Trace T = traceFromStart(P, F);
      F.Extent.Start = Pads.adoptTable(T).value_or(T.End);
      if (F.Extent.Start != F.Extent.End)
        All[F.Extent.Start];
    }
}

/// Symbols give a function's extent, but not its landing pads.
static void findPadsOfDeclared(const Program &P, LandingPadFinder &Pads) {
  for (const Function &F : P.Functions)
    if (Pads.hasTables() && F.IsDeclared && F.Purpose == Role::Ordinary)
      Pads.adoptTable(traceFromStart(P, F));
}

bool hasPartName(StringRef Name) {
  return Name.ends_with(".cold") || Name.ends_with(".eh") ||
         Name.contains(".__part.");
}

/// Proposes the parts. Any code may be checked as a piece of the function that
/// jumps to it, so long as nothing else enters it.
static void findParts(Program &P, ArrayRef<Sweep> Sweeps) {
  std::vector<bool> IsCalled(P.Functions.size());
  for (const Sweep &S : Sweeps)
    for (uint64_t Target : S.Called)
      if (uint32_t N = P.functionAt(Target); N != NoIndex)
        IsCalled[N] = true;
  // A cold part that starts with a return would pass for a return thunk.
  std::vector<bool> DoesMore(P.Functions.size());
  for (const Sweep &S : Sweeps)
    for (uint64_t Target : S.JumpedTo)
      if (uint32_t N = P.functionAround(Target);
          N != NoIndex && P.Functions[N].Name.empty() && !DoesMore[N])
        DoesMore[N] = !onlyReturns(P, Target);
  for (auto [N, F] : enumerate(P.Functions)) {
    if (F.Purpose != Role::Ordinary || IsCalled[N] || F.IsExported ||
        F.From == Origin::StartUp)
      continue;
    // SLH takes the address of each target in a jump table.
    bool IsPart = F.Name.empty()
                      ? (!F.IsExposed || P.takesOwnAddress(F.Extent.Start)) &&
                            (DoesMore[N] || !onlyReturns(P, F.Extent.Start))
                      : hasPartName(F.Name);
    if (IsPart)
      F.Purpose = Role::Part;
  }
  // What several functions jump to is a function, and is checked once.
  std::vector<uint32_t> Owners(P.Functions.size(), NoIndex), Shared;
  for (auto [From, S] : enumerate(Sweeps))
    for (uint64_t Target : S.JumpedTo)
      if (uint32_t N = P.functionAt(Target);
          N != NoIndex && P.Functions[N].Purpose == Role::Part &&
          P.Functions[From].Purpose != Role::Part &&
          !is_contained({NoIndex, uint32_t(From)},
                        std::exchange(Owners[N], From)))
        Shared.push_back(N);
  for (uint32_t N : Shared)
    P.Functions[N].Purpose = Role::Ordinary;
}

static std::vector<Sweep> sweepAll(const Program &P) {
  std::vector<Sweep> Sweeps(P.Functions.size());
  parallelFor(0, Sweeps.size(),
              [&](size_t N) { Sweeps[N] = sweep(P, P.Functions[N]); });
  return Sweeps;
}

static void collectReferences(Program &P, ArrayRef<Sweep> Sweeps) {
  for (const Sweep &S : Sweeps) {
    append_range(P.Referenced, S.Referenced);
    P.OnlySpelled.insert(S.Spelled.begin(), S.Spelled.end());
  }
  P.File.forEachPointer(
      [&P](uint64_t, uint64_t Value) { P.Referenced.push_back(Value); });
  set_subtract(P.OnlySpelled, P.Referenced);
  append_range(P.Referenced, P.OnlySpelled);
  sort(P.Referenced);
  P.Referenced.erase(unique(P.Referenced), P.Referenced.end());
}

void findFunctions(Program &P) {
  Starts All;
  addDeclared(P, All);
  for (const Section &S : P.File.Sections)
    if (S.IsCode && S.HoldsStubs)
      addStubs(P, S, All);
  size_t Known = SIZE_MAX;
  auto LayOutIfGrown = [&] {
    if (std::exchange(Known, All.size()) == All.size())
      return;
    layOut(P, All);
    findRoles(P);
  };
  LayOutIfGrown();

  std::vector<Sweep> Sweeps = sweepAll(P);
  collectReferences(P, Sweeps);
  for (const Sweep &S : Sweeps)
    if (S.Stuffs)
      P.CounterDistances.insert(S.Added.begin(), S.Added.end());

  size_t Swept = Known;
  addRandpolineTables(P, All);
  LayOutIfGrown();
  auto SweepIfGrown = [&] {
    LayOutIfGrown();
    if (std::exchange(Swept, Known) != Known)
      Sweeps = sweepAll(P);
  };
  addEntered(P, Sweeps, All);
  SweepIfGrown();
  LandingPadFinder Pads(P);
  findPadsOfDeclared(P, Pads);
  // Each new function shows that the jumps across its start are tail calls.
  for (size_t Round = 0, Before = SIZE_MAX;
       Round != MostRounds && std::exchange(Before, Known) != Known; ++Round) {
    addUndeclared(P, Pads, All);
    SweepIfGrown();
    addTailCalled(P, Sweeps, All);
    SweepIfGrown();
  }
  for (auto [F, S] : zip(P.Functions, Sweeps)) {
    F.MayReturn = S.MayReturn;
    F.IsExposed |= binary_search(P.Referenced, F.Extent.Start);
  }
  findOrigins(P);
  findParts(P, Sweeps);
  for (Function &F : P.Functions)
    if (F.Name.empty()) {
      const Section &S = *P.File.sectionAt(F.Extent.Start);
      F.Name = P.File.Kind == ImageKind::Object
                   ? (S.Name + "+0x" +
                      utohexstr(F.Extent.Start - S.Address, /*LowerCase=*/true))
                         .str()
                   : "0x" + utohexstr(F.Extent.Start, /*LowerCase=*/true);
    }
}

} // namespace fenceline::audit
