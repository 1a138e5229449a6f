// Keeps direct branches out of the PLT, whose stubs have bare indirect jumps.
//
// The linker uses a stub for an import and for an ifunc. In a shared library it
// does so for the library's own globals too, with or without `@PLT`, since the
// loader may replace them. Nothing says where an object will be linked, so a
// branch to such a global gets a stub of ours, which asks the GOT:
//
//   f: ret                 .Lfenceline_own.f: f: ret
//   g: call f              g: call f.fenceline_stub
//
// protect() loads any other such target from the GOT in line. Leaves open: a
// branch with no `@PLT` to a symbol of another file, which is direct unless
// that file turns out to be a shared library.

#include "Asm/Listing.h"
#include "Asm/RuntimeText.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Support/Casting.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {
enum class Route : uint8_t { Direct, OwnStub, GOT };

class Router {
public:
  Router(Listing &L, const Policy &P) : L(L), P(P) {}
  void run();

private:
  Statement *labelOf(const MCSymbol *Symbol) const;
  bool isInC(Body Kind, const MCSymbol *Symbol) const {
    auto Found = L.From.Replaceable.find(Symbol->getName());
    return Found != L.From.Replaceable.end() && Found->second == Kind;
  }
  Route routeToOwn(const MCSymbol *Symbol) const;
  Route routeOf(const Statement &Branch) const;
  void labelDefinition(const MCSymbol *Symbol);
  void sendToStub(Statement &Branch);

  Listing &L;
  const Policy &P;
  DenseMap<const MCSymbol *, Statement *> Labels;
  DenseMap<const MCSymbol *, std::string> Stubs;
};
} // namespace

/// A second label for a definition, which no loader replaces. It also tells the
/// later `asm` statements of a C file which way to go.
static std::string localNameOf(const MCSymbol *Symbol, Route Way) {
  return ((Way == Route::OwnStub ? ".Lfenceline_own." : ".Lfenceline_got.") +
          Symbol->getName())
      .str();
}

/// What \p Symbol is another name for, if anything.
static const MCSymbol *aliaseeOf(const MCSymbol *Symbol) {
  const auto *Name = Symbol->isVariable()
                         ? dyn_cast<MCSymbolRefExpr>(Symbol->getVariableValue())
                         : nullptr;
  return Name ? &Name->getSymbol() : nullptr;
}

/// An assembler rejects a circle of aliases, but only after we have run.
static SmallVector<const MCSymbol *, 2> chainOf(const MCSymbol *Symbol) {
  SmallVector<const MCSymbol *, 2> Chain;
  for (; Symbol && !is_contained(Chain, Symbol); Symbol = aliaseeOf(Symbol))
    Chain.push_back(Symbol);
  return Chain;
}

bool isIFunc(const Listing &L, const MCSymbol *Symbol) {
  return any_of(chainOf(Symbol),
                [&L](const MCSymbol *Link) { return L.factsOf(Link).IsIFunc; });
}

Statement *Router::labelOf(const MCSymbol *Symbol) const {
  for (const MCSymbol *Link : chainOf(Symbol))
    if (Statement *Label = Labels.lookup(Link))
      return Label;
  return nullptr;
}

/// An alias has a binding of its own, but the type of what it stands for.
Route Router::routeToOwn(const MCSymbol *Symbol) const {
  SymbolFacts Facts = L.factsOf(Symbol);
  if (P.Kernel.isKernel())
    return Route::Direct;
  if (isIFunc(L, Symbol))
    return Route::GOT;
  if (!Facts.IsGlobal || Facts.StaysInModule)
    return Route::Direct;
  // The linker may discard a group, and nothing may then name a local label.
  return L.Sections[labelOf(Symbol)->Section].IsInGroup ? Route::GOT
                                                        : Route::OwnStub;
}

Route Router::routeOf(const Statement &Branch) const {
  const MCSymbol *Target = Branch.Target;
  if (labelOf(Target))
    return routeToOwn(Target);
  if (L.From.Destination)
    for (Route Way : {Route::OwnStub, Route::GOT})
      if (wasDefinedEarlier(localNameOf(Target, Way),
                            L.From.Destination->getContext()))
        return Way;
  bool AsksForStub =
      Branch.Relocation == "plt" && !L.factsOf(Target).StaysInModule;
  if (isInC(Body::Kept, Target))
    return Route::OwnStub;
  return AsksForStub || isInC(Body::MayBeMissing, Target) ? Route::GOT
                                                          : Route::Direct;
}

void Router::labelDefinition(const MCSymbol *Symbol) {
  Statement *Label = labelOf(Symbol);
  Route Way = Label ? routeToOwn(Symbol) : Route::Direct;
  bool IsWanted = L.From.Within != Scope::File ||
                  (Way == Route::OwnStub && Stubs.contains(Symbol));
  if (Way == Route::Direct || !IsWanted)
    return;
  std::string Name = localNameOf(Symbol, Way);
  // LTO joins the texts of several files, which may each define a weak symbol.
  Label->Text.insert(0, ".ifndef " + L.spell(Name) + "\n" + L.spell(Name) +
                            ":\n.endif\n");
  L.HasChanged = true;
  if (L.From.IsCopied)
    exportLabel(Name, L.From.Destination->getContext());
}

void Router::sendToStub(Statement &Branch) {
  const MCSymbol *Target = Branch.Target;
  auto [Stub, IsNew] =
      Stubs.try_emplace(Target, L.spell(Target->getName() + ".fenceline_stub"));
  const std::string &Name = Stub->second;
  Branch.Text.replace(Branch.LastOperand, std::string::npos, Name);
  // A copy of the code could have a label of its own to go to, but no stub.
  Branch.UsesThunk = L.factsOf(Target).Type != SymbolType::Function &&
                     !isInC(Body::Kept, Target);
  L.HasChanged = true;
  if (!IsNew)
    return;
  std::string Own = L.spell(localNameOf(Target, Route::OwnStub));
  std::string Global = L.spell(Target->getName());
  std::string Text = fillInRuntime(
      "own_global.s", {{"NAME", Name}, {"OWN", Own}, {"TARGET", Global}});
  Result Hardened = harden(L.MC, {Text, "own_global.s", Scope::Module}, P);
  if (!Hardened.Text)
    return L.refuse(Branch, "no stub can be made for this branch's target",
                    "make the target hidden");
  if (isInC(Body::Kept, Target))
    *Hardened.Text += ".set " + Own + ", " + Global + "\n";
  // Several `asm` statements of one module may each bring a copy.
  L.Appendices.insert(".ifndef " + Name + "\n.pushsection " +
                      L.spell(".text.fenceline_stub." + Target->getName()) +
                      ", \"ax\", @progbits\n" + *Hardened.Text +
                      ".popsection\n.endif\n");
}

void Router::run() {
  for (Statement &S : L.Statements)
    if (S.What == Kind::Label && L.Sections[S.Section].IsCode)
      Labels[S.Subject] = &S;
  // The linker knows the call that finds a thread-local variable by its bytes.
  bool IsInTLSSequence = false;
  for (Statement &S : L.Statements) {
    IsInTLSSequence |= S.startsTLSSequence();
    if (!S.Facts.isDirectBranch() || std::exchange(IsInTLSSequence, false) ||
        !L.isCode(S) || !S.Target || S.LastOperand == 0 ||
        !isa<MCSymbolRefExpr>(S.Facts.Relative.getExpr()))
      continue;
    if (const MCSymbol *Meant = L.factsOf(S.Target).WeakReferenceTo;
        Meant && labelOf(Meant) && routeToOwn(Meant) != Route::Direct)
      S.Target = Meant;
    Route Way = routeOf(S);
    S.NeedsGOT = Way == Route::GOT;
    if (Way == Route::OwnStub)
      sendToStub(S);
  }
  for (const Statement &S : L.Statements)
    if (S.Subject && !S.EndsFunction)
      labelDefinition(S.Subject);
}

void avoidPLT(Listing &L, const Policy &P) {
  if (P.needsEveryIndirectBranch())
    Router(L, P).run();
}

} // namespace fenceline::assembly
