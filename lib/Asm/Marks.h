// Marks stop a link in which one file relies on what hardening has changed in
// another file's assembly.
//
// Nothing in `jmp f+5` shows whether f has been hardened, or is code at all.
// Only the link sees both sides. So the file that relies on f and the file that
// has changed f define the same hidden symbol, and a linker refuses to have it
// twice. The name of the symbol is the message.
//
// The file that defines f makes the mark an absolute symbol. Many files may
// rely on f, so each of them puts it into an empty COMDAT group of its name. In
// a kernel objtool would break that group, so there these files make it
// absolute too, with another value than f's file gives it. Every linker but
// mold accepts several absolute definitions with one value.

#ifndef FENCELINE_ASM_MARKS_H
#define FENCELINE_ASM_MARKS_H

#include "Policy/Policy.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <string>

namespace fenceline::assembly {

/// For code that adds \p Offset to \p Symbol. None for a number that is too
/// large to be a place in its code, as when an address is made physical.
llvm::SmallVector<std::string> marksForOffset(llvm::StringRef Symbol,
                                              int64_t Offset);
/// For code that adds an unknown multiple of \p Stride. None for a stride of 1,
/// since that may be a distance between labels, which stays right.
llvm::SmallVector<std::string> marksForIndex(llvm::StringRef Symbol,
                                             uint64_t Stride);
/// For code that expects a fault at the very address of \p Symbol.
std::string markForFault(llvm::StringRef Symbol);

/// The text with which a kernel's file relies on \p Mark, as an assembler
/// spells that name.
std::string relyInKernel(llvm::StringRef Mark);

struct ComputedLayout;
struct Listing;

/// Once all else has been added: defines the marks of both sides.
void markForLinker(Listing &L, const Policy &P,
                   llvm::ArrayRef<ComputedLayout> Layouts);

} // namespace fenceline::assembly

#endif
