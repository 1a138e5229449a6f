// Reads the marks on handlers, and refuses what no stub can make safe.

#include "Passes/KernelEntry/Handlers.h"
#include "Internals/Releases.h"
#include "X86/Instructions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

static constexpr HandlerKind Kinds[] = {
    {"syscall", "kernel_syscall_stub.s", false, false},
    {"interrupt", "kernel_interrupt_stub.s", false, false},
    {"exception-with-code", "kernel_interrupt_stub.s", true, false},
    {"nmi", "kernel_nmi_stub.s", false, true},
    {"double-fault", "kernel_nmi_stub.s", true, true}};

SmallVector<const HandlerKind *, 1> marksOf(const Function &F) {
  SmallVector<const HandlerKind *, 1> Marks;
  // An annotation is a constant that holds the function and then the text.
  for (const User *U : F.users()) {
    StringRef Text;
    if (!isa<ConstantStruct>(U) || U->getNumOperands() < 2 ||
        !getConstantStringInfo(U->getOperand(1), Text) ||
        !Text.consume_front("fenceline-handler="))
      continue;
    for (const HandlerKind &Kind : Kinds)
      if (Kind.Name == Text && !is_contained(Marks, &Kind))
        Marks.push_back(&Kind);
  }
  return Marks;
}

SmallVector<StringRef> runtimeCallsIn(const Context &C) {
  SmallVector<StringRef> Names;
  for (const Instruction &I : instructions(C.MF.getFunction()))
    for (const Value *Operand : I.operand_values())
      if (const auto *F = dyn_cast<Function>(Operand))
        if (StringRef Name = GlobalValue::dropLLVMManglingEscape(F->getName());
            Name.consume_front("__fenceline_kernel_"))
          Names.push_back(Name);
  return Names;
}

static bool hasHandlerType(const Function &F) {
  return F.getReturnType()->isVoidTy() && !F.isVarArg() && F.arg_size() == 1 &&
         F.getArg(0)->getType()->isPointerTy() &&
         !F.getArg(0)->hasPassPointeeByValueCopyAttr() && !F.hasStructRetAttr();
}

/// The name goes into assembly as it is.
static bool hasSimpleName(const Function &F) {
  return F.hasName() && !isDigit(F.getName().front()) &&
         all_of(F.getName(),
                [](char C) { return isAlnum(C) || C == '_' || C == '.'; });
}

/// The run-time's functions that assume a completed entry.
static bool changesNextExit(StringRef Name) {
  return is_contained({"enter_user", "switch_space", "invalidate"}, Name);
}

static bool mayUseVectorRegisters(const MachineFunction &MF) {
  return hasFeature(MF, "+sse") || hasFeature(MF, "+mmx");
}

static std::string findObjection(const Context &C,
                                 ArrayRef<const HandlerKind *> Marks) {
  const Function &F = C.MF.getFunction();
  if (!C.P.Kernel.MakesEntries)
    return "it gets its entry code from 'kernel-entry'; select that";
  if (Marks.size() != 1)
    return "it has two different marks; write one function for each";
  if (!hasHandlerType(F))
    return "its type must be 'void (struct fenceline_frame *)'";
  if (F.getCallingConv() != CallingConv::C &&
      F.getCallingConv() != CallingConv::X86_64_SysV)
    return "its stub calls it as an ordinary function; drop its calling "
           "convention";
  if (C.isNaked())
    return "it has to return to its stub; drop 'naked'";
  if (!hasSimpleName(F))
    return "its symbol may have only letters, digits, '_' and '.'; rename it";
  if (!F.hasFnAttribute(Attribute::NoRedZone))
    return "an interrupt overwrites the red zone; build with -mno-red-zone";
  if (mayUseVectorRegisters(C.MF))
    return "its stub saves no vector registers; build with -mgeneral-regs-only";
  if (hasFeature(C.MF, "+egpr"))
    return "its stub does not save %r16 to %r31; build with "
           "-mno-apx-features=egpr";
  if (Marks[0]->IsCritical)
    for (StringRef Name : runtimeCallsIn(C))
      if (changesNextExit(Name))
        return ("it may have interrupted a switch, so it cannot call "
                "'fenceline_kernel_" +
                Name + "'; leave that to an ordinary interrupt")
            .str();
  return "";
}

bool checkHandler(const Context &C, ArrayRef<const HandlerKind *> Marks) {
  std::string Objection = findObjection(C, Marks);
  if (!Objection.empty())
    C.error(nullptr, "cannot make this handler safe: " + Objection);
  return Objection.empty();
}

/// The first word of \p Text that names a way out of the kernel, or swapgs.
static std::string findSwitchIn(StringRef Text) {
  static constexpr StringLiteral Mnemonics[] = {"iret", "sysret", "sysexit",
                                                "swapgs", "eretu"};
  SmallVector<StringRef> Lines, Words;
  SplitString(Text, Lines, "\n");
  for (StringRef Line : Lines)
    SplitString(Line.split('#').first, Words, " \t\r;$(|)");
  for (StringRef Word : Words) {
    std::string Lower = Word.substr(Word.rfind(':') + 1).lower();
    for (StringRef Mnemonic : Mnemonics)
      if (StringRef Rest = Lower; Rest.consume_front(Mnemonic) &&
                                  is_contained({"", "q", "l", "d", "w"}, Rest))
        return Lower;
  }
  return "";
}

static std::string complaintAbout(StringRef Mnemonic) {
  return ("assembly has its own '" + Mnemonic +
          "', outside the switch; return from the handler, or call "
          "fenceline_kernel_enter_user()")
      .str();
}

Error refuseOwnSwitches(const Module &M, const Policy &P) {
  std::string Found =
      P.Kernel.MakesEntries ? findSwitchIn(fileScopeAssembly(M)) : "";
  return Found.empty()
             ? Error::success()
             : createStringError("file-scope " + complaintAbout(Found));
}

void refuseOwnSwitches(const Context &C) {
  if (C.MF.getFunction().getCallingConv() == CallingConv::X86_INTR)
    C.error(nullptr, "the 'interrupt' attribute returns without unmapping the "
                     "kernel; use FENCELINE_INTERRUPT");
  for (const MachineBasicBlock &Block : C.MF)
    for (const MachineInstr &MI : Block) {
      if (!MI.isInlineAsm())
        continue;
      std::string Found = findSwitchIn(
          MI.getOperand(InlineAsm::MIOp_AsmString).getSymbolName());
      if (!Found.empty())
        C.error(&MI, "inline " + complaintAbout(Found));
    }
}

} // namespace fenceline
