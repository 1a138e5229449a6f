// The list syntax: "slh=strong,randpoline". The wrapper's flag, the FENCELINE
// variable and the IR attribute all use it.

#ifndef FENCELINE_POLICY_SELECTION_H
#define FENCELINE_POLICY_SELECTION_H

#include "Policy/Option.h"
#include "Policy/Policy.h"

namespace fenceline {

/// The one item that says nothing about a function, and may be repeated.
constexpr llvm::StringLiteral IgnoreListItem = "ignore-list";

llvm::SmallVector<const Option *> allOptions();

/// Keeps an error on one line, whatever the user typed.
std::string quoted(llvm::StringRef Text);

/// The items of \p List, without surrounding space or empty items.
llvm::SmallVector<llvm::StringRef> splitSelection(llvm::StringRef List);

/// Applies one item, "name" or "name=value".
llvm::Error applyItem(Policy &P, llvm::StringRef Item);

/// Refuses options that contradict each other.
llvm::Error checkPolicy(const Policy &P);

/// A later item overrides an earlier one of the same name.
llvm::Expected<Policy> parseSelection(llvm::StringRef List);

/// One sentence for each setting that weakens a guarantee.
std::vector<std::string> listWeakenings(const Policy &P);

} // namespace fenceline

#endif
