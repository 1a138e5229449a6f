// Dinic's algorithm: push flow along the shortest paths that have room, until
// there is none. What the source still reaches is then its side of the cut.

#include "Analysis/MinCut.h"
#include "llvm/ADT/STLExtras.h"
#include <numeric>

using namespace llvm;

namespace fenceline {

/// Arc 2E runs along edge E, and arc 2E + 1 against it.
class FlowGraph::Residual {
public:
  using Arc = uint32_t;

  explicit Residual(const FlowGraph &G);

  /// Numbers each node by its distance from the source.
  void measureDistances();
  bool isReached(Node N) const { return Distance[N] != Unreached; }
  void saturateShortestPaths(uint64_t MostSteps);
  std::vector<Edge> nearestEdges(Node Start, bool Backwards) const;

  uint64_t Steps = 0;

private:
  static constexpr uint32_t Unreached = ~0U;

  Node head(Arc A) const { return A % 2 ? G.from(A / 2) : G.to(A / 2); }
  ArrayRef<Arc> arcsFrom(Node N) const {
    return ArrayRef(Arcs).slice(First[N], First[N + 1] - First[N]);
  }
  void augment(std::vector<Arc> &Path);

  const FlowGraph &G;
  std::vector<Cost> Room;
  std::vector<Arc> Arcs;
  std::vector<uint32_t> First, Distance;
};

FlowGraph::Residual::Residual(const FlowGraph &G)
    : G(G), Room(G.Edges.size() * 2), Arcs(Room.size()),
      First(G.NodeCount + 1) {
  for (Arc A = 0; A != Arcs.size(); ++A) {
    ++First[head(A ^ 1)];
    Room[A] = A % 2 ? 0 : G.Edges[A / 2].ToCut;
  }
  std::partial_sum(First.begin(), First.end(), First.begin());
  for (Arc A = Arcs.size(); A-- != 0;)
    Arcs[--First[head(A ^ 1)]] = A;
}

void FlowGraph::Residual::measureDistances() {
  Distance.assign(G.NodeCount, Unreached);
  Distance[Source] = 0;
  std::vector<Node> Queue = {Source};
  for (size_t I = 0; I != Queue.size(); ++I) {
    Node N = Queue[I];
    Steps += arcsFrom(N).size();
    for (Arc A : arcsFrom(N))
      if (Node Next = head(A); Room[A] && !isReached(Next)) {
        Distance[Next] = Distance[N] + 1;
        if (Next != Sink)
          Queue.push_back(Next);
      }
  }
}

/// Fills \p Path, and shortens it to the part that still has room.
void FlowGraph::Residual::augment(std::vector<Arc> &Path) {
  auto Tightest =
      min_element(Path, [this](Arc A, Arc B) { return Room[A] < Room[B]; });
  Cost Amount = Room[*Tightest];
  for (Arc A : Path) {
    Room[A] -= Amount;
    Room[A ^ 1] += Amount;
  }
  Steps += Path.size();
  Path.erase(Tightest, Path.end());
}

/// A function's graph is many small parts, so the sink is entered from every
/// distance at once. Otherwise each distance would take a round of its own.
void FlowGraph::Residual::saturateShortestPaths(uint64_t MostSteps) {
  std::vector<uint32_t> Untried = First;
  std::vector<Arc> Path;
  while (++Steps < MostSteps) {
    Node N = Path.empty() ? Source : head(Path.back());
    if (N == Sink) {
      augment(Path);
    } else if (Untried[N] == First[N + 1]) {
      if (Path.empty())
        return;
      ++Untried[head(Path.back() ^ 1)];
      Path.pop_back();
    } else if (Arc A = Arcs[Untried[N]];
               Room[A] &&
               (head(A) == Sink || Distance[head(A)] == Distance[N] + 1)) {
      Path.push_back(A);
    } else {
      ++Untried[N];
    }
  }
}

std::vector<FlowGraph::Edge>
FlowGraph::Residual::nearestEdges(Node Start, bool Backwards) const {
  std::vector<Edge> Nearest(G.NodeCount, G.edgeCount());
  std::vector<Node> Queue = {Start};
  for (size_t I = 0; I != Queue.size(); ++I)
    for (Arc A : arcsFrom(Queue[I]))
      if (A % 2 == Backwards && Nearest[head(A)] == G.edgeCount()) {
        Nearest[head(A)] = I == 0 ? A / 2 : Nearest[Queue[I]];
        Queue.push_back(head(A));
      }
  return Nearest;
}

FlowGraph::Edge FlowGraph::addEdge(Node From, Node To, Cost ToCut) {
  assert(From < NodeCount && To < NodeCount && "no such node");
  assert((From != Source || ToCut != Uncuttable) &&
         "an edge out of the source must be cuttable");
  Edges.push_back({From, To, ToCut});
  return Edges.size() - 1;
}

std::optional<BitVector> FlowGraph::findMinCut(unsigned StepsPerEdge) const {
  Residual R(*this);
  uint64_t MostSteps = uint64_t(StepsPerEdge) * Edges.size();
  for (R.measureDistances(); R.isReached(Sink); R.measureDistances()) {
    if (R.Steps >= MostSteps)
      return std::nullopt;
    R.saturateShortestPaths(MostSteps);
  }
  BitVector Cut(Edges.size());
  for (auto [E, Link] : enumerate(Edges)) {
    Cut[E] = R.isReached(Link.From) && !R.isReached(Link.To);
    assert(!(Cut[E] && Link.ToCut == Uncuttable) && "no mask fits this edge");
  }
  return Cut;
}

std::vector<FlowGraph::Edge> FlowGraph::nearestSourceEdges() const {
  return Residual(*this).nearestEdges(Source, /*Backwards=*/false);
}

std::vector<FlowGraph::Edge> FlowGraph::nearestSinkEdges() const {
  return Residual(*this).nearestEdges(Sink, /*Backwards=*/true);
}

} // namespace fenceline
