// Follows an index back through copies, to a mask or an unsigned comparison.

#include "Audit/Recovery/IndexBounds.h"
#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace fenceline::audit {

/// How many instructions may lie between a check and the use of the index.
static constexpr unsigned MostSteps = 64;
static constexpr uint8_t IfBelowOrEqual = 6;

IndexBounds::IndexBounds(const Body &F)
    : F(F), Arrivals(F.Blocks.size()), BlockOf(F.Code.size()) {
  for (auto [N, B] : enumerate(F.Blocks)) {
    std::fill(BlockOf.begin() + B.First, BlockOf.begin() + B.End, N);
    for (Edge E : B.Successors)
      Arrivals[E.To] = {uint32_t(N), E.Kind, Arrivals[E.To].Count + 1};
  }
  // These are also entered from out of sight.
  Arrivals[0].Count = 0;
  for (uint32_t Orphan : F.Orphans)
    Arrivals[Orphan].Count = 0;
}

static bool hasSmallImmediate(const Instruction &I) {
  return I.B == Imm && isUInt<31>(I.Immediate);
}

namespace {
/// The low bytes of a register, which hold all of the index.
struct Holder {
  Reg Register;
  /// No table has 2^32 entries, so the upper half never matters.
  uint8_t Width = 4;

  /// Moves to before \p I, which writes the register. False if it is no copy.
  bool stepBackOver(const Instruction &I) {
    if (!isGeneral(I.A) || I.Width < Width ||
        !is_contained({Op::Move, Op::ZeroExtend}, I.Operation))
      return false;
    Register = I.A;
    if (I.Operation == Op::ZeroExtend)
      Width = std::min(Width, I.SourceWidth);
    return true;
  }
};
} // namespace

/// The bound that \p Condition gives \p Index at the end of \p Code.
static std::optional<uint32_t> boundAfter(ArrayRef<Instruction> Code,
                                          uint8_t Condition, Holder Index) {
  if (Condition != IfCarry && Condition != IfBelowOrEqual)
    return std::nullopt;
  for (const Instruction &I : reverse(Code)) {
    if (I.Writes & FlagRegs) {
      bool IsCheck = I.Operation == Op::Subtract && I.A == Index.Register &&
                     I.Result != I.A && I.Width >= Index.Width &&
                     hasSmallImmediate(I);
      return IsCheck
                 ? std::optional<uint32_t>(I.Immediate - (Condition == IfCarry))
                 : std::nullopt;
    }
    if (I.isCall() ||
        ((I.Writes & setOf(Index.Register)) && !Index.stepBackOver(I)))
      break;
  }
  return std::nullopt;
}

std::optional<uint32_t> IndexBounds::find(const Instruction &Use) const {
  Holder Index = {Use.Index};
  uint32_t At = F.indexOf(Use);
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    if (At == F.Blocks[BlockOf[At]].First) {
      Arrival Only = Arrivals[BlockOf[At]];
      if (Only.Count != 1)
        break;
      ArrayRef<Instruction> Code = F.codeOf(F.Blocks[Only.From]);
      if (Code.back().Transfer == Control::Branch)
        if (std::optional<uint32_t> Bound = boundAfter(
                Code, Code.back().Condition ^ (Only.Kind == EdgeKind::NotTaken),
                Index))
          return Bound;
      At = F.Blocks[Only.From].End;
    }
    const Instruction &I = F.Code[--At];
    if (I.isCall())
      break;
    if (!(I.Writes & setOf(Index.Register)))
      continue;
    if (I.Operation == Op::And && I.Width >= Index.Width &&
        hasSmallImmediate(I))
      return I.Immediate;
    if (!Index.stepBackOver(I))
      break;
  }
  return std::nullopt;
}

} // namespace fenceline::audit
