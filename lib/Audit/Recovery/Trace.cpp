// Tells the labels within a function from the functions that it tail-calls.

#include "Audit/Flow/Constants.h"
#include "Audit/Recovery/Recovery.h"

using namespace llvm;

namespace fenceline::audit {

bool Trace::reaches(uint64_t Address) const {
  // The tail calls that stand for edges come last, and out of order.
  const auto Found = partition_point(Reached.Code, [=](const Instruction &I) {
    return I.Size && I.Address < Address;
  });
  return Found != Reached.Code.end() && Found->Address == Address;
}

std::vector<uint64_t> Trace::findEntries(const Program &P) const {
  std::vector<uint64_t> Entries = {Reached.Extent.Start};
  BitVector IsLabel(Reached.Blocks.size());
  auto MarkLabels = [&](const Block &B, const Machine &M) {
    const Value &Stack = M.General[RSP];
    bool HasFrame = Stack.From != Anchor::Frame || Stack.Offset != 0;
    bool Jumps = Reached.Code[B.End - 1].Transfer == Control::Jump;
    for (Edge E : B.Successors)
      if (HasFrame || !(Jumps || E.Kind == EdgeKind::Taken))
        IsLabel.set(E.To);
  };
  if (Reached.Blocks.empty() ||
      !propagateConstants(P, Reached, World::Sketch, MarkLabels))
    return Entries;
  for (auto [N, B] : drop_begin(enumerate(Reached.Blocks)))
    if (!IsLabel[N] && Reached.Code[B.First].Size)
      Entries.push_back(Reached.Code[B.First].Address);
  sort(Entries);
  return Entries;
}

} // namespace fenceline::audit
