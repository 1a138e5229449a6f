// What Linux's assembly means by some of its sections, which the text alone
// does not show. All else follows the general rule in Places.cpp.

#include "Asm/Listing.h"

using namespace llvm;

namespace fenceline::assembly {

/// Objtool applies what these say from a label onwards, so a fence may follow
/// the label. Its other tables name one instruction.
static constexpr StringLiteral Notes[] = {
    ".discard.unwind_hints", ".discard.noendbr",   ".discard.reachable",
    ".discard.instr_begin",  ".discard.instr_end", ".discard.validate_unret",
    ".export_symbol"};

/// A static call's trampoline is one jump or return, whose bytes Linux checks
/// and rewrites. It reveals nothing, and passes the state on in %rsp.
static constexpr StringLiteral Trampolines = ".static_call.text";

/// All that is here is code, bytes too, and each label may start a patch.
static constexpr StringLiteral Patches = ".altinstr_replacement";

/// Kbuild cuts such lines out of the compiler's output, to learn constants.
static bool isForKbuild(const Statement &S) {
  return StringRef(S.Text).starts_with(".ascii \"->");
}

/// Linux replaces this call with a direct one to the function that the original
/// would call, and checks that it stands alone. The original's fence serves.
static bool isPlaceholder(const Statement &S) {
  return S.Text == "call BUG_func";
}

void markPatches(Listing &L) {
  for (const Statement &S : L.Statements)
    if (S.What == Kind::Label && L.Sections[S.Section].Name == Patches)
      L.Symbols[S.Subject].Type = SymbolType::Function;
}

void readAsLinux(Listing &L) {
  for (SectionFacts &Section : L.Sections)
    Section.DescribesCode |= is_contained(Notes, Section.Name);
  for (Statement &S : L.Statements) {
    StringRef Section = L.Sections[S.Section].Name;
    S.IsLeftAlone |= Section == Trampolines || isForKbuild(S) ||
                     (Section == Patches && isPlaceholder(S));
  }
}

} // namespace fenceline::assembly
