// Turns bytes into instructions, with LLVM's disassembler.

#ifndef FENCELINE_AUDIT_INSTRUCTIONS_DECODER_H
#define FENCELINE_AUDIT_INSTRUCTIONS_DECODER_H

#include "Audit/Instructions/Instruction.h"
#include "llvm/ADT/ArrayRef.h"
#include <optional>
#include <string>

namespace fenceline::audit {

/// Decodes the start of \p Bytes, which lie at \p Address. Gives nothing for an
/// instruction that is invalid or that the audit has no model of.
std::optional<Instruction> decode(llvm::ArrayRef<uint8_t> Bytes,
                                  uint64_t Address);

/// The same instruction in AT&T syntax.
std::string disassemble(llvm::ArrayRef<uint8_t> Bytes, uint64_t Address);

std::string registerName(Reg R);

} // namespace fenceline::audit

#endif
