// Two fixed points over the call graph: first the registers that each function
// may change, and then, by liveness, those that it reads.

#include "Audit/Flow/Arguments.h"
#include "Audit/Code/Solver.h"

using namespace llvm;

namespace fenceline::audit {

RegSet clobbersOf(const Program &P, const Instruction &Call) {
  uint32_t Callee = P.certainCallee(Call);
  return Callee == NoIndex ? AllRegs & ~CalleeSaved
                           : P.Functions[Callee].Clobbers;
}

RegSet argumentsOf(const Program &P, const Instruction &Call) {
  uint32_t Callee = P.certainCallee(Call);
  return Callee == NoIndex ? ArgumentRegs : P.Functions[Callee].LiveIn;
}

/// \p AtReturn is what the caller is taken to read.
static RegSet liveBefore(const Program &P, const Instruction &I, RegSet Live,
                         RegSet AtReturn) {
  if (I.Transfer == Control::Return || I.isTailCall())
    Live = AtReturn;
  if (I.isCall() || I.isTailCall())
    Live = (Live & ~clobbersOf(P, I)) | argumentsOf(P, I);
  // Saving a spare register is no use of it, and what a partial write keeps is
  // junk.
  RegSet Reads =
      I.Operation == Op::Push ? I.allReads() & ~SpareRegs : I.allReads();
  return (Live & ~I.Writes) | Reads;
}

/// The registers that are live at the start of each block.
static std::vector<RegSet> findLive(const Program &P, const Body &F,
                                    RegSet AtReturn) {
  std::vector<RegSet> LiveIn(F.Blocks.size());
  std::vector<RegSet> Used(F.Blocks.size()), Passed(F.Blocks.size(), AllRegs);
  for (auto [N, B] : enumerate(F.Blocks))
    for (const Instruction &I : reverse(F.codeOf(B))) {
      Used[N] = liveBefore(P, I, Used[N], AtReturn);
      Passed[N] = liveBefore(P, I, Passed[N], AtReturn);
    }
  solveBackward(F, [&](size_t N) {
    RegSet Live = Used[N];
    for (Edge E : F.Blocks[N].Successors)
      Live |= LiveIn[E.To] & Passed[N];
    return std::exchange(LiveIn[N], Live) != Live;
  });
  return LiveIn;
}

/// A function that takes SLH's state in %r10 starts by testing it, even where a
/// fence has cleared it first.
static RegSet testedOnEntry(const Body &F) {
  for (const Instruction &I : F.codeOf(F.Blocks[0]))
    if (I.Operation == Op::MoveIf)
      break;
    else if (I.Operation == Op::And && I.A == R10 && I.B == R10 &&
             I.Result == NoReg)
      return setOf(R10);
  return 0;
}

void findRegisterUse(Program &P) {
  std::vector<RegSet> Results(P.Functions.size());
  auto Publish = [&](RegSet Function::*Field) {
    return [&, Field](uint32_t N, std::vector<uint32_t> &Again) {
      Function &F = P.Functions[N];
      if (Results[N] & ~(F.*Field))
        append_range(Again, F.Callers);
      F.*Field |= Results[N];
    };
  };
  solveCallGraph(
      P,
      [&](uint32_t N) {
        Body F = P.bodyOf(N);
        bool IsKnown = F.Problems.empty() && !F.Code.empty();
        RegSet Set = IsKnown ? 0 : AllRegs;
        for (const Instruction &I : F.Code)
          Set |= I.isCall() || I.isTailCall() ? clobbersOf(P, I) : I.Writes;
        Results[N] = Set & ~CalleeSaved;
      },
      Publish(&Function::Clobbers));
  solveCallGraph(
      P,
      [&](uint32_t N) {
        Body F = P.bodyOf(N);
        if (F.Blocks.empty()) {
          Results[N] = ArgumentRegs;
          return;
        }
        // A spare register that some paths change may be a result.
        Results[N] = (findLive(P, F, F.Clobbers & SpareRegs)[0] &
                      (ArgumentRegs | SpareRegs)) |
                     (F.IsUnused ? testedOnEntry(F) : 0);
      },
      Publish(&Function::LiveIn));
}

} // namespace fenceline::audit
