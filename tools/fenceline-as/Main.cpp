// fenceline-as: hardens an assembly file and has clang assemble the result. It
// takes the arguments that a compiler driver gives the GNU assembler.

#include "../Clang.h"
#include "Asm/Harden.h"
#include "Policy/IgnoreList.h"
#include "Policy/Mitigations.h"
#include "Policy/Selection.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace fenceline;

static constexpr StringLiteral Usage =
    R"(usage: fenceline-as --fenceline=LIST [--print] [-o FILE] [OPTION]... [FILE]

Assembles hand-written x86-64 code, hardened with the mitigations in LIST.
fenceline-cc runs it for each .s and .S file. For example:

  fenceline-as --fenceline=seses aes.s -o aes.o
  fenceline-as --fenceline=seses --print aes.s

  --print         write the hardened assembly to standard output instead
  --clang=OPTION  give OPTION to the clang that assembles the result
  --fenceline-ignore-list=FILE
                  apply the src: lines of an ignore list

Other options are the GNU assembler's, as far as clang knows them.

The manual's assembly.md has the guarantees and the limits. These details
explain what --print shows.

Masks, under slh and slh=strong
  On a wrong path, each address register is given an unusable address. Under
  strong, branch conditions are masked too. These get a fence instead:
  - indirect branches, a ret to a stored address, and jumps to a global;
  - a call whose frame may hold arguments;
  - the entry of a function whose address the file takes;
  - under strong, all entries, returns and calls, except between the file's own
    local functions;
  - a block that needs a mask where the flags are live, with no earlier place
    for it and no room to save them;
  - a global function's first block, if it opens with a store, or with a load
    into a vector or the flags;
  - a block with a system call, a string instruction or an unknown instruction;
  - a block that loads %rsp, except from a copy that it has just made, and all
    after it until an access through %rsp.

Statements of asm in C
  The plugin hardens these in the same way, with a fence at each end, except:
  - A simple statement is planned with the compiled code around it. It has no
    label, directive, macro or branch, takes the same time for all data, and
    uses only the general registers that it declares. That applies in optimised
    code in AT&T syntax, under the masking levels, seses=minimal and seses=lvi.
    Under the last two, one that loads %rsp still ends with a fence.
  - Under slh without seses, a straight statement needs no fence after it. It
    has no branch, call, trap or label that other code could jump to, and leaves
    %rsp where it was. It needs none before it either, if each access is through
    an operand or an unchanged register.
  - Likewise, a statement that branches only within itself masks its own
    accesses. It must not push, pop or give a result in the flags.

Fences, under seses
  full     as under slh, and also between a load or store and the next access,
           and between a load and the next branch or variable-time instruction
  minimal  as under slh, and also between a load and the address, branch,
           variable-time instruction or call that depends on it
  lvi      only between a load and the address, branch or call that depends on
           it; a label needs none if every way to it has settled what it reveals
  No fence is put straight after a prefix or sti, inside a thread-local
  sequence, or in the stub that returns from a signal.

Branches
  A conditional jump to a global or another file, jrcxz and loop may become a
  jump around a jmp. A branch through memory that cannot take %r11 gets a
  retpoline that needs no register. A register is borrowed only if every way on
  overwrites it. The exception is %r11, at a branch that the ABI sends through
  the PLT, and around asm, where the compiler leaves it free.

Places
  An instruction that a table names stays at its label, and the ways to it are
  fenced instead. With "label - 4" in a table, the label stays at the end of its
  instruction. A patch has its fences between its labels. Two global labels that
  bound a syscall for a signal handler still do. Where control arrives, as at a
  function, the fence follows the label; under slh=loads a first load, store or
  syscall stays in place all the same. A jump takes the place of each computed
  entry, in a naked function too. An alignment whose fill is neither nop nor
  int3 is filled with no-ops if control may run into it.

Numbers among code
  They are code after an instruction that runs on, at a function or a branch
  target, at a label that runs into instructions, and at one whose address is
  taken for a branch. Any others are constants.

  Those move to .rodata, unless they hold a symbol, lie in a function's unwind
  range, are measured from outside or by an end label, have a global or tabled
  label that is not an @object, or adjoin code as a boot header or a trap's
  details do. A jump table of .long or .quad moves even from inside its
  function, if it lists local labels, as they are or counted from the table. It
  stays if the function has a label at its end or a global one inside, and so
  may be copied.

Errors
  - a label that may be an entry or an exact place, such as a global one inside
    a function, if an instruction that can fault or be patched has to move;
  - a label between a prefix and its instruction that is both an entry and in a
    table;
  - computed entries that lie one byte apart, or more than about 20 that lie
    under five bytes apart;
  - "jmp .+9", ".byte 0x74, 3" or "label + 4", where the code between may grow;
  - a distance between labels that no longer fits its one or two bytes, except
    in .eh_frame;
  - an .if on the distance between two labels, unless only data of a fixed size
    lies between them, outside the sections of code;
  - a function that adds to its return address, and .long or .quad straight
    after a call;
  - an indirect branch that needs a thunk, in code that has a label at each end
    and so may be copied;
  - bytes that control reaches and that do not decode, or may be code or data;
  - a branch or a division that has to be rewritten, but has a prefix, is
    patched, is written in bytes or finds no free register;
  - __tls_get_addr through the GOT or a register.

Sums that stop a link
  Another file counts the bytes of a hardened f if it adds a number below 65,536
  to f, or an index times 2 to 256. In C, a sum is free if it is only read
  through or printed, by the file or the C library, or ends such a walk over the
  bytes. A bound of 1,024 or more is taken for spare room. A table whose slots
  have kept their places allows any index, and numbers with the slots'
  alignment, up to 16. Kernels are checked too.
)";

namespace {
struct Request {
  StringRef Input;
  StringRef Output = "a.out";
  bool OnlyPrints = false;
  assembly::Source From;
  std::vector<std::string> Selections, IgnoreLists, ForClang;
};
} // namespace

static Error addSymbol(Request &R, StringRef Definition) {
  auto [Name, Digits] = Definition.split('=');
  int64_t Value = 0;
  if (Digits.getAsInteger(0, Value))
    return createStringError("--defsym needs NAME=NUMBER, not '" + Definition +
                             "'");
  R.From.Constants.emplace_back(Name, Value);
  R.ForClang.push_back(("-Wa,-defsym," + Definition).str());
  return Error::success();
}

static Error parseArguments(ArrayRef<const char *> Arguments, Request &R) {
  while (!Arguments.empty()) {
    StringRef A = Arguments.consume_front();
    // Takes "-o x", "-ox" and "--defsym=x" alike.
    auto HasValue = [&](StringRef Option) {
      if (!A.consume_front(Option))
        return false;
      if (!A.consume_front("=") && A.empty() && !Arguments.empty())
        A = Arguments.consume_front();
      return true;
    };
    if (A.consume_front("--fenceline=")) {
      // Several of clang's configuration files may each bring one.
      R.Selections.push_back(A.str());
    } else if (A.consume_front("--fenceline-ignore-list=")) {
      R.IgnoreLists.push_back(A.str());
    } else if (A.starts_with("-g") || A.consume_front("--clang=")) {
      R.ForClang.push_back(A.str());
    } else if (A == "--print") {
      R.OnlyPrints = true;
    } else if (A == "--32" || A == "--x32") {
      return createStringError("only x86-64 code can be hardened");
    } else if (HasValue("-o")) {
      R.Output = A;
    } else if (HasValue("-I")) {
      R.From.IncludeFolders.push_back(A.str());
      R.ForClang.push_back(("-I" + A).str());
    } else if (HasValue("--defsym") || HasValue("-defsym")) {
      if (Error E = addSymbol(R, A))
        return E;
    } else if (HasValue("--debug-prefix-map")) {
      R.ForClang.push_back(("-fdebug-prefix-map=" + A).str());
    } else if (A == "-" || !A.starts_with("-")) {
      if (!std::exchange(R.Input, A).empty())
        return createStringError("give one input file at a time");
    } else if (A != "--64") {
      append_range(R.ForClang, ArrayRef<std::string>({"-Xassembler", A.str()}));
    }
  }
  return Error::success();
}

static bool isFromPlugin(StringRef Text) {
  StringRef Name = assembly::PluginIdentity.split(' ').first;
  return Text.contains(("\n\t.ident\t\"" + Name + " ").str());
}

static Expected<Policy> choosePolicy(const Request &R, StringRef Text) {
  std::string Selection;
  if (Error E = addUpSelections(R.Selections).moveInto(Selection))
    return E;
  if (Error E = parseSelection(Selection).takeError())
    return E;
  Expected<IgnoreLists> Lists = IgnoreLists::read(R.IgnoreLists);
  if (!Lists)
    return Lists.takeError();
  // The preprocessor's output starts with the name of its input.
  return Lists->policyForFile(Selection, Text.consume_front("# 1 \"")
                                             ? Text.split('"').first
                                             : R.Input);
}

/// The audit matches a `src:` line by the line table, so a file that such a
/// line exempts gets one, unless it brings its own.
static void nameSourceForAudit(Request &R, StringRef Text) {
  if (R.IgnoreLists.empty() || Text.contains(".debug_line") ||
      Text.contains(".debug_info") ||
      any_of(R.ForClang, [](StringRef A) { return A.starts_with("-g"); }))
    return;
  append_range(R.ForClang, ArrayRef<std::string>(
                               {"-gdwarf-4", "-fdebug-compilation-dir=."}));
}

/// Returns whether all was well.
static bool report(ArrayRef<assembly::Diagnostic> Diagnostics,
                   const Request &R) {
  bool IsStrict = is_contained(R.ForClang, "--fatal-warnings");
  bool IsQuiet =
      is_contained(R.ForClang, "--no-warn") || is_contained(R.ForClang, "-W");
  bool HasFailed = false;
  for (const assembly::Diagnostic &D : Diagnostics) {
    bool IsError = IsStrict || D.Level == assembly::Severity::Error;
    if (!IsError && IsQuiet)
      continue;
    std::string Place = D.Where.File + ":" + std::to_string(D.Where.Line);
    (IsError ? WithColor::error(errs(), Place)
             : WithColor::warning(errs(), Place))
        << "fenceline: " << D.Message << "\n\t" << D.Quote << "\n";
    HasFailed |= IsError;
  }
  return !HasFailed;
}

/// The text goes to clang as standard input, so that no temporary name can get
/// into the object.
static Expected<int> assemble(const Request &R, StringRef Text, bool IsInput) {
  SmallString<128> Copy;
  FileRemover Remover;
  std::optional<StringRef> Streams[3];
  if (!IsInput) {
    int Descriptor = 0;
    if (std::error_code Code =
            sys::fs::createTemporaryFile("fenceline", "s", Descriptor, Copy))
      return createFileError("a temporary file", Code);
    Remover.setFile(Copy);
    raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
    Out << Text;
    Out.close();
    if (std::error_code Code = Out.error())
      return Out.clear_error(), createFileError(Copy, Code);
    Streams[0] = Copy;
  }
  std::string Clang = findClang();
  std::vector<std::string> Command = {Clang, "-Qunused-arguments", "-c", "-o",
                                      R.Output.str()};
  append_range(Command, R.ForClang);
  Command.insert(Command.end(),
                 {"-x", "assembler", IsInput ? R.Input.str() : "-"});
  if (Error E = foldIfTooLong(Command))
    return E;
  std::string Problem;
  int Status =
      sys::ExecuteAndWait(Clang, SmallVector<StringRef>(ArrayRef(Command)),
                          std::nullopt, Streams, 0, 0, &Problem);
  if (Status < 0)
    return createStringError("cannot run " + Clang + ": " + Problem);
  return Status;
}

static Expected<int> run(ArrayRef<const char *> Arguments) {
  Request R;
  if (Error E = parseArguments(Arguments, R))
    return E;
  if (splitSelection(join(R.Selections, ",")).empty())
    return createStringError("name a mitigation, as in --fenceline=seses");
  if (R.Input.empty())
    R.Input = "-";
  auto File = MemoryBuffer::getFileOrSTDIN(R.Input);
  if (!File)
    return createFileError(R.Input, File.getError());

  StringRef Text = (*File)->getBuffer();
  bool IsInput =
      !Text.consume_front("\xef\xbb\xbf") && sys::fs::is_regular_file(R.Input);
  Expected<Policy> P = choosePolicy(R, Text);
  if (!P)
    return P.takeError();
  if (!P->hasMitigation() && !P->Kernel.isKernel())
    nameSourceForAudit(R, Text);
  assembly::Result Outcome;
  if (P->hasMitigation() && !isFromPlugin(Text)) {
    InitializeNativeTarget();
    InitializeNativeTargetAsmParser();
    R.From.Text = Text;
    R.From.Name = (*File)->getBufferIdentifier();
    R.From.HasUserStack = !is_contained(R.ForClang, "-mno-red-zone") &&
                          !is_contained(R.ForClang, "-mcmodel=kernel");
    R.From.IsIntel = is_contained(R.ForClang, "-masm=intel");
    Outcome = assembly::Hardener().harden(R.From, *P);
  }
  if (!report(Outcome.Diagnostics, R))
    return 1;
  if (Outcome.Text)
    Text = *Outcome.Text;
  if (R.OnlyPrints) {
    outs() << Text;
    return 0;
  }
  Expected<int> Status = assemble(R, Text, IsInput && !Outcome.Text);
  if (Status && *Status != 0 && Outcome.Text)
    return createStringError(
        "the hardened text does not assemble. If that is because a distance no "
        "longer fits, " +
        assembly::HowToExempt);
  return Status;
}

int main(int Argc, char **Argv) {
  InitLLVM Init(Argc, Argv);
  ExitOnError Check("fenceline-as: error: ");
  BumpPtrAllocator Memory;
  SmallVector<const char *> Arguments(Argv + 1, Argv + Argc);
  Check(cl::ExpansionContext(Memory, cl::TokenizeGNUCommandLine)
            .expandResponseFiles(Arguments));
  if (is_contained(Arguments, StringRef("--help")))
    outs() << Usage;
  else if (Arguments.size() == 1 && StringRef(Arguments[0]) == "--version")
    outs() << "fenceline-as " FENCELINE_VERSION "\n";
  else
    return Check(run(Arguments));
  return 0;
}
