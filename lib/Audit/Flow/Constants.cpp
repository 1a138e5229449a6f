#include "Audit/Flow/Constants.h"
#include "Audit/Flow/Machine.h"
#include "Audit/Flow/Solver.h"

using namespace llvm;

namespace fenceline::audit {

/// Calls \p AtEnd with the state at the end of each block, and \p Before with
/// that before each instruction.
static bool propagate(
    const Program &P, const Body &F, World In,
    function_ref<void(const Block &, const Machine &)> AtEnd,
    function_ref<void(const Instruction &, const Machine &)> Before = {}) {
  bool IsFinal = false;
  auto Run = [&](const Block &B, Machine &M) {
    for (const Instruction &I : F.codeOf(B)) {
      if (IsFinal && Before)
        Before(I, M);
      M.execute(I, 0, P.File, In);
      // A compiler that keeps a table's address across a call knows better
      // than the ABI.
      if (I.isCall())
        M.call(In == World::Sketch ? setOf(RAX, RDX) : AllRegs & ~CalleeSaved,
               {});
    }
  };
  unsigned GeneralCount = generalCountOf(F);
  Solver<Machine> S(F);
  S.reach(0, Machine(GeneralCount, Anchor::Frame));
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, Machine(GeneralCount, Anchor::MovedFrame));
  if (!S.run([&](const Block &B, Machine &M) {
        Run(B, M);
        for (Edge E : B.Successors) {
          if (In == World::Sketch || E.Kind != EdgeKind::Indirect) {
            S.reach(E.To, M);
            continue;
          }
          Machine Next = M;
          uint64_t Place = F.Code[F.Blocks[E.To].First].Address;
          Next.arriveBy(F.Code[B.End - 1], Value::at(Anchor::Image, Place));
          S.reach(E.To, Next);
        }
      }))
    return false;
  IsFinal = true;
  S.replay([&](const Block &B, Machine &M) {
    Run(B, M);
    AtEnd(B, M);
  });
  return true;
}

std::optional<std::vector<IndirectJump>> traceJumps(const Program &P,
                                                    const Body &F) {
  std::vector<IndirectJump> Jumps;
  if (!propagate(P, F, World::Sketch, [&](const Block &B, const Machine &M) {
        const Instruction &I = F.Code[B.End - 1];
        if (I.Transfer != Flow::IndirectJump)
          return;
        const Value &Stack = M.General[RSP];
        Jumps.push_back({I.Address, std::nullopt,
                         Stack.From == Anchor::Frame && Stack.Offset == 0});
        Value To = M.operand(I.A, I, 0, P.File, World::Sketch);
        if (To.From == Anchor::TableEntry || To.From == Anchor::TableTarget)
          Jumps.back().Table = {To.Offset, To.EntrySize,
                                To.From == Anchor::TableTarget};
      }))
    return std::nullopt;
  return Jumps;
}

std::vector<RegSet> findPinnedRegisters(const Program &P, const Body &F) {
  std::vector<RegSet> Pinned(F.Blocks.size(), setOf(RSP));
  propagate(P, F, World::Right, [&](const Block &B, const Machine &M) {
    Pinned[&B - F.Blocks.data()] |= M.pinned();
  });
  return Pinned;
}

std::map<uint64_t, uint64_t>
findConstants(const Program &P, const Body &F, World In, Reg Holder,
              function_ref<bool(const Instruction &)> Wanted) {
  std::map<uint64_t, uint64_t> Found;
  if (any_of(F.Code, Wanted))
    propagate(
        P, F, In, [](const Block &, const Machine &) {},
        [&](const Instruction &I, const Machine &M) {
          if (std::optional<uint64_t> Number = M.General[Holder].number();
              Number && Wanted(I))
            Found[I.Address] = *Number;
        });
  return Found;
}

} // namespace fenceline::audit
