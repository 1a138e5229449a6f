// A jump past a prefix makes two instructions of the same bytes. No fence or
// mask fits at its label, so each of the two gets bytes of its own:
//
//        je    1f                      je    1f
//        lock                          lock; xaddl %eax, (%rdi)
//     1: xaddl %eax, (%rdi)            jmp   2f
//                                   1: xaddl %eax, (%rdi)
//                                   2:
//
// The label is then like any other. If a table depends on its place, it stays
// behind the prefix, and protect() fences each direct branch to it instead.

#include "Asm/Listing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInstBuilder.h"

using namespace llvm;

namespace fenceline::assembly {

/// From a first prefix to its instruction, with all that lies between.
using Group = ArrayRef<Statement *>;

namespace {
class Splitter {
public:
  explicit Splitter(Listing &L);
  bool run();

private:
  bool isEntered(const Statement *S) const;
  bool isMovable(const Statement *S, const Statement &Instruction) const;
  void split(Group Parts);
  void visit(Group Parts);

  Listing &L;
  /// The labels from which something counts bytes.
  DenseSet<const MCSymbol *> Counted;
  /// What to put behind a statement.
  DenseMap<const Statement *, std::vector<Statement>> Added;
};
} // namespace

static bool isPrefix(const Statement *S) {
  return S->Facts.Kind == Transfer::Prefix;
}

Splitter::Splitter(Listing &L) : L(L) {
  // If there is an indirect jump, a distance may be an entry of its table.
  bool Jumps = any_of(L.Statements, [](const Statement &S) {
    return S.Facts.Kind == Transfer::IndirectJump;
  });
  for (const Statement &S : L.Statements) {
    for (Tail T : tailsIn(L, S))
      Counted.insert(T.End);
    if (!Jumps)
      for (Distance D : distancesIn(L, S))
        Counted.insert_range(ArrayRef({D.From, D.To}));
  }
}

bool Splitter::isEntered(const Statement *S) const {
  SymbolFacts Label = L.factsOf(S->Subject);
  return S->What == Kind::Label &&
         (Label.has(Use::Branch) || Label.Lands > Landing::Mark);
}

/// Whether a copy of \p Instruction may stand before \p S, and mean the same.
bool Splitter::isMovable(const Statement *S,
                         const Statement &Instruction) const {
  if (S->IsLeftAlone || S->IsIntel != Instruction.IsIntel ||
      S->What == Kind::Padding || S->isData())
    return false;
  StringRef Operands = Instruction.Text;
  if (S->What != Kind::Label)
    return !S->Subject || S->EndsFunction ||
           !Operands.contains(S->Subject->getName());
  // `1b` and `1f` count from where they are written.
  StringRef Number = StringRef(S->Text).take_while(isDigit);
  bool IsCountedFrom = !Number.empty() && !Instruction.Uses.empty() &&
                       (Operands.contains((Number + "b").str()) ||
                        Operands.contains((Number + "f").str()));
  return !IsCountedFrom && !Counted.contains(S->Subject) &&
         L.factsOf(S->Subject).Lands != Landing::Mark;
}

/// A statement beside \p Model that the text as it was written does not have.
static Statement addedBeside(const Statement &Model, Kind What,
                             StringRef Text) {
  Statement S;
  S.What = What;
  S.Text = Text;
  S.Where = Model.Where;
  S.Section = Model.Section;
  S.IsIntel = Model.IsIntel;
  S.IsRewritten = What == Kind::Instruction;
  return S;
}

void Splitter::split(Group Parts) {
  const Statement &Instruction = *Parts.back();
  std::optional<Statement> Jump;
  if (reachAfter(Instruction.Facts.Kind) != Reach::Never) {
    MCSymbol *End = L.Context.createTempSymbol();
    L.Symbols[End].IsDefined = true;
    L.Symbols[End].add(Use::Branch);
    Added[&Instruction]
        .emplace_back(addedBeside(Instruction, Kind::Label, "98765:"))
        .Subject = End;
    Jump = addedBeside(Instruction, Kind::Instruction, "jmp 98765f");
    Jump->Inst = MCInstBuilder(L.MC.X.Op.JMP_1)
                     .addExpr(MCSymbolRefExpr::create(End, L.Context));
    Jump->Facts = describe(L.MC.X, *L.MC.MII, Jump->Inst);
    Jump->Target = End;
  }
  for (auto [N, Prefix] : enumerate(Parts)) {
    Group Rest = Parts.drop_front(N + 1);
    if (!isPrefix(Prefix) ||
        none_of(Rest.take_until(isPrefix),
                [this](const Statement *S) { return isEntered(S); }))
      continue;
    std::vector<Statement> &Copies = Added[Prefix];
    for (const Statement *S : Rest)
      if (S->What == Kind::Instruction)
        Copies.emplace_back(*S).Size = 0;
    Copies.back().IsRewritten = true;
    if (Jump)
      Copies.push_back(*Jump);
  }
}

void Splitter::visit(Group Parts) {
  if (none_of(Parts, [this](const Statement *S) { return isEntered(S); }))
    return;
  if (all_of(Parts,
             [&](const Statement *S) { return isMovable(S, *Parts.back()); }))
    return split(Parts);
  // Only the direct branches of this text can be fenced on their way.
  for (const Statement *S : Parts) {
    SymbolFacts Label = L.factsOf(S->Subject);
    if (S->What == Kind::Label && L.isCode(*S) &&
        (Label.IsGlobal || Label.Type == SymbolType::Function ||
         (Label.Lands > Landing::Mark && !L.isVisible(S->Subject) &&
          !Counted.contains(S->Subject))))
      L.refuse(*S,
               "control may arrive between a prefix and its instruction, where "
               "no fence fits",
               "write the instruction twice");
  }
}

bool Splitter::run() {
  for (Group Rest : L.bySection())
    while (!(Rest = Rest.drop_until(isPrefix)).empty()) {
      size_t Size = Rest.take_until([](const Statement *S) {
                          return S->What == Kind::Instruction && !isPrefix(S);
                        })
                        .size();
      if (Size == Rest.size())
        break;
      visit(Rest.take_front(Size + 1));
      Rest = Rest.drop_front(Size + 1);
    }
  if (Added.empty())
    return false;
  std::vector<Statement> All;
  for (Statement &S : L.Statements) {
    std::vector<Statement> Behind = Added.lookup(&S);
    All.push_back(std::move(S));
    append_range(All, Behind);
  }
  L.Statements = std::move(All);
  return true;
}

void splitSharedInstructions(Listing &L, const Policy &P) {
  if (!P.SLH.isOn() && !P.needsEveryIndirectBranch())
    return;
  if (Splitter(L).run()) {
    L.HasChanged = true;
    classifyLabels(L);
  }
}

} // namespace fenceline::assembly
