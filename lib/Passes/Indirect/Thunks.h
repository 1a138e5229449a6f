// Names the thunks of a function's policy, and has each emitted along with the
// run-time that it needs. A name spells out everything that shapes the code,
// so that the linker only merges copies that are alike.

#ifndef FENCELINE_PASSES_INDIRECT_THUNKS_H
#define FENCELINE_PASSES_INDIRECT_THUNKS_H

#include "Passes/Context.h"

namespace fenceline {

/// What a thunk has to know about the branch that it stands in for.
struct BranchShape {
  /// %r11 or %r10.
  llvm::MCRegister TargetRegister;
  /// A jump inside a function, where the red zone and the flags may be live.
  bool IsJump = false;
  bool IsNoTrack = false;
};

/// The layout of the page of direct hops.
constexpr unsigned HopSize = 8;
constexpr unsigned HopCount = 4096 / HopSize;

/// The large parts of a randpoline, which are also the names of their groups.
struct PartNames {
  std::string Pad, Hops;
};
/// For branches through %r11, as nearly all are.
PartNames usualPartsOf(const RandpolinePolicy &P, bool IsNoTrack);

struct Pad {
  std::string Name;
  uint64_t Size;
  /// Keeps the bits of a number that make it a multiple of the slot's size
  /// inside the pad.
  uint64_t Mask;
};

/// How a part of the run-time that is written in C has been hardened: with the
/// fences of SESES, or with masks in their place.
enum class RuntimeForm : uint8_t { Fenced, Masked };

/// Emits \p File of the run-time into the function's module.
void require(const Context &C, llvm::StringRef File,
             llvm::ArrayRef<RuntimeParameter> Parameters = {});
std::string requireRetpoline(const Context &C, BranchShape Shape);
/// For other files' calls through %r11. It needs no run-time, under a
/// randpoline either.
std::string requireSharedRetpoline(const Context &C);
/// Names the thunk through which the run-time's C code calls libc.
RuntimeParameter
requireRuntimeRetpoline(const Context &C,
                        RuntimeForm Form = RuntimeForm::Fenced);
/// Emits a part of the run-time that is written in C and makes calls.
void requireCompiled(const Context &C, llvm::StringRef File,
                     RuntimeForm Form = RuntimeForm::Fenced);
Pad requirePad(const Context &C, BranchShape Shape);
std::string requireDirectHops(const Context &C, BranchShape Shape);
/// Takes the site's constant in %r10d.
std::string requireRegisterHop(const Context &C, BranchShape Shape);
/// The function that moves the register hop on to new slots.
std::string requireRegisterStep(const Context &C);
/// A TLS descriptor whose function returns its argument.
std::string requireIdentityDescriptor(const Context &C);

} // namespace fenceline

#endif
