// What a pass is given for the function that it works on.

#ifndef FENCELINE_PASSES_CONTEXT_H
#define FENCELINE_PASSES_CONTEXT_H

#include "Passes/CallDepth/ModuleState.h"
#include "Passes/RuntimeEmitter.h"
#include "Policy/Policy.h"
#include "X86/Target.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace fenceline {

struct StatementState;

/// What one stage decides for the later ones.
struct FunctionState {
  /// The register that SLH keeps its state in; none if it uses fences.
  llvm::MCRegister SLHState;

  /// It is kept in attributes, so that it is in the MIR between two stages.
  static FunctionState read(const llvm::Function &F, const Target &X);
  void write(llvm::Function &F) const;
};

struct Context {
  llvm::MachineFunction &MF;
  const Policy &P;
  const Target &X;
  FunctionState &State;
  RuntimeEmitter &Runtime;
  CallDepthState &CallDepth;
  StatementState &Statements;

  /// Fails the compilation. \p Message gives the cause and the way out.
  void error(const llvm::MachineInstr *Where, const llvm::Twine &Message) const;
  /// Shown with -Rpass=fenceline.
  void remark(llvm::StringRef Name, const llvm::Twine &Message) const;

  /// Whether the body is the user's assembly, with every register spoken for.
  bool isNaked() const;
  /// An operand that names the run-time symbol \p Name.
  llvm::MachineOperand symbol(const llvm::Twine &Name) const;
};

/// The function that \p Call is sure to reach, if its body is in this module
/// and neither the linker nor the loader can put another in its place.
const llvm::Function *certainCallee(const llvm::MachineInstr &Call);

/// Whether \p Call may reach code that is not hardened as its caller is.
bool mayReachPlainCode(const llvm::MachineInstr &Call);

/// The policy of \p F, or of plain code if its attribute is not valid.
Policy policyOf(const llvm::Function &F);

} // namespace fenceline

#endif
