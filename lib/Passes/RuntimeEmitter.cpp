// Module-level assembly is printed before any function is compiled, too early
// to know what will be needed. So the text travels as inline assembly in an
// empty function at the end of the module, which the pipeline reaches last.

#include "Passes/RuntimeEmitter.h"
#include "Passes/AssemblyText.h"
#include "Passes/Common/Host.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace fenceline {

/// Adds the function that carries the run-time's text, and returns its only
/// instruction.
static Instruction *appendCarrier(Module &M) {
  LLVMContext &C = M.getContext();
  Function *Carrier =
      Function::Create(FunctionType::get(Type::getVoidTy(C), false),
                       GlobalValue::PrivateLinkage, "__fenceline_runtime", M);
  Carrier->addFnAttr(Attribute::Naked);
  Carrier->addFnAttr(Attribute::NoUnwind);
  Carrier->addFnAttr(Attribute::NoInline);
  Carrier->addFnAttr(Attribute::OptimizeNone);
  return new UnreachableInst(C, BasicBlock::Create(C, "", Carrier));
}

void RuntimeEmitter::emit(Module &M, StringRef Assembly) {
  if (!End)
    End = appendCarrier(M);
  std::string Text =
      ".pushsection .text\n" +
      asInlineAssembly(adaptToHost(Assembly.str()), OutputIsIntel) +
      "\n.popsection";
  CallInst::Create(
      InlineAsm::get(End->getFunction()->getFunctionType(), Text, "", true), "",
      End->getIterator());
}

void RuntimeEmitter::emitLast(Module &M, StringRef Assembly) {
  emit(M, Assembly);
  End = End->getPrevNode();
}

void RuntimeEmitter::emitOnce(Module &M, StringRef Key,
                              function_ref<std::string()> Assembly) {
  if (isFirst(Key))
    emit(M, Assembly());
}

void RuntimeEmitter::require(Module &M, StringRef File,
                             ArrayRef<RuntimeParameter> Parameters) {
  std::string Key = File.str();
  for (const RuntimeParameter &P : Parameters)
    Key += "," + P.Value;
  if (isFirst(Key))
    emit(M, instantiateRuntime(File, Parameters));
}

void RuntimeEmitter::emit(Module &M, const RuntimeText &Text) {
  // Our headers declare some of the run-time's symbols weak. LLVM would print
  // that after the definition, and so make the definition weak.
  for (const std::string &Name : Text.Shared)
    if (GlobalValue *Declared = M.getNamedValue(Name);
        Declared && Declared->hasExternalWeakLinkage())
      Declared->setLinkage(GlobalValue::ExternalLinkage);
  emit(M, Text.Assembly);
}

} // namespace fenceline
