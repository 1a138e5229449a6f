// Puts the source and the sink of a protection into words.

#include "Passes/Remarks.h"
#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace fenceline {

static constexpr char PassName[] = "fenceline";

bool wantsRemarks(const Context &C) {
  return MachineOptimizationRemarkEmitter(C.MF, nullptr)
      .allowExtraAnalysis(PassName);
}

static StringRef nounFor(const Target &X, const MachineInstr &MI) {
  switch (transferOf(X, MI)) {
  case Transfer::None:
    break;
  case Transfer::ConditionalJump:
    return "branch";
  case Transfer::Jump:
  case Transfer::IndirectJump:
    return "jump";
  case Transfer::Return:
    return "return";
  default:
    return MI.isInlineAsm() ? "inline assembly" : "call";
  }
  const OpcodeTraits &Traits = X.traits(MI.getOpcode());
  if (Traits.Memory == Access::Unknown)
    return "instruction";
  if (Traits.Stores || Traits.Loads)
    return Traits.Stores ? "store" : "load";
  return Traits.Time == Timing::Variable ? "variable-time instruction"
                                         : "instruction";
}

static void describe(const Target &X, MachineOptimizationRemark &Remark,
                     StringRef Key, const MachineInstr &MI) {
  Remark << "the "
         << DiagnosticInfoOptimizationBase::Argument(Key, nounFor(X, MI));
  if (const DebugLoc &Place = MI.getDebugLoc(); Place && Place.getLine())
    Remark << " at "
           << DiagnosticInfoOptimizationBase::Argument((Key + "Location").str(),
                                                       Place);
}

void explainProtection(const Context &C, StringRef Name, const Twine &What,
                       MachineBasicBlock &Block, const MachineInstr *Position,
                       const Reason &Why) {
  DiagnosticLocation Place = C.MF.getFunction().getSubprogram();
  for (const MachineInstr *MI : {Why.Source, Why.Sink, Position})
    if (MI && MI->getDebugLoc() && MI->getDebugLoc().getLine())
      Place = MI->getDebugLoc();
  MachineOptimizationRemark Remark(PassName, Name, Place, &Block);
  Remark << What.str() << ": ";
  if (Why.Source)
    describe(C.X, Remark, "Source", *Why.Source);
  else
    Remark << "a wrong path";
  Remark << " reaches ";
  if (Why.Sink)
    describe(C.X, Remark, "Sink", *Why.Sink);
  else
    Remark << "this place";
  C.MF.getFunction().getContext().diagnose(Remark);
}

void explainArrival(const Context &C, MachineBasicBlock &Block) {
  auto First = find_if(Block, [](const MachineInstr &MI) {
    return !emitsNoCode(MI) && MI.getDebugLoc();
  });
  explainProtection(C, "Fence", "fence", Block,
                    First == Block.end() ? nullptr : &*First, {});
}

void explainFallback(const Context &C, const MachineInstr *At,
                     StringRef Cause) {
  const Function &F = C.MF.getFunction();
  DiagnosticLocation Place = F.getSubprogram();
  if (At && At->getDebugLoc())
    Place = At->getDebugLoc();
  MachineOptimizationRemarkEmitter(C.MF, nullptr).emit([&] {
    return MachineOptimizationRemarkMissed(PassName, "Fenced", Place,
                                           &C.MF.front())
           << "'" << F.getName() << "' has fences in place of masks: " << Cause;
  });
}

} // namespace fenceline
