// Runs the abstract processor over a function's right path.

#include "Audit/Flow/Constants.h"
#include "Audit/Code/Solver.h"
#include "Audit/Code/StackUse.h"
#include "Audit/Flow/Machine.h"

using namespace llvm;

namespace fenceline::audit {

bool propagateConstants(
    const Program &P, const Body &F, World In,
    function_ref<void(const Block &, const Machine &)> AtEnd,
    function_ref<void(const Instruction &, const Machine &)> Before) {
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
          if (In == World::Sketch || E.Kind == EdgeKind::Unconditional) {
            S.reach(E.To, M);
            continue;
          }
          Machine Next = M;
          const Instruction &Last = F.Code[B.End - 1];
          uint64_t Place = F.Code[F.Blocks[E.To].First].Address;
          if (E.Kind == EdgeKind::Indirect)
            Next.arriveBy(Last, Value::at(Anchor::Image, Place));
          else if (Last.Transfer == Control::Branch &&
                   Last.Condition != NoCondition && E.Kind != EdgeKind::Fault)
            Next.Flags =
                outcomesWhere(Last.Condition ^ (E.Kind == EdgeKind::NotTaken));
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

std::vector<RegSet> findPinnedRegisters(const Program &P, const Body &F) {
  std::vector<RegSet> Pinned(F.Blocks.size(), setOf(RSP));
  propagateConstants(P, F, World::Right, [&](const Block &B, const Machine &M) {
    Pinned[&B - F.Blocks.data()] |= M.pinned();
  });
  return Pinned;
}

BitVector findStrayStackAccesses(const Program &P, const Body &F) {
  BitVector Strays(F.Code.size());
  if (any_of(F.Code,
             [](const Instruction &I) {
               return I.Stack == StackUse::Walk || setsStackPointer(I);
             }) &&
      !propagateConstants(
          P, F, World::Right, [](const Block &, const Machine &) {},
          [&](const Instruction &I, const Machine &M) {
            Strays[F.indexOf(I)] = M.straysFromStack(I);
          }))
    Strays.set();
  return Strays;
}

std::map<uint64_t, uint64_t>
findConstants(const Program &P, const Body &F, World In, Reg Holder,
              function_ref<bool(const Instruction &)> Wanted) {
  std::map<uint64_t, uint64_t> Found;
  if (any_of(F.Code, Wanted))
    propagateConstants(
        P, F, In, [](const Block &, const Machine &) {},
        [&](const Instruction &I, const Machine &M) {
          if (std::optional<uint64_t> Number = M.General[Holder].number();
              Number && Wanted(I))
            Found[I.Address] = *Number;
        });
  return Found;
}

} // namespace fenceline::audit
