// A step of Fenceline's own build. It makes the compiler's assembly for one C
// file of the run-time fit to be pasted into any object file: one COMDAT group,
// with weak symbols and labels of its own.
//
// usage: pack-runtime INPUT GROUP FRAME OUTPUT
//
// A file that counts call depth is put inside the text of FRAME, whose macros
// stand for its calls and returns.

#include "Asm/Listing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCParser/AsmLexer.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace fenceline;
using namespace fenceline::assembly;

extern "C" void LLVMInitializeX86TargetInfo();
extern "C" void LLVMInitializeX86TargetMC();
extern "C" void LLVMInitializeX86AsmParser();

static constexpr StringLiteral Enter = "__fenceline_depth_enter",
                               Return = "__fenceline_depth_return",
                               Counter = "__fenceline_any_counter";

namespace {
class Packer {
public:
  Packer(const Listing &L, StringRef Group);
  Expected<std::string> run() const;
  bool countsDepth() const { return CountsDepth; }

private:
  Expected<std::string> openSection(StringRef Name) const;
  std::string rename(StringRef Symbol) const;
  std::string renameSymbolsIn(StringRef Text) const;
  Expected<std::string> spell(const Statement &S) const;

  const Listing &L;
  std::string Group;
  /// The C library's symbols that the file can do without.
  std::set<StringRef> WeakImports;
  bool CountsDepth = false;
};
} // namespace

static StringRef operandOf(const Statement &S) {
  return getToken(S.Text).second.trim();
}

static bool names(const Statement &S, StringRef Symbol) {
  return any_of(S.Uses, [&](auto *Used) { return Used->getName() == Symbol; });
}

Packer::Packer(const Listing &L, StringRef Group) : L(L), Group(Group) {
  for (const Statement &S : L.Statements) {
    CountsDepth |= names(S, Enter);
    if (S.Directive == ".weak" && !operandOf(S).contains("__fenceline_") &&
        operandOf(S) != "__fork_handler")
      WeakImports.insert(operandOf(S));
  }
}

Expected<std::string> Packer::openSection(StringRef Name) const {
  struct Kind {
    StringRef Prefix, Flags, Type, Whole = {};
  };
  const Kind Kinds[] = {
      {".text", "ax", "progbits"},
      {".rodata", "a", "progbits"},
      {".tbss", "awT", "nobits"},
      {".bss", "aw", "nobits"},
      {".data", "aw", "progbits"},
      {".init_array", "aw", "init_array", ".init_array"},
      // These run after the user's destructors, which may still fork.
      {".fini_array", "aw", "fini_array", ".fini_array.00098"}};
  for (const Kind &K : Kinds)
    if (Name.starts_with(K.Prefix))
      return ("\t.section " +
              (K.Whole.empty() ? K.Prefix + "." + Group : Twine(K.Whole)) +
              ",\"" + K.Flags + "G\",@" + K.Type + "," + Group + ",comdat\n")
          .str();
  return createStringError("the section " + Name + " has no place in a group");
}

std::string Packer::rename(StringRef Symbol) const {
  if (Symbol == "__x86_indirect_thunk_r11")
    return "@RETPOLINE@";
  if (WeakImports.count(Symbol))
    return Group + "_" + Symbol.str();
  return Symbol.consume_front(".L") ? ".L" + Group + "_" + Symbol.str()
                                    : Symbol.str();
}

std::string Packer::renameSymbolsIn(StringRef Text) const {
  AsmLexer Lexer(*L.MC.MAI);
  Lexer.setAllowAtInIdentifier(false);
  Lexer.setBuffer(Text);
  std::string Result;
  const char *Done = Text.begin();
  while (Lexer.Lex().isNot(AsmToken::Eof))
    if (Lexer.is(AsmToken::Identifier)) {
      StringRef Name = Lexer.getTok().getString();
      Result += std::string(Done, Name.begin()) + rename(Name);
      Done = Name.end();
    }
  return Result + std::string(Done, Text.end());
}

Expected<std::string> Packer::spell(const Statement &S) const {
  Transfer Kind = S.Facts.Kind;
  if (S.What == assembly::Kind::Label && !S.Subject->isTemporary() &&
      !S.Subject->getName().starts_with("__fenceline_"))
    return createStringError("'" + S.Text + "' could clash with the user's " +
                             "code; inline it, or name it __fenceline_...");
  if (S.Directive == ".comm" || S.Directive == ".local")
    return createStringError("'" + S.Text + "' would lie outside the group");
  if (S.Directive == ".globl")
    return (".weak\t" + operandOf(S)).str();
  // `.weak` would also weaken the user's own references to it.
  if (S.Directive == ".weak" && WeakImports.count(operandOf(S)))
    return "";
  if (CountsDepth && Kind == Transfer::Return)
    return "fenceline_return";
  if (Kind == Transfer::Jump && names(S, Return))
    return "fenceline_counted_return";
  if (Kind == Transfer::Call && (names(S, Enter) || names(S, Return)))
    return ("fenceline_call " + S.Target->getName()).str();
  if (S.Facts.Traits.Stores && !S.Facts.Traits.Loads && names(S, Counter))
    return "fenceline_clear";
  if (names(S, Enter) || names(S, Return) || names(S, Counter))
    return createStringError("the frame has no macro for '" + S.Text + "'");
  return renameSymbolsIn(S.Text);
}

/// What describes the whole object file is for the user's own code to say, and
/// the packer selects the sections itself.
static bool isDropped(const Listing &L, const Statement &S) {
  return StringRef(L.Sections[S.Section].Name).starts_with(".note") ||
         is_contained({".file", ".ident", ".att_syntax", ".text", ".data",
                       ".bss", ".section"},
                      S.Directive);
}

Expected<std::string> Packer::run() const {
  if (!L.Diagnostics.empty())
    return createStringError(L.Diagnostics.front().Message);
  std::string Text;
  for (StringRef Import : WeakImports)
    Text += "\t.weakref " + rename(Import) + ", " + Import.str() + "\n";
  std::optional<unsigned> Section;
  bool IsPushed = false;
  for (const Statement &S : L.Statements) {
    // A section that the source itself asks for stays as it is.
    if (IsPushed || S.Directive == ".pushsection") {
      IsPushed = S.Directive != ".popsection";
      Text += "\t" + S.Text + "\n";
      continue;
    }
    if (isDropped(L, S))
      continue;
    std::string Opening, Line;
    if (std::exchange(Section, S.Section) != S.Section)
      if (Error E = openSection(L.Sections[S.Section].Name).moveInto(Opening))
        return E;
    if (Error E = spell(S).moveInto(Line))
      return E;
    Text += (Twine(Opening) + (S.What == Kind::Label ? "" : "\t") + Line + "\n")
                .str();
  }
  // llvm-objcopy stops treating a group as COMDAT if its signature is local.
  return Text + cantFail(openSection(".rodata")) + "\t.weak " + Group +
         "\n\t.hidden " + Group + "\n" + Group + ":\n";
}

int main(int Argc, char **Argv) {
  InitLLVM Setup(Argc, Argv);
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmParser();
  ExitOnError OrExit("pack-runtime: error: ");
  if (Argc != 5)
    OrExit(createStringError("give INPUT GROUP FRAME OUTPUT"));
  OrExit.setBanner(std::string(Argv[1]) + ": error: ");
  auto Input = OrExit(errorOrToExpected(MemoryBuffer::getFile(Argv[1])));
  auto Frame = OrExit(errorOrToExpected(MemoryBuffer::getFile(Argv[3])));

  std::string Text;
  Hardener().read({Input->getBuffer(), Argv[1]}, [&](const Listing &L) {
    Packer Pack(L, Argv[2]);
    Text = OrExit(Pack.run());
    if (Pack.countsDepth())
      Text = join(
          split(join(split(Frame->getBuffer(), "@GROUP@"), Argv[2]), "@BODY@"),
          Text);
  });
  OrExit(writeToOutput(Argv[4], [&Text](raw_ostream &Out) {
    Out << Text;
    return Error::success();
  }));
}
