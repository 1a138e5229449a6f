// Works out whether the code at an address only stands in for an indirect
// branch, by following every path through it. Names play no part.

#ifndef FENCELINE_AUDIT_CODE_THUNKS_H
#define FENCELINE_AUDIT_CODE_THUNKS_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

/// A displacement from %rsp counts from the start of the thunk.
struct MemoryTarget {
  Reg Base, Index;
  uint8_t Scale;
  Segment Seg;
  int64_t Displacement;

  auto fields() const {
    return std::tie(Base, Index, Scale, Seg, Displacement);
  }
  bool operator==(const MemoryTarget &O) const {
    return fields() == O.fields();
  }
};

struct Thunk {
  /// The register that holds the target, or Mem if the word at Slot does.
  Reg Target = NoReg;
  uint64_t Slot = 0;
  /// Set instead of Slot if it has a memory operand that stands for its site's.
  std::optional<MemoryTarget> Operand = {};
  /// The weakest of its paths, apart from one for a shadow stack.
  Protection Through = Protection::Retpoline;
  /// Where it returns to the target, if it does.
  uint64_t Return = 0;
};

std::optional<Thunk> findThunk(const Program &P, uint64_t Address);

/// Whether a return that is predicted to \p Address can do nothing.
bool isTrap(const Program &P, uint64_t Address);

/// The role that the code of \p F shows, if that is Hops or Pad.
Role findTableRole(const Program &P, const Function &F);

} // namespace fenceline::audit

#endif
