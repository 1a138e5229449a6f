// Recovers the control flow of one function:
//  1. follow direct transfers from the entry, seeing through thunks;
//  2. propagate constants to find the table behind each indirect jump, and go
//     on from its targets until no more appear;
//  3. let any other indirect jump reach every label whose address is taken;
//  4. keep whatever code is still unreached as orphans, so that it is checked.
// A part of the function in another section joins it when control gets there.

#include "Audit/Recovery/ControlFlow.h"
#include "Audit/Code/DepthIdioms.h"
#include "Audit/Code/Graphs.h"
#include "Audit/Code/Solver.h"
#include "Audit/Code/StackUse.h"
#include "Audit/Code/Thunks.h"
#include "Audit/Code/Transfers.h"
#include "Audit/Recovery/Library.h"
#include "Audit/Recovery/LoadedTargets.h"
#include "Audit/Recovery/Recovery.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;

namespace fenceline::audit {

/// Instructions that a function may reach outside its own extent.
static constexpr size_t MostForeignCode = 1 << 16;
static constexpr size_t MostIndirectEdges = 1 << 22;

/// Whether \p Address is in the function or in a part, which then is its own.
bool Recovery::claim(uint64_t Address) {
  if (F.Extent.contains(Address))
    return true;
  uint32_t N = P.functionAround(Address);
  if (N == NoIndex || P.Functions[N].Purpose != Role::Part)
    return false;
  if (Parts.insert(N).second) {
    F.Parts.push_back(N);
    Extents.push_back(P.Functions[N].Extent);
  }
  return true;
}

/// rt_sigreturn takes no register and does not come back. Unwinders know its
/// stub by the exact bytes, so no fence fits in it.
static constexpr StringLiteral SignalReturns[] = {
    StringLiteral::withInnerNUL("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
    StringLiteral::withInnerNUL("\xb8\x0f\0\0\0\x0f\x05")};

bool startsSignalReturn(const Program &P, uint64_t Address) {
  return any_of(SignalReturns, [&](StringRef Stub) {
    return toStringRef(P.File.codeAt(Address)).starts_with(Stub);
  });
}

bool Recovery::isSignalReturn(const Instruction &I) const {
  return I.Operation == Op::Opaque &&
         any_of(SignalReturns, [&](StringRef Stub) {
           uint64_t Start = I.end() - Stub.size();
           return toStringRef(P.File.codeAt(Start)).starts_with(Stub) &&
                  Numbers.count(Start);
         });
}

void Recovery::classify(Instruction &I) {
  Instruction Written = I;
  resolveTransfer(P, F, I);
  if (isSignalReturn(I)) {
    static_cast<Form &>(I) = {};
    I.Size = 2;
    I.Transfer = Control::Trap;
  }
  if (I.Transfer == Control::Trap || I.Transfer == Control::LeaveKernel)
    TrapEnds.insert(I.end());
  if (F.Purpose == Role::Stub && !fitsStub(P, Written))
    problem(I.Address, "a stub that does more than jump");
  HasIndirectJump |= I.Transfer == Control::IndirectJump;
  if ((I.Transfer == Control::Call || I.Transfer == Control::TailCall) &&
      I.Callee == NoIndex && I.Import == NoIndex && I.target() != 0 &&
      P.File.Kind != ImageKind::Object && I.target() != I.end())
    problem(I.Address, "a call to an address that starts no function");

  // A jump may have led into the middle of another function.
  uint32_t Owner = P.functionAround(I.Address);
  uint64_t End = Owner == NoIndex ? I.end() : P.Functions[Owner].Extent.End;
  if (I.isCall() && !isInLinuxPatch(I) &&
      (P.skipPadding({I.end(), End}) == End ||
       (P.certainCallee(I) == NoIndex ? neverReturns(P.importedName(I))
                                      : !P.Functions[I.Callee].MayReturn)) &&
      (claim(I.Address) || I.Transfer == Control::Call))
    DeadSites.insert(I.end());
}

Recovery::Destinations
Recovery::writtenDestinations(const Instruction &I) const {
  Destinations All;
  switch (I.Transfer) {
  case Control::Next:
    return {{I.end(), EdgeKind::Unconditional}};
  case Control::Jump:
  case Control::Stuff:
    return {{I.target(), EdgeKind::Unconditional}};
  case Control::Branch:
    return {{I.target(), EdgeKind::Taken}, {I.end(), EdgeKind::NotTaken}};
  case Control::Call:
  case Control::IndirectCall:
    if (!DeadSites.count(I.end()))
      All.push_back({I.end(), EdgeKind::Unconditional});
    if (uint64_t Pad = P.Unwind.landingPadFor(I.Address))
      All.push_back({Pad, EdgeKind::Unwind});
    return All;
  case Control::IndirectJump:
    if (auto Known = Targets.find(I.Address); Known != Targets.end())
      for (uint64_t Target : Known->second)
        All.push_back({Target, EdgeKind::Indirect});
    return All;
  case Control::Trap:
  case Control::LeaveKernel:
    if (Resumed.count(I.end()))
      All.push_back({I.end(), EdgeKind::Unconditional});
    return All;
  default:
    return All;
  }
}

Recovery::Destinations Recovery::destinations(const Instruction &I) const {
  Destinations All = writtenDestinations(I);
  addLinuxVariants(I, All);
  return All;
}

void Recovery::descend(uint64_t Start) {
  Search<uint64_t> Work;
  Work.add(Start);
  Work.run([&](uint64_t At) {
    if (P.File.codeAt(At).empty() || leavesAt(P, F, At) || Numbers.count(At) ||
        Undecodable.count(At))
      return true;
    if (!claim(At) && ++Foreign > MostForeignCode) {
      problem(F.Extent.Start, "jumps into too much code of other functions");
      return false;
    }
    std::optional<Instruction> I = P.decodeAt(At);
    if (!I) {
      Undecodable.insert(At);
      problem(At, "data, or an instruction that the audit has no model of");
      return true;
    }
    classify(*I);
    Numbers[At] = Found.size();
    Found.push_back(*I);
    for (Destination To : destinations(*I))
      Work.add(To.Address);
    return true;
  });
}

void Recovery::orderBlocks(ArrayRef<uint32_t> Roots) {
  std::vector<uint32_t> Order, Rank(F.Blocks.size(), NoIndex);
  DenseSet<GraphNode<Block>> Seen;
  for (uint32_t Root : Roots) {
    size_t First = Order.size();
    for (GraphNode<Block> Node :
         post_order_ext(GraphNode<Block>(F.Blocks.data(), Root), Seen))
      Order.push_back(Node.second);
    std::reverse(Order.begin() + First, Order.end());
  }
  std::vector<Block> Ordered;
  for (uint32_t Old : Order) {
    Rank[Old] = Ordered.size();
    Ordered.push_back(std::move(F.Blocks[Old]));
  }
  for (Block &B : Ordered)
    for (Edge &E : B.Successors)
      E.To = Rank[E.To];
  F.Blocks = std::move(Ordered);
  F.Orphans.clear();
  for (uint32_t Root : Roots.drop_front())
    F.Orphans.push_back(Rank[Root]);
}

/// Control that runs off the end of a section goes to code that is out of
/// sight: in an object, to whatever the linker puts next. In a linked file, it
/// can only follow a call or a system call that is not meant to return.
static bool mayEndSection(const Program &P, const Instruction &Last,
                          uint64_t Next) {
  return Next == Last.end() &&
         (P.File.Kind == ImageKind::Object || Last.Operation == Op::Fence ||
          Last.Operation == Op::Opaque);
}

void Recovery::buildBlocks() {
  F.Blocks.clear();
  F.Code = Found;
  if (!Numbers.count(F.Extent.Start))
    return F.Code.clear();
  sort(F.Code, [](const Instruction &A, const Instruction &B) {
    return A.Address < B.Address;
  });
  DenseMap<uint64_t, uint32_t> BlockAt;
  std::vector<uint64_t> Roots = {F.Extent.Start};
  append_range(Roots, Orphans);
  for (uint64_t Root : Roots)
    BlockAt[Root];
  auto RunsOn = [this](size_t N) {
    Destinations To = destinations(F.Code[N]);
    return N + 1 < F.Code.size() && To.size() == 1 &&
           To[0].Address == F.Code[N + 1].Address &&
           (F.Code[N].Transfer == Control::Next ||
            (F.Code[N].isCall() && To[0].Kind == EdgeKind::Unconditional));
  };
  BitVector Ends(F.Code.size());
  for (auto [N, I] : enumerate(F.Code))
    if (!RunsOn(N)) {
      Ends.set(N);
      for (Destination To : destinations(I))
        if (!P.File.codeAt(To.Address).empty() && Numbers.count(To.Address))
          BlockAt[To.Address];
    }
  for (auto [N, I] : enumerate(F.Code)) {
    if (N == 0 || Ends[N - 1] || BlockAt.count(I.Address)) {
      BlockAt[I.Address] = F.Blocks.size();
      F.Blocks.emplace_back().First = N;
    }
    F.Blocks.back().End = N + 1;
  }

  for (size_t N = 0, Count = F.Blocks.size(); N != Count; ++N) {
    Instruction Last = F.Code[F.Blocks[N].End - 1];
    for (auto [Address, Kind] : destinations(Last)) {
      bool IsCode = !P.File.codeAt(Address).empty();
      if (IsCode && BlockAt.count(Address)) {
        F.Blocks[N].Successors.push_back({BlockAt[Address], Kind});
      } else if (leavesAt(P, F, Address) ||
                 (!IsCode && mayEndSection(P, Last, Address))) {
        F.Blocks[N].Successors.push_back({uint32_t(F.Blocks.size()), Kind});
        F.Code.push_back(tailCall(P, Last.Address, Address));
        F.Blocks.push_back(
            {uint32_t(F.Code.size() - 1), uint32_t(F.Code.size()), {}});
      } else if (!IsCode && F.Purpose != Role::Stub) {
        // In lld's stub for an ifunc, the unused half may jump to address 0.
        problem(Last.Address, "control leaves the code");
      }
    }
  }
  SmallVector<uint32_t> RootBlocks;
  for (uint64_t Root : Roots)
    RootBlocks.push_back(BlockAt[Root]);
  orderBlocks(RootBlocks);
  assert(F.Code[F.Blocks[0].First].Address == F.Extent.Start &&
         "the first block must be the entry");
}

bool Recovery::addTargets(uint64_t Jump, ArrayRef<uint64_t> Addresses) {
  bool HasGrown = false;
  for (uint64_t Target : Addresses) {
    if (IndirectEdges == MostIndirectEdges) {
      problem(Jump, "too many targets of indirect jumps");
      return false;
    }
    if (Targets[Jump].insert(Target).second) {
      ++IndirectEdges;
      HasGrown = true;
      descend(Target);
    }
  }
  return HasGrown;
}

/// Whether \p Jump may be a tail call through an array of functions. A switch
/// has a table of offsets, or of addresses that no loader has to fill in.
bool Recovery::mayCallThrough(const IndirectJump &Jump,
                              ArrayRef<uint64_t> Entries) const {
  return Jump.HasNoFrame && !Jump.Table->IsRelative &&
         ((P.File.sectionAt(Jump.Table->Address)->Flags & ELF::SHF_WRITE) ||
          any_of(Entries,
                 [this](uint64_t To) { return !F.Extent.contains(To); }));
}

void Recovery::resolveTables() {
  for (unsigned Round = 0; Round != MostRounds; ++Round) {
    buildBlocks();
    if (!HasIndirectJump || F.Blocks.empty())
      return;
    std::optional<std::vector<IndirectJump>> Jumps = traceJumps(P, F);
    if (!Jumps)
      break;
    bool HasGrown = false;
    for (const IndirectJump &Jump : *Jumps) {
      std::vector<uint64_t> Entries;
      if (Jump.Table)
        Entries = readTable(P, F, *Jump.Table);
      if (SeeksEnd && !Entries.empty() && mayCallThrough(Jump, Entries))
        Entries.clear();
      // A table that can be written may come to hold any other label. One that
      // the loader fills in is a program's own array, and no switch's.
      const Section *S =
          Entries.empty() ? nullptr : P.File.sectionAt(Jump.Table->Address);
      // An orphan that is found later, such as the label of __builtin_setjmp,
      // blurs %rsp but does not bring a frame back.
      if (!S || (S->IsWritable && !Jump.Table->IsRelative))
        Unresolved[Jump.Address] |= Jump.HasNoFrame;
      else if (Jump.Table->IsRelative || !(S->Flags & ELF::SHF_WRITE) ||
               linuxKeepsSwitchesWritable())
        Cases.insert(Entries.begin(), Entries.end());
      if (Entries.empty() && Jump.Table && Jump.Table->IsRelative)
        problem(Jump.Address, "a jump table that could not be read");
      HasGrown |= addTargets(Jump.Address, Entries);
    }
    if (!HasGrown)
      return;
  }
  problem(F.Extent.Start, "its jump tables could not be resolved in time");
  buildBlocks();
}

/// The stretches of the extents that hold more than padding, and were not read.
std::vector<Range> Recovery::findGaps() const {
  std::vector<Range> Read, Gaps;
  Read.reserve(Found.size());
  for (const Instruction &I : Found)
    Read.push_back({I.Address, I.end()});
  sort(Read, [](Range A, Range B) { return A.Start < B.Start; });
  for (Range Extent : Extents) {
    uint64_t At = Extent.Start;
    auto AddUpTo = [&](uint64_t End) {
      if (At < End && P.skipPadding({At, End}) < End)
        Gaps.push_back({At, End});
    };
    for (auto R = partition_point(Read, [&](Range R) { return R.Start < At; });
         R != Read.end() && R->Start < Extent.End; ++R) {
      AddUpTo(R->Start);
      At = std::max(At, R->End);
    }
    AddUpTo(Extent.End);
  }
  return Gaps;
}

/// A compiler carries on after assembly that ends in ud2, hlt or iret, and
/// after a breakpoint. If a jump has no table, that code may as well be its
/// target, and only a fence serves both.
bool Recovery::followsResumableTrap(uint64_t Address) const {
  return TrapEnds.count(Address) &&
         (linuxResumesAt(Address) ||
          (!binary_search(P.Referenced, Address) &&
           (Unresolved.empty() || isTrap(P, Address))));
}

/// The end of the instruction at \p Address, if that is in the loop in which a
/// retpoline catches its return.
std::optional<uint64_t> Recovery::skipCaptureLoop(uint64_t Address) const {
  std::optional<Instruction> I = P.decodeAt(Address);
  if (I && isTrap(P, Address) &&
      (I->Operation == Op::Nop || I->Transfer == Control::Jump ||
       (I->Operation == Op::Fence && isTrap(P, I->end()))))
    return I->end();
  return std::nullopt;
}

void Recovery::adoptGaps() {
  resumeAfterLinuxWarnings();
  for (Range Gap : findGaps())
    for (uint64_t At = Gap.Start; At < Gap.End;) {
      if (auto Known = Numbers.find(At); Known != Numbers.end()) {
        At = Found[Known->second].end();
        continue;
      }
      uint64_t First = P.skipPadding({At, Gap.End});
      if (First == Gap.End || Undecodable.count(First))
        break;
      if (Numbers.count(First)) {
        At = First;
        continue;
      }
      if (std::optional<uint64_t> Next = skipCaptureLoop(First)) {
        At = *Next;
        continue;
      }
      // The compiler did not know that the call never returns.
      bool RunsOn = (!isTrap(P, At) || First == At) && DeadSites.erase(At);
      if (First == At && followsResumableTrap(At))
        RunsOn = Resumed.insert(At).second;
      descend(RunsOn ? At : First);
      if (!Numbers.count(First))
        break;
      if (!RunsOn) {
        Orphans.push_back(First);
        adoptLinuxVariants(First);
      }
      At = First;
    }
}

/// A part that only a computed goto or __builtin_longjmp reaches shows its
/// owner by its name, or by following it and checking its own address.
void Recovery::adoptNamedParts() {
  for (size_t N = 0; N != Found.size(); ++N)
    for (uint64_t Named : {Found[N].Displacement, Found[N].Immediate})
      if (uint32_t Part = P.functionAt(Named);
          Part != NoIndex &&
          StringRef(P.Functions[Part].Name).starts_with(F.Name + "."))
        claim(Named);
  if (Unresolved.empty())
    return;
  for (uint32_t N = P.functionAt(F.Extent.Start) + 1;
       N < P.Functions.size() && P.Functions[N].Purpose == Role::Part; ++N)
    if (StringRef(P.Functions[N].Name).starts_with(F.Name + ".") ||
        P.takesOwnAddress(P.Functions[N].Extent.Start))
      claim(P.Functions[N].Extent.Start);
}

/// A part whose address is taken, but not for a jump in this function, may be
/// called like any function.
void Recovery::openTakenParts() {
  std::set<uint64_t> Taken;
  for (Range Part : drop_begin(Extents))
    if (Numbers.count(Part.Start) && binary_search(P.Referenced, Part.Start) &&
        !is_contained(Orphans, Part.Start))
      Taken.insert(Part.Start);
  if (Taken.empty())
    return;
  for (const Instruction &I : Found)
    for (Destination To : destinations(I))
      if (To.Kind == EdgeKind::Indirect || To.Kind == EdgeKind::Unwind)
        Taken.erase(To.Address);
  append_range(Orphans, Taken);
  buildBlocks();
}

void Recovery::run() {
  descend(F.Extent.Start);
  adoptLinuxVariants(F.Extent.Start);
  resolveTables();
  for (unsigned Round = 0; Round != MostRounds; ++Round) {
    size_t Known = Found.size();
    adoptNamedParts();
    adoptGaps();
    if (Found.size() == Known)
      break;
    resolveTables();
  }
  if (!Unresolved.empty()) {
    guessTargets();
    buildBlocks();
  }
  openTakenParts();
  nameLoadedTargets(P, F);
  markDepthIdioms(P, F);
  markStackUse(F);
}

/// The function reaches at least to this address.
uint64_t Recovery::findLastLandingPad() const {
  uint64_t Last = 0;
  for (const Instruction &I : Found)
    if (uint64_t Pad = I.isCall() ? P.Unwind.landingPadFor(I.Address) : 0;
        F.Extent.contains(Pad))
      Last = std::max(Last, Pad);
  return Last;
}

uint64_t Recovery::findFirstUnreached() {
  descend(F.Extent.Start);
  resolveTables();
  for (unsigned Round = 0; F.Problems.empty() && Round != MostRounds; ++Round) {
    size_t Known = Found.size();
    uint64_t LastPad = findLastLandingPad();
    for (Range Gap : findGaps())
      for (uint64_t At = P.skipPadding(Gap); At < Gap.End && !Numbers.count(At);
           At = P.skipPadding({At, Gap.End})) {
        if (std::optional<uint64_t> Next = skipCaptureLoop(At)) {
          At = *Next;
          continue;
        }
        // A label that checks its own address is the target of a jump.
        if (P.takesOwnAddress(At) || At < LastPad || P.Unwind.landingPadFor(At))
          descend(At);
        else if (Found.size() == Known)
          return At;
        break;
      }
    if (Found.size() == Known)
      break;
    resolveTables();
  }
  return F.Extent.End;
}

/// A function that is tail-called looks like more of its caller, and may be
/// checked as such. But if its address is taken, it has to be checked as an
/// entry too.
uint64_t Recovery::findEnd() {
  SeeksEnd = true;
  uint64_t End = findFirstUnreached();
  // In a function with a computed goto, an address that is taken may be a
  // label's.
  if (any_of(make_second_range(Unresolved), std::logical_not<>()))
    return End;
  DenseSet<uint64_t> Labels;
  for (const Instruction &I : Found)
    if (I.Transfer != Control::Jump)
      for (Destination To : destinations(I))
        Labels.insert(To.Address);
  for (uint64_t Taken : P.referencesInto({F.Extent.Start + 1, End}))
    if (Numbers.count(Taken) && !Labels.contains(Taken) &&
        !P.takesOwnAddress(Taken))
      return Taken;
  return End;
}

void recoverControlFlow(const Program &P, Body &F) { Recovery(P, F).run(); }

Trace traceFromStart(const Program &P, const Function &F) {
  Trace T = {Body(F), F.Extent.End};
  if (uint64_t End = Recovery(P, T.Reached).findEnd(); End > F.Extent.Start)
    T.End = End;
  return T;
}

} // namespace fenceline::audit
