// The forward walk behind planBlock(). Plan.cpp has the walk,
// Addresses.cpp the masking of addresses, Tables.cpp the loads that need
// nothing, and Values.cpp the choice of those whose values are masked instead.

#ifndef FENCELINE_ANALYSIS_MASKS_PLANNER_H
#define FENCELINE_ANALYSIS_MASKS_PLANNER_H

#include "Analysis/Liveness.h"
#include "Analysis/Masks/Plan.h"

namespace fenceline {

class MaskPlanner {
public:
  MaskPlanner(const Target &X, const MaskRules &Rules,
              llvm::MachineBasicBlock &Block);
  /// Plans the block, with a fence before each of the steps \p Fences.
  void walk(llvm::ArrayRef<unsigned> Fences);
  /// The steps at which one fence would cost less than the masks that follow.
  llvm::SmallVector<unsigned> findHeavyRegions() const;
  MaskPlan takePlan() &&;

private:
  using Action = MaskEdit::Action;

  /// How far any search for a better place goes, which keeps the walk linear.
  static constexpr unsigned Horizon = 32;

  /// The last one stands for the end of the block and has no instruction.
  struct Step {
    llvm::MachineInstr *MI;
    Transfer Kind;
    RegisterEffects Effects;
    RegisterSet LiveBefore;
  };

  enum class Path : uint8_t {
    MayBeWrong,
    /// The path may be wrong, but then it was so on entry, and the stack
    /// pointer is poisoned already.
    AsOnEntry,
    /// No branch has been taken since a fence.
    Right
  };

  /// Copy holds the masked sum of the registers of Original.
  struct MaskedAddress {
    Address Original;
    llvm::MCRegister Copy;
  };

  // Plan.cpp
  void protect(unsigned I);
  void protectTransfer(unsigned I);
  void protectStatement(unsigned I, const StatementModel &Model);
  void protectTiming(unsigned I);
  void protectFrame(unsigned I);
  void maskOperands(unsigned I, RegisterSet Exempt, RegisterSet Visible);
  bool maskVectorOperand(unsigned I, llvm::MCRegister R);
  void learnFrom(unsigned I);
  void add(Action What, unsigned Position, llvm::MCRegister Reg = {},
           const Address &Where = {});
  void add(unsigned Position, MaskEdit Edit);
  void fence(unsigned I);
  bool flagsLiveAt(unsigned I) const;
  /// Whether facts about masks stop holding at step \p I.
  bool endsRegion(unsigned I) const;

  // Addresses.cpp
  bool isSafe(const Address &A) const;
  bool fitsInPlace(const Address &A) const;
  bool useMaskedCopy(unsigned I, const Address &A);
  bool maskAddress(unsigned I, const Address &A);
  bool maskStatementAddress(unsigned I, const Address &A, bool CanRedirect);
  unsigned lastUseOf(unsigned I, const Address &A) const;
  void redirect(unsigned I, const Address &A, llvm::MCRegister Copy,
                unsigned Position);
  bool maskIntoCopy(unsigned I, const Address &A, unsigned Until);
  bool maskIntoOwnRegister(unsigned I, const Address &A);
  bool maskInPlace(unsigned I, RegisterSet Registers);
  bool maskGather(unsigned I, Address A);
  void addMask(unsigned Position, llvm::MCRegister R);
  std::optional<unsigned> findMaskPosition(unsigned I,
                                           RegisterSet Inputs) const;
  llvm::MCRegister findScratch(unsigned From, unsigned To) const;
  llvm::MCRegister findVectorScratch(unsigned I) const;

  // Tables.cpp
  const llvm::MachineInstr *findSetter(unsigned I, llvm::MCRegister R) const;
  bool staysInTable(unsigned I, const Address &A) const;

  // Values.cpp
  bool canMaskResult(unsigned I) const;
  bool canUnfold(unsigned I) const;
  bool feedsOnlyGuard(unsigned I) const;
  bool canBeSource(unsigned I) const;
  bool prefersValueMask(unsigned I, const Address &A) const;
  bool addSource(unsigned I);

  const Target &X;
  const MaskRules &Rules;
  llvm::MachineBasicBlock &Block;
  llvm::SmallVector<Step, 32> Steps;
  /// The registers that the block computes from their own old values.
  RegisterSet Advanced;
  /// Each edit with its step, not yet in the order of the block.
  std::vector<std::pair<unsigned, MaskEdit>> Edits;
  std::vector<MaskSource> Sources;
  /// The step that the edits now being made are for.
  unsigned Current = 0;

  Path Status = Path::MayBeWrong;
  unsigned RegionStart = 0, FirstMaskPosition = 0;
  /// Registers that an earlier mask has destroyed if the path is wrong.
  RegisterSet Masked;
  /// Registers whose value is fixed when the program is compiled or loaded.
  RegisterSet Constant;
  /// The constant registers that hold a number, and not an address.
  RegisterSet Immediate;
  /// Registers that hold something from a source in this region.
  RegisterSet Loaded;
  llvm::SmallVector<MaskedAddress> Copies;
  /// The last step that relies on each scratch register.
  llvm::SmallDenseMap<llvm::MCRegister, unsigned> ScratchBusyUntil;
};

} // namespace fenceline

#endif
