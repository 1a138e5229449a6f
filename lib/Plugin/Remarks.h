// One remark for each function, for -Rpass=fenceline and optimisation records.

#ifndef FENCELINE_PLUGIN_REMARKS_H
#define FENCELINE_PLUGIN_REMARKS_H

#include "X86/Target.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace fenceline {

/// What our stages added to a function, without what LLVM did between them.
class Growth {
public:
  void beforeStage(const llvm::MachineFunction &MF, const Target &X) {
    count(MF, X, -1);
  }
  void afterStage(const llvm::MachineFunction &MF, const Target &X) {
    count(MF, X, 1);
  }
  void remark(const llvm::MachineFunction &MF) const;

private:
  void count(const llvm::MachineFunction &MF, const Target &X, int Sign);

  int Instructions = 0;
  int Fences = 0;
};

void remarkOnExemptions(const llvm::Module &M);

} // namespace fenceline

#endif
