// Follows the code after each call that is taken never to return.

#include "Audit/Checks/DeadSites.h"
#include "Audit/Flow/Speculation.h"

using namespace llvm;

namespace fenceline::audit {

/// Whether nothing that an attacker could observe runs from \p Address on.
static bool runsIntoFence(const Program &P, uint64_t Address) {
  constexpr unsigned MostSteps = 256;
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    std::optional<Instruction> I = P.decodeAt(Address);
    if (!I || I->Transfer == Control::Trap || I->Operation == Op::Fence)
      return I.has_value();
    if ((I->Transfer != Control::Next && I->Transfer != Control::Jump) ||
        readsMemory(*I) || writesMemory(*I) || I->IsVariableTime)
      return false;
    Address = I->Transfer == Control::Jump ? I->target() : I->end();
  }
  return false;
}

void checkDeadSites(const Program &P, const Body &F, Rule Broken,
                    FindingList &List) {
  for (const Block &B : F.Blocks) {
    const Instruction &Last = F.Code[B.End - 1];
    if (Last.isCall() && !runsIntoFence(P, Last.end()) &&
        none_of(B.Successors,
                [](Edge E) { return E.Kind == EdgeKind::Unconditional; }))
      List.add(Broken, B.End - 1, "the call never returns");
  }
}

} // namespace fenceline::audit
