// Finds the C that hardening of hand-written code would break:
//
//     ((Function *)((char *)f + 5))();
//     handlers[i] = stubs + 16 * i;
//     if (context->uc_mcontext.gregs[REG_RIP] == (greg_t)f)
//
// A sum counts where it leaves the arithmetic: where it is called, compared,
// stored to, or handed on. One that is only read through or printed, by the
// file or the C library, sees the code as it is. So does one that bounds a walk
// over the bytes. Leaves open: an address that passes through memory or another
// function before something is added to it.

#include "Passes/Common/Reliances.h"
#include "Asm/Harden.h"
#include "Asm/Marks.h"
#include "Internals/Releases.h"
#include "Passes/Common/Readers.h"
#include "Policy/Attributes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include <numeric>
#include <set>

using namespace llvm;

namespace fenceline {

/// Of uc_mcontext.gregs[REG_RIP] in a ucontext_t.
static constexpr int64_t SavedAddressOffset = 168;
static constexpr uint64_t SmallestRoom = 1024;

/// A kernel's marks wait here for code generation. As text in bitcode, two
/// equal ones would stop a link with LTO.
static constexpr StringLiteral KernelMarks = "fenceline.marks";

namespace {
/// Base + Offset + some multiple of Stride. A number has no base.
struct Place {
  const Value *Base = nullptr;
  uint64_t Offset = 0, Stride = 0;

  static Place anyNumber() { return {nullptr, 0, 1}; }
  Place plus(Place Other) const {
    if (Base && Other.Base)
      return anyNumber();
    return {Base ? Base : Other.Base, Offset + Other.Offset,
            std::gcd(Stride, Other.Stride)};
  }
  Place times(uint64_t Factor) const {
    return Base ? Place{nullptr, 0, Factor}
                : Place{nullptr, Offset * Factor, Stride * Factor};
  }
};

/// What a sum is for.
enum class Purpose : uint8_t { Call, Bound, Other };

class Finder {
public:
  explicit Finder(const Module &M) : Layout(M.getDataLayout()), Reads(M) {}

  void visit(const Function &F);
  void visitInitializer(const Constant &C);
  void visitText(StringRef Text);

  std::set<std::string> Marks;

private:
  void findLocalValues(const Function &F);
  const Value *lookThrough(const Value *V) const;
  Place evaluate(const Value *V, unsigned Depth = 0) const;
  bool walksOver(const Value *Cursor, const Value *Base);
  bool onlyReads(const Use &Sum, const Value *Base);
  void noteSum(const Value *V, Purpose For, const Use *Where = nullptr);
  void noteComparison(const Value *Saved, const Value *Expected);

  const DataLayout &Layout;
  Readers Reads;
  /// The stores to each local variable.
  DenseMap<const Value *, SmallVector<const StoreInst *, 1>> Stores;
  /// What each load of a local variable gives, where that is certain.
  DenseMap<const Value *, const Value *> Loaded;
};
} // namespace

/// That is the last store of the same block, or else the variable's only one.
void Finder::findLocalValues(const Function &F) {
  Loaded.clear();
  Stores.clear();
  for (const Instruction &I : instructions(F))
    if (const auto *Store = dyn_cast<StoreInst>(&I);
        Store && isa<AllocaInst>(Store->getPointerOperand()))
      Stores[Store->getPointerOperand()].push_back(Store);
  DenseMap<const Value *, const StoreInst *> Latest;
  for (const Instruction &I : instructions(F)) {
    auto All = Stores.find(getLoadStorePointerOperand(&I));
    if (All == Stores.end())
      continue;
    const StoreInst *&Last = Latest[All->first];
    if (const auto *Store = dyn_cast<StoreInst>(&I))
      Last = Store;
    else if (Last &&
             (Last->getParent() == I.getParent() || All->second.size() == 1))
      Loaded[&I] = Last->getValueOperand();
  }
}

const Value *Finder::lookThrough(const Value *V) const {
  // Code that is never reached may go round in a circle.
  for (unsigned Steps = 0; Steps != 32; ++Steps)
    if (const Value *Stored = Loaded.lookup(V))
      V = Stored;
    else if (Instruction::isCast(Operator::getOpcode(V)))
      V = cast<User>(V)->getOperand(0);
    else
      break;
  return V;
}

Place Finder::evaluate(const Value *V, unsigned Depth) const {
  constexpr unsigned Deepest = 8;
  V = lookThrough(V);
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return {nullptr, Number->getValue().sextOrTrunc(64).getZExtValue()};
  if (Depth == Deepest)
    return Place::anyNumber();
  auto Operand = [&](unsigned N) {
    return evaluate(cast<User>(V)->getOperand(N), Depth + 1);
  };
  if (const auto *Element = dyn_cast<GEPOperator>(V)) {
    unsigned Width = Layout.getIndexTypeSizeInBits(V->getType());
    SmallMapVector<Value *, APInt, 4> Indices;
    APInt Offset(Width, 0);
    if (!Element->collectOffset(Layout, Width, Indices, Offset))
      return Place::anyNumber();
    Place Sum = Operand(0).plus({nullptr, Offset.getZExtValue()});
    for (auto &[Index, Size] : Indices)
      Sum = Sum.plus(evaluate(Index, Depth + 1).times(Size.getZExtValue()));
    return Sum;
  }
  unsigned Opcode = Operator::getOpcode(V);
  if (Opcode == Instruction::Add)
    return Operand(0).plus(Operand(1));
  if (Opcode == Instruction::Mul || Opcode == Instruction::Shl) {
    Place Left = Operand(0), Right = Operand(1);
    if (Opcode == Instruction::Mul && Right.Stride)
      std::swap(Left, Right);
    if (!Right.Base && !Right.Stride)
      return Left.times(Opcode == Instruction::Mul ? Right.Offset
                                                   : 1ULL << Right.Offset % 64);
  }
  return V->getType()->isPointerTy() ? Place{V} : Place::anyNumber();
}

/// People declare a label of code as a function, as one byte, as an array of
/// one element or none, or as an array of slots.
static bool looksLikeLabel(const GlobalValue &Symbol) {
  const Type *Declared = Symbol.getValueType();
  if (const auto *Array = dyn_cast<ArrayType>(Declared)) {
    if (Array->getNumElements() <= 1)
      return true;
    const auto *Slot = dyn_cast<ArrayType>(Array->getElementType());
    return Slot && Slot->getElementType()->isIntegerTy(8);
  }
  return Declared->isFunctionTy() || Declared->isIntegerTy(8);
}

/// The name of \p Base, if it may be written in assembly.
static StringRef nameInAssembly(const Value *Base) {
  const auto *Symbol = dyn_cast_or_null<GlobalValue>(Base);
  const auto *F = dyn_cast_or_null<Function>(Base);
  if (!Symbol || Symbol->isThreadLocal() ||
      !(Symbol->isDeclaration() || (F && F->hasFnAttribute(Attribute::Naked))))
    return "";
  return GlobalValue::dropLLVMManglingEscape(Symbol->getName());
}

/// Whether \p Cursor comes from a local variable that starts at \p Base, and is
/// only ever stepped along.
bool Finder::walksOver(const Value *Cursor, const Value *Base) {
  auto VariableOf = [](const Value *Start) {
    const auto *Load = dyn_cast_or_null<LoadInst>(Start);
    return Load ? Load->getPointerOperand() : nullptr;
  };
  const Value *Variable = VariableOf(evaluate(Cursor).Base);
  auto All = Stores.find(Variable);
  return All != Stores.end() &&
         all_of(All->second,
                [&](const StoreInst *S) {
                  const Value *Start = evaluate(S->getValueOperand()).Base;
                  return Start == Base || VariableOf(Start) == Variable;
                }) &&
         Reads.isOnlyReadFrom(*Variable);
}

bool Finder::onlyReads(const Use &Sum, const Value *Base) {
  const User *By = Sum.getUser();
  return isa<ICmpInst>(By)
             ? walksOver(By->getOperand(1 - Sum.getOperandNo()), Base)
             : Reads.isOnlyRead(Sum);
}

void Finder::noteSum(const Value *V, Purpose For, const Use *Where) {
  Place At = evaluate(V);
  StringRef Name = nameInAssembly(At.Base);
  if (Name.empty() ||
      !(For == Purpose::Call || looksLikeLabel(*cast<GlobalValue>(At.Base))))
    return;
  // A large bound is the room that the code may take, and not its size.
  if (For == Purpose::Bound && At.Offset >= SmallestRoom)
    return;
  SmallVector<std::string> Needed =
      At.Stride ? assembly::marksForIndex(Name, At.Stride)
                : assembly::marksForOffset(Name, At.Offset);
  if (!Needed.empty() && !(Where && onlyReads(*Where, At.Base)))
    Marks.insert(Needed.begin(), Needed.end());
}

void Finder::noteComparison(const Value *Saved, const Value *Expected) {
  const auto *Load = dyn_cast<LoadInst>(lookThrough(Saved));
  if (!Load || !Load->getType()->isIntegerTy(64))
    return;
  Place From = evaluate(Load->getPointerOperand()), At = evaluate(Expected);
  StringRef Name = nameInAssembly(At.Base);
  if (From.Offset == SavedAddressOffset && !From.Stride && !Name.empty() &&
      !At.Offset && !At.Stride)
    Marks.insert(assembly::markForFault(Name));
}

/// The text of an `asm` has its operands and macros filled in too late for a
/// mark, so this looks for a name, a plus sign and a number.
void Finder::visitText(StringRef Text) {
  while (!Text.empty()) {
    StringRef Name = assembly::takeWord(Text), Rest = Text.ltrim(" \t");
    int64_t Offset = 0;
    if (Name.empty() || !(isAlpha(Name[0]) || Name[0] == '_') ||
        !Rest.consume_front("+"))
      continue;
    Rest = Rest.ltrim(" \t");
    if (!Rest.consumeInteger(0, Offset) &&
        !Rest.ltrim(" \t").starts_with("-") && !Rest.starts_with("b") &&
        !Rest.starts_with("f"))
      for (std::string &Mark : assembly::marksForOffset(Name, Offset))
        Marks.insert(std::move(Mark));
  }
}

void Finder::visitInitializer(const Constant &C) {
  if (isa<ConstantExpr>(C))
    noteSum(&C, Purpose::Other);
  else if (isa<ConstantAggregate>(C))
    for (const Value *Element : C.operands())
      visitInitializer(*cast<Constant>(Element));
}

void Finder::visit(const Function &F) {
  findLocalValues(F);
  for (const Instruction &I : instructions(F)) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const auto *Store = dyn_cast<StoreInst>(&I);
    const auto *Test = dyn_cast<ICmpInst>(&I);
    if (Call && Call->isInlineAsm())
      visitText(cast<InlineAsm>(Call->getCalledOperand())->getAsmString());
    if (Test && Test->isEquality())
      for (unsigned N : {0, 1})
        noteComparison(I.getOperand(N), I.getOperand(1 - N));
    if (Call || Test ||
        isa<ReturnInst, IndirectBrInst, SelectInst, PHINode>(I) ||
        (Store && !isa<AllocaInst>(Store->getPointerOperand())))
      for (const Use &Operand : I.operands())
        noteSum(Operand,
                Call && Call->isCallee(&Operand) ? Purpose::Call
                : Test && Test->isRelational()   ? Purpose::Bound
                                                 : Purpose::Other,
                &Operand);
  }
}

static void defineInGroups(Module &M, const std::set<std::string> &Names) {
  Constant *Nothing = ConstantStruct::getAnon(M.getContext(), {});
  SmallVector<GlobalValue *> Marks;
  for (const std::string &Name : Names) {
    if (M.getNamedValue(Name))
      continue;
    auto *Mark =
        new GlobalVariable(M, Nothing->getType(), /*isConstant=*/true,
                           GlobalValue::ExternalLinkage, Nothing, Name);
    Mark->setVisibility(GlobalValue::HiddenVisibility);
    Mark->setComdat(M.getOrInsertComdat(Name));
    Marks.push_back(Mark);
  }
  // LTO would drop them before it has compiled a naked function.
  if (!Marks.empty())
    appendToUsed(M, Marks);
}

void markReliances(Module &M) {
  Finder Found(M);
  Found.visitText(fileScopeAssembly(M));
  for (const GlobalVariable &Variable : M.globals())
    if (Variable.hasInitializer())
      Found.visitInitializer(*Variable.getInitializer());
  for (const Function &F : M)
    Found.visit(F);

  if (std::optional<Policy> P = policyOfFiles(M); !P || !P->Kernel.isKernel())
    return defineInGroups(M, Found.Marks);
  LLVMContext &C = M.getContext();
  for (const std::string &Name : Found.Marks)
    M.getOrInsertNamedMetadata(KernelMarks)
        ->addOperand(MDNode::get(C, MDString::get(C, Name)));
}

void printReliances(Module &M) {
  NamedMDNode *Marks = M.getNamedMetadata(KernelMarks);
  if (!Marks)
    return;
  for (const MDNode *Mark : Marks->operands())
    M.appendModuleInlineAsm(assembly::relyInKernel(
        ("\"" + cast<MDString>(Mark->getOperand(0))->getString() + "\"")
            .str()));
  Marks->eraseFromParent();
}

} // namespace fenceline
