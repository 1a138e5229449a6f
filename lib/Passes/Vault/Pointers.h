// Follows a static variable's address through a module, to the writes of data
// that may land in the variable.

#ifndef FENCELINE_PASSES_VAULT_POINTERS_H
#define FENCELINE_PASSES_VAULT_POINTERS_H

#include "llvm/IR/Module.h"
#include <map>
#include <set>

namespace fenceline {

using Offset = int64_t;
constexpr Offset AnyOffset = INT64_MIN;

/// A write of a constant is none of these.
enum class Writing : uint8_t {
  Pointer,
  /// A number that has been worked out.
  Number,
  /// Bytes or words from other memory, or from a function that writes bytes.
  Bytes,
  /// A copy of a fixed size, as in the assignment of a struct.
  Object,
  /// Whatever a function that is out of sight does with its argument.
  Unknown,
  /// Whatever a caller in another file does with the result.
  Returned
};

struct Write {
  Writing Kind;
  Offset At;

  bool operator<(const Write &Other) const {
    return std::tie(Kind, At) < std::tie(Other.Kind, Other.At);
  }
};

/// How a value leads into the variable. {8} points 8 bytes into it. {16, 8}
/// points 16 bytes before a place that holds such a pointer.
using Lead = llvm::SmallVector<Offset, 3>;

/// What a function does with an argument that has some lead.
struct Effects {
  std::set<Write> Writes;
  std::set<Lead> Returned;
  /// The leads that it gives to arguments and globals, by storing through them.
  std::vector<std::pair<llvm::Value *, Lead>> Stored;
};

class PointerTracer {
public:
  /// Each with the function that did not get the address from its caller.
  std::vector<std::pair<llvm::Function *, Write>>
  findWrites(llvm::GlobalVariable &Variable, const Lead &L = {0});

  /// How each variable may lead into one of \p Blocks.
  std::multimap<llvm::GlobalVariable *, Lead>
  findHolders(llvm::ArrayRef<llvm::CallBase *> Blocks);

  const Effects &effectsOn(llvm::Argument &A, Lead L);

private:
  std::map<llvm::Argument *, std::map<Lead, Effects>> Known;
  unsigned Depth = 0;
};

} // namespace fenceline

#endif
