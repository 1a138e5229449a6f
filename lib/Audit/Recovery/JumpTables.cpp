// Traces each indirect jump to its table, and reads the targets there.

#include "Audit/Recovery/JumpTables.h"
#include "Audit/Flow/Constants.h"
#include "Audit/Recovery/IndexBounds.h"

using namespace llvm;

namespace fenceline::audit {

std::optional<std::vector<IndirectJump>> traceJumps(const Program &P,
                                                    const Body &F) {
  std::vector<IndirectJump> Jumps;
  IndexBounds Bounds(F);
  // For each table, how far into it the function may read.
  std::map<uint64_t, uint64_t> LastOffsets;
  auto NoteIndex = [&](const Instruction &I, const Machine &M) {
    if (!isGeneral(I.Index))
      return;
    Value Address = M.addressOf(I, World::Sketch);
    if (Address.From != Anchor::InTable)
      return;
    std::optional<uint32_t> Bound;
    if (I.Base == NoReg || (isGeneral(I.Base) && M.General[I.Base].number()))
      Bound = Bounds.find(I);
    uint64_t &Last = LastOffsets[Address.Offset];
    Last = std::max(Last, Bound ? uint64_t(*Bound) * I.Scale : UINT64_MAX);
  };
  if (!propagateConstants(
          P, F, World::Sketch,
          [&](const Block &B, const Machine &M) {
            const Instruction &I = F.Code[B.End - 1];
            if (I.Transfer != Control::IndirectJump)
              return;
            const Value &Stack = M.General[RSP];
            Jumps.push_back({I.Address, std::nullopt,
                             Stack.From == Anchor::Frame && Stack.Offset == 0});
            Value To = M.operand(I.A, I, 0, P.File, World::Sketch);
            if (To.From == Anchor::TableEntry || To.From == Anchor::TableTarget)
              Jumps.back().Table = {To.Offset, To.Size,
                                    To.From == Anchor::TableTarget};
          },
          NoteIndex))
    return std::nullopt;
  for (IndirectJump &Jump : Jumps)
    if (Jump.Table)
      if (auto Last = LastOffsets.find(Jump.Table->Address);
          Last != LastOffsets.end() && Last->second != UINT64_MAX)
        Jump.Table->MostEntries = Last->second / Jump.Table->EntrySize + 1;
  return Jumps;
}

/// A table ends at the bound on its index. What a wrong path reads past that is
/// no target of the program's, and is for the checks to mind. It also ends at
/// the next address that anything mentions, and where a variable starts. What
/// may be a mere number counts for less than a bound.
std::vector<uint64_t> readTable(const Program &P, const Function &F,
                                const JumpTable &Table) {
  std::vector<uint64_t> Entries;
  auto Next = upper_bound(P.Referenced, Table.Address);
  uint64_t Doubtful = Next == P.Referenced.end() ? UINT64_MAX : *Next;
  if (Table.MostEntries != UINT64_MAX)
    Next = std::find_if(Next, P.Referenced.end(), [&P](uint64_t Address) {
      return !P.OnlySpelled.count(Address);
    });
  uint64_t Limit = Next == P.Referenced.end() ? UINT64_MAX : *Next;
  // Zeros after an entry may also be the padding before other data.
  bool MayHaveEnded = false;
  bool IsVariable = P.File.Variables.contains(Table.Address);
  for (uint64_t N = 0, At = Table.Address; N != Table.MostEntries && At < Limit;
       ++N, At += Table.EntrySize) {
    std::optional<uint64_t> Word = P.File.read(At, Table.EntrySize);
    if (!Word || (!IsVariable && P.File.Variables.contains(At)))
      break;
    uint64_t Target = SignExtend64(*Word, Table.EntrySize * 8) +
                      (Table.IsRelative ? Table.Address : 0);
    // Clang points the entries of impossible cases just past the function.
    if (Target == F.Extent.End)
      continue;
    bool IsCode = !P.File.codeAt(Target).empty();
    // Assembly leaves them zero. A writable pointer may yet be filled in.
    if (!IsCode && *Word == 0 && (Table.IsRelative || P.File.isReadOnly(At))) {
      MayHaveEnded = !Entries.empty();
      continue;
    }
    if (!IsCode ||
        ((MayHaveEnded || At >= Doubtful) && !F.Extent.contains(Target)))
      break;
    // Anything else is an array of function pointers.
    if (!Table.IsRelative &&
        (P.functionAround(Target) == NoIndex ||
         (P.functionAt(Target) != NoIndex &&
          P.Functions[P.functionAt(Target)].Purpose != Role::Part)) &&
        (Entries.empty() || !F.Extent.contains(Target)))
      break;
    Entries.push_back(Target);
  }
  return Entries;
}

} // namespace fenceline::audit
