// Solves the call graph in waves of functions that can be analysed in parallel.

#include "Audit/Code/Solver.h"
#include "Audit/Code/Graphs.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace fenceline::audit {

/// Each function is in a later wave than its callees, recursion aside.
static std::vector<std::vector<uint32_t>> findWaves(const Program &P) {
  std::vector<std::vector<uint32_t>> Waves;
  std::vector<uint32_t> Wave(P.Functions.size(), NoIndex);
  DenseSet<GraphNode<Function>> Seen;
  for (uint32_t Root = 0; Root != P.Functions.size(); ++Root)
    for (auto [All, N] :
         post_order_ext(GraphNode<Function>(P.Functions.data(), Root), Seen)) {
      uint32_t Level = 0;
      for (uint32_t Callee : All[N].Callees)
        Level = std::max(Level, Wave[Callee] + 1);
      Waves.resize(std::max<size_t>(Waves.size(), Level + 1));
      Waves[Wave[N] = Level].push_back(N);
    }
  return Waves;
}

void solveCallGraph(
    const Program &P, function_ref<void(uint32_t)> Analyse,
    function_ref<void(uint32_t, std::vector<uint32_t> &Again)> Commit) {
  std::vector<std::vector<uint32_t>> Waves = findWaves(P);
  BitVector IsStale(P.Functions.size(), true);
  std::vector<uint32_t> Batch, Again;
  while (IsStale.any())
    for (ArrayRef<uint32_t> Wave : Waves) {
      Batch.clear();
      for (uint32_t N : Wave)
        if (IsStale.test(N)) {
          IsStale.reset(N);
          Batch.push_back(N);
        }
      parallelForEach(Batch, Analyse);
      Again.clear();
      for (uint32_t N : Batch)
        Commit(N, Again);
      for (uint32_t N : Again)
        IsStale.set(N);
    }
}

} // namespace fenceline::audit
