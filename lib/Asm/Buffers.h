// The reader learns each statement's line by having LLVM place a message there.
// LLVM keeps a buffer for each use of a macro, and searches them all to do so,
// which takes quadratic time. So it is given a second list to search, without
// the uses that have ended.

#ifndef FENCELINE_ASM_BUFFERS_H
#define FENCELINE_ASM_BUFFERS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/SourceMgr.h"

namespace fenceline::assembly {

class OpenBuffers {
public:
  explicit OpenBuffers(llvm::SourceMgr &Files) : Files(Files) {}

  /// The text that \p At lies in.
  llvm::StringRef around(llvm::SMLoc At);
  /// The parser leaves the macro or the repetition that \p At lies in.
  void close(llvm::SMLoc At);
  /// Runs \p Report with the short list in the place of the parser's own.
  void narrow(llvm::function_ref<void()> Report);

private:
  void addNew();
  void list(unsigned Number);
  unsigned find(llvm::SMLoc At);

  llvm::SourceMgr &Files;
  /// Starts with the main file, as Files does.
  llvm::SourceMgr Few;
  std::vector<unsigned> Open;
  unsigned Known = 0;
};

} // namespace fenceline::assembly

#endif
