// Finds the check that limits an index, by walking back from its use:
//
//     cmpl   $5, %edi
//     ja     .Ldefault
//     movl   %edi, %eax
//     movslq (%rcx,%rax,4), %rax       # %rax is at most 5

#ifndef FENCELINE_AUDIT_RECOVERY_INDEXBOUNDS_H
#define FENCELINE_AUDIT_RECOVERY_INDEXBOUNDS_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

class IndexBounds {
public:
  explicit IndexBounds(const Body &F);

  /// The largest value of the index of \p Use on the right path, if the only
  /// way there shows one.
  std::optional<uint32_t> find(const Instruction &Use) const;

private:
  struct Arrival {
    uint32_t From = NoIndex;
    EdgeKind Kind = EdgeKind::Unconditional;
    unsigned Count = 0;
  };

  const Body &F;
  /// For each block, one of the edges that lead to it, and how many do.
  std::vector<Arrival> Arrivals;
  std::vector<uint32_t> BlockOf;
};

} // namespace fenceline::audit

#endif
