// Assembly text as the fence planner (Analysis/Fences/Plan.h) sees it. The
// steps of each section are added in order, each with the place in the text
// where its fence would go, and write() then puts in those that are needed.
//
// Hand-written code differs from compiled code in two ways. No register is
// known to hold a frame, so under a branch everything that can be observed
// waits. And anything may be pending at a label, unless it is *closed*: every
// way to it is in sight.

#ifndef FENCELINE_ASM_FENCES_H
#define FENCELINE_ASM_FENCES_H

#include "Analysis/Fences/Graph.h"
#include "Asm/Listing.h"

namespace fenceline::assembly {

/// An offset into one of the strings of a statement.
struct FenceSite {
  std::string *Text;
  size_t Offset;
  llvm::StringLiteral Fence;

  /// After whatever has been put in front of \p S so far.
  static FenceSite before(Statement &S) {
    return {&S.Before, S.Before.size(), "lfence; "};
  }
  static FenceSite within(Statement &S, size_t Offset) {
    return {&S.Text, Offset, "lfence; "};
  }
  static FenceSite behind(Statement &S) {
    return {&S.After, S.After.size(), "; lfence"};
  }
};

class Fences {
public:
  Fences(Listing &L, const Policy &P);

  bool coversBranches() const {
    return Graph.Rules.ForBranches != Waits::Nothing;
  }
  bool coversLoads() const { return Graph.Rules.ForLoads != Waits::Nothing; }

  /// Chooses the section that the other calls speak of.
  void switchTo(unsigned Section) { Current = &Open[Section]; }
  /// Control may arrive here with anything pending.
  void enterFromAnywhere() { Current->reset(); }
  /// Control arrives here only through a fence that is not ours.
  void enterFenced();
  /// \p RunsIn is the instruction that runs on to the closed \p Label, if any.
  /// \p IsDead says that nothing does.
  void enterAt(const llvm::MCSymbol *Label, Statement *RunsIn, bool IsDead);
  /// Whether anything may be pending at the start of the block in hand.
  bool startsFromAnywhere() const;
  /// Forgets the steps of the block in hand, so that they get no fence.
  void dropSteps();

  void add(const InstructionView &Step, FenceSite Site);
  /// Everything must be settled at \p Site, as where control leaves our code.
  void settleAll(FenceSite Site);
  /// Notes a fence, or a branch on settled flags, that the caller has written.
  void addWritten(Transfer Kind);
  /// Ends the block with a direct jump. If \p Target is a closed label, that
  /// gets an edge. The taken side passes \p Detour, if there is one, and must
  /// have everything settled there.
  void addJump(const InstructionView &Jump, FenceSite Site,
               const llvm::MCSymbol *Target,
               std::optional<FenceSite> Detour = {});

  void write();

private:
  FenceBlock &block();
  unsigned addBlock(std::optional<unsigned> From);
  void link(unsigned From, unsigned To);

  Listing &L;
  FenceGraph Graph;
  /// For each site's number. None where the caller knows that no fence is due.
  std::vector<std::optional<FenceSite>> Places;
  /// The block in hand of each section. With none, the next step starts one
  /// that may be entered from anywhere.
  std::vector<std::optional<unsigned>> Open;
  std::optional<unsigned> *Current = nullptr;
  llvm::DenseMap<const llvm::MCSymbol *, unsigned> BlockAt;
  std::vector<std::pair<unsigned, const llvm::MCSymbol *>> Jumps;
};

} // namespace fenceline::assembly

#endif
