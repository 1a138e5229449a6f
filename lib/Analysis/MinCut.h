// The cheapest set of edges that separates a graph's source from its sink.

#ifndef FENCELINE_ANALYSIS_MINCUT_H
#define FENCELINE_ANALYSIS_MINCUT_H

#include "llvm/ADT/BitVector.h"
#include <optional>
#include <vector>

namespace fenceline {

class FlowGraph {
public:
  using Node = uint32_t;
  using Edge = uint32_t;
  using Cost = int64_t;

  static constexpr Node Source = 0, Sink = 1;
  static constexpr Cost Uncuttable = Cost(1) << 62;

  Node addNode() { return NodeCount++; }
  /// Edges are numbered from 0, in the order in which they are added.
  Edge addEdge(Node From, Node To, Cost ToCut = Uncuttable);

  Node nodeCount() const { return NodeCount; }
  Edge edgeCount() const { return Edges.size(); }
  Node from(Edge E) const { return Edges[E].From; }
  Node to(Edge E) const { return Edges[E].To; }

  /// Of the minimum cuts, the one nearest to the source, with a bit for each
  /// edge. Gives up after \p StepsPerEdge steps for each edge of the graph.
  /// Every edge out of the source must be cuttable.
  std::optional<llvm::BitVector> findMinCut(unsigned StepsPerEdge) const;

  /// For each node, an edge out of the source that leads to it, and an edge
  /// into the sink that it leads to: the nearest, or edgeCount() for none.
  std::vector<Edge> nearestSourceEdges() const;
  std::vector<Edge> nearestSinkEdges() const;

private:
  struct Link {
    Node From, To;
    Cost ToCut;
  };
  class Residual;

  Node NodeCount = 2;
  std::vector<Link> Edges;
};

} // namespace fenceline

#endif
