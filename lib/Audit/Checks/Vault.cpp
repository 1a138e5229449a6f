// vault. Finds the gates, follows all that can run behind them, and holds that
// to slh=strong and retpoline. The rest of the file may be plain, so long as it
// cannot open the vault.
//
// Each gate hands its own function to a shared sequence, in %rdi. A call
// through a pointer may reach any function whose address the program takes.

#include "Audit/Checks/Checks.h"
#include "Audit/Checks/GateSequence.h"
#include "Audit/Checks/Leaks.h"
#include "Audit/Flow/Constants.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
class VaultCheck {
public:
  explicit VaultCheck(const Program &P) : P(P), Found(P.Functions.size()) {}
  VaultFindings run() &&;

private:
  void report(uint32_t Function, Rule Broken, uint64_t Address,
              const Twine &Detail) {
    Found[Function].push_back(
        {Broken, Address, Detail.str(), {{Address, Finding::Part::Here}}});
  }
  void reach(uint32_t Function, uint32_t From) {
    ReachedFrom.try_emplace(Function, From);
  }
  void findOpeners(uint32_t Function, const Body &F);
  void noteTakenAddress(uint64_t Address);
  void findTakenAddresses(const Body &F);
  void findGates(uint32_t Function);
  void followPointers(uint32_t Function, const Instruction &Call);
  void follow(uint32_t Function);
  std::string routeTo(uint32_t Function) const;
  void checkHardening();

  const Program &P;
  std::vector<std::vector<Finding>> Found;
  std::map<uint32_t, GateSequence> Sequences;
  /// With the function that led to each, or NoIndex.
  MapVector<uint32_t, uint32_t> ReachedFrom;
  std::set<uint32_t> TakenFunctions, TakenImports;
  bool HasFollowedPointers = false;
  size_t Gates = 0;
};
} // namespace

void VaultCheck::findOpeners(uint32_t Function, const Body &F) {
  auto Restores = [](const Instruction &I) {
    return I.Effect == System::RestoreParts;
  };
  std::map<uint64_t, uint64_t> Parts =
      findConstants(P, F, World::Right, RAX, Restores);
  for (const Instruction &I : F.Code) {
    StringRef Callee = I.isCall() || I.isTailCall() ? P.calleeName(I) : "";
    if (I.Effect == System::WriteKeyRights)
      report(Function, Rule::VaultOpener, I.Address, "wrpkru");
    else if (Restores(I) &&
             (!Parts.count(I.Address) || (Parts[I.Address] & KeyRightsPart)))
      report(Function, Rule::VaultOpener, I.Address, "xrstor");
    else if (F.Purpose != Role::Stub &&
             is_contained({"pkey_set", "pkey_mprotect", "pkey_free"}, Callee))
      report(Function, Rule::VaultOpener, I.Address, Callee);
  }
  if (F.Problems.empty())
    return;
  // Where instructions begin is not known, so any byte may begin one.
  ArrayRef<uint8_t> Bytes = P.File.codeAt(F.Extent.Start);
  for (uint64_t At = F.Extent.Start; At != F.Extent.End; ++At)
    if (Bytes[At - F.Extent.Start] == 0x0f)
      if (std::optional<Instruction> I = P.decodeAt(At);
          I && (I->Effect == System::WriteKeyRights || Restores(*I)))
        report(Function, Rule::VaultOpener, At,
               "in code that is not understood");
}

void VaultCheck::noteTakenAddress(uint64_t Address) {
  if (uint32_t N = P.functionAt(Address); N != NoIndex)
    TakenFunctions.insert(N);
  std::optional<uint32_t> Import = P.File.importAt(Address);
  // Only the unwinder calls a personality, and no right path a pure function.
  if (Import && !P.File.ImportedData.count(Address) &&
      !StringRef(P.File.Imports[*Import]).contains("_personality_") &&
      P.File.Imports[*Import] != "__cxa_pure_virtual")
    TakenImports.insert(*Import);
}

void VaultCheck::findTakenAddresses(const Body &F) {
  // What our run-time and the start-up files point to runs outside.
  if (F.From == Origin::StartUp || F.Purpose != Role::Ordinary ||
      F.From == Origin::Fenceline)
    return;
  bool HasAbsolutes = P.File.Kind != ImageKind::PositionIndependent;
  SmallDenseSet<uint32_t> Called;
  for (const Instruction &I : F.Code)
    if (I.Import != NoIndex)
      Called.insert(I.Import);
  for (const Instruction &I : F.Code) {
    if (I.Transfer != Flow::Next)
      continue;
    if (HasAbsolutes)
      noteTakenAddress(I.Immediate);
    if (I.Operation == Op::Lea && (I.Base == RIP || HasAbsolutes))
      noteTakenAddress(I.Displacement);
    else if (std::optional<uint32_t> Import =
                 P.File.importBehind(I.Displacement);
             I.Base == RIP && Import && !Called.contains(*Import))
      noteTakenAddress(Image::addressOfImport(*Import));
  }
}

void VaultCheck::findGates(uint32_t Sequence) {
  auto Enters = [Sequence](const Instruction &I) {
    return I.Callee == Sequence;
  };
  for (uint32_t Caller : P.Functions[Sequence].Callers) {
    Body F = P.bodyOf(Caller);
    std::map<uint64_t, uint64_t> Tasks =
        findConstants(P, F, World::Sketch, RDI, Enters);
    for (const Instruction &I : make_filter_range(F.Code, Enters)) {
      ++Gates;
      uint32_t Task = P.functionAt(Tasks[I.Address]);
      if (Task == NoIndex)
        report(Caller, Rule::VaultGate, I.Address, "what it runs is not known");
      else
        reach(Task, NoIndex);
    }
  }
  if (binary_search(P.Referenced, P.Functions[Sequence].Extent.Start))
    report(Sequence, Rule::VaultGate, P.Functions[Sequence].Extent.Start,
           "its address is taken, so what it runs is not known");
}

void VaultCheck::followPointers(uint32_t Function, const Instruction &Call) {
  if (std::exchange(HasFollowedPointers, true))
    return;
  for (uint32_t Taken : TakenFunctions)
    reach(Taken, Function);
  for (uint32_t Import : TakenImports)
    report(Function, Rule::VaultImport, Call.Address,
           "a pointer may lead to " + demangle(P.File.Imports[Import]));
}

/// The blocks that can run with no exception thrown.
static BitVector findOrdinaryBlocks(const Body &F) {
  BitVector Seen(F.Blocks.size());
  SmallVector<uint32_t> Work(F.Orphans.begin(), F.Orphans.end());
  if (!F.Blocks.empty())
    Work.push_back(0);
  while (!Work.empty())
    if (uint32_t N = Work.pop_back_val(); !Seen[N]) {
      Seen.set(N);
      for (Edge E : F.Blocks[N].Successors)
        if (E.Kind != EdgeKind::Unwind)
          Work.push_back(E.To);
    }
  return Seen;
}

void VaultCheck::follow(uint32_t Function) {
  if (auto Sequence = Sequences.find(Function); Sequence != Sequences.end()) {
    for (uint32_t Callee : Sequence->second.CalledInside)
      reach(Callee, Function);
    return;
  }
  Body F = P.bodyOf(Function);
  for (uint32_t Part : F.Parts)
    reach(Part, Function);
  BitVector IsOrdinary = findOrdinaryBlocks(F);
  for (auto [N, B] : enumerate(F.Blocks))
    for (const Instruction &I : F.codeOf(B)) {
      if (I.Import != NoIndex) {
        // Only a throw leads to the others, and that is reported.
        if (IsOrdinary[N])
          report(Function, Rule::VaultImport, I.Address,
                 demangle(P.calleeName(I)) + routeTo(Function));
      } else if (I.Callee != NoIndex) {
        reach(I.Callee, Function);
      } else if (I.isCall() || I.isTailCall() || I.MayLeave) {
        followPointers(Function, I);
      }
    }
}

std::string VaultCheck::routeTo(uint32_t Function) const {
  constexpr unsigned MostNamed = 8;
  std::string Route;
  unsigned Named = 0;
  for (uint32_t N = ReachedFrom.lookup(Function);
       N != NoIndex && Named != MostNamed; N = ReachedFrom.lookup(N), ++Named)
    Route += ", from " + demangle(P.Functions[N].Name);
  return Route;
}

void VaultCheck::checkHardening() {
  Findings Masks = checkMasks(P, {Property::SLHStrong});
  Findings Branches = checkIndirectBranches(P, {Property::Retpoline});
  for (uint32_t N : make_first_range(ReachedFrom)) {
    std::vector<Finding> Gaps = Masks[N].unpack();
    // One finding says all that there is to say about a plain function.
    if (!Gaps.empty() && !showsHardening(P.bodyOf(N))) {
      report(N, Rule::VaultPlain, P.Functions[N].Extent.Start,
             StringRef(routeTo(N)).substr(2));
      continue;
    }
    append_range(Found[N], Gaps);
    append_range(Found[N], Branches[N].unpack());
  }
}

VaultFindings VaultCheck::run() && {
  for (uint32_t N = 0; N != P.Functions.size(); ++N) {
    Body F = P.bodyOf(N);
    findTakenAddresses(F);
    if (std::optional<GateSequence> Sequence = checkGateSequence(P, F))
      Sequences.emplace(N, std::move(*Sequence));
    else
      findOpeners(N, F);
  }
  P.File.forEachPointer([this](uint64_t Place, uint64_t Value) {
    const Section *S = P.File.sectionAt(Place);
    if (S && !P.File.importBehind(Place) && !S->Name.contains("_array") &&
        !is_contained({".dynamic", ".dynsym", ".got.plt"}, S->Name))
      noteTakenAddress(Value);
  });
  for (auto &[N, Sequence] : Sequences) {
    append_range(Found[N], Sequence.Found.unpack());
    reach(N, NoIndex);
    if (!Sequence.LeadsOut)
      findGates(N);
  }
  for (size_t Next = 0; Next != ReachedFrom.size(); ++Next)
    follow(ReachedFrom.begin()[Next].first);
  if (!ReachedFrom.empty())
    checkHardening();

  VaultFindings Result = {{}, BitVector(P.Functions.size()), Gates};
  for (uint32_t N : make_first_range(ReachedFrom))
    Result.Scope.set(N);
  for (std::vector<Finding> &List : Found) {
    stable_sort(List, [](const Finding &A, const Finding &B) {
      return A.Address < B.Address;
    });
    Result.Found.emplace_back(List);
  }
  return Result;
}

VaultFindings checkVault(const Program &P) { return VaultCheck(P).run(); }

} // namespace fenceline::audit
