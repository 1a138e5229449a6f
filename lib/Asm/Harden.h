// Hardens assembly that a person wrote, from text to text. The result has its
// macros and conditions expanded, and each statement as it was spelt.
// docs/assembly.md says what is added and what is refused.

#ifndef FENCELINE_ASM_HARDEN_H
#define FENCELINE_ASM_HARDEN_H

#include "Policy/Policy.h"
#include "X86/Assembly.h"
#include "llvm/ADT/StringMap.h"
#include <memory>
#include <optional>

namespace llvm {
class MCContext;
class MCStreamer;
} // namespace llvm

namespace fenceline::assembly {

/// The plugin puts this into an .ident directive, so that its output is not
/// hardened again.
constexpr llvm::StringLiteral PluginIdentity = "Fenceline " FENCELINE_VERSION;

constexpr llvm::StringLiteral HowToExempt =
    "exempt the code: name its file in a `src:` line of an ignore list, and "
    "give the audit that list too. To exempt less, which the audit still "
    "reports, put `.set .Lfenceline_exempt, 1` before it and "
    "`.set .Lfenceline_exempt, 0` after it";

enum class Scope : uint8_t {
  File,
  /// An `asm` outside any function.
  Module,
  NakedFunction,
  /// An `asm` statement among compiled code.
  Function
};

/// How an `asm` statement is protected. The compiled code around it is planned
/// to match: see Passes/Common/InlineAssembly.h.
enum class Protection : uint8_t {
  /// Its text is hardened alone, and the code around it assumes the worst.
  /// This is the only choice for assembly that is no statement.
  Separate,
  /// Its instructions have taken its place, and no text is left.
  Lifted,
  /// The masks and fences before it make it safe. Its text stays as it is.
  Covered,
  /// Covered, except for the code that it puts in other sections.
  CoveredInLine,
  /// It gets SLH's state in %r10, masks its own accesses, and hands it back.
  SharesState,
  /// It was planned as one of the last three, but earlier assembly may have
  /// changed what its words mean. So it is hardened alone, and ends with the
  /// fence that the plan left out.
  Misread
};

/// Whether a function has a body that is sure to be linked with the rest of its
/// file. An ifunc has none, and a linker may discard one that is in a group.
enum class Body : uint8_t { Kept, MayBeMissing };

struct Source {
  /// Must be followed by a null character.
  llvm::StringRef Text;
  llvm::StringRef Name;
  Scope Within = Scope::File;
  bool IsIntel = false;
  /// Whether an lfence comes just before the text.
  bool StartsFenced = false;
  Protection Protected = Protection::Separate;
  /// Whether the code around the text keeps nothing in %r11.
  bool SparesScratch = true;
  /// Whether the stack is in the lower half of memory, and has a red zone.
  bool HasUserStack = true;
  /// Whether the result is wanted even if nothing has been added.
  bool IsAlwaysPrinted = false;
  std::vector<std::string> IncludeFolders = {};
  /// The C file's own functions that a call would reach through the PLT.
  llvm::StringMap<Body> Replaceable = {};
  /// The naked function that starts at the text's first label, unless the
  /// linker may take another file's copy of it.
  std::string Owner = {};
  bool OwnerIsGlobal = false;
  /// From --defsym.
  std::vector<std::pair<std::string, int64_t>> Constants = {};
  /// The assembler that the text is meant for, if it has already seen macros
  /// and symbols.
  llvm::MCStreamer *Destination = nullptr;
  /// Whether Destination only copies the text, for an external assembler.
  bool IsCopied = false;

  bool sharesState() const { return Protected == Protection::SharesState; }
};

enum class Severity : uint8_t { Warning, Error };

struct Place {
  std::string File;
  unsigned Line = 0;
};

struct Diagnostic {
  Severity Level;
  Place Where;
  std::string Message;
  /// The statement that it is about.
  std::string Quote;
};

struct Result {
  /// Nothing if the source needs no change, or has an error.
  std::optional<std::string> Text;
  /// Just the statements that define and remove macros.
  std::string Macros;
  std::vector<Diagnostic> Diagnostics;
};

/// An instruction that neither branches nor names a symbol, and takes the same
/// time for all data.
struct SimpleInstruction {
  llvm::MCInst Inst;
  InstructionFacts Facts;
  /// If its address is a stand-in, the number given to standInForAddress().
  /// The address in Inst then means nothing.
  std::optional<unsigned> StandsInFor;
};

/// Text to stand in for an operand in memory. A summary gives \p Number back
/// wherever an instruction uses that operand.
std::string standInForAddress(unsigned Number);
/// Text to stand in for any label of an `asm goto`.
std::string standInForLabel();

/// The effects of a straight `asm` statement: one that control enters and
/// leaves only at its ends.
struct StraightCode {
  /// An access at a stand-in, or else at Offset(Base).
  struct Pointer {
    std::optional<unsigned> StandsInFor;
    llvm::MCRegister Base;
    int64_t Offset;
    llvm::MCRegister Segment;
  };

  /// Whether every access is in Accesses, or has a constant address.
  bool HasKnownAccesses = true;
  llvm::SmallVector<Pointer, 1> Accesses;
  bool HasVariableTime = false;
  /// Whether it has branches. It then protects its own accesses, and lists
  /// none.
  bool Branches = false;
  /// Whether it also has code in another section, which is not described here.
  bool HasOutOfLinePart = false;
  /// As in InstructionFacts.
  RegisterSet Needs, Writes, Replaces;
};

/// All that the plans for compiled code can use of an `asm` statement.
struct StatementSummary {
  /// Empty unless the statement has nothing but simple instructions.
  std::vector<SimpleInstruction> Simple;
  std::optional<StraightCode> Straight;
};

/// Removes from \p Rest the next word that could be a symbol's name.
llvm::StringRef takeWord(llvm::StringRef &Rest);

/// Whether a macro or a constant that \p Earlier holds may change the meaning
/// of \p Text.
bool dependsOnEarlierText(llvm::StringRef Text, llvm::MCContext &Earlier);

struct Listing;
struct Tools;

/// Slow to make, and then good for many texts on one thread.
class Hardener {
public:
  /// LLVM's X86 target and its assembly parser must be registered.
  Hardener();
  ~Hardener();

  Result harden(const Source &From, const Policy &P) const;
  /// \p Text is a statement in AT&T syntax, with its operands filled in.
  StatementSummary summarize(const std::string &Text, const Policy &P) const;
  /// Shows \p Visit the statements of \p From, with nothing added.
  void read(const Source &From,
            llvm::function_ref<void(Listing &)> Visit) const;
  /// Offers \p Takes each symbol that the text makes an ifunc. Returns the text
  /// without the directives for those that it took, if there are any.
  std::optional<std::string>
  handOverIFuncs(const Source &From,
                 llvm::function_ref<bool(llvm::StringRef)> Takes) const;
  /// Whether -x86-asm-syntax has made Intel's the default.
  bool defaultsToIntel() const;

private:
  std::unique_ptr<Tools> MC;
};

} // namespace fenceline::assembly

#endif
