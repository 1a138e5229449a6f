// A quick look at a link's output, and one repair. Every link takes these, so
// they load no disassembler.

#ifndef FENCELINE_TOOLS_FENCELINE_CC_LINKEDFILE_H
#define FENCELINE_TOOLS_FENCELINE_CC_LINKEDFILE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace fenceline {

/// False if \p Path is no executable or shared library for x86-64, or is sure
/// to have no gate.
bool mayHaveGate(llvm::StringRef Path);

/// Whether two linked files have code, and the same bytes of it.
bool haveSameCode(llvm::StringRef Path, llvm::StringRef OtherPath);

/// GNU ld leaves DT_PLTGOT out of a library that has TLS descriptors and no PLT
/// at all, as hardened code may. glibc's loader then crashes whenever it
/// profiles or traces calls. This puts the tag into a spare entry.
llvm::Error addMissingGOTTag(llvm::StringRef Path);

} // namespace fenceline

#endif
