// The mark: one line in preprocessed text that says how to harden it. Caches
// hash that text and distributors send it, but neither sees FENCELINE, the
// plugin or what an ignore list holds. The mark is a line marker, which every
// reader of such text knows:
//
//     # 1 "<fenceline slh,randpoline fenceline-0123456789abcdef - 612e63 >"
//
// The words are the fields of Mark. Names and lists are in hexadecimal, so that
// they can neither end the line nor match a configure script's grep.
//
// With -P there are no line markers, and the reader may be a linker or a script
// that knows no comment of C's. sccache hashes such text. There the mark is a
// blank line, with a space or a tab for each bit of the same words.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_MARK_H
#define FENCELINE_TOOLS_FENCELINE_CC_MARK_H

#include "llvm/Support/Error.h"
#include <optional>
#include <string>
#include <vector>

namespace fenceline {

struct ListText {
  std::string Name, Text;
};

struct Mark {
  /// As the user chose it, before it is fitted to a part of Linux.
  std::string Selection;
  /// A digest of the installation that preprocessed the text.
  std::string Build;
  /// Whether -DBUILD_VDSO was given. It is kept here since distributors do not
  /// send macros.
  bool BuildsVDSO = false;
  /// The file that was preprocessed. Empty leaves it to the first line marker.
  std::string Source;
  /// Why an ignore list could not be read. Only compiling the text fails for
  /// that, since tools probe the preprocessor from folders of their own.
  std::string Problem;
  std::vector<ListText> Lists;
};

struct FoundMark {
  Mark Content;
  bool IsBlank = false;
};

/// The file name that stands for \p M in a line marker.
std::string spell(const Mark &M);

/// \p Text with \p M as its only mark. Line markers also name \p Header.
std::string addMark(llvm::StringRef Text, const Mark &M,
                    llvm::StringRef Header);

/// A damaged mark is an error, and so are two that differ.
llvm::Expected<std::optional<FoundMark>> findMark(llvm::StringRef Text);

/// The start of \p Line up to the quoted name, if it sets the line number to 1.
llvm::StringRef lineMarkerPrefix(llvm::StringRef Line);

} // namespace fenceline

#endif
