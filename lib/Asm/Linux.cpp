// What Linux means by some of its sections, which the text alone does not show.
// All else follows the general rule in Places.cpp.
//
// An alternative is a site and a patch that may be copied over it. Another
// table may name the first instruction of either, so one fence before the site
// serves both:
//
//        lfence                        .pushsection .altinstr_replacement
//     1: jmp slow                   2: rep movsb
//        .pushsection __ex_table       .pushsection .altinstructions
//        .long 1b - ., ...             .long 1b - ., 2b - ., ...

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Endian.h"

using namespace llvm;

namespace fenceline::assembly {

/// Later kernels have these two sections in place of one for each kind of note.
/// An entry is one statement, with a label and then the number of its kind.
static constexpr StringLiteral CodeAnnotations = ".discard.annotate_insn";
static constexpr StringLiteral DataAnnotations = ".discard.annotate_data";

/// The kinds that speak of one instruction, from include/linux/objtool_types.h.
enum : uint32_t { RetpolineSafe = 2, IntraFunctionCall = 7, Reachable = 8 };

/// What these say holds from a label onwards, so a fence may follow the label.
static constexpr StringLiteral Notes[] = {
    ".discard.unwind_hints", ".discard.noendbr",   ".discard.reachable",
    ".discard.instr_begin",  ".discard.instr_end", ".discard.validate_unret",
    ".export_symbol",        CodeAnnotations,      DataAnnotations};

/// Each entry of these starts with the exact address of an instruction, and has
/// a .pushsection of its own.
static constexpr StringLiteral Alternatives = ".altinstructions";
static constexpr StringLiteral Tables[] = {
    Alternatives,  "__ex_table", "__jump_table",
    "__bug_table", ".smp_locks", ".discard.retpoline_safe"};

/// The patches of alternatives. All of this section is code, its numbers too.
static constexpr StringLiteral Patches = ".altinstr_replacement";

/// The tests of the CPU's features that run until their sites are patched. The
/// audit follows a jump into this section and back, but into no other.
static constexpr StringLiteral FeatureTests = ".altinstr_aux";

/// A static call's trampoline is one jump or return, whose bytes Linux checks
/// and rewrites. It reveals nothing, and passes the state on in %rsp.
static constexpr StringLiteral Trampolines = ".static_call.text";

/// Kbuild cuts such lines out of the compiler's output, to learn constants.
static bool isForKbuild(const Statement &S) {
  return StringRef(S.Text).starts_with(".ascii \"->");
}

/// Makes a site as long as its patch, by a count that depends on both.
static bool padsSite(const Statement &S) {
  return S.What == Kind::Padding && S.Pads == Pad::ByCount;
}

/// The kernel finishes the vDSO's unlocking of a robust futex for a thread that
/// it stops between these labels. It reads the flags, which a fence keeps.
static bool boundsFutexUnlock(StringRef Label) {
  return Label.starts_with("__futex_list") && Label.contains("_try_unlock_cs_");
}

void readAsVDSO(Listing &L) {
  for (const Statement &S : L.Statements) {
    if (S.What != Kind::Label)
      continue;
    if (L.Sections[S.Section].Name == Patches)
      L.Symbols[S.Subject].Type = SymbolType::Function;
    if (boundsFutexUnlock(S.Subject->getName()))
      L.Symbols[S.Subject].StartsRange = true;
  }
}

static void readTables(Listing &L) {
  unsigned Section = 0, Named = 0;
  for (const Statement &S : L.Statements) {
    if (std::exchange(Section, S.Section) != Section)
      Named = 0;
    StringRef Table = L.Sections[Section].Name;
    for (const MCSymbol *Symbol : S.Uses) {
      SymbolFacts &Label = L.Symbols[Symbol];
      if (padsSite(S))
        Label.IsKnownMark |= Label.Type != SymbolType::Function;
      if (!S.isData() || Label.IsHere || !is_contained(Tables, Table))
        continue;
      ++Named;
      Label.IsKnownMark |= Named == 1 && Label.Type != SymbolType::Function;
      Label.IsPatchSite |= Table == Alternatives && Named == 1;
      Label.StartsPatch |= Table == Alternatives && Named == 2;
    }
  }
}

static bool annotatesOneInstruction(const Statement &Entry) {
  constexpr size_t EntrySize = 8, KindAt = 4;
  return Entry.Bytes.size() == EntrySize &&
         is_contained({RetpolineSafe, IntraFunctionCall, Reachable},
                      support::endian::read32le(&Entry.Bytes[KindAt]));
}

static void readAnnotations(Listing &L) {
  DenseSet<const MCSymbol *> Annotated, Exact;
  for (const Statement &S : L.Statements) {
    StringRef Table = L.Sections[S.Section].Name;
    if (Table == CodeAnnotations || Table == DataAnnotations)
      Annotated.insert_range(S.Uses);
    if (Table == CodeAnnotations && annotatesOneInstruction(S))
      Exact.insert_range(S.Uses);
  }
  for (const Statement &S : L.Statements) {
    if (S.What != Kind::Label || !Annotated.contains(S.Subject))
      continue;
    SymbolFacts &Label = L.Symbols[S.Subject];
    if (Label.IsHere)
      continue;
    // Each patch has such a label at its start, which is no second way in.
    if (L.Sections[S.Section].IsCopiedInLine && !Label.StartsPatch)
      Label.Type = SymbolType::None;
    Label.IsKnownMark |=
        Exact.contains(S.Subject) && Label.Type != SymbolType::Function;
  }
}

void readAsLinux(Listing &L) {
  // __jump_table names the targets of direct jumps, and __ex_table where to go
  // on after a fault. WARN() is a trap that the kernel returns from.
  L.Host.FollowsTablesDirectly = true;
  L.Host.PatchesJumps = true;
  L.Host.ResumesAfterTraps = true;
  for (SectionFacts &Section : L.Sections) {
    Section.DescribesCode |= is_contained(Notes, Section.Name);
    Section.IsCopiedInLine = Section.Name == Patches;
    Section.MayHoldOutOfLinePart = Section.Name == FeatureTests;
  }
  for (Statement &S : L.Statements)
    S.IsLeftAlone |=
        L.Sections[S.Section].Name == Trampolines || isForKbuild(S);
  readTables(L);
  readAnnotations(L);
}

} // namespace fenceline::assembly
