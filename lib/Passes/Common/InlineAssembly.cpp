// Hands the `asm` of a C file to lib/Asm.
//
// The text of a statement is complete only in the assembly printer, which fills
// in the operands and starts a parser on the result. So the last step files a
// request for each statement, and ends its text with a directive that holds the
// request's number. When that parser starts, we give it the hardened text.
// No other assembler knows the directive, so none can drop the protection.

#include "Passes/Common/InlineAssembly.h"
#include "Analysis/Liveness.h"
#include "Internals/AssemblyParser.h"
#include "Internals/Releases.h"
#include "Passes/Common/Host.h"
#include "Passes/Common/Reliances.h"
#include "Passes/Common/StatementOperands.h"
#include "Passes/Indirect/Stubs.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fenceline {

using assembly::Protection;
using assembly::Scope;
using assembly::Severity;

static constexpr StringLiteral Directive = ".fenceline_harden";
static constexpr StringLiteral ModuleMark = "# Hardened by Fenceline.\n";

namespace {
/// How to harden one statement. The printer adds the text and its destination.
struct Request {
  assembly::Source From;
  Policy P;
};
} // namespace

/// Those of the module that this thread is compiling. LLVM lets us pass nothing
/// to the function that makes the parser.
static thread_local std::vector<Request> Requests;

const assembly::Hardener &threadHardener() {
  static thread_local const assembly::Hardener ForThisThread;
  return ForThisThread;
}

static std::string spell(const assembly::Diagnostic &D) {
  return "fenceline: '" + D.Quote + "': " + D.Message;
}

/// Reports at a line of the statement's text, which clang traces to the C file.
static void report(MCAsmParser &Parser, const assembly::Source &From,
                   const assembly::Diagnostic &D) {
  SourceMgr &Files = Parser.getSourceManager();
  unsigned Line = D.Where.File == From.Name ? D.Where.Line : 1;
  SMLoc At = Files.FindLocForLineAndColumn(Files.getNumBuffers(), Line, 1);
  if (D.Level == Severity::Error)
    Parser.getContext().reportError(At, spell(D));
  else
    Parser.getContext().reportWarning(At, spell(D));
}

static bool skipDirective(MCAsmParserExtension *Target, StringRef, SMLoc) {
  Target->getParser().eatToEndOfStatement();
  return false;
}

/// Removes our directive from \p Text. Nothing if there is none, as in the
/// assembly outside functions, which is hardened already.
static std::optional<Request> takeRequest(std::string &Text,
                                          MCContext &Earlier) {
  auto [Before, Rest] = StringRef(Text).rsplit(Directive);
  auto [Operand, After] = Rest.split('\n');
  size_t Number = 0;
  if (!to_integer(Operand.trim(), Number) || Number >= Requests.size())
    return std::nullopt;
  Request Found = Requests[Number];
  // The plan was made before any of the function was printed, from the text of
  // the statement alone.
  if (Found.From.Protected != Protection::Separate &&
      assembly::dependsOnEarlierText(Before, Earlier))
    Found.From.Protected = Protection::Misread;
  Text = (Before + "\n" + After).str();
  return Found;
}

/// \p Parser is about to start on the newest buffer.
static void intercept(MCAsmParser &Parser, MCTargetAsmParser &Target) {
  SourceMgr &Files = Parser.getSourceManager();
  MCStreamer &Out = Parser.getStreamer();
  std::string Text =
      Files.getMemoryBuffer(Files.getNumBuffers())->getBuffer().str();
  std::optional<Request> Asked = takeRequest(Text, Parser.getContext());
  assembly::Source From;
  if (Asked) {
    From = std::move(Asked->From);
    Parser.addDirectiveHandler(Directive, {&Target, skipDirective});
  }
  From.Text = Text;
  From.Name = "<inline asm>";
  From.IncludeFolders =
      referent(Parser.getContext().getTargetOptions()).IASSearchPaths;
  From.Destination = &Out;
  // An external assembler may not accept LLVM's spelling of an instruction.
  From.IsCopied =
      !referent(Parser.getContext().getAsmInfo()).useIntegratedAssembler() &&
      !Out.isIntegratedAssemblerRequired();
  bool Hardens = Asked && From.Protected != Protection::Covered;
  if (!Hardens && !From.IsCopied)
    return;

  // LLVM's parser will not see text that is only copied. So even if it needs no
  // change it is read, for the macros and symbols that later text may use.
  assembly::Result Outcome =
      threadHardener().harden(From, Hardens ? Asked->P : Policy());
  if (!Hardens)
    Outcome = {std::nullopt, Outcome.Macros, {}};
  for (const assembly::Diagnostic &D : Outcome.Diagnostics) {
    report(Parser, From, D);
    if (D.Level == Severity::Error)
      Outcome.Text = "";
  }
  if (Outcome.Text)
    Outcome.Text = adaptToHost(*Outcome.Text);
  if (From.IsCopied) {
    Out.emitRawText(Outcome.Text.value_or(Text));
    replaceParsedText(Parser, Outcome.Macros);
  } else if (Outcome.Text) {
    replaceParsedText(Parser, *Outcome.Text);
  }
}

static SmallVector<MachineInstr *> findStatements(const Context &C) {
  SmallVector<MachineInstr *> Found;
  for (MachineBasicBlock &Block : C.MF)
    for (MachineInstr &MI : Block)
      if (MI.isInlineAsm() && !emitsNoCode(MI))
        Found.push_back(&MI);
  return Found;
}

/// Whether the linker may send a call of \p Global through the PLT, although
/// this module defines it.
static bool isReplaceable(const GlobalValue &Global, const Policy &P) {
  const Module &M = *Global.getParent();
  const GlobalObject *Object = Global.getAliaseeObject();
  bool MayBeShared = M.getPICLevel() != PICLevel::NotPIC &&
                     M.getPIELevel() == PIELevel::Default;
  return P.needsEveryIndirectBranch() && !P.Kernel.isKernel() &&
         (isa_and_nonnull<GlobalIFunc>(Object) ||
          (isa_and_nonnull<Function>(Object) && MayBeShared &&
           !Global.isDeclarationForLinker() && !Global.hasLocalLinkage() &&
           Global.hasDefaultVisibility()));
}

static void addIfReplaceable(const GlobalValue *Global, const Policy &P,
                             StringMap<assembly::Body> &Found) {
  if (!Global || !isReplaceable(*Global, P))
    return;
  const GlobalObject *Object = Global->getAliaseeObject();
  Found[Global->getName()] = isa<Function>(Object) && !Object->hasComdat()
                                 ? assembly::Body::Kept
                                 : assembly::Body::MayBeMissing;
}

static StringMap<assembly::Body>
findReplaceable(StringRef Text, const Module &M, const Policy &P) {
  StringMap<assembly::Body> Found;
  while (!Text.empty())
    addIfReplaceable(M.getNamedValue(assembly::takeWord(Text)), P, Found);
  return Found;
}

/// Looks in the statement's text, and among its operands.
static StringMap<assembly::Body> findReplaceable(const Context &C,
                                                 const MachineInstr &MI) {
  StringMap<assembly::Body> Found =
      findReplaceable(templateOf(MI), *C.MF.getFunction().getParent(), C.P);
  for (const MachineOperand &Operand : MI.operands())
    if (Operand.isGlobal())
      addIfReplaceable(Operand.getGlobal(), C.P, Found);
  return Found;
}

static bool namesScratch(const Target &X, const MachineOperand &Operand) {
  return Operand.isReg() && Operand.getReg().isPhysical() &&
         X.setOf(Operand.getReg()) == X.setOf(X.Reg.R11);
}

void reserveAssemblyScratch(const Context &C) {
  if (!C.P.needsEveryIndirectBranch() || C.isNaked())
    return;
  for (MachineInstr *MI : findStatements(C)) {
    std::string Lower = templateOf(*MI).lower();
    StringRef Text = Lower;
    bool Branches = Text.contains("call") || Text.contains("jmp");
    // The words are only searched for, as the operands have no registers yet.
    // Any call counts: a callee in assembly may take %r11 for its own branches.
    bool MayNeedIt = (Text.contains("call") && !Text.contains("syscall") &&
                      !C.P.Kernel.isKernel()) ||
                     (C.P.SESES.isOn() && Text.contains("div")) ||
                     (Branches && (Text.find_first_of("*@[") != Text.npos ||
                                   !findReplaceable(C, *MI).empty()));
    if (MayNeedIt && !Text.contains("r11") && leavesRegisterFree(C.X, *MI) &&
        none_of(MI->operands(), [&](const MachineOperand &Operand) {
          return namesScratch(C.X, Operand);
        }))
      MachineInstrBuilder(C.MF, MI).addReg(
          C.X.Reg.R11,
          RegState::ImplicitDefine | RegState::Dead | RegState::EarlyClobber);
  }
}

static bool clobbersScratch(const Target &X, const MachineInstr &MI) {
  return any_of(MI.all_defs(), [&X](const MachineOperand &Operand) {
    return namesScratch(X, Operand) && Operand.isEarlyClobber() &&
           Operand.isImplicit();
  });
}

static bool followsFence(const Target &X, const MachineInstr &MI) {
  const MachineInstr *Earlier = MI.getPrevNode();
  while (Earlier && Earlier->isDebugInstr())
    Earlier = Earlier->getPrevNode();
  return Earlier && Earlier->getOpcode() == X.Op.LFENCE;
}

/// The first statement of a naked function lies at the function's address,
/// which other code may count from or compare with. So it loses the fence that
/// the passes put before it, and gets a label that lib/Asm protects as an
/// entry.
static void startAtFunction(const Context &C, MachineInstr &First,
                            assembly::Source &From) {
  for (MachineInstr &Earlier : make_early_inc_range(
           make_range(First.getParent()->instr_begin(), First.getIterator())))
    if (Earlier.getOpcode() == C.X.Op.LFENCE)
      Earlier.eraseFromParent();
  StringRef Label = ".Lfenceline_entry${:uid}";
  setTemplate(First, ".type " + Label + ", @function; " + Label + ": " +
                         templateOf(First));
  const Function &F = C.MF.getFunction();
  if (!F.isWeakForLinker())
    From.Owner = GlobalValue::dropLLVMManglingEscape(F.getName());
  From.OwnerIsGlobal = !F.hasLocalLinkage();
}

void hardenInlineAssembly(const Context &C) {
  SmallVector<MachineInstr *> Statements = findStatements(C);
  if (Statements.empty() || !C.P.hasMitigation())
    return;
  interceptInlineAssembly(C.MF.getTarget(), intercept);
  bool NoneNamesScratch = none_of(Statements, [](const MachineInstr *MI) {
    return templateOf(*MI).contains_insensitive("r11");
  });
  for (MachineInstr *MI : Statements) {
    assembly::Source From;
    if (C.isNaked() && MI == Statements.front() &&
        MI->getParent()->isEntryBlock())
      startAtFunction(C, *MI, From);
    From.Within = C.isNaked() ? Scope::NakedFunction : Scope::Function;
    From.Protected = protectionOf(*MI);
    assert((!From.sharesState() || C.State.SLHState) && "there is no state");
    From.IsIntel = MI->getInlineAsmDialect() == InlineAsm::AD_Intel;
    From.StartsFenced = followsFence(C.X, *MI);
    From.SparesScratch =
        C.isNaked() ? NoneNamesScratch : clobbersScratch(C.X, *MI);
    From.Replaceable = findReplaceable(C, *MI);
    setTemplate(*MI, templateOf(*MI) + "\n" + Directive + " " +
                         Twine(Requests.size()) + "\n");
    Requests.push_back({std::move(From), C.P});
  }
}

static assembly::Source atFileScope(const std::string &Text) {
  return {Text, "file-scope assembly", Scope::Module,
          threadHardener().defaultsToIntel()};
}

/// A `.type` directive can make an ifunc of a C function. The IR has to say so,
/// or calls of it would look direct.
static void adoptIFuncs(std::string &Text, Module &M) {
  // The assembler has these two spellings. Most texts are spared a reading.
  if (!StringRef(Text).contains("gnu_indirect_function") &&
      !StringRef(Text).contains("STT_GNU_IFUNC"))
    return;
  if (std::optional<std::string> Rest = threadHardener().handOverIFuncs(
          atFileScope(Text),
          [&M](StringRef Name) { return turnIntoIFunc(M, Name); }))
    Text = std::move(*Rest);
}

static void hardenPiece(std::string &Text, Module &M, const Policy &P) {
  if (StringRef(Text).starts_with(ModuleMark))
    return;
  if (P.needsEveryIndirectBranch())
    adoptIFuncs(Text, M);
  assembly::Source From = atFileScope(Text);
  From.Replaceable = findReplaceable(Text, M, P);
  assembly::Result Outcome = threadHardener().harden(From, P);
  bool HasFailed = false;
  for (const assembly::Diagnostic &D : Outcome.Diagnostics) {
    HasFailed |= D.Level == Severity::Error;
    M.getContext().diagnose(DiagnosticInfoGeneric(
        M.getSourceFileName() + ": " + D.Where.File + ", line " +
            Twine(D.Where.Line) + ": " + spell(D),
        D.Level == Severity::Error ? DS_Error : DS_Warning));
  }
  if (!Outcome.Diagnostics.empty() || Outcome.Text)
    Text = (ModuleMark + (HasFailed ? "" : Outcome.Text.value_or(Text))).str();
}

void hardenModuleAssembly(Module &M, const Policy &P) {
  if (P.hasMitigation() && M.getTargetTriple().getArch() == Triple::x86_64)
    editFileScopeAssembly(M,
                          [&](std::string &Text) { hardenPiece(Text, M, P); });
}

void prepareAssembly(Module &M, const TargetMachine &TM) {
  Requests.clear();
  printReliances(M);
  if (!M.getModuleInlineAsm().empty()) {
    editFileScopeAssembly(M,
                          [](std::string &Text) { Text = adaptToHost(Text); });
    interceptInlineAssembly(TM, intercept);
  }
  LLVMContext &C = M.getContext();
  M.getOrInsertNamedMetadata("llvm.ident")
      ->addOperand(MDNode::get(C, MDString::get(C, assembly::PluginIdentity)));
}

} // namespace fenceline
