// The policy as it travels in the IR. With LTO, code is generated in the
// linker, which sees none of our options: only what the bitcode carries.

#ifndef FENCELINE_POLICY_ATTRIBUTES_H
#define FENCELINE_POLICY_ATTRIBUTES_H

#include "Policy/Policy.h"
#include <optional>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace fenceline {

/// \p Selection is final and canonical. Empty means that \p F stays plain.
void setSelection(llvm::Function &F, llvm::StringRef Selection);

/// Whether \p F is a definition that setSelection() has not seen.
bool awaitsSelection(const llvm::Function &F);

/// The list that \p F was given; empty if it is to stay plain.
llvm::StringRef selectionOf(const llvm::Function &F);

/// Notes what the file was compiled with, for selectForLateFunctions().
void recordFileSelection(llvm::Module &M, llvm::StringRef Selection);

/// The least selection that covers those of all the files in \p M.
std::string selectionOfFiles(const llvm::Module &M);
/// The same, parsed. Nothing if it is not valid.
std::optional<Policy> policyOfFiles(const llvm::Module &M);

/// At the start of full LTO, tells the functions of plain files from those
/// that LTO is about to create.
void keepPlainFunctionsPlain(llvm::Module &M);

/// Gives each function that LTO created the selections of all files in \p M.
void selectForLateFunctions(llvm::Module &M);

/// Makes \p M fail to link unless removeLinkTripwire() runs first, so that code
/// generation without the plugin cannot give an unhardened program. Functions
/// that have no selection by now stay plain.
void addLinkTripwire(llvm::Module &M);
void removeLinkTripwire(llvm::Module &M);

} // namespace fenceline

#endif
