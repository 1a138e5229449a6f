// An instruction has to keep its address only if it can fault or be patched.

#include "Asm/Landings.h"

using namespace llvm;

namespace fenceline::assembly {

DenseSet<const MCSymbol *> findPinnedLabels(const Listing &L) {
  DenseSet<const MCSymbol *> Pinned;
  std::vector<bool> FollowsPrefix(L.Sections.size());
  for (const Statement &S : L.Statements) {
    if (S.What == Kind::Instruction)
      FollowsPrefix[S.Section] = S.Facts.Kind == Transfer::Prefix;
    if (S.What != Kind::Label)
      continue;
    if (FollowsPrefix[S.Section] || L.factsOf(S.Subject).Lands == Landing::Mark)
      Pinned.insert(S.Subject);
  }
  return Pinned;
}

/// These can fault on the stack alone, which no handler waits for, and they
/// hold no target for a patcher to change.
static bool isNeverMarked(const Target &X, const InstructionFacts &Facts) {
  return Facts.Kind == Transfer::Return || Facts.TargetRegister ||
         (Facts.Kind == Transfer::None &&
          Facts.Traits.Divides == Divider::None &&
          Facts.AddressedBy == X.setOf(X.Reg.RSP));
}

FenceAtLabel chooseFenceAt(const Listing &L, const Policy &P,
                           const Statement &Label, const Statement &S) {
  const InstructionFacts &Facts = S.Facts;
  if (isNeverMarked(L.MC.X, Facts))
    return FenceAtLabel::InFront;
  if (Facts.IsTrap)
    return FenceAtLabel::Nowhere;
  // Only under slh=loads does no register hold a secret, so that one access
  // reveals none.
  if (P.SLH.Level != SLHLevel::Loads || P.SESES.coversData())
    return FenceAtLabel::InFront;
  // No fence may come between a system call and the end of its range.
  bool MayRunFirst = Facts.IsSystemCall
                         ? !L.factsOf(Label.Subject).StartsRange
                         : Facts.Kind == Transfer::None &&
                               Facts.isObservable() && !Facts.isUnknown() &&
                               !Facts.hasVariableTime();
  return MayRunFirst ? FenceAtLabel::Behind : FenceAtLabel::InFront;
}

void checkDisplaced(Listing &L, const Statement &Label, const Statement &S) {
  SymbolFacts Facts = L.factsOf(Label.Subject);
  if (Facts.Lands == Landing::Unclear && !isNeverMarked(L.MC.X, S.Facts) &&
      (Facts.IsFallenInto || S.Facts.Kind == Transfer::None ||
       S.Facts.Kind == Transfer::System))
    L.refuse(Label,
             "this label may stand for the exact address of the instruction on "
             "line " +
                 Twine(S.Where.Line) +
                 ", which needs protection in front of it",
             "if the label is only jumped to or called, say `.type LABEL, "
             "@function`");
}

} // namespace fenceline::assembly
