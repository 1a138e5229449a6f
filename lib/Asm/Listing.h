// A text as a flat list of statements, and the steps that work on it.

#ifndef FENCELINE_ASM_LISTING_H
#define FENCELINE_ASM_LISTING_H

#include "Asm/Harden.h"
#include "Asm/Tools.h"
#include "X86/Assembly.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCSymbol.h"
#include "llvm/Support/Casting.h"
#include <set>

namespace fenceline::assembly {

enum class Kind : uint8_t {
  Label,
  Instruction,
  /// Numbers, which may turn out to be instructions.
  Numbers,
  /// A string, an included file or a large block. Never decoded.
  Blob,
  /// Alignment, or a run of nop or int3.
  Padding,
  /// Whatever takes no room.
  Directive
};

/// What decides the size of a statement.
enum class Pad : uint8_t {
  Fixed,
  /// The statement's Size is the alignment that it pads to.
  ToAlignment,
  /// The first of the statement's Values says where it ends, or how long it is.
  ToAddress,
  ByCount,
  Unknown
};

/// When hardening has a branch overwrite %r11.
enum class ScratchUse : uint8_t { Never, OnShadowStack, Always };

struct Statement {
  Kind What = Kind::Directive;
  std::string Text;
  Place Where;
  /// An index into the listing's sections.
  unsigned Section = 0;
  bool IsIntel = false;
  /// Exempted by its author, or not 64-bit code.
  bool IsLeftAlone = false;
  /// A directive's name, in lower case.
  std::string Directive;
  /// What follows the '@' in an instruction's operand, in lower case.
  std::string Relocation;
  /// The symbol that it defines, or gives a size to.
  const llvm::MCSymbol *Subject = nullptr;
  /// The symbol to which it gives an ifunc's type.
  const llvm::MCSymbol *MakesIFunc = nullptr;
  llvm::SmallVector<const llvm::MCSymbol *, 1> Uses;
  /// The expressions in which it uses those symbols.
  llvm::SmallVector<const llvm::MCExpr *, 1> Values;
  /// `.size` or `.cfi_endproc`.
  bool EndsFunction = false;
  /// In bytes, as it was written. A jump is taken to be short.
  int64_t Size = 0;
  Pad Pads = Pad::Fixed;

  llvm::MCInst Inst;
  InstructionFacts Facts;
  /// Where the last operand starts in Text. Zero for decoded numbers.
  size_t LastOperand = 0;
  /// What an unwinder reads at it beside %rsp, and whether its frame's address
  /// is %rsp plus a number: see Unwinding.cpp.
  RegisterSet UnwindsBy;
  bool FrameCountsFromStack = false;
  /// Where a direct branch goes.
  const llvm::MCSymbol *Target = nullptr;

  /// The bytes of its numbers. A number that depends on a symbol is guessed one
  /// way in Bytes and another in OtherBytes, so the two differ exactly there.
  /// An instruction has only Bytes, with zeros for its symbols.
  std::string Bytes, OtherBytes;

  /// Instructions to put in front of it, each ended by a semicolon.
  std::string Before;
  /// Those to put behind it, each started by a semicolon.
  std::string After;
  /// Whether masks make it safe on a wrong path, and whether it runs or jumps
  /// into a block that has masks.
  bool IsMasked = false, LeadsToMasks = false;
  /// Whether its text has been replaced, and by a branch to a thunk.
  bool IsRewritten = false, UsesThunk = false;
  ScratchUse TakesScratch = ScratchUse::Never;
  /// For a division: the general registers that hold nothing of use before it.
  RegisterSet Dead;
  /// For a direct branch: whether the linker may send it through the PLT.
  bool NeedsGOT = false;
  /// Whether control may arrive at it although it has no label.
  bool IsEntered = false;
  /// For data: whether a message has said that it stays among the code.
  bool IsReported = false;
  /// Whether it goes to read-only data instead of its own section.
  bool IsMoved = false;

  bool isData() const { return What == Kind::Numbers || What == Kind::Blob; }
  llvm::StringRef lastOperand() const {
    return llvm::StringRef(Text).substr(LastOperand);
  }
  bool startsTLSSequence() const {
    return Relocation == "tlsgd" || Relocation == "tlsld";
  }
  bool hasGrown() const {
    return !Before.empty() || !After.empty() || IsRewritten;
  }
};

/// How a statement names a symbol.
enum class Use : uint8_t {
  Branch = 1,
  Operand = 2,
  Table = 4,
  /// A second name, which only other files use.
  Alias = 8
};

/// What a label of code stands for: see Places.cpp.
enum class Landing : uint8_t {
  /// Only direct branches name it, if anything does.
  Unnamed,
  /// It gives the address of an instruction. Control gets there directly.
  Mark,
  /// Control arrives at it by its address. It may be a mark as well.
  LikelyEntry,
  /// It is as likely to be a mark as an entry.
  Unclear
};

/// `To - From`, of two labels of code.
struct Distance {
  const llvm::MCSymbol *From, *To;
};

/// `End - Size`, as in a table of operands to patch.
struct Tail {
  const llvm::MCSymbol *End;
  int64_t Size;
};

enum class SymbolType : uint8_t { None, Function, Object };

struct SymbolFacts {
  /// Whether the text has it as a label in code that we harden.
  bool IsDefined = false;
  /// Whether it stands for '.' in some expression.
  bool IsHere = false;
  bool IsGlobal = false, IsWeak = false;
  /// Hidden, internal or protected: the loader binds it within its module.
  bool StaysInModule = false;
  /// Whether its code only chooses the function that a call will reach.
  bool IsIFunc = false;
  /// From `.weakref`, which makes no symbol of its own.
  const llvm::MCSymbol *WeakReferenceTo = nullptr;
  SymbolType Type = SymbolType::None;
  uint8_t Uses = 0;
  Landing Lands = Landing::Unnamed;
  bool IsFallenInto = false;
  /// Whether the next visible label ends a system call: see Places.cpp.
  bool StartsRange = false;
  /// What is known of it from elsewhere than the text: see Linux.cpp.
  bool IsKnownMark = false, IsPatchSite = false, StartsPatch = false;

  void add(Use How) { Uses |= uint8_t(How); }
  bool has(Use How) const { return Uses & uint8_t(How); }
};

struct SectionFacts {
  std::string Name;
  bool IsCode = false;
  /// Read-only, in no group, and named like .text.
  bool IsOrdinaryText = false;
  bool IsInGroup = false;
  /// Debug information and unwind tables, which follow the code wherever it
  /// goes.
  bool DescribesCode = false;
  /// Whether its code runs only once it has been copied over the text's own.
  bool IsCopiedInLine = false;
  /// Whether a straight statement (Straight.cpp) may have code in it.
  bool MayHoldOutOfLinePart = true;
};

/// What the program around the text does with code. The defaults hold for an
/// ordinary program; Linux.cpp has the others.
struct HostFacts {
  /// Whether a table leads to its labels only by a direct jump, or from the
  /// handler of a fault, and never by an indirect branch.
  bool FollowsTablesDirectly = false;
  /// Whether it turns direct jumps into no-ops and back while it runs.
  bool PatchesJumps = false;
  /// Whether it may go on after a trap, with every register as it was.
  bool ResumesAfterTraps = false;
};

struct Listing {
  const Tools &MC;
  const Source &From;
  /// Owns the symbols and the expressions.
  llvm::MCContext &Context;

  std::vector<Statement> Statements = {};
  /// One for each subsection. The text starts in the first.
  std::vector<SectionFacts> Sections = {};
  llvm::DenseMap<const llvm::MCSymbol *, SymbolFacts> Symbols{};
  HostFacts Host = {};
  bool EndsInIntel = false;

  std::vector<Diagnostic> Diagnostics = {};
  llvm::StringSet<> Reported = {};
  /// What must follow the statements, in AT&T syntax.
  std::set<std::string> Appendices = {};
  bool HasChanged = false;

  SymbolFacts factsOf(const llvm::MCSymbol *S) const {
    return Symbols.lookup(S);
  }
  bool isCode(const Statement &S) const {
    return Sections[S.Section].IsCode && !S.IsLeftAlone;
  }
  /// Whether another file, or another part of a C file, can name \p Symbol.
  bool isVisible(const llvm::MCSymbol *Symbol) const {
    return factsOf(Symbol).IsGlobal ||
           (From.Within != Scope::File && Symbol && !Symbol->isTemporary());
  }
  bool startsFunction(const Statement &S) const {
    return S.What == Kind::Label &&
           factsOf(S.Subject).Type == SymbolType::Function;
  }
  /// A linker turns the shadow stack off unless each object's note allows it.
  bool mayHaveShadowStack() const;
  /// In lower case, with no '%'.
  std::string nameOf(llvm::MCRegister R) const;
  /// With quotes, if it needs them.
  std::string spell(const llvm::Twine &SymbolName) const;
  std::string printInATT(const llvm::MCInst &Inst) const;
  /// The statements of each section of code, but for those that have moved out.
  std::vector<std::vector<Statement *>> bySection();

  void report(Severity Level, const Statement &S, const llvm::Twine &Message) {
    // A macro or a repetition makes many statements of one line.
    if (Reported
            .insert((S.Where.File + llvm::Twine(S.Where.Line) + Message).str())
            .second)
      Diagnostics.push_back({Level, S.Where, Message.str(), S.Text});
  }
  void error(const Statement &S, const llvm::Twine &Message) {
    report(Severity::Error, S, Message);
  }
  /// An error that says how to go on: by \p WayOut, or with an exemption.
  void refuse(const Statement &S, const llvm::Twine &Cause,
              const llvm::Twine &WayOut) {
    error(S, Cause + "; " + WayOut + ", or " + HowToExempt);
  }
};

/// Fills the listing. \p Files must be the context's source manager.
void readStatements(Listing &L, llvm::SourceMgr &Files);

/// Adds what is known of Linux's vDSO. That is built as a program's code, so
/// this runs for every text.
void readAsVDSO(Listing &L);
/// Adds what else is known of the kernel's sections.
void readAsLinux(Listing &L);

/// Empty unless every statement is a simple instruction.
std::vector<SimpleInstruction> takeSimple(const Listing &L);
/// The number that was given to standInForAddress(), if that is all of the
/// instruction's address but for a segment.
std::optional<unsigned> findStandIn(const Statement &S);
bool namesStandIn(const Statement &S);

std::optional<StraightCode> takeStraight(const Listing &L);
/// Exempts the part that takeStraight() describes.
void leaveStraightPart(Listing &L);

/// Copies into \p To what \p Text needs of the macros and symbols in \p From.
void importDefinitions(llvm::StringRef Text, llvm::MCContext &From,
                       llvm::MCStreamer &To);

/// Notes the text's symbols in a destination that will not read it.
void exportSymbols(const Listing &L);
void exportLabel(llvm::StringRef Name, llvm::MCContext &Real);
/// Whether an earlier text has defined or exported the label.
bool wasDefinedEarlier(llvm::StringRef Name, llvm::MCContext &Real);

/// Hardens a page of equal trampolines, which is mapped elsewhere, in place.
void foldTrampolines(Listing &L, const Policy &P);

/// Finds the target of each direct branch and the uses of each symbol, and
/// refuses addresses that count bytes of code.
void resolveReferences(Listing &L);

/// Tells each statement what an unwinder reads at it.
void followUnwindRules(Listing &L);

/// Turns the numbers that control can reach into instructions.
void decodeNumbers(Listing &L);

/// Takes tables of constants out of the code, and warns of those that must
/// stay.
void moveConstants(Listing &L);

/// Says of each label of code what it stands for.
void classifyLabels(Listing &L);
llvm::SmallVector<Distance, 1> distancesIn(const Listing &L,
                                           const Statement &S);

llvm::SmallVector<Tail, 1> tailsIn(const Listing &L, const Statement &S);

/// Gives each way into an instruction with prefixes a copy of its own.
void splitSharedInstructions(Listing &L, const Policy &P);

/// Whether \p Symbol is an ifunc, or another name for one.
bool isIFunc(const Listing &L, const llvm::MCSymbol *Symbol);
/// Returns whether it has changed the statements' text, which must then be read
/// again.
bool putStubsBeforeIFuncs(Listing &L);

/// Finds the branches that would use the PLT, and gives some a stub instead.
void avoidPLT(Listing &L, const Policy &P);

/// \p Text, which is in AT&T syntax, made fit to stand beside \p S.
std::string inATT(const Statement &S, const llvm::Twine &Text);

/// The memory operand of \p S in AT&T syntax, once %rsp is \p Depth lower.
/// Nothing if that cannot be spelt.
std::optional<std::string> addressBelow(const Listing &L, const Statement &S,
                                        int64_t Depth);

/// A protected form of \p Site, whose target is in memory or in the GOT. It
/// keeps every register, but for %r11 under SESES on a shadow stack. Nothing if
/// there is no such thunk.
std::optional<std::string> branchThroughMemory(const Listing &L,
                                               const Policy &P, Transfer Kind,
                                               const Statement &Site,
                                               const Prefixes &Prefixed);

/// All the steps.
Result harden(const Tools &MC, const Source &From, const Policy &P);

/// Has the thunk emitted, and gives its name. \p Register has no '%'.
std::string requireRetpoline(Listing &L, const Policy &P, Transfer Kind,
                             llvm::StringRef Register, const Prefixes &Site);

} // namespace fenceline::assembly

#endif
