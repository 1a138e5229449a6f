// Finds out whether an `asm` statement is simple: whether it holds nothing but
// instructions that the compiler could have written itself, with no branch.

#include "Asm/Listing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"

using namespace llvm;

namespace fenceline::assembly {

static constexpr StringLiteral StandIn = ".Lfenceline_operand_";

std::string standInForAddress(unsigned Number) {
  return (StandIn + Twine(Number) + "(%rip)").str();
}

static bool isSimple(const Statement &S) {
  const InstructionFacts &Facts = S.Facts;
  return S.What == Kind::Instruction && Facts.Kind == Transfer::None &&
         S.Inst.getFlags() == 0 && !Facts.IsFiller && !Facts.IsLandingMark &&
         Facts.Traits.Time == Timing::Invariant &&
         is_contained({Access::None, Access::Operand}, Facts.Traits.Memory);
}

bool namesStandIn(const Statement &S) {
  return any_of(S.Uses, [](const MCSymbol *Symbol) {
    return Symbol->getName().starts_with(StandIn);
  });
}

std::optional<unsigned> findStandIn(const Statement &S) {
  if (!S.Facts.Traits.AddressIndex || !S.Facts.Relative.isExpr())
    return std::nullopt;
  const auto *Symbol = dyn_cast<MCSymbolRefExpr>(S.Facts.Relative.getExpr());
  StringRef Name = Symbol ? Symbol->getSymbol().getName() : "";
  unsigned Number = 0;
  if (!Name.consume_front(StandIn) || !to_integer(Name, Number) ||
      Symbol->getSpecifier())
    return std::nullopt;
  return Number;
}

static bool hasSegment(const Statement &S) {
  return bool(S.Inst.getOperand(*S.Facts.Traits.AddressIndex + 4).getReg());
}

std::vector<SimpleInstruction> takeSimple(const Listing &L) {
  std::vector<SimpleInstruction> Code;
  for (const Statement &S : L.Statements) {
    std::optional<unsigned> Number = findStandIn(S);
    if (!isSimple(S) || S.Values.size() != size_t(Number.has_value()) ||
        (Number ? hasSegment(S) : S.Facts.Relative.isValid()))
      return {};
    Code.push_back({S.Inst, S.Facts, Number});
  }
  return Code;
}

} // namespace fenceline::assembly
