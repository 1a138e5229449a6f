// The ways into a PLT stub that are not calls, and that -fno-plt leaves open.
//
// In a program at a fixed address, the linker does not relocate read-only data
// at run time. If such data names an imported function, it gets the address of
// a stub, which then stands for that function everywhere. Vtables, constant
// tables and the personality routine in the unwind tables all do that.

#include "Passes/Indirect/Stubs.h"
#include "Internals/Personality.h"
#include "Policy/Attributes.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

void avoidPLT(Module &M) {
  if (M.getRtLibUseGOT())
    return;
  M.setRtLibUseGOT();
  for (Function &F : M)
    if (F.isDeclaration() && !F.isIntrinsic() && F.hasDefaultVisibility()) {
      F.addFnAttr(Attribute::NonLazyBind);
      F.setDSOLocal(false);
    }
}

bool mayBeStub(const GlobalValue &Global) {
  const GlobalObject *Object = Global.getAliaseeObject();
  return isa_and_nonnull<GlobalIFunc>(Object) ||
         (isa_and_nonnull<Function>(Object) && !Global.isDSOLocal());
}

static bool holdsStub(const Constant &Value,
                      SmallPtrSetImpl<const Constant *> &Seen) {
  if (const auto *Global = dyn_cast<GlobalValue>(&Value))
    return mayBeStub(*Global);
  return !isa<BlockAddress>(Value) && Seen.insert(&Value).second &&
         any_of(Value.operand_values(), [&Seen](const llvm::Value *Part) {
           return holdsStub(*cast<Constant>(Part), Seen);
         });
}

/// Freestanding code has no loader, and its linker script may have no place for
/// another section.
static bool mayImport(const Module &M, const TargetMachine &TM,
                      const Policy &P) {
  return !P.Kernel.isKernel() && TM.getCodeModel() != CodeModel::Kernel &&
         none_of(M, [](const Function &F) {
           return !F.isDeclaration() && F.hasFnAttribute("no-builtins");
         });
}

/// An instruction that holds an ifunc's address as a constant gets a stub's. An
/// empty `asm` forces the address into a register first, and that move is later
/// turned into a load from the GOT.
static void takeAddressInRegister(GlobalValue &Global) {
  Type *Pointer = Global.getType();
  InlineAsm *Copy = InlineAsm::get(FunctionType::get(Pointer, {Pointer}, false),
                                   "", "=r,0", /*hasSideEffects=*/false);
  DenseMap<Function *, Value *> Taken;
  for (Use &U : make_early_inc_range(Global.uses())) {
    auto *User = dyn_cast<Instruction>(U.getUser());
    auto *Call = dyn_cast_if_present<CallBase>(User);
    if (!User || (Call && (Call->isCallee(&U) || Call->isInlineAsm() ||
                           isa<IntrinsicInst>(Call))))
      continue;
    Value *&Address = Taken[User->getFunction()];
    if (!Address)
      Address = CallInst::Create(
          Copy, {&Global}, "",
          User->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    U.set(Address);
  }
}

void relocateFunctionTables(Module &M, const TargetMachine &TM) {
  if (TM.isPositionIndependent() || !M.getRtLibUseGOT())
    return;
  Policy P = policyOfFiles(M).value_or(Policy());
  if (!P.needsEveryIndirectBranch() || !mayImport(M, TM, P))
    return;
  for (GlobalValue &Global : concat<GlobalValue>(M.ifuncs(), M.aliases()))
    if (isa_and_nonnull<GlobalIFunc>(Global.getAliaseeObject()))
      takeAddressInRegister(Global);
  for (GlobalVariable &Table : M.globals()) {
    SmallPtrSet<const Constant *, 16> Seen;
    if (!Table.isConstant() || Table.isDeclarationForLinker() ||
        Table.hasSection() || Table.isThreadLocal() ||
        !holdsStub(*Table.getInitializer(), Seen))
      continue;
    // The loader makes this section read-only once it has filled it in.
    Table.setConstant(false);
    Table.setSection(TM.getDataSections()
                         ? (".data.rel.ro." + Table.getName()).str()
                         : ".data.rel.ro");
  }
}

void relocatePersonality(const Context &C) {
  const Function &F = C.MF.getFunction();
  const TargetMachine &TM = C.MF.getTarget();
  unsigned &Encoding = personalityEncodingOf(TM);
  // It is set once for the module, which mayImport() has to read in full.
  if (TM.isPositionIndependent() || !F.hasPersonalityFn() ||
      (Encoding & dwarf::DW_EH_PE_indirect) ||
      !mayImport(*F.getParent(), TM, C.P))
    return;
  // As in position-independent code: through a word of writable data.
  Encoding = dwarf::DW_EH_PE_indirect | dwarf::DW_EH_PE_pcrel |
             (TM.getCodeModel() == CodeModel::Large ? dwarf::DW_EH_PE_sdata8
                                                    : dwarf::DW_EH_PE_sdata4);
}

} // namespace fenceline
