// All that differs between the releases of LLVM in cmake/llvm-versions. Any
// folder may include this, so it includes next to nothing itself.

#ifndef FENCELINE_INTERNALS_RELEASES_H
#define FENCELINE_INTERNALS_RELEASES_H

#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR >= 22
#define FENCELINE_PASS_PLUGIN_HEADER "llvm/Plugins/PassPlugin.h"
#define FENCELINE_CLANG_OPTIONS_HEADER "clang/Options/Options.h"
#define FENCELINE_CLANG_DRIVER clang
#else
#define FENCELINE_PASS_PLUGIN_HEADER "llvm/Passes/PassPlugin.h"
#define FENCELINE_CLANG_OPTIONS_HEADER "clang/Driver/Options.h"
#define FENCELINE_CLANG_DRIVER clang::driver
#endif

namespace fenceline {

/// Whether clang opens a -fpass-plugin before it reads the -mllvm options. If
/// not, only -load makes the plugin's own options known in time.
constexpr bool ClangOpensPluginsEarly = LLVM_VERSION_MAJOR >= 22;

/// The llvm::Triple \p T, as the factories of an llvm::Target take it.
template <typename Triple> const auto &forFactory(const Triple &T) {
#if LLVM_VERSION_MAJOR >= 22
  return T;
#else
  return T.str();
#endif
}

/// The class of the register that is operand \p N of \p Opcode, if it is one.
template <typename MachineFunction>
const auto *classOfOperand(const MachineFunction &MF, unsigned Opcode,
                           unsigned N) {
  const auto &TII = *MF.getSubtarget().getInstrInfo();
#if LLVM_VERSION_MAJOR >= 22
  return TII.getRegClass(TII.get(Opcode), N);
#else
  return TII.getRegClass(TII.get(Opcode), N,
                         MF.getSubtarget().getRegisterInfo(), MF);
#endif
}

} // namespace fenceline

#endif
