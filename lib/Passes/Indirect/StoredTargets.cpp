// Indexes what the module stores in each field and variable, and searches that.

#include "Passes/Indirect/StoredTargets.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace fenceline {

/// Keeps the time for one call bounded.
static constexpr size_t MostValues = 256;

static uint64_t numberAt(const MDNode &Node, unsigned N) {
  auto *Number = mdconst::dyn_extract<ConstantInt>(Node.getOperand(N));
  return Number ? Number->getZExtValue() : 0;
}

/// Clang tags an access with (structure, type, offset), and describes a
/// structure as (name, type, offset, type, offset, ...). This follows them down
/// to the innermost structure.
static std::optional<std::pair<StringRef, uint64_t>>
fieldOf(const MDNode &Tag) {
  if (Tag.getNumOperands() < 3)
    return std::nullopt;
  const auto *Type = dyn_cast<MDNode>(Tag.getOperand(0));
  uint64_t Offset = numberAt(Tag, 2);
  std::optional<std::pair<StringRef, uint64_t>> Field;
  while (Type && Type != Tag.getOperand(1) && Type->getNumOperands() >= 3 &&
         isa<MDString>(Type->getOperand(0))) {
    Field = {cast<MDString>(Type->getOperand(0))->getString(), Offset};
    unsigned At = 1;
    while (At + 3 < Type->getNumOperands() && numberAt(*Type, At + 3) <= Offset)
      At += 2;
    Offset -= numberAt(*Type, At + 1);
    Type = dyn_cast<MDNode>(Type->getOperand(At));
  }
  return Field;
}

std::optional<StoredTargets::Place>
StoredTargets::placeOf(const Instruction &Access) const {
  if (const MDNode *Tag = Access.getMetadata(LLVMContext::MD_tbaa))
    if (std::optional<Place> Field = fieldOf(*Tag);
        Field && !Field->first.empty())
      return Field;
  APInt Offset(64, 0);
  const Value *Base =
      getLoadStorePointerOperand(&Access)->stripAndAccumulateConstantOffsets(
          Layout, Offset, /*AllowNonInbounds=*/true);
  if (isa<GlobalVariable>(Base))
    return Place(Base->getName(), Offset.getZExtValue());
  return std::nullopt;
}

void StoredTargets::addInitializer(Constant &Value, Place Where) {
  if (isa<Function>(Value))
    return Contents[Where].push_back(&Value);
  if (!isa<ConstantAggregate>(Value))
    return;
  auto *Structure = dyn_cast<StructType>(Value.getType());
  for (unsigned N = 0; N != Value.getNumOperands(); ++N) {
    Constant &Part = *Value.getAggregateElement(N);
    uint64_t Offset =
        Structure ? Layout.getStructLayout(Structure)->getElementOffset(N)
                  : N * Layout.getTypeAllocSize(Part.getType());
    addInitializer(Part, {Where.first, Where.second + Offset});
    if (Structure && Structure->hasName() && isa<Function>(Part))
      // As in "struct.name", or "struct.name.12" after linking.
      Contents[{Structure->getName().split('.').second.split('.').first,
                Offset}]
          .push_back(&Part);
  }
}

StoredTargets::StoredTargets(Module &M) : Layout(M.getDataLayout()) {
  for (GlobalVariable &Variable : M.globals())
    if (Variable.hasInitializer())
      addInitializer(*Variable.getInitializer(), {Variable.getName(), 0});
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Store = dyn_cast<StoreInst>(&I);
          Store && Store->getValueOperand()->getType()->isPointerTy() &&
          Store->getPointerAddressSpace() == 0)
        if (std::optional<Place> Where = placeOf(*Store))
          Contents[*Where].push_back(Store->getValueOperand());
}

/// Adds the values that \p V may be a copy of.
void StoredTargets::addOrigins(Value &V, SmallVectorImpl<Value *> &Out) const {
  if (auto *Merge = dyn_cast<PHINode>(&V)) {
    append_range(Out, Merge->incoming_values());
  } else if (auto *Choice = dyn_cast<SelectInst>(&V)) {
    Out.append({Choice->getTrueValue(), Choice->getFalseValue()});
  } else if (auto *Load = dyn_cast<LoadInst>(&V);
             Load && Load->getPointerAddressSpace() == 0 &&
             !Load->isVolatile()) {
    if (std::optional<Place> Where = placeOf(*Load))
      if (auto Known = Contents.find(*Where); Known != Contents.end())
        append_range(Out, ArrayRef(Known->second).take_front(MostValues));
  } else if (auto *Parameter = dyn_cast<Argument>(&V)) {
    Function &F = *Parameter->getParent();
    if (!F.hasNUsesOrMore(MostValues))
      for (User *U : F.users())
        if (auto *Call = dyn_cast<CallBase>(U);
            Call && Call->getCalledFunction() == &F)
          Out.push_back(Call->getArgOperand(Parameter->getArgNo()));
  } else if (auto *Call = dyn_cast<CallBase>(&V);
             Call && Call->getCalledFunction()) {
    for (auto [N, Block] : zip(seq(MostValues), *Call->getCalledFunction()))
      if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
        Out.push_back(Return->getReturnValue());
  }
}

SmallVector<Function *> StoredTargets::of(Value &Pointer) const {
  SmallSetVector<Value *, 16> Seen;
  Seen.insert(&Pointer);
  SmallVector<Function *> Targets;
  for (size_t N = 0; N != Seen.size(); ++N) {
    if (Seen.size() > MostValues)
      return {};
    if (auto *F = dyn_cast<Function>(Seen[N]))
      Targets.push_back(F);
    SmallVector<Value *> Origins;
    addOrigins(*Seen[N], Origins);
    Seen.insert_range(Origins);
  }
  return Targets;
}

} // namespace fenceline
