// Scales LLVM's block frequencies to a range in which sums cannot overflow.

#include "Analysis/Planning.h"
#include "Analysis/BlockEstimates.h"

using namespace llvm;

namespace fenceline {

std::vector<int64_t> weighBlocks(MachineFunction &MF) {
  constexpr int64_t Heaviest = 1 << 30;
  std::vector<int64_t> Weights(MF.getNumBlockIDs(), 1);
  if (MF.size() == 1)
    return Weights;
  BlockEstimates Known(MF);
  uint64_t Most = 0;
  for (const MachineBasicBlock &Block : MF)
    Most =
        std::max(Most, Known.Frequencies.getBlockFreq(&Block).getFrequency());
  for (const MachineBasicBlock &Block : MF)
    Weights[Block.getNumber()] +=
        int64_t(Known.Frequencies.getBlockFreq(&Block).getFrequency() /
                (Most / Heaviest + 1));
  return Weights;
}

} // namespace fenceline
