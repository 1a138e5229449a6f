// LLVM chooses how the unwind tables name the personality routine from the
// relocation model alone, and keeps the choice in a protected member.
//
// If the member goes, this no longer compiles. If LLVM stops reading it, the
// programs at a fixed address in test/Cases fail the audit.

#ifndef FENCELINE_INTERNALS_PERSONALITY_H
#define FENCELINE_INTERNALS_PERSONALITY_H

#include "llvm/Target/TargetLoweringObjectFile.h"
#include "llvm/Target/TargetMachine.h"

namespace fenceline {

inline unsigned &personalityEncodingOf(const llvm::TargetMachine &TM) {
  struct Heir : llvm::TargetLoweringObjectFile {
    static constexpr auto member() { return &Heir::PersonalityEncoding; }
  };
  return TM.getObjFileLowering()->*Heir::member();
}

} // namespace fenceline

#endif
