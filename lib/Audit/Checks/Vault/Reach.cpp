// vault. Finds the gates, follows all that can run behind them, and holds that
// to slh=strong and retpoline. The rest of the file may be plain, so long as it
// cannot open the vault.
//
// Each gate hands its own function to a shared sequence, in %rdi. A call
// through a pointer may reach any function whose address the program takes:
// see Taken.h.

#include "Audit/Checks/Checks.h"
#include "Audit/Checks/Leaks.h"
#include "Audit/Checks/Vault/Fills.h"
#include "Audit/Checks/Vault/FixedCalls.h"
#include "Audit/Checks/Vault/Openers.h"
#include "Audit/Checks/Vault/SystemCode.h"
#include "Audit/Checks/Vault/Taken.h"
#include "Audit/Checks/Vault/Throwing.h"
#include "Audit/Flow/Constants.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr StringLiteral
    ThrowReason = "a throw or a thread's end, without --strict",
    JumpReason = "a longjmp within a gate, without --strict",
    OpenSSLReason = "the end of a thread that has used OpenSSL behind a gate, "
                    "without --strict";

namespace {
/// How control gets to some code.
struct Way {
  /// NoIndex for a gate's own function.
  uint32_t From = NoIndex;
  uint64_t At = 0;
  bool IsByPointer = false;
};

class Reach {
public:
  Reach(const Program &P, const GateSequences &Sequences, VaultFindings &Out,
        std::vector<std::vector<Finding>> &Found)
      : P(P), Sequences(Sequences), Out(Out), Found(Found), Mentioned(P),
        SystemCode(findSystemCode(P, Mentioned)),
        Finder(P, Mentioned, Sequences, SystemCode),
        Masks(checkMasks(P, {Property::SLHStrong})),
        Branches(checkIndirectBranches(P, {Property::Retpoline})) {}
  void run();

private:
  void report(uint32_t Function, Rule Broken, uint64_t Address,
              const Twine &Detail, const ReachedCode &Code = {});
  std::string routeTo(uint32_t Function) const;
  void reachImport(uint64_t Import, Way By, StringRef Exception = "");
  void reach(uint64_t Code, Way By);
  void followPointers(Way By);
  void findGates(uint32_t Sequence);
  std::set<uint64_t> followMentions(uint32_t Function, const Body &F);
  void followCallback(const Body &F, const Instruction &Call, Way By);
  void followCalls(uint32_t Function, const Body &F);
  void visit(uint32_t Function);

  const Program &P;
  const GateSequences &Sequences;
  VaultFindings &Out;
  std::vector<std::vector<Finding>> &Found;
  Mentions Mentioned;
  BitVector SystemCode;
  UseFinder Finder;
  Findings Masks, Branches;
  MapVector<uint32_t, Way> Reached;
  std::set<uint64_t> ReachedImports;
  /// The first call through a pointer. It is followed last, so that a route
  /// goes through a pointer only where there is no other.
  std::optional<Way> ByPointer;
};
} // namespace

void Reach::report(uint32_t Function, Rule Broken, uint64_t Address,
                   const Twine &Detail, const ReachedCode &Code) {
  std::string Text = Detail.str();
  if (Out.Reached.try_emplace({Address, Text}, Code).second)
    Found[Function].push_back(
        {Broken, Address, Text, {{Address, Finding::Part::Here}}});
}

/// The callers, as far as the gate. Each has ", " before it.
std::string Reach::routeTo(uint32_t Function) const {
  constexpr size_t MostAtEachEnd = 5;
  SmallVector<Way> Ways;
  for (Way By = Reached.lookup(Function); By.From != NoIndex;
       By = Reached.lookup(By.From))
    Ways.push_back(By);
  std::string Route;
  for (auto [N, By] : enumerate(Ways))
    if (N < MostAtEachEnd || N + MostAtEachEnd >= Ways.size())
      Route += (By.IsByPointer ? ", by a pointer from " : ", from ") +
               demangle(P.Functions[By.From].Name);
    else if (N == MostAtEachEnd)
      Route += ", ...";
  return Route;
}

void Reach::reachImport(uint64_t Import, Way By, StringRef Exception) {
  SmallVector<StringRef, 2> Names = Mentioned.namesOf(Import);
  if (any_of(Names, servesThrow))
    Exception = ThrowReason;
  // vault_openssl.h enters this gate only after OpenSSL has run behind another,
  // which the user has had to accept.
  if (!By.IsByPointer && is_contained(Names, "OPENSSL_thread_stop") &&
      StringRef(P.Functions[By.From].Name)
          .contains("__fenceline_openssl_end_thread"))
    Exception = OpenSSLReason;
  // Of an ifunc's names, the shortest is the one that the source has.
  report(By.From, Rule::VaultImport, By.At,
         (By.IsByPointer ? "a pointer may lead to " : "") +
             demangle(*min_element(Names,
                                   [](StringRef A, StringRef B) {
                                     return A.size() < B.size();
                                   })) +
             routeTo(By.From),
         {Names, Exception});
  if (!Exception.empty() || !ReachedImports.insert(Import).second)
    return;
  // If the import is accepted, this file's own candidates still have to pass.
  if (auto Ifunc = P.File.Resolvers.find(Import);
      Ifunc != P.File.Resolvers.end()) {
    uint32_t Resolver = P.functionAt(Ifunc->second);
    if (Resolver == NoIndex || SystemCode[Resolver])
      return;
    Body F = P.bodyOf(Resolver);
    for (const Mention &M : Mentioned.in(F))
      if (std::optional<uint64_t> Code = codeMentioned(Mentioned, F, M);
          Code && *Code != Ifunc->second)
        reach(*Code, By);
  }
  for (const Symbol &S : P.File.Symbols)
    if (S.IsExported && S.Name == Names.back())
      reach(S.Address, By);
}

void Reach::reach(uint64_t Code, Way By) {
  if (uint32_t Function = P.functionAt(Code); Function != NoIndex)
    Reached.try_emplace(Function, By);
  else if (P.File.importAt(Code))
    reachImport(Code, By);
}

void Reach::followPointers(Way By) {
  By.IsByPointer = true;
  ByPointer = ByPointer.value_or(By);
}

void Reach::findGates(uint32_t Sequence) {
  auto Enters = [Sequence](const Instruction &I) {
    return I.Callee == Sequence;
  };
  uint64_t Start = P.Functions[Sequence].Extent.Start;
  bool IsTaken = any_of(Mentioned.words(), [&](const Word &W) {
    const Section *S = P.File.sectionAt(W.Place);
    return W.Address == Start && S && !servesSystem(*S);
  });
  // In the large code model, a gate calls the sequence through a register.
  for (uint32_t Caller = 0; Caller != P.Functions.size(); ++Caller) {
    Body F = P.bodyOf(Caller);
    std::map<uint64_t, uint64_t> Tasks =
        findConstants(P, F, World::Sketch, RDI, Enters);
    auto NamesSequence = [Start](const Mention &M) {
      return M.Address == Start;
    };
    if (any_of(Mentioned.in(F), NamesSequence)) {
      F = bodyWithFixedCalls(P, Mentioned, Caller, &Tasks);
      for (const Mention &M : Mentioned.in(F))
        IsTaken |= NamesSequence(M) &&
                   (none_of(F.Code, Enters) || Finder.of(F, M).Escapes);
    }
    for (const Instruction &I : make_filter_range(F.Code, Enters)) {
      ++Out.Gates;
      if (uint32_t Task = P.functionAt(Tasks[I.Address]); Task != NoIndex) {
        Reached.try_emplace(Task);
        continue;
      }
      report(Caller, Rule::VaultGate, I.Address, "what it runs is not known");
      followPointers({Sequence, Start});
    }
  }
  if (IsTaken) {
    report(Sequence, Rule::VaultGate, Start,
           "its address is taken, so what it runs is not known");
    followPointers({Sequence, Start});
  }
}

static std::optional<uint64_t> calleeOf(const Program &P,
                                        const Instruction &I) {
  if (I.Import != NoIndex)
    return Image::addressOfImport(I.Import);
  if (I.Callee != NoIndex)
    return P.Functions[I.Callee].Extent.Start;
  return std::nullopt;
}

/// Follows the code that \p F hands to others to call, as it does the
/// destructor of what it throws. Gives the code that it sends outside.
std::set<uint64_t> Reach::followMentions(uint32_t Function, const Body &F) {
  std::set<uint64_t> SentOutside;
  std::set<uint64_t> Called;
  for (const Instruction &I : F.Code)
    if (std::optional<uint64_t> Code = calleeOf(P, I))
      Called.insert(*Code);
  for (const Mention &M : Mentioned.in(F))
    if (std::optional<uint64_t> Code = codeMentioned(Mentioned, F, M)) {
      Uses Used = Finder.of(F, M);
      // What it calls itself is followed from the call.
      if (Used.IsCalled && !Called.count(*Code))
        reach(*Code, {Function, M.By->Address, true});
      if (Used.IsSentOutside)
        SentOutside.insert(*Code);
    }
  return SentOutside;
}

/// A few stand-ins call a function that they are given, and no other pointer.
/// So that function is reached from where it is given, and their own indirect
/// call does not count.
static constexpr StringLiteral CallsBack = "__fenceline_vault_call_back_";

void Reach::followCallback(const Body &F, const Instruction &Call, Way By) {
  Reg Holder = StringSwitch<Reg>(P.calleeName(Call))
                   .Case("__fenceline_vault_libc_pthread_once_v2", RSI)
                   .Case("__fenceline_vault_libc_qsort_v2", RCX)
                   .Case("__fenceline_vault_libc_bsearch_v2", R8)
                   .Default(NoReg);
  if (Holder == NoReg)
    return;
  uint64_t Callback =
      findConstants(P, F, World::Sketch, Holder, [&Call](const Instruction &I) {
        return &I == &Call;
      })[Call.Address];
  if (P.functionAt(Callback) == NoIndex)
    followPointers(By);
  else
    reach(Callback, By);
}

void Reach::followCalls(uint32_t Function, const Body &F) {
  std::set<uint64_t> SentOutside = followMentions(Function, F);
  for (const Instruction &I : F.Code) {
    Way By = {Function, I.Address};
    std::optional<uint64_t> Code = calleeOf(P, I);
    if (!Code) {
      if ((I.isCall() || I.isTailCall() || I.MayLeave) &&
          !StringRef(P.Functions[Function].Name).starts_with(CallsBack))
        followPointers(By);
      continue;
    }
    followCallback(F, I, By);
    // Our stand-in calls siglongjmp() itself for a jump that stays behind the
    // gate, and sends it outside for any other.
    if (SentOutside.count(*Code) &&
        is_contained(Mentioned.namesOf(*Code), "siglongjmp"))
      reachImport(*Code, By, JumpReason);
    else
      reach(*Code, By);
  }
}

void Reach::visit(uint32_t Function) {
  Body F = bodyWithFixedCalls(P, Mentioned, Function);
  std::vector<Finding> Gaps = Masks[Function].unpack();
  SmallVector<StringRef, 2> Names = Mentioned.namesOf(F.Extent.Start);
  bool Throws = any_of(Names, servesThrow);
  bool IsHardened = showsHardening(F);
  bool Calls = any_of(F.Code, [](const Instruction &I) {
    return I.isCall() || I.isTailCall();
  });
  // A function of a linked-in library is reported as the import that it would
  // be if the library were shared.
  bool IsSystem = (Throws || SystemCode[Function]) &&
                  (!Gaps.empty() || (Calls && !IsHardened));
  // One finding says all that there is to say about a plain function.
  if (IsSystem || (!Gaps.empty() && !IsHardened)) {
    report(Function, Rule::VaultPlain, F.Extent.Start,
           StringRef(routeTo(Function)).substr(2),
           {Names, Throws ? ThrowReason : StringLiteral("")});
  } else {
    append_range(Gaps, Branches[Function].unpack());
    for (Finding &Gap : Gaps) {
      Gap.Detail += StringRef(routeTo(Function)).substr(Gap.Detail.empty() * 2);
      Found[Function].push_back(std::move(Gap));
    }
  }
  if (IsSystem)
    return;
  Out.Scope.set(Function);
  if (auto Sequence = Sequences.find(Function); Sequence != Sequences.end()) {
    for (uint32_t Callee : Sequence->second.CalledInside)
      Reached.try_emplace(Callee, Way{Function});
    return;
  }
  for (uint32_t Part : F.Parts)
    Reached.try_emplace(Part, Way{Function});
  followCalls(Function, F);
}

void Reach::run() {
  for (const auto &[N, Sequence] : Sequences) {
    Reached.try_emplace(N);
    if (!Sequence.LeadsOut)
      findGates(N);
  }
  // The compiler ends the name of a gate's own function with ".task". That name
  // excuses nothing, but a task that no gate is seen to run is a finding.
  for (auto [N, F] : enumerate(P.Functions)) {
    if (!StringRef(F.Name).ends_with(".task") || F.IsUnused)
      continue;
    if (!Reached.contains(N))
      report(N, Rule::VaultGate, F.Extent.Start, "no gate is seen to run it");
    else if (!F.Callers.empty())
      report(N, Rule::VaultGate, F.Extent.Start, "it can run without its gate");
  }
  size_t Next = 0;
  auto VisitNew = [&] {
    for (; Next != Reached.size(); ++Next)
      visit(Reached.begin()[Next].first);
  };
  VisitNew();
  if (ByPointer)
    for (uint64_t Code : findTakenCode(P, Mentioned, Finder, SystemCode))
      reach(Code, *ByPointer);
  VisitNew();
  for (auto [Function, Buffers] : readFills(P))
    if (Reached.contains(Function))
      report(Function, Rule::VaultStatic, P.Functions[Function].Extent.Start,
             Buffers + routeTo(Function));
}

static void compareSequences(const Program &P, const GateSequences &Sequences,
                             std::vector<std::vector<Finding>> &Found) {
  for (const auto &Outward : Sequences)
    if (Outward.second.LeadsOut &&
        none_of(make_second_range(Sequences), [&](const GateSequence &Inward) {
          return !Inward.LeadsOut && readSameRecord(Inward, Outward.second);
        }))
      Found[Outward.first].push_back(
          {Rule::VaultGate, P.Functions[Outward.first].Extent.Start,
           "the ways in and out do not agree on the record"});
}

VaultFindings checkVault(const Program &P, VaultPart Wanted) {
  VaultFindings Result = {{}, BitVector(P.Functions.size())};
  std::vector<std::vector<Finding>> Found(P.Functions.size());
  GateSequences Sequences;
  for (uint32_t N = 0; N != P.Functions.size(); ++N) {
    Body F = P.bodyOf(N);
    if (std::optional<GateSequence> Sequence = checkGateSequence(P, F)) {
      Found[N] = Sequence->Found.unpack();
      Sequences.emplace(N, std::move(*Sequence));
    } else if (Wanted == VaultPart::All) {
      Found[N] = findOpeners(P, F);
    }
  }
  compareSequences(P, Sequences, Found);
  if (!Sequences.empty())
    Reach(P, Sequences, Result, Found).run();
  for (std::vector<Finding> &List : Found) {
    if (Wanted == VaultPart::Reach)
      erase_if(List,
               [](const Finding &F) { return F.Broken == Rule::VaultGate; });
    stable_sort(List, [](const Finding &A, const Finding &B) {
      return A.Address < B.Address;
    });
    Result.Found.emplace_back(List);
  }
  return Result;
}

} // namespace fenceline::audit
