// lld chooses among COMDAT groups before LTO, and keeps all that come out of
// it. Code is generated for each file or partition apart, so each would bring a
// pad of its own. Bitcode therefore declares the groups beforehand:
//
//  1. The pad and the page of hops each get an empty, weak function of their
//     name, in a group of that name.
//  2. The linker chooses one definition, in bitcode or in an ordinary object.
//     LTO turns the others into declarations.
//  3. The module that still has the definition emits the real part, whether or
//     not it uses it. A module that has a declaration emits none.
//
// A module with neither emits what it needs, so no part can go missing.

#include "Passes/Indirect/Election.h"
#include "Passes/Common/Callees.h"
#include "Passes/Indirect/Thunks.h"
#include "Policy/Attributes.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace fenceline {

/// The attribute of a placeholder. Its value names the part of the randpoline
/// that the placeholder stands for.
static constexpr StringLiteral StandsFor = "fenceline-stands-for";

static void addPlaceholder(Module &M, StringRef Name, StringRef Selection) {
  if (M.getNamedValue(Name))
    return;
  LLVMContext &C = M.getContext();
  Function *F = Function::Create(FunctionType::get(Type::getVoidTy(C), false),
                                 GlobalValue::WeakAnyLinkage, Name, M);
  F->setVisibility(GlobalValue::HiddenVisibility);
  F->setComdat(M.getOrInsertComdat(Name));
  for (Attribute::AttrKind Kind : {Attribute::Naked, Attribute::NoInline,
                                   Attribute::NoUnwind, Attribute::NoCfCheck})
    F->addFnAttr(Kind);
  F->addFnAttr(StandsFor, Name);
  setSelection(*F, Selection);
  new UnreachableInst(C, BasicBlock::Create(C, "", F));
  appendToCompilerUsed(M, F);
}

void addPlaceholders(Module &M) {
  if (!M.getTargetTriple().isOSLinux())
    return;
  Policies Known;
  for (Function &F : M) {
    const IndirectPolicy &P = Known.of(F).Indirect;
    if (F.isDeclarationForLinker() || !P.usesRandpoline())
      continue;
    for (bool IsNoTrack : {false, true}) {
      // Under CET, a jump table's branch is exempt from tracking.
      if (IsNoTrack && !M.getModuleFlag("cf-protection-branch"))
        continue;
      PartNames Names = usualPartsOf(P.Randpoline, IsNoTrack);
      addPlaceholder(M, Names.Pad, selectionOf(F));
      if (P.Randpoline.Kind == Hop::Direct)
        addPlaceholder(M, Names.Hops, selectionOf(F));
    }
  }
}

void claimPlaceholders(Module &M) {
  for (Function &F : M)
    if (F.hasFnAttribute(StandsFor) && !F.isDeclarationForLinker()) {
      F.setName("__fenceline_placeholder");
      F.setComdat(nullptr);
      F.setLinkage(GlobalValue::PrivateLinkage);
    }
}

void replacePlaceholder(const Context &C) {
  StringRef Name =
      C.MF.getFunction().getFnAttribute(StandsFor).getValueAsString();
  if (Name.empty())
    return;
  for (bool IsNoTrack : {false, true}) {
    BranchShape Shape = {C.X.Reg.R11, /*IsJump=*/false, IsNoTrack};
    PartNames Names = usualPartsOf(C.P.Indirect.Randpoline, IsNoTrack);
    if (Name == Names.Pad)
      requirePad(C, Shape);
    else if (Name == Names.Hops)
      requireDirectHops(C, Shape);
  }
}

} // namespace fenceline
