// The parts of LLVM's MC layer that outlive one text.

#ifndef FENCELINE_ASM_TOOLS_H
#define FENCELINE_ASM_TOOLS_H

#include "X86/Target.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"

namespace fenceline::assembly {

struct Tools {
  Tools();

  llvm::Triple Triple;
  const llvm::Target &Registry;
  llvm::MCTargetOptions Options;
  std::unique_ptr<llvm::MCRegisterInfo> MRI;
  std::unique_ptr<llvm::MCInstrInfo> MII;
  std::unique_ptr<llvm::MCAsmInfo> MAI;
  std::unique_ptr<llvm::MCSubtargetInfo> STI;
  Target X;
};

} // namespace fenceline::assembly

#endif
