// A gate keeps pointers, lengths and flags in static variables, and those are
// public. But what it puts into a static *buffer* is as likely to be a key:
//
//     static char *Key;  static size_t Size;  static char Text[32];
//
//     Key = malloc(32);                 no fill
//     Size = read(File, Key, 32);       no fill
//     memcpy(Text, Key, 32);            a fill
//     Text[I] = Key[I] ^ 0x36;          a fill
//
// A block that plain code has allocated, and that a static variable points to,
// counts as that variable's buffer.
//
// Pointers.cpp lists the writes that may reach each variable. This file tells
// from the variable's type which of them fill it.

#include "Passes/Vault/Fills.h"
#include "Passes/Vault/Pointers.h"
#include "Passes/Vault/Statics.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace fenceline {

static bool hasPart(Type *T, function_ref<bool(Type *)> Matches) {
  return Matches(T) || any_of(T->subtypes(), [Matches](Type *Part) {
           return hasPart(Part, Matches);
         });
}

static bool hasOnlyNumbers(Type *T) {
  return !hasPart(T, std::mem_fn(&Type::isPointerTy));
}

static bool isBuffer(Type *T) {
  return (T->isArrayTy() || T->isVectorTy()) && hasOnlyNumbers(T);
}

/// Clang spells the padding of a struct as a few bytes. A struct of another
/// file may have no type here.
static bool hasBuffer(Type *T) {
  auto IsMoreThanPadding = [](Type *Part) {
    auto *Array = dyn_cast<ArrayType>(Part);
    return isBuffer(Part) &&
           !(Array && Array->getElementType()->isIntegerTy(8) &&
             Array->getNumElements() < 8);
  };
  return !T->isSized() || isBuffer(T) || hasPart(T, IsMoreThanPadding);
}

static bool liesInBuffer(Type *T, Offset At, const DataLayout &Layout) {
  if (At < 0 || !T->isSized())
    return hasBuffer(T);
  while (auto *Struct = dyn_cast<StructType>(T)) {
    const StructLayout *Fields = Layout.getStructLayout(Struct);
    if (uint64_t(At) >= Fields->getSizeInBytes())
      return hasBuffer(T);
    unsigned N = Fields->getElementContainingOffset(At);
    At -= Offset(Fields->getElementOffset(N).getFixedValue());
    T = Struct->getElementType(N);
  }
  return hasBuffer(T);
}

static bool fills(Write W, const GlobalVariable &Variable) {
  Type *T = Variable.getValueType();
  switch (W.Kind) {
  case Writing::Pointer:
    return false;
  case Writing::Number:
    return liesInBuffer(T, W.At, Variable.getDataLayout()) ||
           (W.At == AnyOffset && hasOnlyNumbers(T));
  case Writing::Bytes:
    // Between a struct's words lies the text of a union, as in libc++'s string.
    return hasBuffer(T) || hasOnlyNumbers(T) || (W.At > 0 && W.At % 8);
  case Writing::Object:
    return hasBuffer(T) || hasOnlyNumbers(T);
  case Writing::Unknown:
  case Writing::Returned:
    return hasBuffer(T);
  }
  llvm_unreachable("every kind is handled");
}

/// Of a block on the heap, there is no type to ask.
static bool fillsBlock(Write W) {
  return W.Kind == Writing::Number
             ? W.At == AnyOffset
             : W.Kind != Writing::Pointer && W.Kind != Writing::Returned;
}

static std::vector<CallBase *>
findAllocations(Module &M, function_ref<bool(const Function &)> IsOutside) {
  std::vector<CallBase *> Calls;
  for (Function &F : make_filter_range(M, IsOutside))
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I);
          Call && Call->hasFnAttr(Attribute::AllocSize))
        Calls.push_back(Call);
  return Calls;
}

static bool couldHoldSecret(const GlobalVariable &Variable) {
  return !Variable.isConstant() && !Variable.use_empty() &&
         !livesInVault(Variable) && !Variable.hasAttribute(PublicAttribute) &&
         !Variable.getName().starts_with("llvm.");
}

/// Clang keeps every local and parameter in memory, which would hide where
/// pointers go.
static void putLocalsInRegisters(Function &F) {
  SmallVector<AllocaInst *> Locals;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && isAllocaPromotable(Local))
      Locals.push_back(Local);
  DominatorTree Dominators(F);
  PromoteMemToReg(Locals, Dominators);
}

StaticWrites findStaticWrites(Module &M, const FunctionSet &Reached) {
  if (none_of(M.globals(), couldHoldSecret))
    return {};
  ValueToValueMapTy CopyOf;
  std::unique_ptr<Module> Copy = CloneModule(M, CopyOf);
  DenseMap<const Value *, Function *> Originals;
  for (Function &F : M)
    if (!F.isDeclaration()) {
      Originals[CopyOf[&F]] = &F;
      putLocalsInRegisters(*cast<Function>(CopyOf[&F]));
    }
  // The source has no declaration for what a builtin such as strlen() calls.
  TargetLibraryInfoImpl Library(M.getTargetTriple());
  for (Function &F : *Copy)
    if (F.isDeclaration())
      inferNonMandatoryLibFuncAttrs(F, TargetLibraryInfo(Library));
  PointerTracer Tracer;
  auto IsOutside = [&](const Function &F) {
    return !Reached.empty() && !Reached.contains(Originals.lookup(&F));
  };
  auto Holders = Tracer.findHolders(findAllocations(*Copy, IsOutside));

  StaticWrites Found;
  for (GlobalVariable &Variable :
       make_filter_range(M.globals(), couldHoldSecret)) {
    auto &Same = *cast<GlobalVariable>(CopyOf[&Variable]);
    // So many fields of a struct of numbers are as good as an array.
    constexpr size_t FieldsOfBuffer = 4;
    DenseMap<Function *, std::set<Offset>> Fields;
    for (auto [Copied, W] : Tracer.findWrites(Same)) {
      Function *F = Originals[Copied];
      // Behind this file's gates the function's callers are in sight, and their
      // writes are listed anyway.
      if (W.Kind == Writing::Returned && Reached.contains(F))
        continue;
      if (W.Kind == Writing::Pointer && Reached.contains(F))
        Found.Owners.insert(&Variable);
      if (W.Kind == Writing::Number && hasOnlyNumbers(Variable.getValueType()))
        Fields[F].insert(W.At);
      if (fills(W, Variable) || Fields[F].size() == FieldsOfBuffer)
        Found.Fills.insert({F, &Variable});
    }
    for (const Lead &L :
         make_second_range(make_range(Holders.equal_range(&Same))))
      for (auto [Copied, W] : Tracer.findWrites(Same, L))
        if (fillsBlock(W) && Reached.contains(Originals[Copied]))
          Found.Fills.insert({Originals[Copied], &Variable});
  }
  return Found;
}

} // namespace fenceline
