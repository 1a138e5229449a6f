// Resolves the target of a direct jump or call, through stubs and thunks.

#include "Audit/Code/Transfers.h"
#include "Audit/Code/Linux.h"
#include "Audit/Code/Thunks.h"

using namespace llvm;

namespace fenceline::audit {

bool leavesAt(const Program &P, const Function &F, uint64_t Address) {
  if (F.Extent.contains(Address))
    return false;
  uint32_t N = P.functionAround(Address);
  if (N == NoIndex)
    return P.File.importAt(Address).has_value();
  const Function &Other = P.Functions[N];
  if (Other.Purpose == Role::Part)
    return false;
  return Other.Extent.Start == Address ||
         (Other.Purpose != Role::Ordinary && F.Purpose != Role::Stub);
}

static std::optional<Thunk> thunkBehind(const Program &P,
                                        const Instruction &I) {
  if (std::optional<Thunk> OfLinux = linuxThunkAt(P, I.target()))
    return OfLinux;
  uint32_t Around = P.functionAround(I.target());
  if (Around == NoIndex ||
      (I.Callee != NoIndex && P.Functions[Around].Purpose == Role::Ordinary))
    return std::nullopt;
  return findThunk(P, I.target());
}

static void adoptOperand(const Program &P, Instruction &I, MemoryTarget From) {
  std::tie(I.Base, I.Index, I.Scale, I.Seg, I.Displacement) = From.fields();
  if (I.Base == RSP && I.isCall())
    I.Displacement -= 8;
  if (I.Base == RIP)
    I.Import = P.File.importBehind(I.Displacement).value_or(NoIndex);
  I.Reads = 0;
  I.Loads = true;
  I.Width = I.SourceWidth = I.AccessSize = 8;
}

static void resolveCallee(const Program &P, Instruction &I) {
  I.Import = P.File.importAt(I.target()).value_or(NoIndex);
  I.Callee = P.functionAt(I.target());
  std::optional<Thunk> T = thunkBehind(P, I);
  if (!T)
    return;
  if (T->Target == Mem && !T->Operand) {
    I.Import = P.File.importBehind(T->Slot).value_or(NoIndex);
    if (I.Import != NoIndex)
      I.Callee = NoIndex;
    return;
  }
  I.Transfer = I.Transfer == Control::Call ? Control::IndirectCall
                                           : Control::IndirectJump;
  I.Callee = I.Import = NoIndex;
  I.A = T->Target;
  I.Reads = setOf(I.A);
  I.Through = T->Through;
  I.EntersThunk = true;
  if (T->Operand)
    adoptOperand(P, I, *T->Operand);
}

Instruction tailCall(const Program &P, uint64_t From, uint64_t To) {
  Instruction I;
  I.Address = From;
  I.Immediate = To;
  I.A = Imm;
  I.Transfer = Control::TailCall;
  resolveCallee(P, I);
  if (I.Transfer == Control::IndirectJump)
    I.Transfer = Control::IndirectTailCall;
  return I;
}

bool fitsStub(const Program &P, const Instruction &I) {
  if (I.Transfer == Control::Branch)
    return false;
  // In lld's stub for an ifunc, the unused half may jump to address 0.
  if (I.isDirect()) {
    const Section *To = P.File.sectionAt(I.target());
    return !To || !To->IsCode || To->HoldsStubs;
  }
  if (I.Loads)
    return I.Base == RIP && P.File.isInGOT(I.Displacement) &&
           (I.isIndirect() || I.Operation == Op::Push ||
            (I.Operation == Op::Move && I.Result == R11));
  // Lazy binding pushes a number, and a retpoline stores its target.
  return !I.isIndirect() && !I.IsVariableTime &&
         !((I.allReads() | I.Writes) & ~setOf(RSP, R11)) &&
         (!I.Stores || I.Base == RSP);
}

void resolveTransfer(const Program &P, const Function &F, Instruction &I) {
  if (I.Transfer == Control::Jump && leavesAt(P, F, I.target())) {
    I.Transfer = Control::TailCall;
    resolveCallee(P, I);
  } else if (I.Transfer == Control::Call) {
    bool IsLocal = P.functionAt(I.target()) == NoIndex &&
                   (F.Extent.contains(I.target()) || F.Purpose == Role::Stub ||
                    P.File.Linux.isOutOfLine(I.target()));
    if (IsLocal && isTrap(P, I.end()) && !findThunk(P, I.target())) {
      I.Transfer = Control::Stuff;
      // GCC can write a retpoline in line.
      if (F.Purpose == Role::Ordinary && findThunk(P, I.Address)) {
        I.Transfer = Control::IndirectJump;
        I.A = findThunk(P, I.Address)->Target;
        I.Reads = setOf(I.A);
        I.Through = Protection::Retpoline;
        I.EntersThunk = true;
      }
    } else {
      resolveCallee(P, I);
      dropLinuxTracersCall(P, I);
    }
  } else if (I.isIndirect() && I.Base == RIP) {
    I.Import = P.File.importBehind(I.Displacement).value_or(NoIndex);
  }
}

} // namespace fenceline::audit
