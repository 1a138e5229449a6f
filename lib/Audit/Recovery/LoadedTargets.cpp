// Follows each word of the GOT to the indirect transfers that use it.

#include "Audit/Recovery/LoadedTargets.h"
#include "Audit/Code/Solver.h"
#include <array>

using namespace llvm;

namespace fenceline::audit {

namespace {
struct Imports {
  std::array<uint32_t, FirstVector> In;

  Imports() { In.fill(NoIndex); }

  bool join(const Imports &Other) {
    bool Changed = false;
    for (auto [Mine, Theirs] : zip(In, Other.In))
      if (Mine != Theirs)
        Changed |= std::exchange(Mine, NoIndex) != NoIndex;
    return Changed;
  }

  void execute(const Image &File, const Instruction &I) {
    uint32_t Result = NoIndex;
    if (I.Width == 8 && I.Operation == Op::Move && I.A == Mem && I.Base == RIP)
      Result = File.importBehind(I.Displacement).value_or(NoIndex);
    else if (I.Width == 8 && isGeneral(I.A) &&
             (I.Operation == Op::Move || I.Operation == Op::Or))
      Result = In[I.A];
    forEachReg((I.isCall() ? ~CalleeSaved : I.Writes) & GeneralRegs,
               [&](Reg R) { In[R] = R == I.Result ? Result : NoIndex; });
  }
};
} // namespace

void nameLoadedTargets(const Program &P, Body &F) {
  auto UsesRegister = [](const Instruction &I) {
    return I.isIndirect() && isGeneral(I.A);
  };
  if (none_of(F.Code, UsesRegister))
    return;
  visitWithStates<Imports>(P.File, F,
                           [&](Instruction &I, const Imports &Known) {
                             if (UsesRegister(I))
                               I.Import = Known.In[I.A];
                           });
}

} // namespace fenceline::audit
