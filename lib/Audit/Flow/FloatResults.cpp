// The x87 stack is empty at a return, unless it holds the result. So counting
// its pushes and pops shows whether there is one.

#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
/// How many numbers are on the x87 stack at least.
struct FloatStack {
  static constexpr int Registers = 8;
  int Depth = 0;

  bool join(const FloatStack &Other) {
    return std::exchange(Depth, std::max(Depth, Other.Depth)) < Other.Depth;
  }

  void execute(const Instruction &I) {
    // A callee's result is not counted until arithmetic shows that it is there.
    int Least = I.IsVariableTime && (I.Writes & setOf(X87));
    Depth =
        I.isCall() ? 0 : std::clamp(Depth + I.FloatPushes, Least, Registers);
  }
};
} // namespace

BitVector findFloatResults(const Body &F) {
  BitVector Exits(F.Code.size());
  if (!(F.Clobbers & setOf(X87)) || F.Blocks.empty())
    return Exits;
  Solver<FloatStack> S(F);
  S.reach(0, {});
  for (uint32_t Orphan : F.Orphans)
    S.reach(Orphan, {});
  // Each block's state can change only eight times, so this settles.
  S.run([&](const Block &B, FloatStack &Stack) {
    for (const Instruction &I : F.codeOf(B))
      Stack.execute(I);
    if (Stack.Depth)
      Exits.set(B.End - 1);
    for (Edge E : B.Successors)
      S.reach(E.To, Stack);
  });
  return Exits;
}

} // namespace fenceline::audit
