// Knows the parts of glibc by their strings, which a stripped program keeps.

#include "Audit/Binary/OnDemand.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

static bool hasString(const Image &File, StringRef Text) {
  return any_of(File.Sections, [Text](const Section &S) {
    return S.Name.starts_with(".rodata") && toStringRef(S.Bytes).contains(Text);
  });
}

/// A shared glibc has dlopen() too, but only for those that import it. In a
/// static musl, it always fails.
bool mayCallDlopen(const Image &File) {
  return is_contained(File.Imports, "dlopen") ||
         is_contained(File.Imports, "dlmopen") ||
         (File.Needs.Libraries.empty() &&
          hasString(File, "invalid mode parameter"));
}

bool loadsGlibcModules(const Image &File) {
  return hasString(File, "libnss_%s.so") || hasString(File, "gconv-modules");
}

} // namespace fenceline::audit
