// What the audit knows of the C library and the compilers' run-times.

#ifndef FENCELINE_AUDIT_CODE_LIBRARY_H
#define FENCELINE_AUDIT_CODE_LIBRARY_H

#include "Audit/Code/Program.h"

namespace fenceline::audit {

bool neverReturns(llvm::StringRef Import);

/// How many integer arguments \p Import is known to take at least.
unsigned knownArgumentCount(llvm::StringRef Import);

/// The functions that run before and after main, first entries first.
std::vector<uint64_t> listConstructors(const Image &File);

/// Says of each function who supplied it.
void findOrigins(Program &P);

} // namespace fenceline::audit

#endif
