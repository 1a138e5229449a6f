// A jump with no table, such as a goto by a difference of labels, is taken to
// reach each *label* of its function: a place whose address is taken, or that
// nothing else leads to.
//
// The cases of a switch behind such a jump are no labels. But they look like
// labels until the switch's table is found, and then they hide the table, if
// its address was loaded ahead of them:
//
//         jmpq   *%rax                     # to .Llabel
//     .Llabel:
//         leaq   .Ltable(%rip), %r15
//     .Lloop:
//         movslq (%r15,%rdi,4), %rax
//         addq   %r15, %rax
//         jmpq   *%rax                     # to .Lcase
//     .Lcase:                              # as a label, with %r15 unknown
//         jmp    .Lloop
//
// So whatever reads as such a table proposes its cases, and the function is
// followed once more from its entry, with those left out of the labels. The
// proposal stands only if that walk finds a table for every one of them.

#include "Audit/Code/Solver.h"
#include "Audit/Flow/Slots.h"
#include "Audit/Recovery/ControlFlow.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetOperations.h"

using namespace llvm;

namespace fenceline::audit {

std::set<uint64_t> Recovery::listLabels() const {
  // The cases of a switch that only a label leads to were taken for orphans
  // before its table was read.
  std::set<uint64_t> Labels;
  for (uint64_t Orphan : Orphans)
    if (!Cases.count(Orphan))
      Labels.insert(Orphan);
  for (Range Extent : Extents)
    for (uint64_t Label : P.referencesInto(Extent))
      if (Label != F.Extent.Start && Numbers.count(Label))
        Labels.insert(Label);
  // SLH takes the address of return sites and of the targets in tables, and
  // the large code model that of an instruction in the prologue.
  for (const Instruction &I : Found)
    if (I.isCall() || (I.Transfer == Control::Next && I.Operation != Op::Nop &&
                       Labels.count(I.end()) && P.takesOwnAddress(I.end())))
      Labels.erase(I.end());
  return Labels;
}

bool Recovery::hasFrame() const {
  return any_of(Found, [](const Instruction &I) {
    return I.Transfer == Control::Next && I.Operation != Op::Or &&
           I.Operation != Op::MoveIf && (I.Writes & setOf(RSP));
  });
}

/// A jump that follows the epilogue, or that goes to an import, is a tail call.
bool Recovery::mayGoToLabel(uint64_t Jump, bool HasLeftFrame) const {
  return !HasLeftFrame && Found[Numbers.at(Jump)].Import == NoIndex &&
         F.Purpose == Role::Ordinary;
}

/// Reads each address that the function loads as a table of offsets, and gives
/// the places in it that are not yet known as cases.
std::set<uint64_t> Recovery::proposeCases() const {
  std::set<uint64_t> Tables, Proposed;
  for (const Instruction &I : Found)
    if (I.Operation == Op::Lea && I.Base == RIP &&
        P.File.codeAt(I.Displacement).empty() &&
        Tables.insert(I.Displacement).second)
      for (uint64_t Case : readTable(P, F,
                                     {uint64_t(I.Displacement), /*EntrySize=*/4,
                                      /*IsRelative=*/true}))
        if (Numbers.count(Case) && !Cases.count(Case))
          Proposed.insert(Case);
  return Proposed;
}

/// Adds the entries of the table at \p Start, read with each size that an entry
/// may have.
static void readNumbers(const Program &P, uint64_t Start,
                        std::set<uint64_t> &Numbers) {
  constexpr uint64_t LargestTable = 1 << 16;
  ArrayRef<uint64_t> Later =
      P.referencesInto({Start + 1, std::max(Start + 1, Start + LargestTable)});
  uint64_t Length = Later.empty() ? LargestTable : Later.front() - Start;
  for (unsigned Size : {1, 2, 4, 8})
    for (uint64_t At = 0; At + Size <= Length; At += Size) {
      std::optional<uint64_t> Entry = P.File.read(Start + At, Size);
      if (!Entry)
        break;
      Numbers.insert({*Entry, uint64_t(SignExtend64(*Entry, Size * 8))});
    }
}

/// The orphans that a goto by a difference of labels may name. The base is a
/// label that the function loads, and the difference one of its constants or an
/// entry in one of its tables.
std::set<uint64_t> Recovery::findOrphansInDifferences() const {
  std::set<uint64_t> Labels = listLabels(), Bases, Mentioned, Named;
  for (const Instruction &I : Found)
    if (I.Transfer == Control::Next)
      for (uint64_t Number : {I.Displacement, I.Immediate})
        if (Number != I.Address)
          (Labels.count(Number) ? Bases : Mentioned).insert(Number);
  if (Bases.empty())
    return {};
  std::set<uint64_t> Differences = Mentioned;
  for (uint64_t Table : Mentioned)
    if (binary_search(P.Referenced, Table) && P.File.codeAt(Table).empty())
      readNumbers(P, Table, Differences);
  for (uint64_t Orphan : Orphans)
    if (any_of(Bases, [&](uint64_t Base) {
          return Orphan != Base && Differences.count(Orphan - Base);
        }))
      Named.insert(Orphan);
  return Named;
}

/// Orphans are found in the order of their addresses, so a block is one if it
/// merely lies ahead of all that branches to it. Such a block is no label, if
/// the labels that the function names lead to every orphan. It names them by
/// their differences, or by the addresses of several: a single address may be
/// the base of any arithmetic.
void Recovery::dropReachedOrphans(const std::set<uint64_t> &Proposed) {
  auto IsKnown = [&](uint64_t Orphan) {
    return Cases.count(Orphan) || Proposed.count(Orphan) ||
           binary_search(P.Referenced, Orphan);
  };
  if (all_of(Orphans, IsKnown))
    return;
  std::set<uint64_t> Named = findOrphansInDifferences();
  if (Named.empty() && count_if(listLabels(), [&](uint64_t Label) {
                         return !Cases.count(Label) &&
                                binary_search(P.Referenced, Label);
                       }) < 2)
    return;
  std::vector<uint64_t> Kept;
  Search<uint64_t> Work;
  Work.add(F.Extent.Start);
  for (uint64_t Orphan : Orphans)
    if (IsKnown(Orphan) || Named.count(Orphan)) {
      Kept.push_back(Orphan);
      Work.add(Orphan);
    }
  std::set<uint64_t> Reached;
  Work.run([&](uint64_t At) {
    if (!P.File.codeAt(At).empty() && Numbers.count(At) &&
        Reached.insert(At).second)
      for (Destination To : destinations(Found[Numbers.at(At)]))
        Work.add(To.Address);
    return true;
  });
  if (set_is_subset(Orphans, Reached))
    Orphans = std::move(Kept);
}

/// Follows the function from its entry alone, and each jump with no table to
/// \p Labels. Returns whether that has settled.
bool Recovery::followLabels(ArrayRef<uint64_t> Labels) {
  descend(F.Extent.Start);
  for (unsigned Round = 0; Round != MostRounds; ++Round) {
    resolveTables();
    bool HasFrame = hasFrame(), HasGrown = false;
    for (auto [Jump, HasNoFrame] : Unresolved)
      if (mayGoToLabel(Jump, HasNoFrame && HasFrame))
        HasGrown |= addTargets(Jump, Labels);
    if (!HasGrown || !F.Problems.empty())
      return F.Problems.empty();
  }
  return false;
}

void Recovery::findTablesBehindLabels(std::set<uint64_t> Proposed) {
  if (Proposed.empty())
    return;
  std::vector<uint64_t> Labels;
  for (uint64_t Label : listLabels())
    if (!Proposed.count(Label) && !Cases.count(Label))
      Labels.push_back(Label);
  Body Scratch(static_cast<const Function &>(F));
  Recovery Trial(P, Scratch);
  if (!Trial.followLabels(Labels))
    return;
  std::vector<uint64_t> Switches;
  std::set<uint64_t> Confirmed;
  for (const auto &[Jump, Entries] : Trial.Targets)
    if (Unresolved.count(Jump) && !Trial.Unresolved.count(Jump)) {
      Switches.push_back(Jump);
      Confirmed.insert(Entries.begin(), Entries.end());
    }
  if (!set_is_subset(Proposed, Confirmed))
    return;
  for (uint64_t Jump : Switches) {
    Unresolved.erase(Jump);
    addTargets(Jump, to_vector(Trial.Targets[Jump]));
  }
  Cases.merge(Proposed);
}

void Recovery::guessTargets() {
  std::set<uint64_t> Proposed = proposeCases();
  dropReachedOrphans(Proposed);
  findTablesBehindLabels(std::move(Proposed));

  std::set<uint64_t> Labels = listLabels();
  bool HasFrame = hasFrame();
  bool HasLooseLabel =
      any_of(Labels, [this](uint64_t L) { return !Cases.count(L); });

  // A case that checks its slot takes every other way in for a wrong path. So
  // only a jump that has loaded its target from a slot can be meant for it.
  std::vector<uint64_t> All(Labels.begin(), Labels.end()), WithoutSlot = All;
  erase_if(WithoutSlot,
           [this](uint64_t L) { return Cases.count(L) && P.slotNamedAt(L); });
  std::set<uint64_t> ThroughSlots;
  for (const Block &B : F.Blocks)
    if (const Instruction &Last = F.Code[B.End - 1];
        Last.Transfer == Control::IndirectJump && jumpsThroughSlot(F, B))
      ThroughSlots.insert(Last.Address);

  for (auto [Jump, HasNoFrame] : Unresolved) {
    Instruction &I = Found[Numbers[Jump]];
    if (HasLooseLabel && mayGoToLabel(Jump, HasNoFrame && HasFrame)) {
      I.MayLeave = HasNoFrame;
      addTargets(Jump, ThroughSlots.count(Jump) ? All : WithoutSlot);
      Orphans.clear();
    } else if (!Targets.count(Jump)) {
      I.Transfer = Control::IndirectTailCall;
    }
  }
}

} // namespace fenceline::audit
