// Runs LLVM's assembler over a text, with no output, and notes each statement
// that is left once macros, repetitions and conditions have been expanded.
//
// The generic parser offers every label, directive and instruction to the
// target's parser first, which gives us their text. What they mean arrives at
// the streamer.

#include "Asm/Buffers.h"
#include "Asm/DataPlaces.h"
#include "Internals/Releases.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCObjectFileInfo.h"
#include "llvm/MC/MCParser/MCAsmParser.h"
#include "llvm/MC/MCParser/MCTargetAsmParser.h"
#include "llvm/MC/MCSectionELF.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace fenceline::assembly {

/// While this symbol is not zero, statements are left as they are.
static constexpr StringLiteral ExemptionName = ".Lfenceline_exempt";
/// A longer fill is not decoded.
static constexpr int64_t LongestFill = 1 << 16;

namespace {

class Recorder : public MCStreamer {
public:
  Recorder(Listing &L, SourceMgr &Files);

  /// Adds the statement that starts at \p Start. What is emitted until the next
  /// one belongs to it.
  Statement &begin(SMLoc Start);
  /// Drops the current statement, and whatever it emits.
  void forget() { L.Statements.pop_back(), Start = {}; }

  /// Starts to record. What is emitted before this call is no part of the text.
  void listenTo(MCAsmParser &Running);

  bool Is64Bit = true;
  OpenBuffers Buffers;
  DataPlaces Places;

private:
  Statement &current();
  unsigned currentSection();
  Place locate(SMLoc At);
  void receive(const SMDiagnostic &Message);
  void addBytes(StringRef Bytes, StringRef OtherBytes);

  void emitLabel(MCSymbol *Symbol, SMLoc At) override;
  void emitAssignment(MCSymbol *Symbol, const MCExpr *Value) override;
  bool emitSymbolAttribute(MCSymbol *Symbol, MCSymbolAttr Attribute) override;
  void emitCommonSymbol(MCSymbol *, uint64_t, Align) override {}
  void emitLocalCommonSymbol(MCSymbol *, uint64_t, Align) override {}
  void emitELFSize(MCSymbol *Symbol, const MCExpr *) override {
    current().Subject = Symbol;
    current().EndsFunction = true;
  }
  void emitWeakReference(MCSymbol *Alias, const MCSymbol *Target) override {
    L.Symbols[Alias].WeakReferenceTo = Target;
  }
  void visitUsedSymbol(const MCSymbol &Symbol) override {
    current().Uses.push_back(&Symbol);
  }
  void emitInstruction(const MCInst &Inst, const MCSubtargetInfo &) override;
  void emitBytes(StringRef Bytes) override { addBytes(Bytes, Bytes); }
  void emitValueImpl(const MCExpr *Value, unsigned Size, SMLoc) override;
  void emitULEB128Value(const MCExpr *Value) override {
    current().What = Kind::Blob;
    current().Pads = Pad::Unknown;
    current().Values.push_back(Value);
    visitUsedExpr(*Value);
  }
  void emitSLEB128Value(const MCExpr *Value) override {
    emitULEB128Value(Value);
  }
  void emitFill(const MCExpr &Count, uint64_t Value, SMLoc At) override {
    emitFill(Count, 1, Value, At);
  }
  void emitFill(const MCExpr &Count, int64_t Size, int64_t Value,
                SMLoc) override;
  void emitValueToAlignment(Align To, int64_t Fill, uint8_t Width,
                            unsigned Most) override {
    emitCodeAlignment(To, forContext(*L.MC.STI), Most);
    if (Width == 1)
      current().Bytes = char(Fill);
  }
  void emitCodeAlignment(Align To, TableParameter<MCSubtargetInfo>,
                         unsigned Most) override {
    // An alignment with a limit is left out if it would take more.
    pad(Most && Most < To.value() - 1 ? Pad::Unknown : Pad::ToAlignment,
        To.value());
  }
  /// The alignment depends on the size of the function that follows.
  [[maybe_unused]] void
  emitPrefAlign(Align To, const MCSymbol &, bool, uint8_t,
                const MCSubtargetInfo &) FENCELINE_OVERRIDE_FROM_23 {
    pad(Pad::Unknown, To.value());
  }
  void emitValueToOffset(const MCExpr *To, unsigned char, SMLoc) override {
    pad(Pad::ToAddress, 0).Values.push_back(To);
  }
  void emitNops(int64_t Count, int64_t, SMLoc,
                const MCSubtargetInfo &) override {
    pad(Pad::Fixed, Count);
  }
  Statement &pad(Pad How, int64_t Size) {
    Statement &S = current();
    S.What = Kind::Padding;
    S.Pads = How;
    S.Size = Size;
    return S;
  }

  Listing &L;
  SourceMgr &Files;
  MCAsmParser *Parser = nullptr;
  std::pair<SourceMgr::DiagHandlerTy, void *> ParsersHandler;
  std::unique_ptr<MCCodeEmitter> Encoder;
  SMLoc Start;
  DenseMap<MCSectionSubPair, unsigned> SectionNumbers;
  /// Set while locate() is listening.
  Place *Wanted = nullptr;
  /// Takes what is emitted outside the text's own statements.
  Statement Discarded;
};

/// Stands between the generic parser and X86's.
class Listener : public MCTargetAsmParser {
public:
  Listener(Listing &L, Recorder &Out, MCAsmParser &Parser)
      : MCTargetAsmParser(FENCELINE_BEFORE_23_AND(L.MC.Options) * L.MC.STI,
                          *L.MC.MII),
        L(L), Out(Out), X86(L.MC.Registry.createMCAsmParser(
                            *L.MC.STI, Parser,
                            *L.MC.MII FENCELINE_AND_BEFORE_23(L.MC.Options))) {
    X86->Initialize(Parser);
  }

  /// Completes the text of a macro, once the parser has read its body.
  void finishMacro();

private:
  bool parseInstruction(ParseInstructionInfo &Info, StringRef Name, SMLoc At,
                        OperandVector &Operands) override;
  ParseStatus parseDirective(AsmToken Directive) override;
  void doBeforeLabelEmit(MCSymbol *Symbol, SMLoc At) override;

  bool tokenIsStartOfStatement(AsmToken::TokenKind Token) override {
    return X86->tokenIsStartOfStatement(Token);
  }
  bool parsePrimaryExpr(const MCExpr *&Value, SMLoc &End) override;
  bool parseRegister(MCRegister &R, SMLoc &Start, SMLoc &End) override {
    return X86->parseRegister(R, Start, End);
  }
  ParseStatus tryParseRegister(MCRegister &R, SMLoc &Start,
                               SMLoc &End) override {
    return X86->tryParseRegister(R, Start, End);
  }
  bool matchAndEmitInstruction(SMLoc At, unsigned &Opcode,
                               OperandVector &Operands, MCStreamer &To,
                               uint64_t &Problem, bool IsMS) override {
    return X86->matchAndEmitInstruction(At, Opcode, Operands, To, Problem,
                                        IsMS);
  }
  void convertToMapAndConstraints(unsigned, const OperandVector &) override {}

  Listing &L;
  Recorder &Out;
  std::unique_ptr<MCTargetAsmParser> X86;
  StringRef OpenMacro;
  size_t OpenMacroIndex = 0;
  bool IsInCondition = false;
};

} // namespace

Recorder::Recorder(Listing &L, SourceMgr &Files)
    : MCStreamer(L.Context), Buffers(Files), Places(L), L(L), Files(Files),
      Encoder(L.MC.Registry.createMCCodeEmitter(*L.MC.MII, L.Context)) {
  L.MC.Registry.createNullTargetStreamer(*this);
  L.Context.setDiagnosticHandler(
      [this](const SMDiagnostic &Message, auto &&...) { receive(Message); });
}

/// The parser's handler applies the line markers. It would also print the stack
/// of includes, so it hears only of the main file.
void Recorder::listenTo(MCAsmParser &Running) {
  Parser = &Running;
  ParsersHandler = {Files.getDiagHandler(), Files.getDiagContext()};
  Files.setDiagHandler(
      [](const SMDiagnostic &Message, void *Opaque) {
        auto &Self = *static_cast<Recorder *>(Opaque);
        if (Self.Files.FindBufferContainingLoc(Message.getLoc()) ==
            Self.Files.getMainFileID())
          Self.ParsersHandler.first(Message, Self.ParsersHandler.second);
        else
          Self.receive(Message);
      },
      this);
}

void Recorder::receive(const SMDiagnostic &Message) {
  Place Where = {Message.getFilename().str(), unsigned(Message.getLineNo())};
  bool IsInMacro = Where.File == "<instantiation>";
  // Notes follow a message, one for each macro that is being expanded.
  if (Message.getKind() == SourceMgr::DK_Error)
    L.Diagnostics.push_back({Severity::Error, IsInMacro ? Place() : Where,
                             Message.getMessage().str(),
                             Message.getLineContents().trim().str()});
  else if (IsInMacro)
    return;
  else if (!L.Diagnostics.empty() && L.Diagnostics.back().Where.File.empty())
    L.Diagnostics.back().Where = Where;
  else if (Wanted && Wanted->File.empty())
    *Wanted = Where;
}

/// Only the parser knows of line markers and of where a macro was used, and it
/// says so only in its messages.
Place Recorder::locate(SMLoc At) {
  Place Where;
  Wanted = &Where;
  Buffers.narrow([&] { Parser->Note(At, ""); });
  Wanted = nullptr;
  return Where;
}

/// The text from \p Start to the end of its statement, without any comment.
static StringRef statementAt(const Listing &L, StringRef Buffer, SMLoc Start) {
  AsmLexer Lexer(*L.MC.MAI);
  Lexer.setBuffer(Buffer, Start.getPointer());
  const char *End = Start.getPointer();
  for (Lexer.Lex();
       Lexer.isNot(AsmToken::EndOfStatement) && Lexer.isNot(AsmToken::Eof);
       Lexer.Lex())
    if (Lexer.isNot(AsmToken::Comment))
      End = Lexer.getTok().getEndLoc().getPointer();
  return {Start.getPointer(), size_t(End - Start.getPointer())};
}

static SectionFacts describe(const MCSection &Section) {
  const auto &ELF = static_cast<const MCSectionELF &>(Section);
  StringRef Name = Section.getName();
  return {Name.str(), Section.isText(),
          (Name == ".text" || Name.starts_with(".text.")) &&
              ELF.getFlags() == (ELF::SHF_ALLOC | ELF::SHF_EXECINSTR),
          bool(ELF.getFlags() & ELF::SHF_GROUP),
          Name.starts_with(".debug_") || Name == ".eh_frame"};
}

unsigned Recorder::currentSection() {
  auto [Entry, IsNew] =
      SectionNumbers.try_emplace(getCurrentSection(), L.Sections.size());
  if (IsNew)
    L.Sections.push_back(describe(*getCurrentSectionOnly()));
  return Entry->second;
}

Statement &Recorder::begin(SMLoc At) {
  Start = getStartTokLoc();
  Statement S;
  S.Text = statementAt(L, Buffers.around(At), At);
  S.Where = locate(At);
  S.IsIntel = Parser->getAssemblerDialect() != 0;
  S.Section = currentSection();

  int64_t IsExempt = 0;
  if (MCSymbol *Flag = L.Context.lookupSymbol(ExemptionName);
      Flag && Flag->isVariable())
    Flag->getVariableValue()->evaluateAsAbsolute(IsExempt);
  S.IsLeftAlone = IsExempt || !Is64Bit;
  return L.Statements.emplace_back(std::move(S));
}

/// `a = b` is the one statement that the target's parser is not shown.
Statement &Recorder::current() {
  SMLoc At = getStartTokLoc();
  if (!Parser || !At.isValid())
    return Discarded;
  return At == Start ? L.Statements.back() : begin(At);
}

void Recorder::emitLabel(MCSymbol *Symbol, SMLoc At) {
  MCStreamer::emitLabel(Symbol, At);
  L.Symbols[Symbol].IsHere = Parser && !At.isValid();
  if (Parser)
    Places.addLabel(Symbol, currentSection());
}

void Recorder::emitAssignment(MCSymbol *Symbol, const MCExpr *Value) {
  Statement &S = current();
  S.Subject = Symbol;
  if (const auto *Name = dyn_cast<MCSymbolRefExpr>(Value);
      Name && L.factsOf(&Name->getSymbol()).IsHere) {
    S.What = Kind::Label;
    L.Symbols[Symbol].add(Use::Branch);
  }
  S.Values.push_back(Value);
  MCStreamer::emitAssignment(Symbol, Value);
}

bool Recorder::emitSymbolAttribute(MCSymbol *Symbol, MCSymbolAttr Attribute) {
  SymbolFacts &Facts = L.Symbols[Symbol];
  Facts.IsGlobal |= Attribute == MCSA_Global || Attribute == MCSA_Weak;
  Facts.IsWeak |= Attribute == MCSA_Weak;
  Facts.StaysInModule |=
      is_contained({MCSA_Hidden, MCSA_Internal, MCSA_Protected}, Attribute);
  if (Attribute == MCSA_ELF_TypeIndFunction) {
    Facts.IsIFunc = true;
    current().MakesIFunc = Symbol;
  }
  if (Attribute == MCSA_ELF_TypeFunction ||
      Attribute == MCSA_ELF_TypeIndFunction)
    Facts.Type = SymbolType::Function;
  else if (Attribute == MCSA_ELF_TypeObject)
    Facts.Type = SymbolType::Object;
  return true;
}

static unsigned specifierIn(const MCExpr &Value) {
  if (const auto *Binary = dyn_cast<MCBinaryExpr>(&Value))
    return std::max(specifierIn(*Binary->getLHS()),
                    specifierIn(*Binary->getRHS()));
  const auto *Symbol = dyn_cast<MCSymbolRefExpr>(&Value);
  return Symbol ? Symbol->getSpecifier() : 0;
}

void Recorder::emitInstruction(const MCInst &Inst, const MCSubtargetInfo &STI) {
  Statement &S = current();
  S.What = Kind::Instruction;
  S.Inst = Inst;
  S.Facts = fenceline::describe(L.MC.X, *L.MC.MII, Inst);
  SmallString<16> Bytes;
  SmallVector<MCFixup, 2> Fixups;
  Encoder->encodeInstruction(Inst, Bytes, Fixups, STI);
  S.Size += Bytes.size();
  S.Bytes += Bytes;
  for (const MCOperand &Operand : Inst)
    if (Operand.isExpr()) {
      S.Values.push_back(Operand.getExpr());
      if (unsigned Specifier = specifierIn(*Operand.getExpr()))
        S.Relocation = L.MC.MAI->getSpecifierName(Specifier).lower();
    }
  // The assembler widens a small immediate that turns out not to fit.
  if (!S.Values.empty() && L.MC.MII->getName(Inst.getOpcode()).ends_with("i8"))
    S.Pads = Pad::Unknown;
  // An earlier `asm` may have given the section its flags.
  L.Sections[S.Section].IsCode = true;
  MCStreamer::emitInstruction(Inst, STI);
}

void Recorder::addBytes(StringRef Bytes, StringRef OtherBytes) {
  Statement &S = current();
  S.Size += Bytes.size();
  if (S.What == Kind::Blob)
    return;
  S.What = Kind::Numbers;
  S.Bytes += Bytes;
  S.OtherBytes += OtherBytes;
}

void Recorder::emitValueImpl(const MCExpr *Value, unsigned Size, SMLoc) {
  if (int64_t Number = 0; Value->evaluateAsAbsolute(Number))
    return emitIntValue(Number, Size);
  current().Values.push_back(Value);
  visitUsedExpr(*Value);
  addBytes(std::string(Size, '\0'), std::string(Size, '\x7f'));
}

void Recorder::emitFill(const MCExpr &Count, int64_t Size, int64_t Value,
                        SMLoc) {
  constexpr int64_t Nop = 0x90, Int3 = 0xcc;
  Statement &S = current();
  int64_t Times = 0;
  bool IsCounted = Count.evaluateAsAbsolute(Times);
  bool IsPadding = Size == 1 && (Value == Nop || Value == Int3);
  if (IsPadding && IsCounted) {
    pad(Pad::Fixed, Times);
  } else if (IsPadding) {
    pad(Pad::ByCount, 0).Values.push_back(&Count);
  } else if (!L.Sections[S.Section].IsCode || !IsCounted ||
             Times > LongestFill) {
    S.What = Kind::Blob;
    S.Pads = IsCounted && isUInt<32>(Times) ? Pad::Fixed : Pad::Unknown;
    S.Size += uint32_t(Times) * Size;
  } else {
    for (; Times > 0 && Size > 0; --Times)
      emitIntValue(uint32_t(Value), Size);
  }
}

/// The generic parser shows us no condition, but asks for its first term. That
/// is the chance to read all of it, and to hand it back as one term.
bool Listener::parsePrimaryExpr(const MCExpr *&Value, SMLoc &End) {
  SMLoc Start = Out.getStartTokLoc();
  auto StartsWith = [Start](StringRef Name) {
    const char *Text = Start.getPointer();
    return StringRef(Text, strnlen(Text, Name.size())).equals_insensitive(Name);
  };
  if (IsInCondition || !Start.isValid() ||
      !(StartsWith(".if") || StartsWith(".elseif") || StartsWith(".rept")))
    return X86->parsePrimaryExpr(Value, End);
  SaveAndRestore Inside(IsInCondition, true);
  if (getParser().parseExpression(Value, End))
    return true;
  Value = Out.Places.foldDistances(Value);
  return false;
}

void Listener::finishMacro() {
  if (const MCAsmMacro *Macro = L.Context.lookupMacro(OpenMacro))
    L.Statements[OpenMacroIndex].Text += ("\n" + Macro->Body + "\n.endm").str();
  OpenMacro = {};
}

void Listener::doBeforeLabelEmit(MCSymbol *Symbol, SMLoc At) {
  Statement &S = Out.begin(At);
  S.What = Kind::Label;
  S.Subject = Symbol;
  S.Text.resize(S.Text.find(':', S.Text[0] == '"' ? S.Text.find('"', 1) : 0));
  S.Text += ':';
}

bool Listener::parseInstruction(ParseInstructionInfo &Info, StringRef Name,
                                SMLoc At, OperandVector &Operands) {
  Out.begin(At);
  bool Failed = X86->parseInstruction(Info, Name, At, Operands);
  Statement &S = L.Statements.back();
  auto OffsetOf = [&](SMLoc Inner) -> size_t {
    uintptr_t Offset =
        uintptr_t(Inner.getPointer()) - uintptr_t(At.getPointer());
    return Offset < S.Text.size() ? Offset : 0;
  };
  // After a prefix such as `data16`, the parser starts another statement.
  if (size_t Next = OffsetOf(getTok().getLoc()))
    S.Text.resize(Next);
  if (Operands.size() > 1)
    S.LastOperand = OffsetOf(Operands.back()->getStartLoc());
  // Intel's parser starts an address after its segment.
  if (StringRef Front = StringRef(S.Text).take_front(S.LastOperand).rtrim();
      Front.consume_back(":"))
    S.LastOperand = Front.rtrim().size() - strlen("fs");
  return Failed;
}

ParseStatus Listener::parseDirective(AsmToken Directive) {
  finishMacro();
  std::string Lower = Directive.getString().lower();
  StringRef Name = Lower;
  Statement &S = Out.begin(Directive.getLoc());
  S.Directive = Lower;
  if (is_contained({".rep", ".rept", ".irp", ".irpc", ".endr", ".endm",
                    ".endmacro", ".exitm", ".include", ".end"},
                   Name)) {
    Out.forget();
    if (is_contained({".endr", ".endm", ".endmacro", ".exitm"}, Name) &&
        getTok().is(AsmToken::EndOfStatement))
      Out.Buffers.close(Directive.getLoc());
  } else if (Name == ".macro") {
    // A later `asm` may use it.
    OpenMacro = getTok().getIdentifier();
    OpenMacroIndex = L.Statements.size() - 1;
  } else if (Name.starts_with(".code")) {
    Out.Is64Bit = Name == ".code64";
    if (!Out.Is64Bit && !S.IsLeftAlone)
      L.report(Severity::Warning, S, "only 64-bit code is hardened");
  } else if (is_contained({".ascii", ".asciz", ".string", ".incbin"}, Name)) {
    S.What = Kind::Blob;
    S.Pads = Name == ".incbin" ? Pad::Unknown : Pad::Fixed;
  }

  if (Name == ".cfi_endproc")
    S.EndsFunction = true;

  // These directives are recorded, but not run. They would act twice, since the
  // output is assembled again, or would need a frame or a file that began
  // before this text.
  if (!Name.starts_with(".cfi_") &&
      !is_contained({".file", ".loc", ".incbin", ".print"}, Name))
    return X86->parseDirective(Directive);
  while (getTok().isNot(AsmToken::EndOfStatement) &&
         getTok().isNot(AsmToken::Eof))
    getLexer().Lex();
  Lex();
  return ParseStatus::Success;
}

/// Selects the section in which the text will start.
static void enterSection(const Listing &L, MCStreamer &Out) {
  Out.switchSection(L.Context.getObjectFileInfo()->getTextSection());
  if (!L.From.Destination)
    return;
  // An earlier `asm` may have pushed a section.
  Out.pushSection();
  const auto &Real = static_cast<const MCSectionELF &>(
      *L.From.Destination->getCurrentSectionOnly());
  Out.switchSection(L.Context.getELFSection(Real.getName(), Real.getType(),
                                            Real.getFlags() & ~ELF::SHF_GROUP));
}

void readStatements(Listing &L, SourceMgr &Files) {
  Recorder Out(L, Files);
  enterSection(L, Out);
  for (const auto &[Name, Value] : L.From.Constants)
    L.Context.setSymbolValue(Out, Name, Value);
  if (L.From.Destination)
    importDefinitions(L.From.Text, L.From.Destination->getContext(), Out);

  std::unique_ptr<MCAsmParser> Parser(
      createMCAsmParser(Files, L.Context, Out, *L.MC.MAI));
  Listener Target(L, Out, *Parser);
  Parser->setTargetParser(Target);
  Parser->setAssemblerDialect(L.From.IsIntel);
  Parser->getLexer().setLexMasmIntegers(L.From.IsIntel &&
                                        L.From.Within != Scope::File);
  Out.listenTo(*Parser);
  Parser->Run(/*NoInitialTextSection=*/true, /*NoFinalize=*/true);
  Target.finishMacro();
  L.EndsInIntel = Parser->getAssemblerDialect() != 0;
  L.Context.setDiagnosticHandler([](auto &&...) {});
}

} // namespace fenceline::assembly
