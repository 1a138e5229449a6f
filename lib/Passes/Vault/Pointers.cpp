// A walk goes forward from a value along its uses, and notes the lead of each
// value that it comes to. It ignores the order of instructions.
//
// A callee is walked once for each argument and lead, and its effects are
// applied at the call. So an accessor such as std::array's data() does not mix
// up the objects that it is called for.
//
// An address is lost in memory that is more than three pointers away, or that a
// function of another file keeps.

#include "Passes/Vault/Pointers.h"
#include "Analysis/Solver.h"
#include "Passes/Common/Callees.h"
#include "Passes/Vault/Facts.h"
#include "Passes/Vault/StandIns.h"
#include "Passes/Vault/Statics.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace fenceline {

/// Past so many for one value, as in a loop, offsets are no longer told apart.
static constexpr size_t MostLeads = 8;
static constexpr size_t LongestLead = 4;
static constexpr unsigned DeepestCall = 200;

static Offset plus(Offset A, Offset B) {
  return A == AnyOffset || B == AnyOffset ? AnyOffset : A + B;
}

/// The lead of an address that is \p Distance bytes further on.
static Lead moved(Lead L, Offset Distance) {
  L[0] =
      plus(L[0], L.size() == 1 || Distance == AnyOffset ? Distance : -Distance);
  return L;
}

/// The lead of an address that is \p Distance bytes before a value with lead
/// \p L.
static Lead storedAt(Offset Distance, Lead L) {
  L.insert(L.begin(), Distance);
  return L;
}

static Lead blurred(const Lead &L) { return Lead(L.size(), AnyOffset); }

/// A constant, or what is worked out from variables that anyone can read.
static bool isPublic(const Value *V, unsigned Steps = 6) {
  if (auto *Load = dyn_cast<LoadInst>(V)) {
    const Value *From = getUnderlyingObject(Load->getPointerOperand());
    return isa<GlobalVariable>(From) && !livesInVault(*From) &&
           isa<Constant>(Load->getPointerOperand());
  }
  if (isa<Constant>(V))
    return true;
  return Steps && isa<BinaryOperator, CastInst, CmpInst, SelectInst>(V) &&
         all_of(cast<User>(V)->operand_values(), [Steps](const Value *Part) {
           return isPublic(Part, Steps - 1);
         });
}

/// A field of a struct, or what a parameter points to, is more often a length.
static bool isWordOfBuffer(const Value *V) {
  auto *Load = dyn_cast<LoadInst>(V);
  if (!Load || !V->getType()->isIntegerTy(64))
    return false;
  const Value *From = Load->getPointerOperand();
  auto *Step = dyn_cast<GEPOperator>(From);
  return !isa<Argument>(From) &&
         !(Step && Step->getSourceElementType()->isStructTy());
}

/// These write nothing but a constant or the state of a lock, if anything.
static bool isHarmless(const CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  return registersDestructor(Call) ||
         (Name.starts_with("pthread_") && hasStandIn(Name)) ||
         is_contained({"memset", "__memset_chk", "bzero", "explicit_bzero",
                       "__explicit_bzero_chk"},
                      Name);
}

namespace {
class Walk {
public:
  /// With \p Summary, the walk stays within one function.
  Walk(PointerTracer &Tracer, const DataLayout &Layout, Effects *Summary)
      : Tracer(Tracer), Layout(Layout), Summary(Summary) {}

  void run(Value &From, const Lead &L);

  std::vector<std::pair<Function *, Write>> Writes;
  DenseMap<Value *, std::set<Lead>> Leads;

private:
  bool add(Value &V, Lead L);
  void addToBase(Value &Address, Lead L);
  void addToHolders(Constant &Part, const Lead &L);
  void write(Instruction &I, Writing Kind, const Lead &L);
  void visitStore(StoreInst &Store, Use &U, const Lead &L);
  void visitReturn(Function &F, const Lead &L);
  void visitBody(CallBase &Call, Function &Callee, unsigned First, Use &U,
                 const Lead &L);
  void visitCall(CallBase &Call, Use &U, const Lead &L);
  void visit(Use &U, const Lead &L);

  PointerTracer &Tracer;
  const DataLayout &Layout;
  Effects *Summary;
  /// The leads are those in Leads.
  Solver<std::pair<Value *, const Lead *>> Work;
};
} // namespace

bool Walk::add(Value &V, Lead L) {
  assert(!L.empty() && "a lead ends with an offset in the variable");
  std::set<Lead> &Seen = Leads[&V];
  if (Seen.size() >= MostLeads && !Seen.count(L))
    L = blurred(L);
  if (L.size() > LongestLead)
    return false;
  auto [Kept, IsNew] = Seen.insert(L);
  if (IsNew && (!Summary || !isa<Constant>(V)))
    Work.schedule({&V, &*Kept});
  return IsNew;
}

/// Something has been stored through \p Address, which now has the lead \p L.
/// So has every other way to that memory.
void Walk::addToBase(Value &Address, Lead L) {
  APInt Distance(64, 0);
  Value *Start =
      Address.stripAndAccumulateConstantOffsets(Layout, Distance, true);
  Value *Base = getUnderlyingObject(Start);
  L[0] = Base == Start ? plus(L[0], Distance.getSExtValue()) : AnyOffset;
  if (isa<ConstantData>(Base) || !add(*Base, L))
    return;
  if (auto *Load = dyn_cast<LoadInst>(Base))
    addToBase(*Load->getPointerOperand(), storedAt(0, L));
  else if (Summary && isa<Argument, GlobalVariable>(Base))
    Summary->Stored.emplace_back(Base, L);
  else if (auto *A = dyn_cast<Argument>(Base))
    for (CallBase *Call : directCallsOf(*A->getParent()))
      if (A->getArgNo() < Call->arg_size())
        addToBase(*Call->getArgOperand(A->getArgNo()), L);
}

/// \p L is the lead that an address of \p Part, as a first value, would have.
void Walk::addToHolders(Constant &Part, const Lead &L) {
  for (Use &U : Part.uses()) {
    if (auto *Variable = dyn_cast<GlobalVariable>(U.getUser()))
      add(*Variable, L);
    auto *Whole = dyn_cast<ConstantAggregate>(U.getUser());
    if (!Whole)
      continue;
    auto *Struct = dyn_cast<StructType>(Whole->getType());
    Lead Outer = L;
    Outer[0] = plus(
        L[0],
        Struct
            ? Layout.getStructLayout(Struct)->getElementOffset(U.getOperandNo())
            : Layout.getTypeAllocSize(Part.getType()) * U.getOperandNo());
    addToHolders(*Whole, Outer);
  }
}

void Walk::write(Instruction &I, Writing Kind, const Lead &L) {
  if (L.size() == 1 && Summary)
    Summary->Writes.insert({Kind, L[0]});
  else if (L.size() == 1)
    Writes.emplace_back(I.getFunction(), Write{Kind, L[0]});
}

void Walk::visitStore(StoreInst &Store, Use &U, const Lead &L) {
  Value *Stored = Store.getValueOperand();
  Type *T = Stored->getType();
  if (U.getOperandNo() != StoreInst::getPointerOperandIndex())
    return addToBase(*Store.getPointerOperand(),
                     storedAt(T->isAggregateType() ? AnyOffset : 0, L));
  if (isPublic(Stored))
    return;
  if (T->isPtrOrPtrVectorTy())
    return write(Store, Writing::Pointer, L);
  // As in `Counts[I] += 1`.
  if (auto *Sum = dyn_cast<BinaryOperator>(Stored))
    if (getLoadStorePointerOperand(Sum->getOperand(0)) == U.get() &&
        isPublic(Sum->getOperand(1)))
      return;
  bool IsWide = T->isVectorTy() || T->isIntegerTy(128);
  write(Store,
        T->isAggregateType()               ? Writing::Object
        : IsWide || isWordOfBuffer(Stored) ? Writing::Bytes
                                           : Writing::Number,
        L);
}

void Walk::visitReturn(Function &F, const Lead &L) {
  if (Summary) {
    Summary->Returned.insert(L);
    return;
  }
  for (CallBase *Call : directCallsOf(F))
    add(*Call, L);
  if (!F.isDiscardableIfUnused() && L.size() == 1)
    Writes.emplace_back(&F, Write{Writing::Returned, L[0]});
}

/// The callee's arguments are those of \p Call from \p First on.
void Walk::visitBody(CallBase &Call, Function &Callee, unsigned First, Use &U,
                     const Lead &L) {
  // A copy, since recursion may add to it.
  Effects Done = Tracer.effectsOn(*Callee.getArg(U.getOperandNo() - First), L);
  for (Write W : Done.Writes)
    write(Call, W.Kind, {W.At});
  for (const Lead &Result : Done.Returned)
    add(Call, Result);
  for (auto &[Base, Given] : Done.Stored)
    if (auto *A = dyn_cast<Argument>(Base); !A)
      addToBase(*Base, Given);
    else if (First + A->getArgNo() < Call.arg_size())
      addToBase(*Call.getArgOperand(First + A->getArgNo()), Given);
}

void Walk::visitCall(CallBase &Call, Use &U, const Lead &L) {
  if (!Call.isArgOperand(&U))
    return;
  unsigned N = U.getOperandNo();
  if (auto *Copy = dyn_cast<MemTransferInst>(&Call)) {
    auto *From =
        dyn_cast<GlobalVariable>(getUnderlyingObject(Copy->getSource()));
    if (N == 1 && L.size() > 1)
      addToBase(*Copy->getRawDest(), L);
    else if (N == 0 && !(From && From->isConstant()))
      write(Call,
            isa<Constant>(Copy->getLength()) ? Writing::Object : Writing::Bytes,
            L);
    return;
  }
  if (Call.getIntrinsicID() == Intrinsic::threadlocal_address ||
      getArgumentAliasingToReturnedPointer(&Call, false) == U.get())
    add(Call, L);
  if (auto *Masked = dyn_cast<IntrinsicInst>(&Call);
      isHarmless(Call) ||
      (Masked && (Masked->isAssumeLikeIntrinsic() || isa<MemSetInst>(Call) ||
                  Masked->getIntrinsicID() == Intrinsic::prefetch)))
    return;
  // A gate calls its task through the run-time.
  bool IsGate =
      Call.getCalledOperand()->getName() == (VaultPrefix + "run").str();
  auto *Callee = dyn_cast<Function>(
      (IsGate ? Call.getArgOperand(0) : Call.getCalledOperand())
          ->stripPointerCastsAndAliases());
  if (Callee && !Callee->isDeclaration() && N - IsGate < Callee->arg_size()) {
    if (!Call.isByValArgument(N) || L.size() > 1)
      visitBody(Call, *Callee, IsGate, U, L);
    return;
  }
  // As strchr() does.
  if (Call.onlyReadsMemory() && Call.getType()->isPointerTy() && L.size() == 1)
    add(Call, moved(L, AnyOffset));
  PointerUse May = useOfArgument(Call, N);
  if (May == PointerUse::WritesBytes)
    write(Call, Writing::Bytes, L);
  else if (May == PointerUse::Writes && L.size() <= 2)
    write(Call, Writing::Unknown, {L.back()});
}

void Walk::visit(Use &U, const Lead &L) {
  User &By = *U.getUser();
  if (auto *Step = dyn_cast<GEPOperator>(&By)) {
    APInt Distance(64, 0);
    if (U.getOperandNo() == 0)
      add(By, moved(L, Step->accumulateConstantOffset(Layout, Distance)
                           ? Distance.getSExtValue()
                           : AnyOffset));
    return;
  }
  switch (Operator::getOpcode(&By)) {
  case Instruction::Load:
    if (L.size() > 1 &&
        (By.getType()->isAggregateType() ||
         (By.getType()->isPointerTy() && (L[0] == 0 || L[0] == AnyOffset))))
      add(By, Lead(drop_begin(L)));
    return;
  case Instruction::Store:
    return visitStore(cast<StoreInst>(By), U, L);
  case Instruction::Ret:
    return visitReturn(*cast<ReturnInst>(By).getFunction(), L);
  case Instruction::Call:
  case Instruction::Invoke:
  case Instruction::CallBr:
    return visitCall(cast<CallBase>(By), U, L);
  case Instruction::Add:
  case Instruction::And:
    add(By, moved(L, AnyOffset));
    return;
  case Instruction::ExtractValue:
    if (By.getType()->isPointerTy())
      add(By, L);
    return;
  case Instruction::InsertValue:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::AddrSpaceCast:
  case Instruction::PHI:
  case Instruction::Select:
    add(By, L);
    return;
  default:
    if (isa<GlobalAlias>(By))
      add(By, L);
  }
}

void Walk::run(Value &From, const Lead &First) {
  add(From, First);
  Work.run([this](std::pair<Value *, const Lead *> Next) {
    auto [V, L] = Next;
    if (auto *C = dyn_cast<Constant>(V))
      addToHolders(*C, storedAt(0, *L));
    for (Use &U : V->uses())
      visit(U, *L);
  });
}

const Effects &PointerTracer::effectsOn(Argument &A, Lead L) {
  std::map<Lead, Effects> &ForArgument = Known[&A];
  if (ForArgument.size() >= 4 * MostLeads && !ForArgument.count(L))
    L = blurred(L);
  auto [Entry, IsNew] = ForArgument.try_emplace(L);
  Effects &Result = Entry->second;
  if (IsNew && Depth == DeepestCall) {
    Result.Writes.insert({Writing::Unknown, AnyOffset});
  } else if (IsNew) {
    ++Depth;
    Walk(*this, A.getParent()->getDataLayout(), &Result).run(A, L);
    --Depth;
  }
  return Result;
}

std::vector<std::pair<Function *, Write>>
PointerTracer::findWrites(GlobalVariable &Variable, const Lead &L) {
  Walk All(*this, Variable.getDataLayout(), nullptr);
  All.run(Variable, L);
  return std::move(All.Writes);
}

std::multimap<GlobalVariable *, Lead>
PointerTracer::findHolders(ArrayRef<CallBase *> Blocks) {
  std::multimap<GlobalVariable *, Lead> Holders;
  if (Blocks.empty())
    return Holders;
  Walk All(*this, Blocks.front()->getDataLayout(), nullptr);
  for (CallBase *Block : Blocks)
    All.run(*Block, {0});
  for (auto &[V, Leads] : All.Leads)
    if (auto *Variable = dyn_cast<GlobalVariable>(V))
      for (const Lead &L : Leads)
        Holders.emplace(Variable, L);
  return Holders;
}

} // namespace fenceline
