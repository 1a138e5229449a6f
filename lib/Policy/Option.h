// One item of the list syntax, which is also one -mllvm -fenceline-* option.

#ifndef FENCELINE_POLICY_OPTION_H
#define FENCELINE_POLICY_OPTION_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <cstdint>
#include <initializer_list>
#include <string>

namespace fenceline {

struct Policy;

/// Who an option is for, which decides where --help shows it.
enum class Audience : uint8_t { Everyone, Tuning, Experiment };

struct Option {
  llvm::StringLiteral Name;
  llvm::StringLiteral Help;
  /// \p Value is empty for a bare item. An error says what was expected.
  llvm::Error (*Apply)(Policy &P, llvm::StringRef Value);
  Audience For = Audience::Tuning;
  /// How this option's value in \p P weakens the guarantee. Empty if it does
  /// not.
  std::string (*Weakening)(const Policy &P) = nullptr;
};

/// The options of one mitigation.
struct OptionGroup {
  llvm::ArrayRef<Option> Options;
  /// Refuses settings that contradict each other or would have no effect.
  llvm::Error (*Validate)(const Policy &P);
};

template <typename T> struct Choice {
  llvm::StringLiteral Name;
  T Value;
};

llvm::Error expectedOneOf(llvm::ArrayRef<llvm::StringRef> Names);

/// A bare item means the first choice.
template <typename T>
llvm::Error parseChoice(T &Out, llvm::StringRef Value,
                        std::initializer_list<Choice<T>> Choices) {
  llvm::SmallVector<llvm::StringRef> Names;
  for (const Choice<T> &C : Choices) {
    if (Value.empty() || Value == C.Name) {
      Out = C.Value;
      return llvm::Error::success();
    }
    Names.push_back(C.Name);
  }
  return expectedOneOf(Names);
}

llvm::Error parseFlag(bool &Out, llvm::StringRef Value);
llvm::Error parseNumber(uint64_t &Out, llvm::StringRef Value, uint64_t Min,
                        uint64_t Max);

/// Applies a flag to the field at the end of \p Path, a chain of members.
template <auto... Path> llvm::Error setFlag(Policy &P, llvm::StringRef Value) {
  return parseFlag((P.*....*Path), Value);
}

/// A sentence for Option::Weakening, if \p Applies.
inline std::string weakensIf(bool Applies, const llvm::Twine &Item,
                             const llvm::Twine &Opening) {
  return Applies ? ("'" + Item + "' weakens the guarantee: " + Opening).str()
                 : "";
}

} // namespace fenceline

#endif
