// Finds out whether an `asm` statement is straight: whether control passes
// through it without a prediction. No wrong path starts in such a statement, so
// it needs no fence after it. If its accesses are known too, the compiled code
// before it can mask them, and it needs no fence at all:
//
//     1: lock; incl (%rdi)         # safe once %rdi is masked
//        .pushsection locks
//        .long 1b - .
//        .popsection
//
// Code that the statement puts in another section may branch. It is hardened
// as any assembly is, which fences each of its ways back. A statement that
// only branches within itself is described too: it can share the state.

#include "Asm/Listing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

static constexpr StringLiteral LabelStandIn = ".Lfenceline_label";

std::string standInForLabel() { return LabelStandIn.str(); }

static bool runsInLine(const Listing &L, const Statement &S) {
  return S.Section == 0 || L.Sections[S.Section].IsCopiedInLine;
}

void leaveStraightPart(Listing &L) {
  for (Statement &S : L.Statements)
    S.IsLeftAlone |= runsInLine(L, S);
}

/// Whether other code might jump to \p Label through a pointer.
static bool mayBeEntered(const Listing &L, const MCSymbol *Label) {
  SymbolFacts Facts = L.factsOf(Label);
  return L.isVisible(Label) ||
         (L.Host.FollowsTablesDirectly ? Facts.has(Use::Operand)
                                       : Facts.Lands > Landing::Mark);
}

/// Whether it goes to a label of the statement, or to one of `asm goto`.
static bool staysInFunction(const Listing &L, const Statement &S) {
  return S.Target &&
         (L.factsOf(S.Target).IsDefined || S.Target->getName() == LabelStandIn);
}

/// Whether each section's code leaves %rsp where it was. A C loop around a lone
/// `pop` would walk through memory, where its masks take %rsp for a constant.
static bool keepsStack(const Listing &L) {
  std::vector<int64_t> Offsets(L.Sections.size());
  for (const Statement &S : L.Statements) {
    if (S.Facts.Kind != Transfer::None)
      continue;
    if (!S.Facts.StackStep)
      return false;
    Offsets[S.Section] += *S.Facts.StackStep;
  }
  return all_of(Offsets, [](int64_t Offset) { return Offset == 0; });
}

/// Unlike other pushes and pops, these count %rsp among their results, though
/// they move it by a constant.
static bool pushesOrPopsMemory(const Listing &L, const Statement &S) {
  return is_contained({"PUSH64rmm", "POP64rmm"},
                      L.MC.MII->getName(S.Inst.getOpcode()));
}

static bool isStraight(const Listing &L, const Statement &S) {
  const Target &X = L.MC.X;
  const InstructionFacts &Facts = S.Facts;
  if (S.IsLeftAlone || S.isData())
    return false;
  if (S.What == Kind::Label)
    return !mayBeEntered(L, S.Subject);
  // %r10 and %rsp hold SLH's state. A push or a pop keeps it.
  RegisterSet State = X.setOf(X.Reg.R10);
  if (!pushesOrPopsMemory(L, S))
    State |= X.setOf(X.Reg.RSP);
  if ((Facts.Writes & State) || !Facts.StringComparison.empty())
    return false;
  switch (Facts.Kind) {
  case Transfer::None:
  case Transfer::Prefix:
  case Transfer::Fence:
  case Transfer::Unmask:
    return true;
  case Transfer::Jump:
    // What it skips is dead, unless the jump is patched.
    return L.Host.PatchesJumps && staysInFunction(L, S);
  case Transfer::ConditionalJump:
    return !runsInLine(L, S) && staysInFunction(L, S);
  default:
    return L.Host.ResumesAfterTraps && Facts.IsTrap;
  }
}

/// Returns false if the address is not one that the code before can mask.
/// \p Changed are the registers that no longer have their first values.
static bool addAccess(const Target &X, const Statement &S, RegisterSet Changed,
                      StraightCode &Code) {
  unsigned First = *S.Facts.Traits.AddressIndex;
  // Numbers that were decoded have no operands.
  if (S.Inst.size() < First + 5)
    return false;
  MCRegister Base = S.Inst.getOperand(First).getReg();
  MCRegister Index = S.Inst.getOperand(First + 2).getReg();
  const MCOperand &Displacement = S.Inst.getOperand(First + 3);
  MCRegister Segment = S.Inst.getOperand(First + 4).getReg();
  if (std::optional<unsigned> Number = findStandIn(S)) {
    Code.Accesses.push_back({Number, {}, 0, Segment});
    return true;
  }
  if (Index || namesStandIn(S))
    return false;
  if (!Base || Base == X.Reg.RIP || Base == X.Reg.RSP)
    return true;
  if (!Displacement.isImm() || S.Facts.HasOddAddress ||
      (Changed & X.setOf(Base)))
    return false;
  Code.Accesses.push_back({std::nullopt, Base, Displacement.getImm(), {}});
  return true;
}

/// Returns false if \p S needs a fence before it.
static bool addInstruction(const Target &X, const Statement &S,
                           RegisterSet Changed, StraightCode &Code) {
  const InstructionFacts &Facts = S.Facts;
  if (Facts.Kind == Transfer::Prefix)
    return is_contained({"\xf0", "\xf3", "\x3e"}, StringRef(S.Bytes));
  if (Facts.IsFiller || Facts.IsInert || Facts.Kind != Transfer::None)
    return true;
  Code.HasVariableTime |= Facts.Traits.Time == Timing::Variable;
  if (Facts.Traits.Memory == Access::Operand)
    return addAccess(X, S, Changed, Code);
  return Facts.Traits.Memory != Access::Unknown && !namesStandIn(S);
}

/// Whether \p S is an ordinary jump to a label of the statement.
static bool jumpsWithin(const Listing &L, const Statement &S) {
  return S.Facts.isDirectBranch() && S.Facts.Kind != Transfer::Call &&
         L.factsOf(S.Target).IsDefined;
}

std::optional<StraightCode> takeStraight(const Listing &L) {
  if (!keepsStack(L))
    return std::nullopt;
  StraightCode Code;
  Code.Branches =
      !L.Host.PatchesJumps && L.Sections.size() == 1 &&
      any_of(L.Statements, [&L](auto &S) { return jumpsWithin(L, S); }) &&
      all_of(L.Statements, [](auto &S) { return S.Facts.StackStep == 0; });
  SmallVector<const Statement *> InLine;
  bool HasOneWay = true;
  for (const Statement &S : L.Statements) {
    if (!L.Sections[S.Section].IsCode && S.Section != 0)
      continue;
    if (!isStraight(L, S) &&
        !(Code.Branches && jumpsWithin(L, S) && !S.IsLeftAlone))
      return std::nullopt;
    if (S.What != Kind::Instruction)
      continue;
    if (!runsInLine(L, S) && !L.Sections[S.Section].MayHoldOutOfLinePart)
      return std::nullopt;
    HasOneWay &= S.Section == 0 && !S.Facts.isDirectBranch();
    Code.HasOutOfLinePart |= !runsInLine(L, S);
    if (runsInLine(L, S) && !Code.Branches)
      InLine.push_back(&S);
    // `rep` counts only with a string instruction, which has a fence.
    if (S.Facts.IsFiller || S.Facts.Kind == Transfer::Prefix)
      continue;
    // A register that an earlier instruction has replaced is not needed from
    // outside. That holds only if the earlier one is sure to have run, and a
    // patch or a jump may skip it.
    Code.Needs |= S.Facts.Needs -
                  (HasOneWay || Code.Branches ? Code.Replaces : RegisterSet());
    Code.Writes |= S.Facts.Writes;
    if (HasOneWay)
      Code.Replaces |= S.Facts.Replaces;
  }
  if (!HasOneWay)
    Code.Replaces = {};
  RegisterSet Changed = HasOneWay ? RegisterSet() : Code.Writes;
  for (const Statement *S : InLine) {
    Code.HasKnownAccesses &= addInstruction(L.MC.X, *S, Changed, Code);
    Changed |= S->Facts.Writes;
  }
  return Code;
}

} // namespace fenceline::assembly
