// Lets LLVM's traversals walk a function's blocks, and the call graph.

#ifndef FENCELINE_AUDIT_CODE_GRAPHS_H
#define FENCELINE_AUDIT_CODE_GRAPHS_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/PostOrderIterator.h"

namespace fenceline::audit {

/// A node of either graph, as the array of all nodes and an index.
template <typename T> struct GraphNode : std::pair<const T *, uint32_t> {
  using std::pair<const T *, uint32_t>::pair;
  GraphNode(std::pair<const T *, uint32_t> Both)
      : GraphNode(Both.first, Both.second) {}
  /// A traversal ends with this one.
  GraphNode(std::nullptr_t = nullptr) {}
};

inline llvm::ArrayRef<Edge> edgesOf(const Block &B) { return B.Successors; }
inline llvm::ArrayRef<uint32_t> edgesOf(const Function &F) { return F.Callees; }
inline uint32_t endOf(Edge E) { return E.To; }
inline uint32_t endOf(uint32_t Callee) { return Callee; }

} // namespace fenceline::audit

template <typename T>
struct llvm::DenseMapInfo<fenceline::audit::GraphNode<T>>
    : DenseMapInfo<std::pair<const T *, uint32_t>> {};

template <typename T> struct llvm::GraphTraits<fenceline::audit::GraphNode<T>> {
  using NodeRef = fenceline::audit::GraphNode<T>;
  struct Follow {
    const T *All;
    template <typename E> NodeRef operator()(E Edge) const {
      return {All, fenceline::audit::endOf(Edge)};
    }
  };

  static auto children(NodeRef N) {
    return map_range(fenceline::audit::edgesOf(N.first[N.second]),
                     Follow{N.first});
  }
  using ChildIteratorType = decltype(children(NodeRef()).begin());
  static NodeRef getEntryNode(NodeRef N) { return N; }
  static ChildIteratorType child_begin(NodeRef N) {
    return children(N).begin();
  }
  static ChildIteratorType child_end(NodeRef N) { return children(N).end(); }
};

#endif
