#include "Passes/InlineAssembly.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace fenceline {

/// \p Statement without its labels and prefixes.
static StringRef instructionIn(StringRef Statement) {
  for (;;) {
    auto [Word, Rest] = getToken(Statement);
    size_t Colon = Word.rfind(':');
    if (Colon != StringRef::npos)
      Statement = Statement.ltrim().drop_front(Colon + 1);
    else if (is_contained({"notrack", "bnd", "rep", "repz", "lock"}, Word))
      Statement = Rest;
    else
      return Statement.trim();
  }
}

std::optional<std::string> findGapInAssembly(const Policy &P, StringRef Text) {
  SmallVector<StringRef> Statements;
  // "$(" opens a choice between AT&T and Intel syntax, not an address.
  std::string Lower = join(split(Text.lower(), "$("), "");
  SplitString(Lower, Statements, "\n;");
  bool FencesAll = P.SESES.Level == SESESLevel::Full;
  unsigned Accesses = 0;
  for (StringRef Statement : Statements) {
    StringRef Instruction = instructionIn(Statement.split('#').first);
    auto [Mnemonic, Operands] = getToken(Instruction);
    bool IsJumpOrCall =
        is_contained({"jmp", "jmpq", "call", "callq"}, Mnemonic);
    // AT&T marks an indirect target with '*'; Intel names memory or a register.
    bool IsIndirect =
        IsJumpOrCall &&
        (Operands.contains('*') || Operands.contains('[') ||
         Regex("^r([a-d]x|[sd]i|bp|[0-9]+)$").match(Operands.trim()));
    bool IsConditional = !IsJumpOrCall && (Mnemonic.starts_with("j") ||
                                           Mnemonic.starts_with("loop"));
    bool IsReturn = Mnemonic == "ret" || Mnemonic == "retq";
    // The fence in front covers one access, but not one that follows a load.
    if (!Mnemonic.starts_with("lea") && !Mnemonic.starts_with("."))
      Accesses += Operands.contains("(%") || Operands.contains("($") ||
                  Operands.contains('[');

    if ((IsIndirect && (P.Indirect.isOn() || P.SESES.isOn() || P.SLH.isOn())) ||
        (IsReturn && (P.CallDepth.isOn() || P.SESES.isOn())) ||
        (IsConditional && (P.SLH.isOn() || FencesAll)) ||
        (Accesses > 1 && FencesAll))
      return ("has a '" + Mnemonic +
              "' that is not hardened; write it in C, or protect it by hand")
          .str();
  }
  return std::nullopt;
}

} // namespace fenceline
