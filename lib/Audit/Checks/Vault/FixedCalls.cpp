// Propagates constants, and the words of the GOT, through the registers.

#include "Audit/Checks/Vault/FixedCalls.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"
#include <array>

using namespace llvm;

namespace fenceline::audit {

using Number = std::optional<uint64_t>;

static Number sum(Number A, Number B) { return A && B ? *A + *B : Number(); }

namespace {
struct Numbers {
  std::array<Number, FirstVector> In = {};

  bool join(const Numbers &Other) {
    bool Changed = false;
    for (auto [Mine, Theirs] : zip(In, Other.In))
      if (Mine != Theirs)
        Changed |= std::exchange(Mine, std::nullopt).has_value();
    return Changed;
  }

  Number addressIn(const Instruction &I) const {
    auto Part = [this](Reg R) {
      return isGeneral(R) ? In[R] : R == RIP || R == NoReg ? 0 : Number();
    };
    if (I.Seg != Segment::None || (I.Index != NoReg && I.Scale != 1))
      return std::nullopt;
    return sum(sum(Part(I.Base), Part(I.Index)), I.Displacement);
  }

  Number operand(const Image &File, const Instruction &I, Reg R) const {
    if (R != Mem)
      return R == Imm ? I.Immediate : isGeneral(R) ? In[R] : Number();
    Number Place = addressIn(I);
    return Place && File.isInGOT(*Place) ? File.read(*Place, 8) : Number();
  }

  Number resultOf(const Image &File, const Instruction &I) const {
    if (I.Operation == Op::Move && I.A == Imm && I.Width == 4)
      return uint32_t(I.Immediate);
    if (I.Width != 8)
      return std::nullopt;
    if (I.Operation == Op::Lea)
      return addressIn(I);
    if (I.Operation == Op::Add)
      return sum(operand(File, I, I.A), operand(File, I, I.B));
    // SLH's mask, with the state in %r10, changes nothing on the right path.
    if (I.Operation == Op::Move || (I.Operation == Op::Or && I.B == R10))
      return operand(File, I, I.A);
    return std::nullopt;
  }

  /// A thunk that counts call depth may stand between a load and its call.
  void execute(const Program &P, const Instruction &I) {
    Number Result = resultOf(P.File, I);
    RegSet Written = I.isCall() ? clobbersOf(P, I) & ~CalleeSaved : I.Writes;
    forEachReg(Written & GeneralRegs,
               [&](Reg R) { In[R] = R == I.Result ? Result : Number(); });
  }
};
} // namespace

Body bodyWithFixedCalls(const Program &P, const Mentions &Mentioned,
                        uint32_t Function,
                        std::map<uint64_t, uint64_t> *FirstArguments) {
  Body F = P.bodyOf(Function);
  auto IsOpen = [](const Instruction &I) {
    return I.isIndirect() && I.Transfer != Control::IndirectJump &&
           I.Import == NoIndex;
  };
  if (none_of(F.Code, IsOpen))
    return F;
  visitWithStates<Numbers>(P, F, [&](Instruction &I, const Numbers &Known) {
    Number Target = IsOpen(I) ? Known.operand(P.File, I, I.A) : Number();
    if (Number Code = Target ? Mentioned.codeBehind(*Target, true) : Target) {
      I.Callee = P.functionAt(*Code);
      I.Import = P.File.importAt(*Code).value_or(NoIndex);
      if (FirstArguments && Known.In[RDI])
        (*FirstArguments)[I.Address] = *Known.In[RDI];
    }
  });
  return F;
}

} // namespace fenceline::audit
