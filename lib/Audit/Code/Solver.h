// How the audit repeats a step until there is nothing left to do: a search,
// fixed points over the blocks of a function, and one over the call graph.

#ifndef FENCELINE_AUDIT_CODE_SOLVER_H
#define FENCELINE_AUDIT_CODE_SOLVER_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace fenceline::audit {

/// A search in which nothing is joined, as through all paths of a thunk. The
/// caller sees to it that the search ends.
template <typename Item> class Search {
public:
  void add(Item New) { Pending.push_back(std::move(New)); }

  /// Calls \p Visit with each item, the latest first. It may add more. Returns
  /// false as soon as \p Visit does.
  template <typename Fn> bool run(Fn Visit) {
    while (!Pending.empty())
      if (!Visit(Pending.pop_back_val()))
        return false;
    return true;
  }

private:
  llvm::SmallVector<Item, 2> Pending;
};

/// A forward analysis. State has `bool join(const State &)`, which says whether
/// it changed.
template <typename State> class Solver {
public:
  /// On average, for each block.
  static constexpr size_t MostVisits = 100;

  explicit Solver(const Body &F)
      : F(F), States(F.Blocks.size()), Pending(F.Blocks.size()) {}

  void reach(uint32_t Block, const State &With) {
    std::unique_ptr<State> &Known = States[Block];
    if (!Known)
      Known = std::make_unique<State>(With);
    else if (!Known->join(With))
      return;
    Pending.set(Block);
  }

  /// Calls \p Visit(Block, State &) until nothing changes. It passes the state
  /// on with reach(). Returns false if the budget ran out.
  template <typename Fn> bool run(Fn Visit) {
    size_t Budget = MostVisits * F.Blocks.size();
    while (Pending.any())
      for (int N = Pending.find_first(); N != -1; N = Pending.find_next(N)) {
        if (Budget-- == 0)
          return false;
        Pending.reset(N);
        State Copy = *States[N];
        Visit(F.Blocks[N], Copy);
      }
    return true;
  }

  /// Calls \p Visit once for each block that was reached, with its final state.
  template <typename Fn> void replay(Fn Visit) {
    for (auto [B, Known] : llvm::zip(F.Blocks, States))
      if (Known)
        Visit(B, *Known);
  }

private:
  const Body &F;
  std::vector<std::unique_ptr<State>> States;
  llvm::BitVector Pending;
};

/// Solves \p F for a State that has execute(File, Instruction), and that no
/// branch teaches anything. Then calls \p Visit with each instruction and the
/// state before it, unless the budget ran out.
template <typename State, typename Whole, typename Fn>
void visitWithStates(const Whole &File, Body &F, Fn Visit) {
  Solver<State> S(F);
  S.reach(0, {});
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, {});
  if (!S.run([&](const Block &B, State &Known) {
        for (const Instruction &I : F.codeOf(B))
          Known.execute(File, I);
        for (Edge E : B.Successors)
          S.reach(E.To, Known);
      }))
    return;
  S.replay([&](const Block &B, State &Known) {
    for (uint32_t N = B.First; N != B.End; ++N) {
      Visit(F.Code[N], std::as_const(Known));
      Known.execute(File, F.Code[N]);
    }
  });
}

/// A backward analysis. Calls \p Update with the number of each block, last
/// first, until it reports no change for any.
template <typename Fn> void solveBackward(const Body &F, Fn Update) {
  for (bool Changed = true; std::exchange(Changed, false);)
    for (size_t N = F.Blocks.size(); N-- != 0;)
      Changed |= Update(N);
}

/// Calls \p Analyse on every function, callees first and in parallel. \p Commit
/// then runs alone, publishes the result, and names the functions that have to
/// be analysed again. So the outcome does not depend on the number of threads.
/// What Commit publishes has to move one way only, or this would not end.
void solveCallGraph(
    const Program &P, llvm::function_ref<void(uint32_t)> Analyse,
    llvm::function_ref<void(uint32_t, std::vector<uint32_t> &Again)> Commit);

} // namespace fenceline::audit

#endif
