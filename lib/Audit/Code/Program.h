// The functions of an image, each with its control-flow graph. Every byte of
// code that is not padding belongs to one of them.

#ifndef FENCELINE_AUDIT_CODE_PROGRAM_H
#define FENCELINE_AUDIT_CODE_PROGRAM_H

#include "Audit/Binary/Unwind.h"
#include "Audit/Code/CodeStore.h"
#include "llvm/ADT/SmallVector.h"

namespace fenceline::audit {

/// Fault: to a handler, by an exception, which no wrong path raises.
enum class EdgeKind : uint8_t {
  Unconditional,
  Taken,
  NotTaken,
  Indirect,
  Unwind,
  Fault
};

struct Edge {
  uint32_t To;
  EdgeKind Kind;
};

struct Block {
  /// Indices into the function's code.
  uint32_t First = 0, End = 0;
  llvm::SmallVector<Edge, 2> Successors;
};

/// What a function is for, judged from its code.
enum class Role : uint8_t {
  Ordinary,
  /// In the PLT.
  Stub,
  /// Stands in for an indirect branch.
  Thunk,
  /// Whole pages of direct jumps, which a randpoline rewrites.
  Hops,
  /// A randpoline's slots.
  Pad,
  /// A piece of another function, in a section of its own. It is checked with
  /// the function that jumps to it.
  Part
};

/// Who supplied a function.
enum class Origin : uint8_t { User, StartUp, Linker, Compiler, Fenceline };

struct Problem {
  uint64_t Address;
  llvm::StringRef What;
};

struct Function {
  std::string Name;
  Range Extent;
  Role Purpose = Role::Ordinary;
  Origin From = Origin::User;
  /// Whether a symbol or the unwind tables vouch for the extent.
  bool IsDeclared = false;
  /// Whether it may be entered other than by a direct call from this file.
  bool IsExposed = false;
  /// Whether a symbol lets code in another file call it.
  bool IsExported = false;
  /// In an object: hidden, and in a group of which the linker keeps one copy.
  bool IsLinkedOnce = false;
  /// Whether the linker may take another object's definition in its place.
  bool IsReplaceable = false;
  /// Whether it may be exposed only because nothing calls it, or because its
  /// address also marks a stretch of code.
  bool IsUnused = false;
  bool MayReturn = true;

  std::vector<Problem> Problems;
  std::vector<uint32_t> Callees, Callers, Parts;

  /// The registers that it reads before it writes them, and those that it may
  /// change. Both include its callees'.
  RegSet LiveIn = 0, Clobbers = 0;

  /// A local function whose callers the linker has dropped still expects SLH's
  /// state in %r10.
  bool isCalledByAnyCode() const {
    return IsExposed && !(IsUnused && (LiveIn & setOf(R10)));
  }
};

/// A function with its code, for as long as something works on it.
struct Body : Function {
  explicit Body(const Function &F) : Function(F) {}

  std::vector<Instruction> Code;
  /// In reverse post-order. The first is the entry.
  std::vector<Block> Blocks;
  /// Blocks that no known edge reaches. They may be entered in any state.
  std::vector<uint32_t> Orphans;

  llvm::ArrayRef<Instruction> codeOf(const Block &B) const {
    return llvm::ArrayRef(Code).slice(B.First, B.End - B.First);
  }
  uint32_t indexOf(const Instruction &I) const {
    assert(size_t(&I - Code.data()) < Code.size() && "not this function's");
    return &I - Code.data();
  }
};

struct Program {
  const Image &File;
  UnwindTables Unwind;
  /// By address.
  std::vector<Function> Functions;
  /// Every address that code or data mentions other than by a direct transfer.
  std::vector<uint64_t> Referenced;
  /// Those that only an immediate with no relocation mentions. It may be a mere
  /// number, as "Jul" and a zero are 0x6c754a.
  std::set<uint64_t> OnlySpelled = {};
  /// The words that stuffing code adds to an offset, to find the depth counter.
  std::set<uint64_t> CounterDistances = {};
  CodeStore Code = {};

  Body bodyOf(uint32_t Function) const;
  /// The function that \p Call is sure to enter, or NoIndex.
  uint32_t certainCallee(const Instruction &Call) const;

  /// Each gives NoIndex if there is none.
  uint32_t functionAt(uint64_t Entry) const;
  uint32_t functionAround(uint64_t Address) const;

  std::optional<Instruction> decodeAt(uint64_t Address) const;
  /// Whether the instruction at \p Address names that address.
  bool takesOwnAddress(uint64_t Address) const;
  /// The slot of a table whose address the code at \p Address starts by working
  /// out, if a jump through that slot leads there.
  std::optional<uint64_t> slotNamedAt(uint64_t Address) const;
  /// The first address in \p Within that is not padding, or its end.
  uint64_t skipPadding(Range Within) const;
  llvm::ArrayRef<uint64_t> referencesInto(Range Within) const;
  /// Empty if it is not known.
  llvm::StringRef calleeName(const Instruction &Call) const;
  /// The same, but only if this file has no definition. A name says nothing
  /// about code that is in sight.
  llvm::StringRef importedName(const Instruction &Call) const;
};

} // namespace fenceline::audit

#endif
