// The compiler cannot tell a function of another file from an import. So the
// caller loads its address as for a thunk, and calls a hidden symbol that is
// named after it. By default that leads on to the thunk. A hardened definition
// overrides it with a comparison and a direct jump:
//
//     movq  f@GOTPCREL(%rip), %r11       __fenceline_to_f:
//     callq __fenceline_to_f               leaq  .Lf(%rip), %r10
//                                          cmpq  %r10, %r11
//                                          je    .Lf
//                                          jmp   retpoline
//
// Either form goes to the address in %r11, so whatever the linker or the loader
// has bound to `f` is called, as under --wrap or LD_PRELOAD.
//
// Both files need the same kind of thunk, bits and levels, and none of `seses`,
// `kernel`, the register hop and the large code model. lld takes the override
// only if it reads the object that defines `f` before any that calls it. After
// LTO, calls within a program are direct anyway, unless it has -fPIC.

#include "Passes/Indirect/Shortcuts.h"
#include "Analysis/Liveness.h"
#include "Passes/Common/Callees.h"
#include "Passes/Indirect/Thunks.h"
#include "Passes/Passes.h"
#include "X86/Instructions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

/// In a group, so that a link which has two definitions of `f` still works, and
/// unique, for the reason in Asm/RuntimeText.cpp. lld does not prefer such a
/// symbol to a weak one, so there a default that comes first stays in use.
static constexpr const char *Definition = R"(
.set .L{0}, "{1}"
.section .text.{0},"axG",@progbits,{0},comdat
.globl {0}
.hidden {0}
.type .Lstart{0},@function
.balign 32
.Lstart{0}:
.type {0},%gnu_unique_object
.set {0}, .Lstart{0}
.cfi_startproc
leaq .L{0}(%rip), %r10
cmpq %r10, %r11
je .L{0}
jmp {2}
int3
.cfi_endproc
.size {0}, .-{0})";

/// One entry of the unwind table serves all of a file's defaults.
static constexpr const char *InDefaults =
    ".section .text.__fenceline_defaults,\"ax\",@progbits\n";

/// The default of a shortcut. {0} is the weak name that callers use. {1} is
/// local, and still names this code when a definition overrides {0}.
static constexpr const char *Default = R"(
.weak {0}
.hidden {0}
.type {0},@function
.type {1},@function
{1}:
{0}:
jmp {2}+{3}
int3
.size {0}, .-{0}
.size {1}, .-{1})";

static constexpr StringLiteral NeedsNoShortcut = "fenceline-no-shortcut";

/// SESES would need a fence inside. A kernel has no imports.
static bool usesShortcuts(const Policy &P) {
  return P.Indirect.isOn() && !P.SESES.isOn() && !P.Kernel.isKernel();
}

static bool usesShortcuts(const Context &C) {
  return usesShortcuts(C.P) &&
         is_contained({CodeModel::Small, CodeModel::Medium},
                      C.MF.getTarget().getCodeModel());
}

static bool belongsToLibrary(StringRef Name) {
  static const TargetLibraryInfoImpl Library(Triple("x86_64-linux-gnu"));
  LibFunc Known = {};
  return Library.getLibFunc(Name, Known) ||
         any_of(std::array{"__", "_Unwind_", "_ZSt", "_ZNSt", "_ZNKSt",
                           "pthread_"},
                [Name](StringRef Prefix) { return Name.starts_with(Prefix); });
}

/// The functions of the C and C++ libraries are not expected to have one.
static bool mayHaveShortcut(const Function &F) {
  // The name becomes part of other names, in assembly.
  auto IsNameCharacter = [](char C) {
    return isAlnum(C) || C == '_' || C == '.';
  };
  return F.hasName() && all_of(F.getName(), IsNameCharacter) &&
         !F.isIntrinsic() && !F.hasLocalLinkage() && !F.doesNotReturn() &&
         F.getName() != "main" &&
         is_contained({CallingConv::C, CallingConv::Fast},
                      F.getCallingConv()) &&
         !belongsToLibrary(F.getName());
}

/// A linker script may drop or move a section that the program names.
static bool offersShortcut(const Function &F, const Policy &P) {
  return usesShortcuts(P) && mayHaveShortcut(F) &&
         F.isStrongDefinitionForLinker() && !F.hasComdat() && !F.hasSection() &&
         !F.hasFnAttribute(NeedsNoShortcut);
}

/// The linker gives all callers one file's default. So the name spells out any
/// thunk but the usual randpoline, and no caller gets a weaker one than its
/// own.
static std::string shortcutTo(const Function &F, const Policy &P) {
  const RandpolinePolicy &Hops = P.Indirect.Randpoline;
  std::string Thunk;
  if (P.Indirect.Retpoline)
    Thunk = "ret_";
  else if (Hops.Bits != RandpolinePolicy::DefaultBits || Hops.Levels != 1)
    Thunk = utostr(Hops.Bits) + "x" + utostr(Hops.Levels) + "_";
  return "__fenceline_" + Thunk + "to_" + F.getName().str();
}

/// LLVM would keep the address of a function that is not bound lazily in a
/// register. Its calls go through the GOT all the same: see Expose.cpp.
void keepCalleesInSight(Module &M) {
  Policies Known;
  auto IsOurs = [&Known](const Use &U) {
    const auto *Call = dyn_cast<CallBase>(U.getUser());
    return !Call || !Call->isCallee(&U) ||
           usesShortcuts(Known.of(*Call->getFunction()));
  };
  if (M.getRtLibUseGOT())
    for (Function &F : M)
      if (mayHaveShortcut(F) && !F.hasFnAttribute(Attribute::ReturnsTwice) &&
          all_of(F.uses(), IsOurs))
        F.removeFnAttr(Attribute::NonLazyBind);
}

void dropNeedlessShortcuts(Module &M) {
  // Code for a shared library goes through the GOT whatever the linker knows.
  if (M.getPICLevel() != PICLevel::NotPIC &&
      M.getPIELevel() == PIELevel::Default)
    return;
  for (Function &F : M)
    if (F.isDSOLocal() && !F.isDeclaration())
      F.addFnAttr(NeedsNoShortcut);
}

void offerShortcut(const Context &C) {
  Function &F = C.MF.getFunction();
  if (usesShortcuts(C) && offersShortcut(F, C.P))
    C.Runtime.emit(*F.getParent(),
                   formatv(Definition, shortcutTo(F, C.P), F.getName(),
                           requireSharedRetpoline(C))
                       .str());
}

/// The function whose entry in the GOT was loaded for \p Branch.
static const Function *findCallee(const Context &C,
                                  const MachineInstr &Branch) {
  const Target &X = C.X;
  for (const MachineInstr *MI = Branch.getPrevNode(); MI && !MI->isCall();
       MI = MI->getPrevNode()) {
    // SLH's mask changes nothing on the right path.
    if (!(effectsOf(X, *MI).Writes & X.setOf(X.Reg.R11)) ||
        MI->getOpcode() == X.Op.OR64rr)
      continue;
    std::optional<Address> Slot = addressOf(X, *MI);
    if (!Slot || !Slot->Displacement.isGlobal() || !isGOTEntry(C.MF, *Slot))
      break;
    return dyn_cast<Function>(Slot->Displacement.getGlobal());
  }
  return nullptr;
}

static void requireDefault(const Context &C, const std::string &Name,
                           const MachineOperand &Thunk) {
  Module &M = *C.MF.getFunction().getParent();
  std::string Section = InDefaults;
  if (C.Runtime.isFirst(Section)) {
    C.Runtime.emit(M, Section + ".cfi_startproc");
    C.Runtime.emitLast(M, Section + ".cfi_endproc");
  }
  if (C.Runtime.isFirst(Name))
    C.Runtime.emit(M, Section +
                          formatv(Default, Name, "__fenceline_default" + Name,
                                  Thunk.getSymbolName(), Thunk.getOffset())
                              .str());
}

MachineOperand preferShortcut(const Context &C, const MachineInstr &Branch,
                              const MachineOperand &Thunk) {
  const Target &X = C.X;
  RegisterEffects Effects = effectsOf(X, Branch);
  if (!usesShortcuts(C) || isNoTrack(X, Branch) ||
      Branch.getOperand(0).getReg() != X.Reg.R11 ||
      !(Effects.Replaces - Effects.Reads).contains(X.setOf(X.Reg.R10)))
    return Thunk;
  const Function *Callee = findCallee(C, Branch);
  if (!Callee || !mayHaveShortcut(*Callee))
    return Thunk;
  std::string Name = shortcutTo(*Callee, C.P);
  if (Callee->isDeclarationForLinker())
    requireDefault(C, Name, Thunk);
  else if (Policy Theirs = policyOf(*Callee);
           !offersShortcut(*Callee, Theirs) ||
           shortcutTo(*Callee, Theirs) != Name)
    return Thunk;
  return C.symbol(Name);
}

} // namespace fenceline
