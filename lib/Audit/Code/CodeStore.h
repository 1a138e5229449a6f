// Holds the recovered code of every function in little memory. Instructions
// that differ only in their numbers share one Form.

#ifndef FENCELINE_AUDIT_CODE_CODESTORE_H
#define FENCELINE_AUDIT_CODE_CODESTORE_H

#include "Audit/Code/Packing.h"
#include "Audit/Instructions/Instruction.h"
#include "llvm/ADT/StringMap.h"

namespace fenceline::audit {

struct Body;

class CodeStore {
public:
  /// Not while any other thread uses the store.
  void put(uint32_t Function, const Body &From);
  /// Fills in the code and the blocks, which are empty if none were put.
  void get(uint32_t Function, Body &Into) const;

private:
  std::vector<Form> Forms;
  /// By the bytes of the form.
  llvm::StringMap<uint32_t> FormNumbers;
  std::vector<PackedNumbers> Bodies;
};

} // namespace fenceline::audit

#endif
