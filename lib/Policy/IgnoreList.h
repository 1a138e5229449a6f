// Ignore lists, in the sanitizers' format. The compiler and fenceline-audit
// both read and match them through this file, so they cannot disagree:
//
//     [slh|seses]
//     src:third_party/*
//     fun:parse_*=sanitize
//     [slh]
//     fun:decrypt=strong

#ifndef FENCELINE_POLICY_IGNORELIST_H
#define FENCELINE_POLICY_IGNORELIST_H

#include "Policy/Policy.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/GlobPattern.h"
#include <list>

namespace fenceline {

/// The paths that the "ignore-list=" items of \p List give.
std::vector<std::string> ignoreListsIn(llvm::StringRef List);

struct IgnoreLine {
  llvm::GlobPattern Pattern;
  /// The names in the heading of its section. Empty before the first heading.
  std::vector<llvm::GlobPattern> Section;
  /// What follows the '='. Empty for an exemption.
  llvm::StringRef Category;
  /// "FILE:NUMBER: TEXT"
  std::string Description;
  llvm::StringRef Text;

  /// \p Topic is a mitigation, one of its levels, or the ID of a finding.
  bool isAbout(llvm::StringRef Topic) const;
  /// Only the compiler acts on such a line.
  bool namesVariables() const { return Text.starts_with("global"); }
};

/// All the names by which a line may mean some piece of code.
struct CodeNames {
  llvm::SmallVector<llvm::StringRef, 2> Functions, Sources, Objects;
};

class IgnoreLists {
public:
  /// A line that cannot be read is an error: a slip must not leave a function
  /// open, or excuse one, in silence.
  static llvm::Expected<IgnoreLists> read(llvm::ArrayRef<std::string> Paths);

  llvm::ArrayRef<IgnoreLine> lines() const { return Lines; }
  /// The whole of each file.
  const std::list<std::string> &texts() const { return Texts; }
  /// The numbers of the lines that name \p Code, in order.
  llvm::SmallVector<unsigned> match(const CodeNames &Code) const;

  /// What the lists ask for one function, for editSelection(). For each
  /// mitigation, the last line that matches decides.
  std::string editsFor(llvm::StringRef Symbol,
                       llvm::StringRef SourceFile) const;
  /// Whether a global: line says that a gate may fill the variable \p Symbol.
  bool isPublicVariable(llvm::StringRef Symbol) const;
  /// For assembly, in which no function is known.
  llvm::Expected<Policy> policyForFile(llvm::StringRef Selection,
                                       llvm::StringRef SourceFile) const;
  /// The text of a single list, for a source that is compiled under another
  /// name than its own: each src: line matches every name, or is left out.
  std::string textForSource(llvm::StringRef OwnName) const;

private:
  /// The lines of one kind. Most have no wildcard, and are looked up.
  struct Index {
    llvm::StringMap<llvm::SmallVector<unsigned, 1>> Literal;
    std::vector<unsigned> Wild;
  };

  void lookUp(const Index &In, llvm::StringRef Name,
              llvm::SmallVectorImpl<unsigned> &Found) const;
  llvm::Error addLine(llvm::StringRef Text, const llvm::Twine &Where,
                      std::vector<llvm::GlobPattern> &Section);

  std::vector<IgnoreLine> Lines;
  Index Functions, Sources, Objects, Variables;
  /// The patterns point into these.
  std::list<std::string> Texts;
};

} // namespace fenceline

#endif
