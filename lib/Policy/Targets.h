// Which targets can be hardened. The plugin and the wrapper refuse the rest.

#ifndef FENCELINE_POLICY_TARGETS_H
#define FENCELINE_POLICY_TARGETS_H

#include "llvm/TargetParser/Triple.h"

namespace fenceline {

inline bool canHardenFor(const llvm::Triple &Target) {
  return Target.getArch() == llvm::Triple::x86_64 &&
         Target.isOSBinFormatELF() && !Target.isX32();
}

inline std::string describeWrongTarget(const llvm::Triple &Target) {
  return "cannot harden code for '" + Target.str() +
         "'; build for 64-bit x86-64 ELF, or without Fenceline, or exempt the "
         "file in an ignore list";
}

} // namespace fenceline

#endif
