// Whether a file can load more code once it runs. The audit cannot follow that,
// and has to say so.

#ifndef FENCELINE_AUDIT_BINARY_ONDEMAND_H
#define FENCELINE_AUDIT_BINARY_ONDEMAND_H

#include "Audit/Binary/Image.h"

namespace fenceline::audit {

/// Whether \p File imports dlopen(), or has glibc's linked in.
bool mayCallDlopen(const Image &File);

/// Whether \p File has the code of glibc that loads name services or converters
/// of character sets.
bool loadsGlibcModules(const Image &File);

} // namespace fenceline::audit

#endif
