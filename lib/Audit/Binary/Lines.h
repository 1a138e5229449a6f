// Source lines, from .debug_line and the first entry of each unit. LLVM's
// symbolizer would abort on some corrupt objects, and open other files that
// this one names.

#ifndef FENCELINE_AUDIT_BINARY_LINES_H
#define FENCELINE_AUDIT_BINARY_LINES_H

#include "Audit/Binary/Image.h"

namespace llvm {
class DWARFContext;
} // namespace llvm

namespace fenceline::audit {

struct SourceLine {
  std::string File;
  /// Zero if there is no debug information.
  unsigned Line = 0;
  /// The file that was being compiled, as it was named.
  std::string Unit = {};
  /// Where the compiler ran, which also takes DWARF 5.
  std::string Folder = {};
  unsigned Column = 0;
};

class LineTable {
public:
  /// Lines are a courtesy, so damaged debug information is no error.
  explicit LineTable(const Image &File);

  SourceLine find(uint64_t Address) const;

private:
  struct Row {
    uint64_t Start, End;
    /// The unit's folder follows it among the files.
    uint32_t File, Line, Column, Unit;
  };

  void addUnits(const Image &File, llvm::DWARFContext &Context);

  std::vector<Row> Rows;
  /// The code of each unit, by its start: its end, and the unit's name. This
  /// covers what has no line, such as instructions that are written as bytes.
  std::map<uint64_t, std::pair<uint64_t, uint32_t>> Units;
  std::vector<std::string> Files;
};

} // namespace fenceline::audit

#endif
