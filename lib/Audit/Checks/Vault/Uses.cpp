// A forward analysis of the registers that hold the address, or a value that
// was computed from it. Memory is not followed, so a store is an escape.

#include "Audit/Checks/Vault/Uses.h"
#include "Audit/Checks/Vault/FixedCalls.h"
#include "Audit/Checks/Vault/Throwing.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace fenceline::audit {

static constexpr Uses Unknown = {true, true};
/// How many calls deep an address is followed.
static constexpr unsigned MostDepth = 8;

void Uses::add(const Uses &More) {
  IsCalled |= More.IsCalled;
  Escapes |= More.Escapes;
  IsSentOutside |= More.IsSentOutside;
  GetsOffsetAdded |= More.GetsOffsetAdded;
}

/// The arguments that a function of the system calls, at once or later, and
/// never hands back.
static RegSet keptArguments(StringRef Name) {
  return StringSwitch<RegSet>(Name)
      .Case("__libc_start_main", setOf(RDI, RCX, R8))
      .Case("__cxa_atexit", setOf(RDI))
      .Case("__cxa_at_quick_exit", setOf(RDI))
      .Case("__cxa_thread_atexit", setOf(RDI))
      .Case("__cxa_throw", setOf(RDX))
      .Case("__register_atfork", setOf(RDI, RSI, RDX))
      .Case("_pthread_cleanup_push", setOf(RSI))
      .Case("_Unwind_Backtrace", setOf(RDI))
      .Case("atexit", setOf(RDI))
      .Case("on_exit", setOf(RDI))
      .Case("pthread_atfork", setOf(RDI, RSI, RDX))
      .Case("pthread_create", setOf(RDX))
      .Case("pthread_key_create", setOf(RSI))
      .Case("pthread_once", setOf(RSI))
      .Case("thrd_create", setOf(RSI))
      .Case("call_once", setOf(RSI))
      .Case("qsort", setOf(RCX))
      .Case("qsort_r", setOf(RCX))
      .Case("bsearch", setOf(R8))
      .Case("dl_iterate_phdr", setOf(RDI))
      .Default(0);
}

namespace {
struct Holders {
  /// The registers that hold the address, and those that hold a number that was
  /// loaded through it.
  RegSet Address = 0, Offset = 0;
  /// The holder that the flags compare with zero.
  Reg Tested = NoReg;

  bool join(const Holders &Other) {
    bool Grows = (Other.Address & ~Address) || (Other.Offset & ~Offset);
    Address |= Other.Address;
    Offset |= Other.Offset;
    return Grows;
  }
};
} // namespace

class UseFinder::Walk {
public:
  Walk(UseFinder &Finder, const Body &F, const Mention *Source)
      : Finder(Finder), F(F), Source(Source) {}
  Uses run(uint32_t Start, RegSet Held) &&;

private:
  void store(const Instruction &I);
  void transfer(const Instruction &I, Holders &In, bool IsOperand);
  void execute(const Instruction &I, Holders &In);

  UseFinder &Finder;
  const Body &F;
  const Mention *Source;
  Uses Found;
};

bool UseFinder::leadsOut(uint32_t Function) const {
  auto Sequence = Sequences.find(Function);
  return Sequence != Sequences.end() && Sequence->second.LeadsOut;
}

bool UseFinder::packsErrand(uint32_t Function) const {
  return Function != NoIndex &&
         any_of(P.Functions[Function].Callees,
                [this](uint32_t Callee) { return leadsOut(Callee); });
}

void UseFinder::Walk::store(const Instruction &I) {
  // What is pushed is an argument of the next call.
  ArrayRef<Instruction> Rest = ArrayRef(F.Code)
                                   .drop_front(F.indexOf(I))
                                   .drop_while([](const Instruction &Next) {
                                     return Next.Transfer == Control::Next;
                                   });
  bool IsPacked =
      I.Operation == Op::Push
          ? !Rest.empty() && Finder.packsErrand(Rest.front().Callee)
          : I.Base != RIP && I.Base != NoReg &&
                Finder.packsErrand(Finder.P.functionAt(F.Extent.Start));
  (IsPacked ? Found.IsSentOutside : Found.Escapes) = true;
}

void UseFinder::Walk::transfer(const Instruction &I, Holders &In,
                               bool IsOperand) {
  if (I.Transfer == Control::Return)
    Found.Escapes |= (In.Address & ResultRegs) != 0;
  Found.IsCalled |= I.isIndirect() && IsOperand;
  if (!I.isCall() && !I.isTailCall() && !I.MayLeave)
    return;
  Found.add(Finder.ofArguments(I, In.Address & argumentsOf(Finder.P, I) &
                                      ~setOf(I.A)));
  if (I.isTailCall())
    Found.Escapes |= (In.Address & ResultRegs & ~clobbersOf(Finder.P, I)) != 0;
  if (I.isCall())
    In = {In.Address & ~clobbersOf(Finder.P, I)};
}

void UseFinder::Walk::execute(const Instruction &I, Holders &In) {
  bool IsSource = Source && Source->By == &I;
  bool LoadsThrough = I.Loads && (I.addressRegs() & In.Address);
  // `or $-1` is a short way to write all ones, and does not use what the
  // register held.
  bool Overwrites =
      I.Operation == Op::Or && I.B == Imm && I.Immediate == -1 && I.Width == 8;
  bool IsOperand = IsSource || (!Overwrites && (I.Reads & In.Address)) ||
                   (LoadsThrough && Source && Source->IsBehindOffset);
  if (I.Transfer != Control::Next)
    return transfer(I, In, IsOperand);
  bool HasOffset = LoadsThrough || (I.Reads & In.Offset);
  Found.GetsOffsetAdded |= IsOperand && HasOffset && I.Width == 8 &&
                           (I.Operation == Op::Add || I.Operation == Op::Lea);
  // Linux hands back no function that it is given in a register.
  if (IsOperand && I.Effect != System::Syscall &&
      (I.Stores || I.Operation == Op::Push || I.Operation == Op::Opaque))
    store(I);
  RegSet Written =
      (I.Effect == System::Syscall ? 0 : I.Writes) & ~FlagRegs & ~setOf(RSP);
  In.Address = (In.Address & ~I.replaces()) | (IsOperand ? Written : 0);
  In.Offset = (In.Offset & ~I.replaces()) | (HasOffset ? Written : 0);
  if (I.Writes & (FlagRegs | setOf(In.Tested)))
    In.Tested =
        I.Operation == Op::And && I.A == I.B && I.Width == 8 && isGeneral(I.A)
            ? I.A
            : Reg(NoReg);
}

Uses UseFinder::Walk::run(uint32_t Start, RegSet Held) && {
  Solver<Holders> S(F);
  S.reach(Start, {Held});
  bool HasSettled = S.run([&](const Block &B, Holders &In) {
    for (const Instruction &I : F.codeOf(B))
      execute(I, In);
    uint8_t Condition = F.Code[B.End - 1].Condition;
    for (Edge E : B.Successors) {
      // A weak function's address is tested, and is null on one edge.
      bool IsNull = (E.Kind == EdgeKind::Taken && Condition == IfEqual) ||
                    (E.Kind == EdgeKind::NotTaken && Condition == IfNotEqual);
      if (RegSet Left = In.Address & ~(IsNull ? setOf(In.Tested) : 0))
        S.reach(E.To, {Left, In.Offset});
    }
  });
  if (!HasSettled)
    Found.add(Unknown);
  return Found;
}

Uses UseFinder::ofArgument(uint32_t Callee, Reg Holder) {
  if (Depth == MostDepth)
    return Unknown;
  // Until the answer is known the entry holds the worst case, which is what a
  // recursive call then finds.
  auto [Entry, IsNew] = Known.try_emplace({Callee, Holder}, Unknown);
  if (!IsNew)
    return Entry->second;
  Body F = bodyWithFixedCalls(P, Mentioned, Callee);
  if (F.Blocks.empty() || !F.Problems.empty())
    return Unknown;
  ++Depth;
  Entry->second = Walk(*this, F, nullptr).run(0, setOf(Holder));
  --Depth;
  return Entry->second;
}

Uses UseFinder::ofArguments(const Instruction &Call, RegSet Held) {
  Uses Found;
  uint32_t Callee = P.certainCallee(Call);
  if (!Held)
    return Found;
  if (Sequences.count(Callee)) {
    (leadsOut(Callee) ? Found.IsSentOutside : Found.Escapes) =
        (Held & setOf(RDI, RSI)) != 0;
    return Found;
  }
  RegSet Kept = Call.Import == NoIndex ? 0 : keptArguments(P.calleeName(Call));
  if (Callee != NoIndex)
    for (StringRef Name : Mentioned.namesOf(P.Functions[Callee].Extent.Start))
      if (SystemCode[Callee] || servesThrow(Name))
        Kept |= keptArguments(Name);
  Found.IsCalled = (Held & Kept) != 0;
  if (Callee != NoIndex)
    forEachReg(Held & ~Kept, [&](Reg R) { Found.add(ofArgument(Callee, R)); });
  else if (Held & ~Kept & ArgumentRegs)
    Found.add(Unknown);
  return Found;
}

Uses UseFinder::of(const Body &F, const Mention &M) {
  uint32_t At = F.indexOf(*M.By);
  auto Around = find_if(
      F.Blocks, [At](const Block &B) { return B.First <= At && At < B.End; });
  return Around == F.Blocks.end()
             ? Unknown
             : Walk(*this, F, &M).run(Around - F.Blocks.begin(), 0);
}

} // namespace fenceline::audit
