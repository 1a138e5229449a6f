// A distance in the code may no longer fit the byte or two that hold it, and
// LLVM's assembler then drops the upper bits in silence. An unwind table that
// is written by hand gets a wider form. Anything else gets a check:
//
//     .byte 2, 2f - 1f      becomes     .byte 4; .long 2f - 1f
//     .byte 2f - 1f         gains       .skip (2f - 1f) > 255 | ...
//
// True is -1 to an assembler, and it refuses to skip that many bytes.

#include "Asm/Layout.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace fenceline::assembly {

static constexpr char AdvanceByByte = 2, AdvanceByLong = 4;

static SmallVector<StringRef> operandsOf(const Statement &S) {
  SmallVector<StringRef> Operands;
  StringRef(S.Text).drop_front(S.Directive.size()).split(Operands, ',');
  return Operands;
}

static bool measuresCode(const Listing &L, const Statement &S) {
  return S.What == Kind::Numbers && !S.IsLeftAlone && S.Directive != ".fill" &&
         !S.Directive.empty() && count_if(S.Uses, [&L](const MCSymbol *Symbol) {
                                   return L.factsOf(Symbol).IsDefined;
                                 }) >= 2;
}

/// Whether the entries of an unwind table give their lengths as distances
/// between labels, so that an entry may grow.
static bool measuresItself(const Listing &L, unsigned Section) {
  DenseSet<const MCSymbol *> Own;
  for (const Statement &S : L.Statements)
    if (S.What == Kind::Label && S.Section == Section)
      Own.insert(S.Subject);
  return any_of(L.Statements, [&Own](const Statement &S) {
    return S.Uses.size() == 2 && Own.contains(S.Uses[0]) &&
           Own.contains(S.Uses[1]);
  });
}

static bool extendsSign(const Listing &L, size_t Width) {
  return any_of(L.Statements, [&](const Statement &S) {
    StringRef Name = L.MC.MII->getName(S.Inst.getOpcode());
    return Name.starts_with("MOVSX") &&
           Name.ends_with(Width == 1 ? "rm8" : "rm16");
  });
}

void guardNarrowDistances(Listing &L) {
  DenseMap<unsigned, bool> MayWiden;
  const std::array<bool, 2> IsSigned = {extendsSign(L, 1), extendsSign(L, 2)};
  for (Statement &S : L.Statements) {
    if (!measuresCode(L, S))
      continue;
    SmallVector<StringRef> Operands = operandsOf(S);
    size_t Width = S.Bytes.size() / Operands.size();
    if (Width != 1 && Width != 2)
      continue;
    if (L.Sections[S.Section].Name == ".eh_frame" && Width == 1 &&
        Operands.size() == 2 && S.Bytes[0] == AdvanceByByte) {
      auto [Known, IsNew] = MayWiden.try_emplace(S.Section);
      if (IsNew)
        Known->second = measuresItself(L, S.Section);
      if (Known->second) {
        S.Text =
            formatv(".byte {0}; .long {1}", +AdvanceByLong, Operands[1]).str();
        continue;
      }
    }
    unsigned Bits = 8 * Width;
    S.After += "; .pushsection .fenceline_checks, \"e\"";
    for (auto [N, Operand] : enumerate(Operands))
      if (S.Bytes[N * Width] != S.OtherBytes[N * Width])
        S.After += formatv("; .skip (({0}) > {1}) | (({0}) < {2})", Operand,
                           maxUIntN(Bits - IsSigned[Width - 1]), minIntN(Bits));
    S.After += "; .popsection";
  }
}

} // namespace fenceline::assembly
