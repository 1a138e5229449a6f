// A gate moves to another stack, which would lose the arguments that are on the
// old one. So each marked function is split in three, and the code generator
// deals with its signature as with any other:
//
//     R f(A a) {                       void f.task(Frame *p) {
//       Frame frame = {a};               p->result = f.vault(p->a);
//       run(f.task, &frame);           }
//       return frame.result;
//     }                                R f.vault(A a) { the user's code }
//
// A result that is returned in memory is built in the task's own frame, and
// copied out when it is finished.
//
// `run` is the one sequence that opens and closes the vault: see
// Runtime/vault/vault_gate.c.
//
// The audit proves that sequence once, and finds the gates among its callers.
// It blocks signals rather than diverting them, because the kernel writes a
// signal's registers to a stack before any handler could intervene.

#include "Passes/Vault/Gates.h"
#include "Passes/Vault/Facts.h"
#include "Passes/Vault/Statics.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace fenceline {

/// What the header gives a gate, so that it cannot be built without us.
static constexpr StringLiteral RefusedSection = ".bss.FENCELINE_VAULT";

static Function *addPart(Function &Gate, FunctionType *Type, StringRef Suffix) {
  Function *Part = Function::Create(Type, GlobalValue::InternalLinkage,
                                    Gate.getName() + Suffix);
  Gate.getParent()->getFunctionList().insertAfter(Gate.getIterator(), Part);
  return Part;
}

/// A variadic body takes its caller's va_list as one more argument.
static void copyListInPlaceOfStart(Function &Body) {
  Value *List = Body.getArg(Body.arg_size() - 1);
  for (Instruction &I : make_early_inc_range(instructions(Body)))
    if (auto *Start = dyn_cast<VAStartInst>(&I)) {
      IRBuilder<>(Start).CreateIntrinsic(Intrinsic::vacopy, {List->getType()},
                                         {Start->getArgList(), List});
      Start->eraseFromParent();
    }
}

static Function *moveBodyOut(Function &Gate) {
  SmallVector<Type *> Parameters(Gate.getFunctionType()->params());
  if (Gate.isVarArg())
    Parameters.push_back(PointerType::getUnqual(Gate.getContext()));
  Function *Body =
      addPart(Gate, FunctionType::get(Gate.getReturnType(), Parameters, false),
              ".vault");
  Body->setAttributes(Gate.getAttributes());
  Body->setCallingConv(Gate.getCallingConv());
  Body->splice(Body->end(), &Gate);
  for (auto [Old, New] : zip_first(Gate.args(), Body->args())) {
    Old.replaceAllUsesWith(&New);
    New.takeName(&Old);
  }
  if (Gate.isVarArg())
    copyListInPlaceOfStart(*Body);
  if (Gate.hasPersonalityFn())
    Body->setPersonalityFn(Gate.getPersonalityFn());
  Gate.setPersonalityFn(nullptr);
  Body->setSubprogram(Gate.getSubprogram());
  Gate.setSubprogram(nullptr);
  return Body;
}

/// The arguments, and then the result if there is one. What is passed in memory
/// is passed on by its address, and copied only behind the gate.
static StructType *frameFor(const Function &Body) {
  SmallVector<Type *> Fields(Body.getFunctionType()->params());
  if (!Body.getReturnType()->isVoidTy())
    Fields.push_back(Body.getReturnType());
  return StructType::get(Body.getContext(), Fields);
}

/// The optimiser may make any local into the result's slot, so the body is
/// given one inside the vault. It starts blank, or its padding would show what
/// the last gate left on the stack. The copy is volatile, to keep the two
/// apart.
static void keepResultInside(CallInst &Call, const Argument &Result) {
  IRBuilder<> B(&Call);
  Type *T = Result.getParamStructRetType();
  const DataLayout &Layout = Call.getDataLayout();
  Align Alignment = Result.getParamAlign().valueOrOne();
  AllocaInst *Inside = B.CreateAlloca(T);
  Inside->setAlignment(std::max(Inside->getAlign(), Alignment));
  uint64_t Size = Layout.getTypeAllocSize(T);
  B.CreateMemSet(Inside, B.getInt8(0), Size, Alignment);
  Value *Outside = Call.getArgOperand(Result.getArgNo());
  Call.setArgOperand(Result.getArgNo(), Inside);
  B.SetInsertPoint(Call.getParent());
  B.CreateMemCpy(Outside, Alignment, Inside, Alignment, Size, true);
}

static Function *writeTask(Function &Gate, Function &Body) {
  LLVMContext &C = Gate.getContext();
  IRBuilder<> B(C);
  Function *Task = addPart(
      Gate, FunctionType::get(B.getVoidTy(), {B.getPtrTy()}, false), ".task");
  // The string attributes hold the selection, and the CPU features that decide
  // how vectors are passed.
  for (Attribute A : Gate.getAttributes().getFnAttrs())
    if (A.isStringAttribute() || A.hasAttribute(Attribute::NoRedZone) ||
        A.hasAttribute(Attribute::FnRetThunkExtern))
      Task->addFnAttr(A);
  B.SetInsertPoint(BasicBlock::Create(C, "", Task));

  StructType *Frame = frameFor(Body);
  auto Field = [&](unsigned N) {
    return B.CreateStructGEP(Frame, Task->getArg(0), N);
  };
  SmallVector<Value *> Arguments;
  for (const Argument &A : Body.args())
    Arguments.push_back(B.CreateLoad(A.getType(), Field(A.getArgNo())));
  CallInst *Call = B.CreateCall(&Body, Arguments);
  Call->setCallingConv(Body.getCallingConv());
  Call->setAttributes(Body.getAttributes().removeFnAttributes(C));
  for (const Argument &A : Body.args())
    if (A.hasStructRetAttr())
      keepResultInside(*Call, A);
  if (!Call->getType()->isVoidTy())
    B.CreateStore(Call, Field(Arguments.size()));
  B.CreateRetVoid();
  return Task;
}

static FunctionCallee declareRun(Module &M) {
  Type *Pointer = PointerType::getUnqual(M.getContext());
  FunctionCallee Run =
      M.getOrInsertFunction((VaultPrefix + "run").str(),
                            Type::getVoidTy(M.getContext()), Pointer, Pointer);
  cast<Function>(Run.getCallee())->setVisibility(GlobalValue::HiddenVisibility);
  return Run;
}

static void writeWrapper(Function &Gate, Function &Body, Function &Task) {
  IRBuilder<> B(BasicBlock::Create(Gate.getContext(), "", &Gate));
  StructType *Type = frameFor(Body);
  Value *Frame = B.CreateAlloca(Type);
  SmallVector<Value *> Arguments(make_pointer_range(Gate.args()));
  if (Gate.isVarArg()) {
    constexpr unsigned WordsInList = 3;
    Value *List = B.CreateAlloca(ArrayType::get(B.getInt64Ty(), WordsInList));
    B.CreateIntrinsic(Intrinsic::vastart, {B.getPtrTy()}, {List});
    Arguments.push_back(List);
  }
  for (auto [N, Argument] : enumerate(Arguments))
    B.CreateStore(Argument, B.CreateStructGEP(Type, Frame, N));
  B.CreateCall(declareRun(*Gate.getParent()), {&Task, Frame});
  if (Gate.isVarArg())
    B.CreateIntrinsic(Intrinsic::vaend, {B.getPtrTy()}, {Arguments.back()});
  if (Gate.getReturnType()->isVoidTy())
    B.CreateRetVoid();
  else
    B.CreateRet(B.CreateLoad(Gate.getReturnType(),
                             B.CreateStructGEP(Type, Frame, Arguments.size())));
}

static StringRef findObstacle(const Function &F) {
  if (F.hasFnAttribute(Attribute::Naked))
    return "it is naked; call it from a gate";
  if (F.isPresplitCoroutine())
    return "a coroutine's frame would lie outside the vault; call a gate from "
           "it";
  if (F.getCallingConv() == CallingConv::X86_INTR ||
      F.hasFnAttribute(Attribute::ReturnsTwice))
    return "it does not return as other functions do";
  if (F.isVarArg() && any_of(F, [](const BasicBlock &Block) {
        return Block.getTerminatingMustTailCall();
      }))
    return "it passes its variable arguments on in a tail call";
  if (F.hasStructRetAttr() && !wasSeenByFrontend(*F.getParent()) &&
      !StringRef(F.getParent()->getSourceFileName()).ends_with(".c"))
    return "only its source can tell whether its result may be copied; compile "
           "that with fenceline-cc";
  return "";
}

void splitGate(Function &F) {
  // A debugger finds the user's code by its own frame. The wrapper has more
  // hardening than its callers, so it is not to be forced into them.
  F.removeFnAttr(Attribute::AlwaysInline);
  F.addFnAttr(Attribute::NoInline);
  F.removeFnAttr(Attribute::Memory);
  Function *Body = moveBodyOut(F);
  writeWrapper(F, *Body, *writeTask(F, *Body));
}

Error makeGates(Module &M, ArrayRef<Function *> Marked) {
  SmallVector<Function *> Gates;
  for (Function *F : Marked) {
    if (F->getSection().starts_with(RefusedSection))
      F->setSection("");
    if (!F->isDeclaration())
      Gates.push_back(F);
  }
  if (Error E = adoptVaultData(M, Gates))
    return E;
  for (Function *F : Gates) {
    if (StringRef Obstacle = findObstacle(*F); !Obstacle.empty())
      return createStringError("'" + demangle(F->getName()) +
                               "' cannot be a gate: " + Obstacle);
    splitGate(*F);
  }
  return hardenBehindGates(M, std::move(Gates));
}

} // namespace fenceline
