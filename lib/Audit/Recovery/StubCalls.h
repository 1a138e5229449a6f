// Says on whose behalf the linker has made each stub.

#ifndef FENCELINE_AUDIT_RECOVERY_STUBCALLS_H
#define FENCELINE_AUDIT_RECOVERY_STUBCALLS_H

#include "Audit/Code/Program.h"
#include "llvm/ADT/DenseMap.h"

namespace fenceline::audit {

struct StubCall {
  uint32_t Caller;
  uint64_t Address;
};
using StubCalls = llvm::DenseMap<uint32_t, std::vector<StubCall>>;

/// By the stub's number. A stub that a pointer may lead to is left out, and the
/// code for lazy binding has the calls of all.
StubCalls findStubCalls(const Program &P);

} // namespace fenceline::audit

#endif
