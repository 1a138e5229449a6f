// The passes that run the stages, and the check that all have run.

#include "Plugin/Pipeline.h"
#include "Internals/Releases.h"
#include "Passes/AssemblyText.h"
#include "Passes/Common/Callees.h"
#include "Passes/Common/InlineAssembly.h"
#include "Passes/Remarks.h"
#include "Plugin/Options.h"
#include "Plugin/Prepare.h"
#include "Plugin/Remarks.h"
#include "Plugin/Report.h"
#include "Plugin/Stages.h"
#include "Policy/Attributes.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/PassInfo.h"

using namespace llvm;

namespace fenceline {

namespace {

struct FunctionRecord {
  Policy P;
  unsigned StagesDone = 0;
  Growth Added;
};

/// Shared by the passes of one pipeline. ThinLTO makes one for each thread.
struct ModuleRecord {
  explicit ModuleRecord(const TargetMachine &TM)
      : Runtime(printsIntelSyntax(TM)) {}

  /// Has the stages work on \p F, if it has a selection.
  void add(const Function &F, const TargetMachine &TM) {
    if (F.isDeclarationForLinker() || selectionOf(F).empty())
      return;
    Functions[&F].P = Known.of(F);
    if (X)
      return;
    X.emplace(*TM.getMCInstrInfo(), referent(TM.getMCRegisterInfo()));
    Statements.emplace(*F.getParent());
  }

  /// These two are made for the first function that has a selection.
  std::optional<Target> X;
  std::optional<StatementState> Statements;
  RuntimeEmitter Runtime;
  CallDepthState CallDepth;
  Policies Known;
  DenseMap<const Function *, FunctionRecord> Functions;
};

class StagePass : public MachineFunctionPass {
public:
  /// \p Record is null if the stage runs alone, as under `llc -run-pass`.
  StagePass(unsigned Index, std::shared_ptr<ModuleRecord> Record)
      : MachineFunctionPass(IDs[Index]), Index(Index), IsAlone(!Record),
        Record(std::move(Record)) {}

  StringRef getPassName() const override { return Stages[Index].Name; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (!Record)
      Record = std::make_shared<ModuleRecord>(MF.getTarget());
    if (IsAlone)
      Record->add(MF.getFunction(), MF.getTarget());
    auto Entry = Record->Functions.find(&MF.getFunction());
    if (Entry == Record->Functions.end() ||
        (!IsAlone && Entry->second.StagesDone != Index))
      return false;
    assert((IsAlone ||
            MF.getFunction().getContext().getDiagHandlerPtr()->HasErrors ||
            !MF.getFunction().hasFnAttribute(
                Attribute::SpeculativeLoadHardening)) &&
           "LLVM's own SLH would run as well");
    FunctionRecord &F = Entry->second;
    FunctionState State = FunctionState::read(MF.getFunction(), *Record->X);
    Context C = {MF,
                 F.P,
                 *Record->X,
                 State,
                 Record->Runtime,
                 Record->CallDepth,
                 *Record->Statements};
    bool Counts = wantsRemarks(C);
    if (Counts)
      F.Added.beforeStage(MF, C.X);
    Stages[Index].run(C);
    assert(C.Statements.Models.empty() && "no model outlives its stage");
    State.write(MF.getFunction());
    if (Counts)
      F.Added.afterStage(MF, C.X);
    if (++F.StagesDone == StageCount && Counts)
      F.Added.remark(MF);
    return true;
  }

  static inline char IDs[StageCount];

private:
  unsigned Index;
  bool IsAlone;
  std::shared_ptr<ModuleRecord> Record;
};

/// The first pass of code generation.
class IRStagePass : public ModulePass {
public:
  explicit IRStagePass(std::shared_ptr<ModuleRecord> Record = nullptr)
      : ModulePass(ID), Record(std::move(Record)) {}

  StringRef getPassName() const override { return Name; }

  bool runOnModule(Module &M) override {
    const MachineModuleInfo &Machine =
        getAnalysis<MachineModuleInfoWrapperPass>().getMMI();
    if (prepareModule(M, Machine) && Record)
      for (const Function &F : M)
        Record->add(F, Machine.getTarget());
    return true;
  }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineModuleInfoWrapperPass>();
  }

  static constexpr StringLiteral Name = "fenceline-prepare";
  static inline char ID;

private:
  std::shared_ptr<ModuleRecord> Record;
};

/// Checks at the end that every stage ran. If the pass that a stage should
/// follow is not in the pipeline, LLVM leaves the stage out and says nothing.
class SupervisorPass : public ImmutablePass {
public:
  SupervisorPass(TargetMachine &TM, std::shared_ptr<ModuleRecord> Record)
      : ImmutablePass(ID), TM(TM), Record(std::move(Record)) {}

  StringRef getPassName() const override { return "fenceline-supervisor"; }

  /// File-scope assembly has to be ready now: LLVM's printer writes it before
  /// any pass runs.
  bool doInitialization(Module &M) override {
    if (applyOptions(M))
      prepareAssembly(M, TM);
    return true;
  }

  bool doFinalization(Module &M) override {
    // With -stop-before or -stop-after the output is MIR, not a program.
    if (Record->Functions.empty() ||
        !TargetPassConfig::willCompleteCodeGenPipeline())
      return false;
    for (const Function &F : M) {
      auto Entry = Record->Functions.find(&F);
      if (Entry != Record->Functions.end() &&
          Entry->second.StagesDone != StageCount) {
        const Stage &Missed = Stages[Entry->second.StagesDone];
        reportError(M, "'" + Missed.Name + "' did not run on '" + F.getName() +
                           "'; drop the option that removes LLVM's '" +
                           Missed.Anchor + "' pass from the pipeline");
      } else if (F.getName().starts_with("OUTLINED_FUNCTION_")) {
        reportError(M, "the machine outliner moved hardened code out of its "
                       "function; build without it");
      }
    }
    return false;
  }

  static inline char ID;

private:
  TargetMachine &TM;
  std::shared_ptr<ModuleRecord> Record;
};

template <unsigned Index> Pass *makeLoneStage() {
  return new StagePass(Index, nullptr);
}

/// Lets -run-pass, -stop-after and -print-after name the stages.
struct StageRegistration {
  StageRegistration() {
    constexpr PassInfo::NormalCtor_t Makers[] = {
        makeLoneStage<0>, makeLoneStage<1>, makeLoneStage<2>, makeLoneStage<3>};
    static_assert(std::size(Makers) == StageCount);
    add(IRStagePass::Name, &IRStagePass::ID,
        []() -> Pass * { return new IRStagePass; });
    for (unsigned I = 0; I != StageCount; ++I)
      add(Stages[I].Name, &StagePass::IDs[I], Makers[I]);
  }

  static void add(StringRef Name, char *ID, PassInfo::NormalCtor_t Make) {
    PassRegistry::getPassRegistry()->registerPass(
        *new PassInfo(Name, Name, ID, Make, false, false), /*ShouldFree=*/true);
  }
};

} // namespace

static const StageRegistration Registration;

void extendPipeline(TargetMachine &TM, PassManagerBase &PM,
                    TargetPassConfig &Config) {
  auto Record = std::make_shared<ModuleRecord>(TM);
  PM.add(new SupervisorPass(TM, Record));
  PM.add(new IRStagePass(Record));
  if (TM.getTargetTriple().getArch() != Triple::x86_64)
    return;
  for (unsigned I = 0; I != StageCount; ++I)
    if (const PassInfo *Anchor =
            PassRegistry::getPassRegistry()->getPassInfo(Stages[I].Anchor))
      Config.insertPass(Anchor->getTypeInfo(), new StagePass(I, Record));
}

} // namespace fenceline
