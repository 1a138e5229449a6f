// Runs a function on its right path and on every wrong one at once.
//
// Each conditional edge copies the right path's machine, with flags that say
// the other edge should have been taken. Each return site and jump target adds
// a machine that came from anywhere. A fence removes them all. They are kept
// apart until a conditional move has had its chance to tell them from the right
// path, and then merged by where they carry that knowledge:
//
//                          right    earlier wrong    wrong at this edge
//     jae    .Lout         r10=0    r10=-1           r10=0, above or equal
//     cmovae %r11, %r10    r10=0    r10=-1           r10=-1
//     movq   (%rdi), %rax           rax secret       rax secret
//     orq    %r10, %rax             rax=-1           rax=-1

#ifndef FENCELINE_AUDIT_FLOW_WRONGPATHS_H
#define FENCELINE_AUDIT_FLOW_WRONGPATHS_H

#include "Audit/Code/Program.h"
#include "Audit/Flow/Machine.h"

namespace fenceline::audit {

/// What holds of %rsp and the spare registers where control changes functions.
struct Carriers {
  /// On the right path.
  RegSet Zero = SpareRegs, Ones = SpareRegs;
  /// On every wrong path: all ones, or for %rsp the sign bit.
  RegSet Poisoned = SpareRegs | setOf(RSP);

  /// Keeps what \p Other has too. Returns whether that changed anything.
  bool meet(const Carriers &Other);
};

/// What callers may rely on. It starts optimistic and only gets worse.
struct Summary {
  /// What every caller provides, for a function that reads a spare register.
  Carriers Entry = {0, 0, setOf(RSP)};
  Carriers Exit;
  /// Whether it is a routine of assembly that reads its state by comparing
  /// %rsp. StackGiven then covers what wrong paths bring there, once one is
  /// known.
  bool ComparesStack = false;
  std::optional<Value> StackGiven;
  /// Whether it returns with %rsp exactly as it was given.
  bool LeavesStackAlone = false;
  /// The registers in which some caller passes a secret.
  RegSet SecretsGiven = 0;
  /// Whether a wrong path can start in it, and whether any can return.
  bool MayGoWrong = false, ReturnsOnWrongPath = false;
  /// Whether a wrong path that comes in with no state can leak, or can return.
  bool NeedsState = false, ReturnsWithoutState = false;
  bool RevealsSecretsGiven = false;
  /// It leaks and shows no sign of hardening, so callers protect themselves.
  bool IsPlain = false;

  bool takesStateInRegister() const { return Entry.Zero & Entry.Poisoned; }
};

struct WrongPath {
  /// WithoutState and WithSecrets are trial paths, which find out what would
  /// happen if a caller passed no state, or passed secrets. Their leaks go into
  /// the summary, and are no findings.
  enum class Kind : uint8_t { Real, WithoutState, WithSecrets };
  enum class Cause : uint8_t {
    /// It had the state, wherever it started.
    Tracked,
    Entry,
    Branch,
    Return,
    Target,
    /// It came back from a callee with no state.
    Callee
  };

  Machine M;
  Kind Is = Kind::Real;
  Cause Why = Cause::Tracked;
  uint32_t Start = NoIndex;
  /// Paths with the same key are merged.
  uint64_t Key = 0;
};

struct Paths {
  Machine Right;
  llvm::SmallVector<WrongPath, 0> Wrong;

  bool join(const Paths &Other);
  /// Whether \p W could be told from the right path by a mask.
  bool carriesState(const WrongPath &W) const;
  /// Merges the wrong paths that no longer need to be apart.
  void settle();
  Carriers carriers() const;
};

struct PathRules {
  World Secrets;
  /// Whether wrong paths cross calls and returns, and bring a state along.
  bool CrossesCalls, PassesState;
  bool HasHighStack = false;
};

class PathObserver {
public:
  /// Sees the paths just before \p I runs, and may remove wrong ones.
  virtual void before(const Instruction &I, Paths &All) = 0;
  /// Sees them after a return or a tail call \p I.
  virtual void atExit(const Instruction &I, Paths &All) = 0;

protected:
  ~PathObserver() = default;
};

bool hasStateInStackPointer(const Machine &M);

/// Shows \p Searching every state on the way to the fixed point, and then
/// \p Final the final ones. Returns false if the budget ran out.
bool followPaths(const Program &P, const Body &F,
                 llvm::ArrayRef<Summary> Summaries, const PathRules &Rules,
                 PathObserver &Searching, PathObserver &Final);

} // namespace fenceline::audit

#endif
