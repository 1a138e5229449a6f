// Runs the steps of Listing.h in order, and prints the listing as text again.

#include "Asm/Harden.h"
#include "Asm/Marks.h"
#include "Asm/MaskPlan.h"
#include "Internals/Releases.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

// Weak, because a host that only generates code may have no disassembler.
extern "C" LLVM_ATTRIBUTE_WEAK LLVM_ATTRIBUTE_VISIBILITY_DEFAULT void
LLVMInitializeX86Disassembler();

namespace fenceline::assembly {

static const llvm::Target &findTarget(const Triple &Triple) {
  [[maybe_unused]] static const bool HasDisassembler =
      LLVMInitializeX86Disassembler && (LLVMInitializeX86Disassembler(), true);
  std::string Problem;
  const llvm::Target *Found = TargetRegistry::lookupTarget(Triple, Problem);
  if (!Found || !Found->hasMCAsmParser())
    reportFatalUsageError("fenceline: this LLVM cannot read x86-64 assembly");
  return *Found;
}

Tools::Tools()
    : Triple("x86_64-unknown-linux-gnu"), Registry(findTarget(Triple)),
      MRI(Registry.createMCRegInfo(forFactory(Triple))),
      MII(Registry.createMCInstrInfo()),
      MAI(Registry.createMCAsmInfo(*MRI, forFactory(Triple), Options)),
      STI(Registry.createMCSubtargetInfo(forFactory(Triple), "", "")),
      X(*MII, *MRI) {}

Hardener::Hardener() : MC(std::make_unique<Tools>()) {}
Hardener::~Hardener() = default;

bool Hardener::defaultsToIntel() const {
  return MC->MAI->getAssemblerDialect() != 0;
}

std::vector<std::vector<Statement *>> Listing::bySection() {
  std::vector<std::vector<Statement *>> Lists(Sections.size());
  for (Statement &S : Statements)
    if (Sections[S.Section].IsCode && !S.IsMoved)
      Lists[S.Section].push_back(&S);
  erase_if(Lists, [](const auto &List) { return List.empty(); });
  return Lists;
}

bool Listing::mayHaveShadowStack() const {
  // In a C file the compiler writes the note, so the text does not show it.
  return From.Within != Scope::File ||
         any_of(Sections, [](const SectionFacts &Section) {
           return Section.Name == ".note.gnu.property";
         });
}

std::string Listing::nameOf(MCRegister R) const {
  return StringRef(MC.MRI->getName(R)).lower();
}

std::string Listing::spell(const Twine &SymbolName) const {
  std::string Text;
  raw_string_ostream Out(Text);
  Context.getOrCreateSymbol(SymbolName)->print(Out, MC.MAI.get());
  return Text;
}

std::string Listing::printInATT(const MCInst &Inst) const {
  std::string Text;
  raw_string_ostream Out(Text);
  std::unique_ptr<MCInstPrinter> Printer(MC.Registry.createMCInstPrinter(
      MC.Triple, /*SyntaxVariant=*/0, *MC.MAI, *MC.MII, *MC.MRI));
  Printer->printInst(&Inst, 0, "", *MC.STI, Out);
  return StringRef(Text).trim().str();
}

std::string inATT(const Statement &S, const Twine &Text) {
  return (S.IsIntel ? ".att_syntax; " + Text + "; .intel_syntax noprefix"
                    : Text)
      .str();
}

/// Prints a line marker, as the C preprocessor does, so that the assembler's
/// messages and line tables name the original line. LLVM does not undo escapes
/// in the file's name, so characters that would need one become '?'.
static void printPlace(const Place &Where, raw_ostream &Out) {
  std::string File = Where.File;
  std::replace_if(
      File.begin(), File.end(),
      [](char C) { return C == '"' || C == '\\' || uint8_t(C) < ' '; }, '?');
  Out << "# " << Where.Line << " \"" << File << "\"\n";
}

/// Such a directive says what the instruction before it has done to the frame.
/// Code that is added behind that instruction has to follow it.
static bool updatesFrame(const Statement &S) {
  return StringRef(S.Directive).starts_with(".cfi_") && !S.EndsFunction &&
         S.Directive != ".cfi_startproc";
}

static std::string print(const Listing &L) {
  std::string Text;
  raw_string_ostream Out(Text);
  bool IsFile = L.From.Within == Scope::File;
  if (IsFile && !L.Statements.empty())
    printPlace({L.Statements.front().Where.File, 1}, Out);
  bool IsInData = false;
  std::string After;
  for (auto [N, S] : enumerate(L.Statements)) {
    if (std::exchange(IsInData, S.IsMoved) != S.IsMoved)
      Out << (S.IsMoved ? "\t.pushsection .rodata\n" : "\t.popsection\n");
    if (IsFile)
      printPlace(S.Where, Out);
    Out << (S.What == Kind::Label ? "" : "\t") << S.Before << S.Text;
    After += S.After;
    if (N + 1 == L.Statements.size() || !updatesFrame(L.Statements[N + 1]))
      Out << std::exchange(After, "");
    Out << "\n";
  }
  if (IsInData)
    Out << "\t.popsection\n";
  for (const std::string &Appendix : L.Appendices)
    Out << (L.EndsInIntel ? "\t.att_syntax\n" : "") << Appendix
        << (L.EndsInIntel ? "\t.intel_syntax noprefix\n" : "");
  return Text;
}

static bool hasErrors(const Listing &L) {
  return any_of(L.Diagnostics,
                [](const Diagnostic &D) { return D.Level == Severity::Error; });
}

static SourceMgr open(const Source &From) {
  assert(*From.Text.end() == '\0' && "the lexer stops only at a null");
  SourceMgr Files;
  Files.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(From.Text, From.Name),
                           SMLoc());
  Files.setIncludeDirs(From.IncludeFolders);
  return Files;
}

namespace {
/// Reads a source into a listing, and owns what the listing points into.
struct Reading {
  Reading(const Tools &MC, const Source &From)
      : Files(open(From)), Context(MC.Triple, forContext(*MC.MAI),
                                   forContext(*MC.MRI), forContext(*MC.STI),
                                   &Files FENCELINE_AND_BEFORE_23(&MC.Options)),
        L{MC, From, Context} {
    Sections.initMCObjectFileInfo(Context, /*PIC=*/true);
    Context.setObjectFileInfo(&Sections);
    readStatements(L, Files);
  }

  SourceMgr Files;
  MCContext Context;
  MCObjectFileInfo Sections;
  Listing L;
};
} // namespace

void Hardener::read(const Source &From,
                    function_ref<void(Listing &)> Visit) const {
  Reading Read(*MC, From);
  resolveReferences(Read.L);
  Visit(Read.L);
}

std::optional<std::string>
Hardener::handOverIFuncs(const Source &From,
                         function_ref<bool(StringRef)> Takes) const {
  Reading Read(*MC, From);
  Listing &L = Read.L;
  if (hasErrors(L))
    return std::nullopt;
  for (Statement &S : L.Statements)
    if (S.MakesIFunc && Takes(S.MakesIFunc->getName())) {
      S.Text.clear();
      L.HasChanged = true;
    }
  return L.HasChanged ? std::optional(print(L)) : std::nullopt;
}

/// Finds out what is code, and what each label stands for.
static void understand(Listing &L, const Policy &P) {
  readAsVDSO(L);
  if (P.Kernel.IsLinux)
    readAsLinux(L);
  if (L.From.Protected == Protection::CoveredInLine)
    leaveStraightPart(L);
  foldTrampolines(L, P);
  resolveReferences(L);
  decodeNumbers(L);
  moveConstants(L);
  classifyLabels(L);
}

StatementSummary Hardener::summarize(const std::string &Text,
                                     const Policy &P) const {
  Source From = {Text, "<inline asm>", Scope::Function};
  Reading Read(*MC, From);
  Listing &L = Read.L;
  if (!L.Diagnostics.empty())
    return {};
  std::vector<SimpleInstruction> Simple = takeSimple(L);
  understand(L, P);
  return {std::move(Simple),
          L.Diagnostics.empty() ? takeStraight(L) : std::nullopt};
}

Result Hardener::harden(const Source &From, const Policy &P) const {
  return assembly::harden(*MC, From, P);
}

Result harden(const Tools &MC, const Source &From, const Policy &P) {
  assert((From.Within == Scope::Function ||
          From.Protected == Protection::Separate) &&
         "only a statement has compiled code around it");
  assert(From.Protected != Protection::Lifted && "it has no text left");
  assert((From.Destination || !From.IsCopied) && "there is nobody to copy it");
  Reading Read(MC, From);
  Listing &L = Read.L;
  if (!hasErrors(L) && From.Within != Scope::Function &&
      P.needsEveryIndirectBranch() && !P.Kernel.isKernel() &&
      putStubsBeforeIFuncs(L)) {
    std::string Text = print(L);
    Source WithStubs = From;
    WithStubs.Text = Text;
    WithStubs.IsAlwaysPrinted = true;
    return harden(MC, WithStubs, P);
  }
  if (!hasErrors(L)) {
    understand(L, P);
    splitSharedInstructions(L, P);
    followUnwindRules(L);
    std::vector<ComputedLayout> Layouts = findComputedLayouts(L);
    addMasks(L, P, Layouts);
    if (P.SESES.coversWrongPaths())
      findDeadRegisters(L, Layouts);
    avoidPLT(L, P);
    protect(L, P, Layouts);
    keepLayouts(L, P, Layouts);
    markForLinker(L, P, Layouts);
  }
  if (From.IsCopied)
    exportSymbols(L);
  Result Outcome;
  if ((L.HasChanged || From.IsAlwaysPrinted) && !hasErrors(L))
    Outcome.Text = print(L);
  for (const Statement &S : L.Statements)
    if (S.Directive == ".macro" || S.Directive == ".purgem")
      Outcome.Macros += S.Text + "\n";
  Outcome.Diagnostics = std::move(L.Diagnostics);
  return Outcome;
}

} // namespace fenceline::assembly
