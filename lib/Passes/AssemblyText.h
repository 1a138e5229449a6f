// For passes that write inline assembly of their own.

#ifndef FENCELINE_PASSES_ASSEMBLYTEXT_H
#define FENCELINE_PASSES_ASSEMBLYTEXT_H

#include "Internals/Releases.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCSymbol.h"
#include "llvm/Target/TargetMachine.h"

namespace fenceline {

/// The name of \p Global in assembly, with quotes if it needs them.
inline std::string spellSymbol(const llvm::TargetMachine &TM,
                               const llvm::GlobalValue &Global) {
  std::string Name;
  llvm::raw_string_ostream Stream(Name);
  TM.getSymbol(&Global)->print(Stream, TM.getMCAsmInfo());
  return Name;
}

inline bool printsIntelSyntax(const llvm::TargetMachine &TM) {
  return referent(TM.getMCAsmInfo()).getAssemblerDialect() != 0;
}

/// Makes \p Text, in AT&T syntax, fit for inline assembly, where '$' would
/// start an operand.
inline std::string asInlineAssembly(llvm::StringRef Text, bool OutputIsIntel) {
  std::string Escaped = llvm::join(llvm::split(Text, '$'), "$$");
  return OutputIsIntel ? ".att_syntax\n" + Escaped + "\n.intel_syntax noprefix"
                       : Escaped;
}

} // namespace fenceline

#endif
