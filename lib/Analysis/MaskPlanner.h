// The forward walk behind planMasks(). MaskPlan.cpp has the walk and its sinks,
// MaskAddresses.cpp the masking of addresses, MaskValues.cpp that of values.

#ifndef FENCELINE_ANALYSIS_MASKPLANNER_H
#define FENCELINE_ANALYSIS_MASKPLANNER_H

#include "Analysis/Liveness.h"
#include "Analysis/MaskPlan.h"

namespace fenceline {

class MaskPlanner {
public:
  MaskPlanner(const Target &X, const MaskRules &Rules,
              llvm::MachineBasicBlock &Block);
  MaskPlan run() &&;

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
    /// May be wrong, but the stack pointer already says so.
    AsOnEntry,
    /// No branch has been taken since a fence.
    Right
  };

  /// A register that holds something loaded on a path that may be wrong. Its
  /// mask would go before step Position.
  struct Secret {
    llvm::MCRegister Reg;
    unsigned Position;
  };

  /// Copy holds the masked sum of the registers of Original.
  struct MaskedAddress {
    Address Original;
    llvm::MCRegister Copy;
  };

  // MaskPlan.cpp
  void protect(unsigned I);
  void protectTransfer(unsigned I);
  void protectTiming(unsigned I);
  void protectFrame(unsigned I);
  void maskOperands(unsigned I, RegisterSet Exempt);
  bool maskVectorOperand(unsigned I, llvm::MCRegister R);
  void learnFrom(unsigned I);
  void add(Action What, unsigned Position, llvm::MCRegister Reg = {},
           const Address &Where = {});
  void fence(unsigned I);
  bool flagsLiveAt(unsigned I) const;
  /// Whether facts about masks stop holding at step \p I.
  bool endsRegion(unsigned I) const;

  // MaskAddresses.cpp
  bool isSafe(const Address &A) const;
  bool useMaskedCopy(unsigned I, const Address &A);
  bool maskAddress(unsigned I, const Address &A);
  bool maskIntoCopy(unsigned I, const Address &A);
  bool maskInPlace(unsigned I, RegisterSet Registers);
  bool maskGather(unsigned I, Address A);
  void addMask(unsigned Position, llvm::MCRegister R);
  std::optional<unsigned> findMaskPosition(unsigned I,
                                           RegisterSet Inputs) const;
  llvm::MCRegister findScratch(unsigned From, unsigned To) const;
  llvm::MCRegister findVectorScratch(unsigned I) const;
  bool isCounter(llvm::MCRegister R) const;

  // MaskValues.cpp
  bool canMaskResult(unsigned I) const;
  bool canUnfold(unsigned I) const;
  bool prefersValueMask(unsigned I, const Address &A) const;
  bool maskValue(unsigned I);
  bool carriesSecrets(unsigned I) const;
  bool isOverwrittenUnread(unsigned From, RegisterSet R) const;
  void maskSecrets(RegisterSet Registers);
  void forgetSecrets(RegisterSet Registers);
  RegisterSet secretRegisters() const;

  const Target &X;
  const MaskRules &Rules;
  llvm::MachineBasicBlock &Block;
  llvm::SmallVector<Step, 32> Steps;
  MaskPlan Plan;

  Path Status = Path::MayBeWrong;
  unsigned RegionStart = 0;
  /// Registers that an earlier mask has destroyed if the path is wrong.
  RegisterSet Masked;
  /// Registers whose value is fixed when the program is compiled or loaded.
  RegisterSet Constant;
  /// Those of them that are plain numbers.
  RegisterSet Immediate;
  /// Registers that the block steps, such as the pointer of a loop.
  RegisterSet Counters;
  llvm::SmallVector<Secret> Secrets;
  llvm::SmallVector<MaskedAddress> Copies;
  /// The last step that relies on each scratch register.
  llvm::SmallDenseMap<llvm::MCRegister, unsigned> ScratchBusyUntil;
};

} // namespace fenceline

#endif
