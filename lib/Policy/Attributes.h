// The policy as it travels in the IR. With LTO, code is generated in the
// linker, which sees none of our options: only what the bitcode carries.

#ifndef FENCELINE_POLICY_ATTRIBUTES_H
#define FENCELINE_POLICY_ATTRIBUTES_H

#include "Policy/Policy.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace fenceline {

/// Gives \p Selection to each function of \p M that has none yet.
void assignSelection(llvm::Module &M, llvm::StringRef Selection);

/// The list that \p F was given; empty if it is to stay plain.
llvm::StringRef selectionOf(const llvm::Function &F);

/// Makes \p M fail to link unless removeLinkGuard() runs first, so that code
/// generation without the plugin cannot give an unhardened program.
void addLinkGuard(llvm::Module &M);
void removeLinkGuard(llvm::Module &M);

} // namespace fenceline

#endif
