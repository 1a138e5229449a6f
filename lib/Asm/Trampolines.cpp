// A page of equal trampolines is mapped again beside a page of data, where each
// finds its own words at a fixed distance from %rip. So all of it, the thunk
// too, must stay within the page, and each trampoline at its place. The slots
// are full, but they are all the same: one hardened copy serves them all, with
// the slot's address in a register, and lies in the room that this leaves.
//
//   t: movq 4089(%rip), %r10     t: leaq t(%rip), %r11; jmp 1f
//      jmpq *%r10                1: lfence; movq 4096(%r11), %r10; jmp 2f
//      .balign 32                   .org t + 32
//      movq 4089(%rip), %r10        leaq t+32(%rip), %r11; jmp 1b
//      jmpq *%r10                2: ...
//
// The ABI passes nothing in %r11 to a function that is called by a pointer.

#include "Asm/Graph.h"
#include "Asm/Offsets.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace fenceline::assembly {

using Code = ArrayRef<Statement *>;

static constexpr int64_t PageSize = 4096, CacheLine = 64;
/// In bytes: the `leaq` and `jmp` of an entry, and the longest piece after it.
static constexpr int64_t EntrySize = 12, LongestPiece = 20, MarkSize = 4;

namespace {
struct Table {
  /// From its label to its last instruction.
  Code Whole;
  /// The instructions of the first trampoline, without an endbr64.
  SmallVector<const Statement *> Steps;
  bool HasLandingMark = false;
  int64_t Stride = 0, Count = 0;
};
} // namespace

static bool countsFromHere(const Statement *S) {
  return S->Facts.Kind == Transfer::None && S->Facts.Relative.isImm();
}

static bool canShare(const Target &X, const Statement &S) {
  return S.LastOperand != 0 && S.Uses.empty() && !S.IsLeftAlone &&
         !(S.Facts.Names & X.setOf(X.Reg.R11)) &&
         !mayReachBelowStack(X, S.Facts) &&
         ((S.Facts.Kind == Transfer::None &&
           S.Facts.Traits.Time == Timing::Invariant) ||
          (S.Facts.Kind == Transfer::IndirectJump && S.Facts.TargetRegister));
}

/// \p First is the label of a function.
static std::optional<Table> readTable(const Listing &L, Code Section,
                                      size_t First) {
  Code Rest = Section.drop_front(First + 1).take_until([](const Statement *S) {
    return S->What == Kind::Label || S->isData() ||
           StringRef(S->Directive).starts_with(".cfi_");
  });
  if (none_of(Rest, countsFromHere))
    return std::nullopt;
  std::vector<int64_t> Places =
      Offsets(L, Section).from(First, First + 1 + Rest.size());
  if (Places.size() <= Rest.size())
    return std::nullopt;
  SmallVector<std::pair<const Statement *, int64_t>> All;
  Table T;
  for (auto [N, S] : enumerate(Rest))
    if (S->What == Kind::Instruction) {
      All.emplace_back(S, Places[N + 1]);
      T.Whole = Section.slice(First, N + 2);
    }
  size_t Length =
      1 + (find_if(All,
                   [](auto Step) {
                     return Step.first->Facts.Kind != Transfer::None;
                   }) -
           All.begin());
  if (Length >= All.size() || All.size() % Length != 0 || All[0].second != 0)
    return std::nullopt;
  T.Stride = All[Length].second;
  T.Count = All.size() / Length;
  T.HasLandingMark = All[0].first->Facts.IsLandingMark;
  for (auto [N, Step] : enumerate(All)) {
    auto [Model, Offset] = All[N % Length];
    if (Step.first->Bytes != Model->Bytes || !Step.first->Uses.empty() ||
        Step.second != Offset + int64_t(N / Length) * T.Stride)
      return std::nullopt;
  }
  for (auto [S, Offset] : ArrayRef(All).slice(0, Length)) {
    if (S == All[0].first && T.HasLandingMark)
      continue;
    // What it reaches must lie past the page, and so past the code.
    if (!canShare(L.MC.X, *S) ||
        (countsFromHere(S) &&
         Offset + S->Size + S->Facts.Relative.getImm() < PageSize))
      return std::nullopt;
    T.Steps.push_back(S);
  }
  bool IsAlone = none_of(Section.drop_front(First + T.Whole.size()),
                         [](const Statement *S) {
                           return S->What == Kind::Instruction || S->isData();
                         });
  if (!IsAlone || T.Stride * T.Count > PageSize ||
      T.Stride < EntrySize + LongestPiece + (T.HasLandingMark ? MarkSize : 0))
    return std::nullopt;
  return T;
}

/// \p End is the offset of the next instruction in the slot.
static std::string printShared(const Listing &L, const Statement &S,
                               int64_t End) {
  MCInst Inst = S.Inst;
  for (unsigned N = 0; N != Inst.size(); ++N)
    if (MCOperand &Base = Inst.getOperand(N);
        Base.isReg() && Base.getReg() == L.MC.X.Reg.RIP) {
      Base.setReg(L.MC.X.Reg.R11);
      Inst.getOperand(N + 3).setImm(End + S.Facts.Relative.getImm());
    }
  return L.printInATT(Inst);
}

/// Each runs on into the next, and fits into one slot with a jump.
static std::vector<std::string> cutIntoPieces(const Listing &L, const Policy &P,
                                              const Table &T) {
  std::vector<std::string> Pieces;
  int64_t End = T.HasLandingMark ? MarkSize : 0;
  for (const Statement *S : drop_end(T.Steps))
    Pieces.push_back(
        (P.SESES.isOn() || (P.SLH.isOn() && Pieces.empty()) ? "lfence; " : "") +
        printShared(L, *S, End += S->Size));
  return Pieces;
}

/// What retpoline.s does, for a function's last jump, in pieces that each end
/// in their own branch.
static std::vector<std::string> lastPieces(const Listing &L, const Policy &P,
                                           const Statement &Jump) {
  std::string Fenced = "lfence; " + L.printInATT(Jump.Inst) + "; int3";
  if (!P.Indirect.isOn())
    return {Fenced};
  std::string Register = "%" + L.nameOf(Jump.Facts.TargetRegister);
  std::vector<std::string> Pieces = {
      "lfence; callq 98772f; 98771: pause; lfence; jmp 98771b; int3",
      "98772: lfence; movq " + Register + ", (%rsp); " +
          (P.SESES.isOn() ? "lfence; shlq $0, (%rsp); lfence; " : "") +
          "retq; int3"};
  if (!L.mayHaveShadowStack())
    return Pieces;
  Pieces[0].insert(0, "98774: ");
  Pieces.insert(Pieces.begin(),
                {"lfence; jmp 98776f",
                 "98776: xorl %r11d, %r11d; rdsspq %r11; testq %r11, %r11; "
                 "jz 98774f; jmp 98773f",
                 "98773: " + Fenced});
  return Pieces;
}

static void fold(Listing &L, const Policy &P, const Table &T) {
  constexpr unsigned FirstPiece = 97000;
  std::vector<std::string> Pieces = cutIntoPieces(L, P, T);
  for (auto [N, Piece] : enumerate(Pieces))
    Piece += formatv("; jmp {0}f", FirstPiece + N + 1);
  append_range(Pieces, lastPieces(L, P, *T.Steps.back()));

  std::string Text = "98770:\n";
  size_t Placed = 0;
  for (int64_t Slot = 0; Slot != T.Count * T.Stride; Slot += T.Stride) {
    StringRef Mark = T.HasLandingMark ? "endbr64; " : "";
    Text += formatv(".org 98770b + {0}, 0xcc; 98775: {1}leaq 98775b(%rip), "
                    "%r11; jmp {2}{3}\n",
                    Slot, Mark, FirstPiece, Placed ? "b" : "f");
    // See retpoline.s for the halves of a cache line.
    int64_t Start = (Slot + EntrySize - 3) % CacheLine;
    if (Placed == Pieces.size() || Start < CacheLine / 2 ||
        Slot % CacheLine + T.Stride > CacheLine + CacheLine / 8)
      continue;
    Text += formatv("{0}: {1}\n", FirstPiece + Placed, Pieces[Placed]);
    ++Placed;
  }
  if (Placed != Pieces.size())
    return;
  Text += formatv(".org 98770b + {0}, 0xcc", T.Count * T.Stride);

  Statement &Label = *T.Whole.front();
  for (Statement *S : T.Whole.drop_front())
    if (S->What != Kind::Directive) {
      Statement Empty;
      Empty.Where = S->Where;
      Empty.Section = S->Section;
      *S = Empty;
    }
  Label.After = " " + inATT(Label, Text);
  L.HasChanged = true;
}

void foldTrampolines(Listing &L, const Policy &P) {
  if (L.From.Within != Scope::File || !P.hasMitigation())
    return;
  for (Code Section : L.bySection()) {
    bool StartsPage = false;
    for (auto [N, S] : enumerate(Section)) {
      if (StartsPage && S->What == Kind::Label && L.isVisible(S->Subject))
        if (std::optional<Table> T = readTable(L, Section, N))
          fold(L, P, *T);
      if (S->What != Kind::Directive && S->What != Kind::Label)
        StartsPage = S->Pads == Pad::ToAlignment && S->Size >= PageSize;
    }
  }
}

} // namespace fenceline::assembly
