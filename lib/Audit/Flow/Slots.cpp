// If a jump has loaded its target from the address in %r10, and a slot
// leads to some block, then a jump that was meant for another
// place does not have that slot's address in %r10. The block may rely on that
// as it may on the target itself.

#include "Audit/Flow/Slots.h"

using namespace llvm;

namespace fenceline::audit {

bool jumpsThroughSlot(const Body &F, const Block &B) {
  ArrayRef<Instruction> Code = F.codeOf(B);
  Reg Target = Code.back().A, Place = R10;
  if (!isGeneral(Target))
    return false;
  for (const Instruction &I : reverse(Code.drop_back())) {
    if (I.Transfer != Control::Next)
      return false;
    if (!(I.Writes & setOf(Target, Place)))
      continue;
    bool IsWhole = I.Width == 8 && (I.Result == Target || I.Result == Place);
    // A mask changes nothing, or leaves an address that is no slot's.
    if (IsWhole && I.Operation == Op::Or && I.B == R10 && Place != R10)
      continue;
    if (IsWhole && I.Operation == Op::Move && isGeneral(I.A)) {
      (I.Result == Target ? Target : Place) = I.A;
      continue;
    }
    if (!IsWhole || I.Result != Target || Target == Place)
      return false;
    if (I.Operation != Op::Add || I.Loads)
      return (I.Operation == Op::Move || I.Operation == Op::SignExtend) &&
             I.A == Mem && I.Base == Place && I.Index == NoReg &&
             !I.Displacement && I.Seg == Segment::None;
  }
  return false;
}

} // namespace fenceline::audit
