// What SLH does differently in Linux. Above all, the check at a return site
// needs no fence to fall back on.
//
// Linux has no red zone, so an interrupt may overwrite the address that `ret`
// has just popped. But what it leaves in that word is never negative: the CPU
// pushes %ss there, extended with zeros, and an optimised kprobe the flags.
// Every return address in Linux is negative. So a path is wrong exactly if the
// word is negative and not the site's own address:
//
//     callq   f
//   .Lsite:
//     leaq    .Lsite(%rip), %r10
//     subq    -8(%rsp), %r10          # zero if it is the site's own
//     cmovneq -8(%rsp), %r10
//     sarq    $63, %r10
//
// This needs nothing of the callee. It does need every arrival to be by `ret`,
// which Linux keeps to, tracers included, because IBT allows no jump to a
// return site.
//
// It rests on these, where the files are in arch/x86:
// - An interrupt leaves the word alone, or puts %ss there: Intel's manual,
//   volume 3, "Exception and Interrupt Handling in 64-bit Mode". With FRED,
//   Linux has the CPU skip 64 bytes.
// - An optimised kprobe leaves the flags there: kernel/kprobes/opt.c.
// - Tracers and return thunks come back by a `ret` that pops the true address:
//   kernel/rethook.c, kernel/ftrace_64.S.
// - A call through a retpoline may be patched to end up to three bytes earlier,
//   which the check allows for: kernel/alternative.c.
// - Only static calls and sanitizers' calls may be patched away, so the word is
//   cleared before those: kernel/static_call.c, and objtool.

#include "Passes/SLH/SLH.h"

using namespace llvm;

namespace fenceline {

/// Linux patches a static call into a nop while it has no target, and objtool
/// removes the calls that sanitizers make from code that must not be traced.
static bool mayBeRemoved(const MachineInstr &Call) {
  const MachineOperand &Callee = Call.getOperand(0);
  return Callee.isGlobal() &&
         any_of(std::array{"__SCT__", "__sanitizer_cov_", "__tsan_"},
                [&Callee](StringRef Prefix) {
                  return Callee.getGlobal()->getName().starts_with(Prefix);
                });
}

/// Under IBT, objtool lets only a function itself take an address within it. A
/// weak one that the linker has replaced stays in the text, as no function.
static bool mayTakeOwnAddresses(const Function &F) {
  return !F.isWeakForLinker() ||
         !F.getParent()->getModuleFlag("cf-protection-branch");
}

bool slh::objtoolReadsJumpTables(const Context &C) {
  return C.P.Kernel.IsLinux;
}

void slh::checkReturnInLinux(const Context &C, MachineInstr &Call,
                             RegisterSet) {
  const Target &X = C.X;
  if (!mayTakeOwnAddresses(C.MF.getFunction()))
    return fenceAndReset(C, Builder::after(X, Call), {});
  MCRegister State = C.State.SLHState;
  Address Popped = {X.Reg.RSP, MachineOperand::CreateImm(-8)};
  // With no call, the word would still hold what an earlier one left.
  if (mayBeRemoved(Call))
    addAddress(Builder::before(X, Call).emit(X.Op.MOV64mi32), Popped).addImm(0);

  Builder B = Builder::after(X, Call);
  B.loadAddress(State, returnSiteOf(C, Call));
  addAddress(B.emit(X.Op.SUB64rm, State).addReg(State), Popped);
  // On a CPU that needs no retpoline, Linux puts `call *%r11` in the place of a
  // thunk's call. That ends up to three bytes earlier, where no other call can.
  if (usesStockThunk(C, Call))
    B.emit(X.Op.SHR64ri, State).addReg(State).addImm(2);
  addAddress(B.emit(X.Op.CMOV64rm, State).addReg(State), Popped)
      .addImm(uint8_t(Condition::NotEqual));
  spreadSignBit(C, B);
  testKernelStack(C, B, X.Reg.R11);
  poisonIf(C, B, Condition::Overflow);
  maskFramePointers(C, B);
}

} // namespace fenceline
