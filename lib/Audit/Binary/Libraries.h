// Finds the libraries that a program loads, as glibc's or musl's loader would,
// without running either.

#ifndef FENCELINE_AUDIT_BINARY_LIBRARIES_H
#define FENCELINE_AUDIT_BINARY_LIBRARIES_H

#include "Audit/Binary/Image.h"

namespace fenceline::audit {

/// The way that leads from a program to one of the files that it loads.
class LibrarySearch {
public:
  /// For the program itself, or a library that is given on its own.
  LibrarySearch(llvm::StringRef Path, const Dependencies &Needs);
  /// For a library that this file has loaded.
  LibrarySearch descend(llvm::StringRef Path, const Dependencies &Needs) const;

  /// Each file that \p Name may stand for. There are several if the choice
  /// depends on the CPU.
  std::vector<std::string> find(llvm::StringRef Name) const;

private:
  void enter(llvm::StringRef Path, const Dependencies &Needs);
  bool isMusl() const;
  std::vector<std::string> listFolders() const;

  std::string Loader;
  /// The folders that this file names for itself, and those that it and the
  /// files above it name for all below them.
  std::vector<std::string> Own, Inherited;
};

} // namespace fenceline::audit

#endif
