// Remembers the kind of host, and fits the run-time's symbols to it.

#include "Passes/Common/Host.h"
#include "Asm/RuntimeText.h"
#include <atomic>

namespace fenceline {

/// A fact about the process, so it cannot travel in a module.
static std::atomic<bool> IsCompiler;

void noteCompilerHost() { IsCompiler = true; }

/// lld keeps every copy of a COMDAT group that comes out of LTO, and accepts
/// several definitions only if they are weak.
std::string adaptToHost(std::string Assembly) {
  return IsCompiler ? std::move(Assembly) : keepSymbolsWeak(Assembly);
}

} // namespace fenceline
