// Assembly may keep its target in any register and needs all the others, so
// each register has a thunk of its own. A randpoline would need a run-time that
// a file of assembly cannot bring, so it too becomes a retpoline.

#include "Asm/Listing.h"
#include "Asm/RuntimeText.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"

using namespace llvm;

namespace fenceline::assembly {

std::string requireRetpoline(Listing &L, const Policy &P, Transfer Kind,
                             StringRef Register, const Prefixes &Site) {
  bool IsJump = Kind == Transfer::IndirectJump;
  bool IsFenced = P.SESES.isOn();
  std::string Name =
      (Twine("__fenceline_retpoline_asm_") + (IsJump ? "jump_" : "call_") +
       Register + (Site.NoTrack ? "_notrack" : "") +
       (IsFenced ? "_fenced" : ""))
          .str();
  // An assembler is not told of -fcf-protection, so it allows for a shadow
  // stack.
  std::vector<RuntimeParameter> Parameters =
      parametersOf({Name, Register.str(), IsJump, /*ChecksShadowStack=*/true,
                    Site.NoTrack, IsFenced});
  std::string Text = instantiateRuntime("retpoline.s", Parameters).Assembly;
  // Several `asm` statements of one module may each bring a copy. LTO may drop
  // the thunk's own name in favour of another object's, but not the local one.
  L.Appendices.insert(".ifndef " + Name + ".copy\n.pushsection .text\n" + Text +
                      "\n.popsection\n.endif\n");
  return Name;
}

std::optional<std::string> addressBelow(const Listing &L, const Statement &S,
                                        int64_t Depth) {
  constexpr unsigned Base = 0, Displacement = 3;
  MCInst Inst = S.Inst;
  bool IsOnStack = Inst.getOperand(Base).getReg() == L.MC.X.Reg.RSP;
  if (!IsOnStack && !S.IsIntel)
    return S.Text.substr(S.LastOperand);
  // A number that stands for a label has no name to print.
  MCOperand &Offset = Inst.getOperand(Displacement);
  if (any_of(S.Uses, [](const MCSymbol *Symbol) {
        return Symbol->getName().empty() ||
               Symbol->getName().starts_with(".Ltmp");
      }))
    return std::nullopt;
  if (IsOnStack && Offset.isImm())
    Offset.setImm(Offset.getImm() + Depth);
  else if (IsOnStack)
    Offset.setExpr(MCBinaryExpr::createAdd(
        Offset.getExpr(), MCConstantExpr::create(Depth, L.Context), L.Context));
  return StringRef(L.printInATT(Inst)).rsplit('\t').second.ltrim('*').str();
}

/// Where the target of \p Site lies, as addressBelow() gives it.
static std::optional<std::string> slotOf(const Listing &L,
                                         const Statement &Site, int64_t Depth) {
  std::optional<std::string> Slot =
      Site.Facts.isDirectBranch()
          ? L.spell(Site.Target->getName()) + "@GOTPCREL(%rip)"
          : addressBelow(L, Site, Depth);
  // With a number added, no linker makes a direct jump of it.
  if (size_t At = StringRef(Slot.value_or("")).find_insensitive("@gotpcrel");
      At != StringRef::npos)
    Slot->insert(At + strlen("@gotpcrel"), "+0");
  return Slot;
}

/// One for each section, so that a linker can drop the two together.
static std::string thunkSectionFor(const SectionFacts &Section) {
  return "\".text.fenceline_thunks" + Section.Name + "\"";
}

std::optional<std::string> branchThroughMemory(const Listing &L,
                                               const Policy &P, Transfer Kind,
                                               const Statement &Site,
                                               const Prefixes &Prefixed) {
  bool IsJump = Kind == Transfer::IndirectJump;
  int64_t Pushed = IsJump ? 0 : 8, RedZone = IsJump ? 128 : 0;
  std::optional<std::string> Push = slotOf(L, Site, Pushed + RedZone);
  std::optional<std::string> Jump = slotOf(L, Site, Pushed);
  if (!Push || !Jump)
    return std::nullopt;
  std::string Text;
  // The call's own return address could land on a target in the red zone.
  if (!IsJump && Site.Facts.Displacement.value_or(0) < 0 &&
      L.From.HasUserStack && !P.Kernel.isKernel()) {
    Text =
        "pushq " + *slotOf(L, Site, 0) + "; lfence; popq -40(%rsp); lfence; ";
    Push = Jump = "-32(%rsp)";
  }
  // A shadow stack forbids the return, and SESES a jump that loads its target.
  bool IsFenced = P.SESES.isOn();
  std::string Load = IsFenced ? "movq " + *Jump + ", %r11; lfence" : "";
  if (IsFenced)
    Jump = "%r11";
  Text += IsJump ? "jmp 98781f\n" : "callq 98781f\n";
  Text += fillInRuntime(
      "retpoline_memory.s",
      {endOfRetpoline(),
       {"SECTION", thunkSectionFor(L.Sections[Site.Section])},
       {"PUSH", "pushq " + *Push},
       {"LOAD", Load},
       {"JUMP", (Prefixed.NoTrack ? "notrack jmpq *" : "jmpq *") + *Jump},
       {"RED_ZONE", itostr(RedZone)},
       {"SHADOW", utostr(!IsFenced || L.mayHaveShadowStack())},
       {"FENCED", utostr(IsFenced)},
       {"FENCE", IsFenced ? "lfence" : ""}});
  return inATT(Site, Text);
}

} // namespace fenceline::assembly
