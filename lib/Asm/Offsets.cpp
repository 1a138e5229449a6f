// The assembler gives a jump its short form if the target is near enough. That
// is certain if it holds when everything in between is as long as it can be, or
// fails when everything is as short.

#include "Asm/Offsets.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCValue.h"

using namespace llvm;

namespace fenceline::assembly {

/// Stands for the size of what could be of any size.
static constexpr int64_t Unbounded = 1 << 20;

static bool isRelaxed(const Statement &S) {
  return S.LastOperand != 0 && (S.Facts.Kind == Transfer::Jump ||
                                S.Facts.Kind == Transfer::ConditionalJump);
}

static int64_t longSizeOf(const Statement &S) {
  return S.Size + (S.Facts.Kind == Transfer::Jump ? 3 : 4);
}

Offsets::Offsets(const Listing &L, ArrayRef<Statement *> Section)
    : L(L), Section(Section), Starts(1) {
  for (auto [N, S] : enumerate(Section)) {
    if (S->What == Kind::Label)
      Labels[S->Subject] = N;
    Bounds Size = {S->Size, S->Size};
    if (isRelaxed(*S))
      Size.Most = longSizeOf(*S);
    else if (S->Pads == Pad::ToAlignment)
      Size = {0, S->Size - 1};
    else if (S->Pads != Pad::Fixed || S->What == Kind::Blob)
      Size = {0, Unbounded};
    Starts.push_back(
        {Starts.back().Least + Size.Least, Starts.back().Most + Size.Most});
  }
}

Offsets::Bounds Offsets::sizeOf(size_t N) const {
  const Statement &S = *Section[N];
  if (!isRelaxed(S))
    return {Starts[N + 1].Least - Starts[N].Least,
            Starts[N + 1].Most - Starts[N].Most};
  int64_t Long = longSizeOf(S);
  auto Target = Labels.find(S.Target);
  if (Target == Labels.end())
    return {L.From.Within == Scope::File || L.isVisible(S.Target) ? Long
                                                                  : S.Size,
            Long};
  auto [Low, High] = std::minmax({N + 1, Target->second});
  if (Starts[High].Least - Starts[Low].Least > 128)
    return {Long, Long};
  // Assemblers differ on a jump to a symbol that the loader may replace.
  bool IsShort = Starts[High].Most - Starts[Low].Most <= 127 &&
                 !L.factsOf(S.Target).IsGlobal;
  return {S.Size, IsShort ? S.Size : Long};
}

/// What the address of statement \p N is known to be a multiple of.
uint64_t Offsets::alignmentOf(size_t N) const {
  uint64_t Alignment = 1;
  for (const Statement *S : reverse(Section.take_front(N))) {
    if (S->Pads == Pad::ToAlignment)
      Alignment = std::max<uint64_t>(Alignment, S->Size);
    else if (S->What != Kind::Label && S->What != Kind::Directive)
      return Alignment;
  }
  bool StartsSection =
      L.From.Within == Scope::File || L.From.Within == Scope::Module;
  return StartsSection ? Unbounded : Alignment;
}

std::vector<int64_t> Offsets::from(size_t First, size_t End) const {
  uint64_t Alignment = alignmentOf(First);
  std::vector<int64_t> Found = {0};
  auto OffsetOf = [&](const MCSymbol *Symbol) -> std::optional<int64_t> {
    if (!Symbol)
      return 0;
    size_t N = L.factsOf(Symbol).IsHere ? Found.size() - 1
                                        : Labels.lookup_or(Symbol, End) - First;
    return N < Found.size() ? std::optional(Found[N]) : std::nullopt;
  };
  // By how much the last offset may be too small, after a jump that could have
  // either size. A later alignment may absorb that. Until one does, only the
  // first Sure offsets are certain.
  int64_t Slack = 0;
  size_t Sure = 1;
  for (size_t N = First; N + 1 < End; ++N) {
    const Statement &S = *Section[N];
    int64_t At = Found.back();
    if (Slack && S.What != Kind::Directive && S.What != Kind::Padding)
      break;
    if (S.Pads == Pad::ToAlignment && uint64_t(S.Size) <= Alignment) {
      Found.push_back(alignTo(At, S.Size));
      Slack = alignTo(At + Slack, S.Size) - Found.back();
    } else if (MCValue Value;
               S.Pads == Pad::ToAddress || S.Pads == Pad::ByCount) {
      if (!S.Values[0]->evaluateAsRelocatable(Value, nullptr) ||
          !Value.getAddSym() || !OffsetOf(Value.getAddSym()) ||
          !OffsetOf(Value.getSubSym()) ||
          (Slack && (S.Pads == Pad::ByCount || Value.getSubSym() ||
                     L.factsOf(Value.getAddSym()).IsHere)))
        break;
      Slack = 0;
      Found.push_back((S.Pads == Pad::ByCount ? At : 0) + Value.getConstant() +
                      *OffsetOf(Value.getAddSym()) -
                      *OffsetOf(Value.getSubSym()));
    } else if (Bounds Size = sizeOf(N);
               Size.Least == Size.Most || isRelaxed(S)) {
      Found.push_back(At + Size.Least);
      Slack += Size.Most - Size.Least;
    } else {
      break;
    }
    if (!Slack)
      Sure = Found.size();
  }
  Found.resize(Sure);
  return Found;
}

} // namespace fenceline::assembly
