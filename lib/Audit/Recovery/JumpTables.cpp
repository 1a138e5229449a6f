// Traces each indirect jump to its table, and reads the targets there.

#include "Audit/Recovery/JumpTables.h"
#include "Audit/Flow/Constants.h"

using namespace llvm;

namespace fenceline::audit {

std::optional<std::vector<IndirectJump>> traceJumps(const Program &P,
                                                    const Body &F) {
  std::vector<IndirectJump> Jumps;
  if (!propagateConstants(
          P, F, World::Sketch, [&](const Block &B, const Machine &M) {
            const Instruction &I = F.Code[B.End - 1];
            if (I.Transfer != Flow::IndirectJump)
              return;
            const Value &Stack = M.General[RSP];
            Jumps.push_back({I.Address, std::nullopt,
                             Stack.From == Anchor::Frame && Stack.Offset == 0});
            Value To = M.operand(I.A, I, 0, P.File, World::Sketch);
            if (To.From == Anchor::TableEntry || To.From == Anchor::TableTarget)
              Jumps.back().Table = {To.Offset, To.Size,
                                    To.From == Anchor::TableTarget};
          }))
    return std::nullopt;
  return Jumps;
}

/// The bound on the index is what a wrong path ignores, so it is not looked
/// for. A table ends at the next address that anything mentions.
std::vector<uint64_t> readTable(const Program &P, const Function &F,
                                const JumpTable &Table) {
  std::vector<uint64_t> Entries;
  auto Next = upper_bound(P.Referenced, Table.Address);
  uint64_t Limit = Next == P.Referenced.end() ? UINT64_MAX : *Next;
  for (uint64_t At = Table.Address; At < Limit; At += Table.EntrySize) {
    std::optional<uint64_t> Word = P.File.read(At, Table.EntrySize);
    if (!Word)
      break;
    uint64_t Target = SignExtend64(*Word, Table.EntrySize * 8) +
                      (Table.IsRelative ? Table.Address : 0);
    // Clang points the entries of impossible cases just past the function.
    if (Target == F.Extent.End)
      continue;
    if (P.File.codeAt(Target).empty())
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
