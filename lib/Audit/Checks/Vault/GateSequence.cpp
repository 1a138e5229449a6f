// Proves the steps of a gate, and their order, on every path through it:
//
//     block signals, and check that it worked
//     fence, open, fence                     wrpkru, or mprotect
//     load %rsp from the record              the vault's stack
//     call
//     clear each register that the call may have changed
//     copy %rsp from a register              the caller's stack
//     fence, close, fence                    and check that mprotect worked
//     restore signals
//
// The sequence that leads out takes the second half first. Neither has a loop,
// so each path is walked alone, with the values of GateValues.h. What is closed
// must come from the same fields as what was opened, and the sequence must not
// store to those. Between its steps it calls the run-time's bookkeeping, which
// is trusted to fill the record.

#include "Audit/Checks/Vault/GateSequence.h"
#include "Audit/Code/Solver.h"
#include "Audit/Flow/Arguments.h"
#include "Audit/Instructions/Decoder.h"
#include "llvm/ADT/SetOperations.h"

using namespace llvm;

namespace fenceline::audit {

using V = GateValue;

// Linux's numbers on x86-64.
static constexpr int64_t Mprotect = 10, Sigprocmask = 14, SetMask = 2;
/// In xrstor's mask: x87, SSE, AVX, AVX-512 and APX.
static constexpr uint64_t RegisterParts = 0x800e7;
/// Where its area says which parts are not in their initial state.
static constexpr uint64_t PartsInUse = 512;
static constexpr RegSet Restorable =
    (AllRegs & ~GeneralRegs & ~FlagRegs) | ExtendedRegs;
/// Over all paths. A sound sequence takes a few hundred.
static constexpr unsigned MostBlocks = 20000;

namespace {
/// Unchecked: a system call has been made to block them, and its result has not
/// been tested yet.
enum class Signals : uint8_t { Free, Unchecked, Blocked };
enum class Switch : uint8_t { Opens, Closes };
/// Whether the bookkeeping has run since the last switch or task, and has also
/// told the thread which side it is on.
enum class Books : uint8_t { Stale, Kept, SideNoted };

struct Path {
  GateValues Values;
  GateCase Case;
  /// The pieces that have been opened, and those that are known to be closed.
  std::set<VaultPiece> Opened, Closed;
  std::optional<VaultPiece> Closing;
  std::optional<Switch> LastSwitch;
  Signals Mask = Signals::Free;
  Books Kept = Books::Stale;
  RegSet Secrets = 0;
  /// The byte of the record that has the x87's last comparison.
  std::optional<V> SecretByte;
  /// Whether a branch or a switch may still be under way.
  bool MayMispredict = true, HasJustSwitched = false;
  bool HasRunTask = false;
};

class Walker {
public:
  Walker(const Program &P, const Body &F, bool LeadsOut)
      : P(P), F(F), List(F), Out{LeadsOut, {}, {}, {}} {}
  GateSequence run() &&;

private:
  void require(bool Holds, const Instruction &I, StringRef Otherwise) {
    if (!Holds)
      List.add(Rule::VaultGate, F.indexOf(I), Otherwise);
  }
  bool isOpen(const Path &Now) const;
  bool isOnVaultStack(const Path &Now) const;
  bool isInVaultStack(V Address) const;
  void switchVault(const Instruction &I, Path &Now, Switch To, VaultPiece What);
  void writeRights(const Instruction &I, Path &Now);
  void callKernel(const Instruction &I, Path &Now);
  void callTask(const Instruction &I, Path &Now);
  void findRecord(const Instruction &I, Path &Now);
  void call(const Instruction &I, Path &Now);
  void leave(const Instruction &I, Path &Now);
  void restoreBlank(const Instruction &I, Path &Now);
  void trackSecrets(const Instruction &I, Path &Now);
  void execute(const Instruction &I, Path &Now);

  const Program &P;
  const Body &F;
  FindingList List;
  GateSequence Out;
};
} // namespace

bool Walker::isOpen(const Path &Now) const {
  if (Out.LeadsOut)
    return Now.LastSwitch != Switch::Closes || Now.Closing;
  return !set_is_subset(Now.Opened, Now.Closed);
}

bool Walker::isInVaultStack(V Address) const {
  return Address.Is == (Out.LeadsOut ? V::InStack : V::InFieldsStack);
}

bool Walker::isOnVaultStack(const Path &Now) const {
  return isInVaultStack(Now.Values.In[RSP]);
}

void Walker::switchVault(const Instruction &I, Path &Now, Switch To,
                         VaultPiece What) {
  require(Now.Mask == Signals::Blocked, I, "signals may not be blocked");
  require(!Now.MayMispredict, I, "no fence comes before the switch");
  require(!Now.Closing, I, "the last mprotect may have failed");
  if (std::exchange(Now.LastSwitch, To) != To)
    require(Now.Kept >= (To == Switch::Opens ? Books::SideNoted : Books::Kept),
            I, "the record is not brought up to date");
  Now.Kept = Books::Stale;
  Now.HasJustSwitched = true;
  if (To == Switch::Opens) {
    require(Now.HasRunTask == Out.LeadsOut, I, "it opens at the wrong time");
    Now.Opened.insert(What);
    return;
  }
  require(Now.HasRunTask != Out.LeadsOut, I, "it closes at the wrong time");
  require(Now.Values.In[RSP] == Now.Values.Record, I,
          "it does not close on the caller's stack");
  if (Now.Secrets)
    require(false, I, registerName(firstReg(Now.Secrets)) + " is not cleared");
  require(!Now.SecretByte, I, "the x87's status is not cleared");
  if (I.Effect == System::Syscall)
    Now.Closing = What;
  else
    Now.Closed.insert(What);
}

void Walker::writeRights(const Instruction &I, Path &Now) {
  V Rights = Now.Values.In[RAX];
  V Bits = {V::Field, Rights.Offset, Rights.Width};
  require(Rights.Is == V::MoreRights || Rights.Is == V::FewerRights, I,
          "the key's bits do not come from the record");
  switchVault(I, Now,
              Rights.Is == V::FewerRights ? Switch::Closes : Switch::Opens,
              {Bits, {}});
}

void Walker::callKernel(const Instruction &I, Path &Now) {
  GateValues &Values = Now.Values;
  auto IsWord = [](V Value) {
    return Value.Is == V::Field && Value.Width == 8;
  };
  if (Values.In[RAX].isNumber(Mprotect)) {
    require(IsWord(Values.In[RDI]) && IsWord(Values.In[RSI]), I,
            "the pages do not come from the record");
    switchVault(I, Now,
                Values.In[RDX].isNumber(0) ? Switch::Closes : Switch::Opens,
                {Values.In[RDI], Values.In[RSI]});
  } else {
    require(Values.In[RAX].isNumber(Sigprocmask), I, "an unknown system call");
    require(!isOpen(Now), I, "signals change while the vault may be open");
    V Set = Values.In[RSI], Old = Values.In[RDX];
    bool BlocksAll = Values.In[RDI].isNumber(SetMask) && Set.Is == V::Number &&
                     P.File.isReadOnly(Set.Offset, 8) &&
                     P.File.read(Set.Offset, 8) == ~0ULL;
    Now.Mask = BlocksAll ? Signals::Unchecked : Signals::Free;
    require(Old.isNumber(0) || Old.Is == V::InStack || Old.Is == V::InRecord, I,
            "the old mask is stored outside the record");
    Values.store(Old, 8, {});
  }
  Values.forget(setOf(RCX, R11) | FlagRegs);
  Values.In[RAX] = {V::Result};
  Values.IsZero.erase({V::Result});
}

void Walker::callTask(const Instruction &I, Path &Now) {
  require(I.A < R16 && Now.Values.In[I.A] == V{V::Argument, RDI}, I,
          "it does not call its argument");
  if (Out.LeadsOut) {
    require(!isOpen(Now), I, "the vault is still open");
    require(Now.Kept == Books::SideNoted, I,
            "the thread still counts as behind the gate");
    // The task may have unblocked signals.
    Now.Mask = Signals::Free;
  } else {
    require(Now.LastSwitch == Switch::Opens, I, "the vault is not open");
    require(isOnVaultStack(Now), I, "the call is not on the vault's stack");
    Now.Case.StackField = {V::Field, Now.Values.In[RSP].Offset};
  }
  Now.HasRunTask = true;
  Now.Kept = Books::Stale;
}

static bool setsThreadVariable(const Body &F) {
  return any_of(F.Code, [](const Instruction &I) {
    return I.Operation == Op::Move && I.Stores && I.Seg == Segment::FS &&
           I.AccessSize == 8;
  });
}

/// Whether \p F gives the record that the thread has while it is behind a gate.
static bool findsRecord(const Body &F) {
  return !setsThreadVariable(F) && any_of(F.Code, [](const Instruction &I) {
    return I.Loads && I.Seg == Segment::FS && I.AccessSize == 8;
  });
}

/// The thread may be on either side, so the callee counts as behind the gate.
void Walker::findRecord(const Instruction &I, Path &Now) {
  GateValues &Values = Now.Values;
  Out.CalledInside.insert(I.Callee);
  Values.forget(clobbersOf(P, I) | FlagRegs);
  Values.ThreadSlot = {V::Number, int64_t(P.Functions[I.Callee].Extent.Start)};
  Values.In[RAX] = {V::InRecord};
  Now.Secrets &= ~setOf(RAX);
  Now.MayMispredict = true;
}

void Walker::call(const Instruction &I, Path &Now) {
  GateValues &Values = Now.Values;
  if (I.Callee != NoIndex && Values.ThreadSlot.Is == V::Unknown &&
      findsRecord(P.bodyOf(I.Callee)))
    return findRecord(I, Now);
  if (I.Callee == NoIndex) {
    callTask(I, Now);
  } else if (!P.Functions[I.Callee].MayReturn) {
    // This is how a gate reports that the kernel has refused it.
    Out.CalledInside.insert(I.Callee);
    return;
  } else if (P.Functions[I.Callee].LiveIn & setOf(RDI)) {
    if (Values.Record.Is == V::Unknown && Values.In[RDI].Is == V::InStack)
      Values.Record = Values.In[RDI];
    if (Values.In[RDI] == Values.Record)
      Now.Kept = std::max(Now.Kept, setsThreadVariable(P.bodyOf(I.Callee))
                                        ? Books::SideNoted
                                        : Books::Kept);
  }
  RegSet Changed = clobbersOf(P, I);
  if (I.Callee != NoIndex)
    Changed &= ~restoredBy(P.File, P.bodyOf(I.Callee));
  if (isOpen(Now)) {
    if (I.Callee != NoIndex)
      Out.CalledInside.insert(I.Callee);
    require(isOnVaultStack(Now), I, "the call is not on the vault's stack");
    Now.Secrets |= Changed;
  }
  Values.forget(Changed | FlagRegs);
  Now.MayMispredict = true;
}

void Walker::leave(const Instruction &I, Path &Now) {
  GateValues &Values = Now.Values;
  require(Values.In[RSP] == V{V::InStack}, I, "it leaves on another stack");
  auto IsOutside = Values.IsZero.find({V::InRecord});
  bool MustSwitch =
      IsOutside == Values.IsZero.end() || IsOutside->second != Out.LeadsOut;
  require(IsOutside != Values.IsZero.end() &&
              MustSwitch == Now.LastSwitch.has_value(),
          I, "it mistakes which side of the gate the thread is on");
  if (!Now.LastSwitch)
    return;
  require(Now.Opened == Now.Closed, I,
          Out.LeadsOut ? "it does not open what it has closed"
                       : "it does not close what it has opened");
  require(Out.LeadsOut || Now.Kept == Books::SideNoted, I,
          "the thread still counts as behind the gate");

  GateCase &Case = Now.Case;
  Case.Pieces = Now.Closed;
  Case.ThreadSlot = Values.ThreadSlot;
  std::vector<V> Needed;
  for (auto [Value, IsZero] : Values.IsZero)
    if (Value.Is == V::Field) {
      Case.IsZero[Value] = IsZero;
      Needed.push_back(Value);
    }
  for (auto [Start, Size] : Case.Pieces)
    Needed.insert(Needed.end(), {Start, Size});
  for (auto [Place, Value] : Values.Stored) {
    V Field = Values.fieldAt(Place, Place.Width);
    if (Out.LeadsOut && Value.Is == V::InStack)
      Case.StackField = Field;
    require(none_of(Needed,
                    [Field](V Each) {
                      return Field.Is == Each.Is && Each.Is == V::Field &&
                             Field.overlaps(Each);
                    }),
            I, "it overwrites the record of what is open");
  }
  Out.Cases.push_back(Case);
}

/// fxrstor serves where there is no xsave, and so no newer register.
void Walker::restoreBlank(const Instruction &I, Path &Now) {
  V Parts = Now.Values.In[RAX];
  Now.Case.UsesXsave = I.Effect == System::RestoreParts;
  bool IsBlank =
      I.Base == RIP && P.File.isReadOnly(I.Displacement, PartsInUse + 8) &&
      (!Now.Case.UsesXsave ||
       (Parts.Is == V::Number &&
        (Parts.Offset & (RegisterParts | KeyRightsPart)) == RegisterParts &&
        P.File.read(I.Displacement + PartsInUse, 8) == 0U));
  require(IsBlank, I, "it does not restore a blank state");
  const GateValues &Values = Now.Values;
  auto Choice = Values.IsZero.find(Values.Tested);
  require(Now.Case.UsesXsave ||
              (Values.Tested.Is == V::Field && Choice != Values.IsZero.end() &&
               Choice->second),
          I, "fxrstor may leave newer registers as they are");
  Now.Secrets &= ~Restorable;
}

void Walker::trackSecrets(const Instruction &I, Path &Now) {
  bool UsesStack = I.Operation == Op::Push || I.Operation == Op::Pop;
  V Address = UsesStack ? Now.Values.In[RSP] : Now.Values.addressIn(I);
  bool IsPublicPlace = Address.Is != V::Unknown && !isInVaultStack(Address);
  bool IsSecret = (I.allReads() & Now.Secrets) ||
                  ((I.Loads || I.Operation == Op::Pop) && !IsPublicPlace &&
                   I.Seg == Segment::None && isOpen(Now));
  if (I.Effect == System::StoreFloatStatus)
    Now.SecretByte = V{Address.Is, Address.Offset + 1};
  else if (I.Operation == Op::And && I.Stores && I.B == Imm && I.Width > 1 &&
           !(I.Immediate & 0xff00) &&
           Now.SecretByte == V{Address.Is, Address.Offset + 1})
    Now.SecretByte.reset();
  if (I.Stores || I.Operation == Op::Push) {
    require(Address.Is != V::Unknown || I.Seg != Segment::None, I,
            "it stores to an unknown place");
    require(!IsSecret || isInVaultStack(Address) ||
                I.Effect == System::MoveFloatMode ||
                I.Effect == System::StoreFloatStatus,
            I, "a secret is stored outside");
  }
  if (I.Effect == System::MoveFloatMode)
    return;
  Now.Secrets &= ~I.replaces();
  Now.Secrets |= IsSecret ? I.Writes & ~setOf(RSP) : 0;
}

void Walker::execute(const Instruction &I, Path &Now) {
  if (I.Operation == Op::Fence)
    Now.MayMispredict = Now.HasJustSwitched = false;
  bool Leaves = I.isTailCall() || I.Transfer == Control::Return;
  if (I.accessesMemory() || I.isCall() || Leaves)
    require(!Now.HasJustSwitched, I, "no fence follows the switch");
  if (I.isIndirect())
    require(I.Through == Protection::Retpoline && !Now.MayMispredict, I,
            "its call can be mispredicted");

  if (I.isCall())
    return call(I, Now);
  if (Leaves)
    return leave(I, Now);
  if (I.Effect == System::Syscall)
    return callKernel(I, Now);
  if (I.Effect == System::WriteKeyRights)
    return writeRights(I, Now);
  if (I.Effect == System::RestoreParts ||
      I.Effect == System::RestoreLegacyParts)
    return restoreBlank(I, Now);
  trackSecrets(I, Now);
  Now.Values.execute(P.File, I);
}

/// Whether the path can go along \p E.
static bool take(Edge E, const Instruction &Last, Path &Now) {
  if (E.Kind != EdgeKind::Taken && E.Kind != EdgeKind::NotTaken)
    return true;
  Now.MayMispredict = true;
  if (Last.Condition != IfEqual && Last.Condition != IfNotEqual)
    return true;
  bool IsEqual = (Last.Condition == IfEqual) == (E.Kind == EdgeKind::Taken);
  if (IsEqual && Now.Values.Tested.Is == V::Result) {
    if (Now.Mask == Signals::Unchecked)
      Now.Mask = Signals::Blocked;
    if (std::optional<VaultPiece> Piece = std::exchange(Now.Closing, {}))
      Now.Closed.insert(*Piece);
  }
  return Now.Values.assume(IsEqual);
}

GateSequence Walker::run() && {
  Path Entry;
  if (Out.LeadsOut) {
    Entry.Values.Record = {V::InRecord};
    Entry.Mask = Signals::Blocked;
    Entry.Secrets = AllRegs & ~setOf(RSP, RDI, RSI);
  }
  Search<std::pair<uint32_t, Path>> Work;
  Work.add({0, std::move(Entry)});
  unsigned Blocks = 0;
  bool IsComplete = Work.run([&](std::pair<uint32_t, Path> Item) {
    if (Blocks++ == MostBlocks)
      return false;
    auto &[N, Now] = Item;
    const Block &B = F.Blocks[N];
    const Instruction &Last = F.Code[B.End - 1];
    for (const Instruction &I : F.codeOf(B))
      execute(I, Now);
    for (Edge E : B.Successors) {
      require(E.To > N, Last, "it has a loop");
      if (Path Next = Now; E.To > N && take(E, Last, Next))
        Work.add({E.To, std::move(Next)});
    }
    return true;
  });
  require(IsComplete, F.Code.front(), "it has too many paths");
  for (uint32_t Orphan : F.Orphans)
    require(false, F.Code[F.Blocks[Orphan].First], "no path leads here");
  Out.Found = List.take();
  return std::move(Out);
}

std::optional<GateSequence> checkGateSequence(const Program &P, const Body &F) {
  auto Find = [&F](System Effect) {
    return find_if(
        F.Code, [Effect](const Instruction &I) { return I.Effect == Effect; });
  };
  auto Switches = Find(System::WriteKeyRights);
  auto Clears = Find(System::RestoreParts);
  if (is_contained({Switches, Clears, Find(System::Syscall)}, F.Code.end()))
    return std::nullopt;
  // Registers are cleared on the way out.
  return Walker(P, F, /*LeadsOut=*/Clears < Switches).run();
}

static bool exclude(const GateCase &A, const GateCase &B) {
  return any_of(A.IsZero, [&B](const auto &Fact) {
    auto Other = B.IsZero.find(Fact.first);
    return Other != B.IsZero.end() && Other->second != Fact.second;
  });
}

bool readSameRecord(const GateSequence &Inward, const GateSequence &Outward) {
  auto Reading = [](const GateCase &Case) {
    return std::tie(Case.Pieces, Case.ThreadSlot, Case.StackField,
                    Case.UsesXsave);
  };
  return all_of(Inward.Cases, [&](const GateCase &In) {
    return all_of(Outward.Cases, [&](const GateCase &Out) {
      return exclude(In, Out) || Reading(In) == Reading(Out);
    });
  });
}

} // namespace fenceline::audit
