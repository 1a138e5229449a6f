// The sequences that find a thread-local variable hold an indirect call, and
// linkers insist on their exact bytes so that they can rewrite them. Only the
// `lea` of a TLS descriptor is rewritten on its own. It then gives the
// variable's offset, which is never positive, in place of the descriptor's
// address. So the sign says which function to call, and the call is ours:
//
//     leaq  x@tlsdesc(%rip), %rax      leaq   x@tlsdesc(%rip), %rax
//     callq *x@tlscall(%rax)           leaq   identity(%rip), %rcx
//                                      testq  %rax, %rax
//                                      cmovgq %rax, %rcx
//                                      callq  *(%rcx)
//
// Calls to __tls_get_addr become the same, plus the thread pointer.

#include "Passes/Indirect/ThreadLocal.h"
#include "Passes/AssemblyText.h"
#include "Passes/Indirect/Thunks.h"
#include "X86/Builder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

static constexpr auto Greater = Condition(15);

/// The symbol whose descriptor \p Access needs, as assembly spells it.
static std::string variableOf(const Context &C, const MachineInstr &Access) {
  MachineOperand Variable = Address::read(Access, 0).Displacement;
  if (Access.getOpcode() == C.X.Op.TLS_base_addr64 || !Variable.isGlobal())
    return "_TLS_MODULE_BASE_";
  return spellSymbol(C.MF.getTarget(), *Variable.getGlobal());
}

/// No operand flag stands for @tlsdesc, so this has to be inline assembly.
static void loadDescriptor(const Context &C, const Builder &B,
                           const MachineInstr &Access) {
  std::string Text =
      asInlineAssembly("leaq " + variableOf(C, Access) + "@tlsdesc(%rip), %rax",
                       printsIntelSyntax(C.MF.getTarget()));
  B.emit(TargetOpcode::INLINEASM)
      .addExternalSymbol(C.MF.createExternalSymbolName(Text))
      .addImm(0)
      .addImm(InlineAsm::Flag(InlineAsm::Kind::RegDef, 1))
      .addReg(C.X.Reg.RAX, RegState::ImplicitDefine);
}

void exposeThreadLocalCall(const Context &C, MachineInstr &Access) {
  const Target &X = C.X;
  bool GivesAddress = Access.getOpcode() != X.Op.TLS_desc64;
  // Without -fno-plt, __tls_get_addr is called like any other import.
  if (GivesAddress && !C.MF.getFunction().getParent()->getRtLibUseGOT())
    return;

  // LLVM has already set up a call frame around the access.
  Builder B = Builder::before(X, Access);
  loadDescriptor(C, B, Access);
  B.loadAddress(X.Reg.RCX, {X.Reg.RIP, C.symbol(requireIdentityDescriptor(C))});
  B.emit(X.Op.TEST64rr).addReg(X.Reg.RAX).addReg(X.Reg.RAX);
  B.moveIf(Greater, X.Reg.RCX, X.Reg.RAX);
  // A descriptor's function should keep all registers, but glibc's has lost
  // vector registers when it allocates. Assume no more than of any C function.
  addAddress(B.emit(X.Op.CALL64m), {X.Reg.RCX})
      .addRegMask(C.MF.getSubtarget().getRegisterInfo()->getCallPreservedMask(
          C.MF, CallingConv::C))
      .addReg(X.Reg.RAX, RegState::Implicit)
      .addReg(X.Reg.RAX, RegState::ImplicitDefine);
  if (GivesAddress) {
    Address ThreadPointer;
    ThreadPointer.Segment = X.Reg.FS;
    addAddress(B.emit(X.Op.ADD64rm, X.Reg.RAX).addReg(X.Reg.RAX),
               ThreadPointer);
  }
  Access.eraseFromParent();
}

} // namespace fenceline
