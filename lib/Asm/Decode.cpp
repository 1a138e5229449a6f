// Numbers in a code section are instructions if control reaches them, and
// constants if not. A fence among constants would corrupt them and a missed
// instruction would stay open, so where neither is clear, that is an error.
//
//     movq  (%rdi), %rax
//     .byte 0xf3, 0xc3       # reached from the line above: `rep ret`
//   .Ltable:
//     .byte 0xf3, 0xc3, 7    # follows a return, and no branch names it
//
// They are code after an instruction that runs on, at a function or a branch's
// target, at a label that runs into instructions, and at one whose address is
// taken for a branch.

#include "Asm/Bytes.h"
#include "Asm/Pointers.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {

/// How control may get to the next statement of a section.
struct Approach {
  Reach Continues = Reach::Never;
  /// The target of the last instruction, if that is a call.
  const MCSymbol *Called = nullptr;
  /// Whether the last thing was a jump or a return.
  bool HasLeft = false;
  /// The labels since the last instruction or data.
  SmallVector<const MCSymbol *> Labels;
};

enum class Verdict : uint8_t { Constants, Code, Unclear, Arguments };

class Decoder {
public:
  explicit Decoder(Listing &L)
      : L(L), Reader(L), Pointers(followPointers(L)),
        In(std::exchange(L.Statements, {})), Approaches(L.Sections.size()) {}
  void run();

private:
  bool startsAsCode(const Run &R);
  bool anyLabel(const Approach &Way, bool (*Test)(SymbolFacts)) const;
  bool isReached(const Approach &Way) const;
  ArrayRef<Statement> after(const Run &R) const;
  bool isCalledOver(const Run &R, const Approach &Way) const;
  bool mayBeArguments(const Run &R, const Approach &Way) const;
  Verdict judge(const Run &R, const Approach &Way);
  void split(const Run &R, Approach &Way);
  void checkRelative(Statement &S);
  void addNumbers(const Run &R, Approach &Way);
  void addOther(const Statement &S, Approach &Way);
  void dropStrayFill(ArrayRef<Statement> Rest, const Approach &Way);

  Listing &L;
  ByteReader Reader;
  PointerUses Pointers;
  std::vector<Statement> In;
  std::vector<Approach> Approaches;
};

} // namespace

bool Decoder::anyLabel(const Approach &Way, bool (*Test)(SymbolFacts)) const {
  return any_of(Way.Labels,
                [&](const MCSymbol *Label) { return Test(L.factsOf(Label)); });
}

static bool isObject(SymbolFacts S) { return S.Type == SymbolType::Object; }
static bool isNamed(SymbolFacts S) { return S.IsGlobal || S.Uses; }
static bool isEntered(SymbolFacts S) {
  return S.Type == SymbolType::Function || S.has(Use::Branch);
}

bool Decoder::isReached(const Approach &Way) const {
  return !anyLabel(Way, isObject) &&
         (Way.Continues == Reach::Always || anyLabel(Way, isEntered));
}

ArrayRef<Statement> Decoder::after(const Run &R) const {
  return {R.Parts.end(), In.data() + In.size()};
}

/// Whether \p R reads as instructions up to a jump, call or return, or else up
/// to its end, with written instructions after it. Two zero bytes decode as
/// `addb %al, (%rax)`, which nobody means.
bool Decoder::startsAsCode(const Run &R) {
  for (size_t At = 0; At != R.Bytes.size();) {
    std::optional<Decoded> Next = Reader.decodeAt(R, At);
    if (!Next || StringRef(R.Bytes).substr(At).starts_with({"\0\0", 2}))
      return false;
    if (reachAfter(Next->Facts.Kind) != Reach::Always)
      return Next->Facts.Kind != Transfer::Far;
    At += Next->Size;
  }
  const Statement *Next = find_if(after(R), [&R](const Statement &S) {
    return S.Section == R.Parts.front().Section &&
           (S.What == Kind::Instruction || S.isData());
  });
  return Next != after(R).end() && Next->What == Kind::Instruction;
}

/// A call over some constants pushes their address.
bool Decoder::isCalledOver(const Run &R, const Approach &Way) const {
  auto IsInstruction = [](auto &S) { return S.What == Kind::Instruction; };
  return Way.Called &&
         any_of(after(R).take_until(IsInstruction), [&Way](const Statement &S) {
           return S.What == Kind::Label && S.Subject == Way.Called;
         });
}

/// A callee can read numbers at its return address, and return past them.
/// Nobody writes instructions in units of more than a byte after a call.
bool Decoder::mayBeArguments(const Run &R, const Approach &Way) const {
  return Way.Called && Way.Labels.empty() && R.Ends.front() > 1 &&
         R.Parts.front().Directive != ".byte" && !isCalledOver(R, Way);
}

Verdict Decoder::judge(const Run &R, const Approach &Way) {
  if (isReached(Way))
    return Verdict::Code;
  if (mayBeArguments(R, Way))
    return Verdict::Arguments;
  if (anyLabel(Way, isObject) || R.Bytes[0] != R.OtherBytes[0] ||
      isCalledOver(R, Way))
    return Verdict::Constants;

  const Statement *End = after(R).end();
  const Statement *Next = std::find_if(
      R.Parts.end(), End, [](auto &S) { return S.What != Kind::Directive; });
  const MCSymbol *NextLabel =
      Next != End && Next->What == Kind::Label ? Next->Subject : nullptr;
  // Other parts of a C file can name any label.
  bool IsNamed = L.From.Within == Scope::File ? anyLabel(Way, isNamed)
                                              : !Way.Labels.empty();
  // Macros leave a return after a jump. It is dead, but can be predicted into.
  if (Way.HasLeft && Way.Labels.empty() &&
      Reader.lastInstruction(R) == Transfer::Return)
    return Verdict::Code;
  if (!IsNamed)
    return Way.Continues == Reach::IfItReturns &&
                   (Way.Labels.empty() || Reader.lastInstruction(R))
               ? Verdict::Code
               : Verdict::Constants;

  if (Next != End && Next->What == Kind::Instruction &&
      Next->Section == R.Parts.front().Section)
    return Verdict::Code;
  auto HasLabelIn = [&Way](const DenseSet<const MCSymbol *> &Labels) {
    return any_of(Way.Labels, [&](const MCSymbol *Label) {
      return Labels.contains(Label);
    });
  };
  if (HasLabelIn(Pointers.BranchedTo))
    return Verdict::Code;
  if (HasLabelIn(Pointers.MayBeBranchedTo) && !HasLabelIn(Pointers.Accessed) &&
      startsAsCode(R))
    return Verdict::Unclear;
  if (HasLabelIn(Pointers.HandedOn) && Reader.startsAsFunction(R))
    return Verdict::Unclear;
  SymbolFacts Following = L.factsOf(NextLabel);
  bool RunsIntoCode = Following.has(Use::Branch) && !Following.IsGlobal &&
                      Following.Type == SymbolType::None;
  std::optional<Transfer> Last = Reader.lastInstruction(R);
  return Last && (reachAfter(*Last) == Reach::Never || RunsIntoCode)
             ? Verdict::Unclear
             : Verdict::Constants;
}

void Decoder::checkRelative(Statement &S) {
  const MCOperand &Offset = S.Facts.Relative;
  if (Offset.isImm() && Offset.getImm() != 0)
    L.refuse(S,
             "these bytes hold a distance in the code, which hardening changes",
             "write the instruction with a label");
  if (!S.Facts.isDirectBranch())
    return;
  for (const MCSymbol *Symbol : S.Uses)
    if (!S.Target && !L.factsOf(Symbol).IsHere) {
      S.Target = Symbol;
      L.Symbols[Symbol].add(Use::Branch);
    }
}

void Decoder::split(const Run &R, Approach &Way) {
  size_t At = 0;
  do {
    std::optional<Decoded> Next = Reader.decodeAt(R, At);
    std::optional<Statement> S;
    if (Next)
      S = slice(R, At, At + Next->Size);
    if (!S) {
      Way.Continues = Reach::Never;
      return L.refuse(R.Parts[upper_bound(R.Ends, At) - R.Ends.begin()],
                      "control reaches these bytes, but they do not decode as "
                      "whole instructions",
                      "write them out");
    }
    S->What = Kind::Instruction;
    S->Facts = Next->Facts;
    S->Bytes = R.Bytes.substr(At, Next->Size);
    checkRelative(*S);
    Way.Continues = reachAfter(S->Facts.Kind);
    L.Statements.push_back(std::move(*S));
    At += Next->Size;
  } while (At != R.Bytes.size() && Way.Continues != Reach::Never);

  if (At == R.Bytes.size())
    return;
  if (std::optional<Statement> Rest = slice(R, At, R.Bytes.size())) {
    if (isPadding(StringRef(R.Bytes).substr(At)))
      Rest->What = Kind::Padding;
    L.Statements.push_back(std::move(*Rest));
  } else {
    L.error(R.Parts.back(), "this mixes code and symbols; use two lines");
  }
}

void Decoder::addNumbers(const Run &R, Approach &Way) {
  Verdict Judged = judge(R, Way);
  Way.Called = nullptr;
  if (Judged == Verdict::Code)
    return split(R, Way);
  if (Judged == Verdict::Unclear)
    L.error(R.Parts.front(),
            "cannot tell whether these bytes are code; say `.type LABEL, "
            "@function` or `.type LABEL, @object`");
  if (Judged == Verdict::Arguments)
    L.refuse(R.Parts.front(),
             "the callee may read these numbers and return past them",
             "pass them in a register");
  std::optional<Decoded> First = Reader.decodeAt(R, 0);
  bool IsFiller = isPadding(R.Bytes) ||
                  (Way.Labels.empty() && First && First->Facts.IsTrap &&
                   First->Size == R.Bytes.size());
  bool Pads = (IsFiller && !L.Statements.empty() &&
               L.Statements.back().What == Kind::Instruction) ||
              (Way.HasLeft && Way.Labels.empty() && Reader.onlyFills(R));
  for (const Statement &Part : R.Parts)
    L.Statements.emplace_back(Part).What = Pads ? Kind::Padding : Part.What;
  Way.Continues = Reach::Never;
}

void Decoder::addOther(const Statement &S, Approach &Way) {
  L.Statements.push_back(S);
  if (S.What == Kind::Label) {
    Way.Labels.push_back(S.Subject);
  } else if (S.What == Kind::Instruction) {
    Way.Continues = reachAfter(S.Facts.Kind);
    Way.Called = S.Facts.Kind == Transfer::Call ? S.Target : nullptr;
  } else if (S.isData()) {
    L.Statements.back().IsReported = L.isCode(S) && isReached(Way);
    if (L.Statements.back().IsReported)
      L.report(Severity::Warning, S,
               "control reaches this data, which is not hardened; write any "
               "instructions in it with .byte");
    // It may be code, and run on.
    Way.Continues = isReached(Way) ? Reach::IfItReturns : Reach::Never;
  }
}

/// The fill of an alignment between two instructions may never have run as the
/// text was written, because the alignment was empty or followed a call that
/// never returns. Hardening moves it, so any fill but nop and int3 becomes
/// no-ops. The alignment is the first of \p Rest.
void Decoder::dropStrayFill(ArrayRef<Statement> Rest, const Approach &Way) {
  const Statement &Padding = Rest.front();
  if (Padding.What != Kind::Padding || isPadding(Padding.Bytes) ||
      Way.Continues == Reach::Never || !L.isCode(Padding))
    return;
  const Statement *Next = find_if(Rest, [&](const Statement &S) {
    return S.Section == Padding.Section &&
           (S.What == Kind::Instruction || S.isData());
  });
  if (Next == Rest.end() || Next->isData())
    return;
  auto [Alignment, Others] = StringRef(Padding.Text).split(',');
  StringRef Most = Others.split(',').second;
  L.Statements.back().Text =
      (Alignment + (Most.empty() ? "" : ",,") + Most).str();
  L.HasChanged = true;
}

void Decoder::run() {
  if (!Approaches.empty() &&
      (L.From.Destination || L.From.Within == Scope::Function))
    Approaches.front().Continues = Reach::Always;
  for (ArrayRef<Statement> Rest = In; !Rest.empty();) {
    const Statement &S = Rest.front();
    Approach &Way = Approaches[S.Section];
    if (S.What == Kind::Numbers && L.isCode(S)) {
      Run R(Rest);
      addNumbers(R, Way);
      Rest = Rest.drop_front(R.Parts.size());
    } else {
      addOther(S, Way);
      dropStrayFill(Rest, Way);
      Rest = Rest.drop_front();
    }
    if (S.What == Kind::Instruction || S.isData()) {
      Way.Labels.clear();
      Way.HasLeft = is_contained(
          {Transfer::Jump, Transfer::IndirectJump, Transfer::Return},
          L.Statements.back().Facts.Kind);
    } else if (S.EndsFunction) {
      Way.HasLeft = false;
    }
  }
  Reader.excuseIdlePrefixes();
}

void decodeNumbers(Listing &L) { Decoder(L).run(); }

} // namespace fenceline::assembly
