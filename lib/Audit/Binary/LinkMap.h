// A linked file no longer says which object each function came from. The map
// that GNU ld, gold and lld write with -Map does.

#ifndef FENCELINE_AUDIT_BINARY_LINKMAP_H
#define FENCELINE_AUDIT_BINARY_LINKMAP_H

#include "Audit/Binary/Image.h"

namespace fenceline::audit {

class LinkMap {
public:
  LinkMap() = default;
  /// Takes the lines of \p Text that are about the code of \p File.
  LinkMap(llvm::StringRef Text, const Image &File);

  /// As "a.o" or "lib.a(a.o)". Empty if it is not known.
  llvm::StringRef objectAt(uint64_t Address) const;

private:
  struct Piece {
    uint64_t End;
    std::string Object;
  };
  std::map<uint64_t, Piece> Pieces;
};

} // namespace fenceline::audit

#endif
