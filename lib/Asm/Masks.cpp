// Writes a plan's masks into the text.
//
//   1: addq (%rsi), %rax          1: testq  %rsp, %rsp     # on a wrong path?
//      addq $8, %rsi                 cmovsq far, %rsi      # mask
//      decq %rcx                     addq   (%rsi), %rax
//      jnz  1b                       addq   $8, %rsi
//                                    decq   %rcx
//                                    jz     2f
//                                    cmovzq poison, %rsp   # wrong edge
//                                    jmp    1b
//                                 2:
//
// The state is the sign of %rsp, where compiled code has it at a call. In a
// kernel the sign is set already, so blocks compare %rsp with `far` instead. An
// edge that may lead to a return with no fence sets only the top bits of %rsp,
// so that `ret` cannot take a variable for its address. That takes one to five
// cycles, by whether a register and the flags are free. A direct call that may
// leave the file gets its six argument registers masked, and a return site
// compares its address with -8(%rsp).
//
// There is no minimum cut, as there is for compiled code: with no free register
// and the flags often live, a mask seldom has more than one place.

#include "Asm/MaskPlan.h"
#include "Asm/Room.h"
#include "Asm/StackPointer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace fenceline::assembly {

/// Both lie below every canonical address, with five-level paging too, and the
/// poison lies below `far`. They stay there if an index is scaled or a frame is
/// made. Some AMD CPUs use the low 48 bits of such an address for a moment, so
/// those are in the kernel's half.
///
/// Each is the eight bytes of a no-op at the end of the function that reads it,
/// so that a copy of the function has them too.
static constexpr StringLiteral Constants =
    ".balign 8; 98767: nopl -0x027f0100(%rax,%rax); " // 0xfd80ff0000841f0f
    "98768: nopl -0x3f7f2000(%rax,%rax); ";           // 0xc080e00000841f0f
static constexpr StringLiteral Far = "98767f(%rip)", Poison = "98768f(%rip)",
                               PoisonsTop = "98768f+6(%rip)";

/// For PoisonCopy.cpp. The slots above this one are for Room::Parked.
static constexpr StringLiteral
    MakeCopy = "movq %r11, -32(%rsp); movq %rsp, %r11; bswapq %r11; "
               "movb $-1, %r11b; bswapq %r11; ",
    DropCopy = "movq -32(%rsp), %r11; ";

namespace {
struct Encoding {
  StringLiteral Holder, Test;
  Condition WrongIf;
};

/// In the order of Carrier.
constexpr Encoding Encodings[] = {
    {"%rsp", "testq %rsp, %rsp; ", Condition::Sign},
    {"%r10", "testq %r10, %r10; ", Condition::Sign},
    {"%rsp", "cmpq 98767f(%rip), %rsp; ", Condition::Less}};

class Writer {
public:
  Writer(Listing &L, ArrayRef<Block> Blocks, ArrayRef<BlockMasks> Plans,
         Carrier State)
      : L(L), X(L.MC.X), Blocks(Blocks), Plans(Plans),
        State(Encodings[size_t(State)]) {}
  void run();

private:
  std::string nameOf(MCRegister R,
                     RegisterKind Width = RegisterKind::Quadword) const;
  std::pair<std::string, std::string> openAndClose(const Room &In) const;
  std::string moveIf(Condition When, StringRef Constant, StringRef Into);
  std::string maskIf(Condition When, RegisterSet Registers,
                     const Room &In = {});
  std::string maskFlagsIf(Condition When, const Room &In);
  const BlockMasks &planOf(const Block &B) const {
    return Plans[&B - Blocks.data()];
  }
  bool dropsCopy(const Block &From, unsigned To) const;
  std::string enter(const Block &From, unsigned To, Condition WrongIf,
                    const Room &In = {});
  void writeCopy(const Block &B);
  void writeBranch(const Block &B, MCRegister Guard);
  void maskArguments(const Block &B, const BlockMasks &Plan);
  void checkReturn(const Block &B);
  void write(const Block &B, const BlockMasks &Plan);

  Listing &L;
  const Target &X;
  ArrayRef<Block> Blocks;
  ArrayRef<BlockMasks> Plans;
  const Encoding &State;
  bool OwesConstants = false;
};
} // namespace

static std::string suffixOf(Condition When) {
  constexpr StringLiteral ByEncoding[] = {"o",  "no", "b",  "ae", "e", "ne",
                                          "be", "a",  "s",  "ns", "p", "np",
                                          "l",  "ge", "le", "g"};
  return ByEncoding[uint8_t(When)].str();
}

/// \p Text has a semicolon after each instruction, and so has the result.
static std::string beside(const Statement &S, StringRef Text) {
  return Text.empty() ? "" : inATT(S, Text.drop_back(2)) + "; ";
}

static void append(Statement &S, StringRef Text) {
  if (!Text.empty())
    S.After += "; " + inATT(S, Text.drop_back(2));
}

std::string Writer::nameOf(MCRegister R, RegisterKind Width) const {
  return "%" + StringRef(L.MC.MRI->getName(X.resize(R, Width))).lower();
}

std::pair<std::string, std::string> Writer::openAndClose(const Room &In) const {
  std::string Open, Close;
  auto Keep = [&](MCRegister R, const std::string &Place) {
    Open += "movq " + nameOf(R) + ", " + Place + "; ";
    Close.insert(0, "movq " + Place + ", " + nameOf(R) + "; ");
  };
  // The slot above these has the return address.
  int Offset = -8;
  for (unsigned R : In.Parked)
    Keep(X.generalRegister(R), itostr(Offset -= 8) + "(%rsp)");
  if (In.Keeper)
    Keep(X.Reg.RAX, nameOf(In.Keeper));
  if (!In.SavesFlags)
    return {Open, Close};
  return {Open + "lahf; seto %al; ", "addb $127, %al; sahf; " + Close};
}

std::string Writer::moveIf(Condition When, StringRef Constant, StringRef Into) {
  OwesConstants = true;
  return ("cmov" + suffixOf(When) + " " + Constant + ", " + Into + "; ").str();
}

std::string Writer::maskIf(Condition When, RegisterSet Registers,
                           const Room &In) {
  std::string Text;
  for (unsigned Number :
       (Registers & RegisterSet::allGeneral()) - X.setOf(X.Reg.RSP)) {
    MCRegister R = X.generalRegister(Number);
    Text +=
        moveIf(When, Far, nameOf(R == X.Reg.RAX && In.Keeper ? In.Keeper : R));
  }
  return Text;
}

/// A wrong path loses the saved flags, since one of them may be secret.
std::string Writer::maskFlagsIf(Condition When, const Room &In) {
  return In.SavesFlags ? moveIf(When, Far, "%rax") : "";
}

bool Writer::dropsCopy(const Block &From, unsigned To) const {
  return planOf(From).HoldsCopy && (To == Block::None || !Plans[To].HoldsCopy ||
                                    Blocks[To].StartsFunction);
}

/// The code for an edge. Where %rsp must keep its low bits, only the top ones
/// are set: by `or` if there is room for it, and otherwise by turning a copy
/// round, in a register that the right path gets back as it was.
std::string Writer::enter(const Block &From, unsigned To, Condition WrongIf,
                          const Room &In) {
  const BlockMasks &Plan = Plans[To];
  if (planOf(From).Scan != Block::None && planOf(From).Scan != Plan.Scan)
    return Plan.IsMasked ? "lfence; " : "";
  std::string Masks = dropsCopy(From, To) ? DropCopy.str() : "";
  Masks += maskIf(WrongIf, Plan.OnEntry, In);
  if (!Plan.OnEntry.contains(X.setOf(X.Reg.RSP)))
    return Masks;
  if (!Plan.Returns)
    return Masks + moveIf(WrongIf, Poison, State.Holder);
  if (planOf(From).HoldsCopy)
    return "cmov" + suffixOf(WrongIf) + " %r11, %rsp; " + Masks;

  RegisterSet Live = Blocks[To].LiveIn;
  if (In.SavesFlags)
    Live =
        (Live - RegisterSet::flags()) | X.setOf(X.Reg.RAX) | X.setOf(In.Keeper);
  MCRegister Dead = In.Scratch ? In.Scratch : findDead(X, Live);
  std::string If = suffixOf(WrongIf);
  if (Dead && !(Live & RegisterSet::flags()))
    return Masks + formatv("movl $0, {1}; set{0} {2}; shlq $63, {3}; "
                           "orq {3}, %rsp; ",
                           If, nameOf(Dead, RegisterKind::Doubleword),
                           nameOf(Dead, RegisterKind::Byte), nameOf(Dead))
                       .str();
  // An unwinder may need the others, and the block may be waiting for its own.
  RegisterSet Busy = RegisterSet::allGeneral() - volatileRegisters(X);
  for (const Block::Step &S : From.Steps)
    Busy |= S.Instruction->Facts.Names;
  RegisterSet Unwinds = From.unwindsBy();
  MCRegister Idle = Dead ? Dead : findDead(X, Busy | Unwinds);
  MCRegister Copy = Idle                           ? Idle
                    : Unwinds & X.setOf(X.Reg.R11) ? X.Reg.R10
                                                   : X.Reg.R11;
  return formatv(
      "{0} %rsp, {1}; bswapq {1}; {2}bswapq {1}; cmov{3} {1}, %rsp; {4}",
      Dead ? "movq" : "cmov" + If, nameOf(Copy),
      Dead ? "movb $-1, " + nameOf(Copy, RegisterKind::Byte) + "; "
           : moveIf(WrongIf, PoisonsTop, nameOf(Copy, RegisterKind::Word)),
      If, Masks);
}

void Writer::writeBranch(const Block &B, MCRegister Guard) {
  Statement &Jump = *B.Steps.back().Instruction;
  Condition When = Jump.Facts.When.value_or(Condition::Equal);
  std::string Destination = Jump.Text.substr(Jump.LastOperand);
  Room In = Jump.Facts.TestsCount ? *findRoom(X, B.Steps.back().LiveBefore, {})
                                  : Room();
  auto [Open, Close] = openAndClose(In);
  // An edge needs the condition in the flags.
  if (Jump.Facts.TestsCount) {
    Jump.Before += beside(Jump, Open + "testq %rcx, %rcx; ");
    Jump.Text = "je " + Destination;
    Jump.Facts.Kind = Transfer::ConditionalJump;
  }
  if (Guard) {
    std::string Byte = nameOf(Guard, RegisterKind::Byte);
    Jump.Before += beside(Jump, "set" + suffixOf(When) + " " + Byte + "; " +
                                    State.Test.str() +
                                    maskIf(State.WrongIf, X.setOf(Guard)) +
                                    "testb " + Byte + ", " + Byte + "; ");
    When = Condition::NotEqual;
    Jump.Text = "jne " + Destination;
  }
  if (std::string Taken = enter(B, B.Target, opposite(When), In) + Close;
      !Taken.empty()) {
    Jump.Text =
        beside(Jump, "j" + suffixOf(opposite(When)) + " 98763f; " + Taken) +
        "jmp " + Destination + "; 98763:";
    Jump.IsRewritten = true;
  }
  append(Jump, enter(B, B.Next, When, In) + Close);
}

/// Where the copy starts, and where it ends other than on a branch's edge.
void Writer::writeCopy(const Block &B) {
  const Block::Step &Last = B.Steps.back();
  bool RunsOn = B.lastKind() == Transfer::None;
  std::string Text = B.StartsFunction ? MakeCopy.str() : "";
  if (!isConditional(B.lastKind()) && dropsCopy(B, RunsOn ? B.Next : B.Target))
    Text += DropCopy;
  if (RunsOn)
    append(*Last.Instruction, Text);
  else
    Last.First->Before += beside(*Last.First, Text);
}

/// For a callee that may be plain, as compiled code does it.
void Writer::maskArguments(const Block &B, const BlockMasks &Plan) {
  Room In = *findScratch(X, B.LiveOut, Plan.MayPark);
  auto [Text, Close] = openAndClose(In);
  std::string Mask = nameOf(In.Scratch);
  Text += "movq %rsp, " + Mask + "; sarq $63, " + Mask + "; ";
  for (unsigned R : argumentRegisters(X))
    Text += "orq " + Mask + ", " + nameOf(X.generalRegister(R)) + "; ";
  Statement &Call = *B.Steps.back().First;
  Call.Before += beside(Call, Text + "shlq $47, " + Mask + "; orq " + Mask +
                                  ", %rsp; " + Close);
}

/// The right path can fail the check too, as when a tracer has replaced the
/// return address. It then meets a fence, and is never poisoned.
void Writer::checkReturn(const Block &B) {
  Room In = *findScratch(X, Blocks[B.Next].LiveIn, Plans[B.Next].MayPark);
  auto [Open, Close] = openAndClose(In);
  append(*B.Steps.back().Instruction,
         formatv("98763: {0}leaq 98763b(%rip), {1}; cmpq {1}, -8(%rsp); "
                 "je 98764f; lfence; xorq {1}, {1}; 98764:; {2}{3}{4}",
                 Open, nameOf(In.Scratch), maskFlagsIf(Condition::NotEqual, In),
                 enter(B, B.Next, Condition::NotEqual, In), Close)
             .str());
}

void Writer::write(const Block &B, const BlockMasks &Plan) {
  for (auto [At, Masks] : enumerate(Plan.BeforeStep)) {
    const Block::Step &S = B.Steps[At];
    S.Instruction->IsMasked = L.HasChanged = true;
    if (!Masks)
      continue;
    Room In = *findRoom(X, S.LiveBefore, Plan.MayPark - Masks);
    auto [Text, Close] = openAndClose(In);
    Text += State.Test;
    Text += maskIf(State.WrongIf, Masks, In) + maskFlagsIf(State.WrongIf, In);
    S.First->Before += beside(*S.First, Text + Close);
  }
  if (Plan.HoldsCopy)
    writeCopy(B);
  auto IsMasked = [this](unsigned N) {
    return N != Block::None && Plans[N].IsMasked;
  };
  if (!Plan.IsMasked && !IsMasked(B.Next) && !IsMasked(B.Target))
    return;
  switch (B.lastKind()) {
  case Transfer::ConditionalJump:
  case Transfer::ShortJump:
    return writeBranch(B, Plan.Guard);
  case Transfer::Call:
    if (Plan.IsMasked && B.Escapes)
      maskArguments(B, Plan);
    if (IsMasked(B.Next))
      checkReturn(B);
    return;
  default:
    B.Steps.back().Instruction->LeadsToMasks = true;
  }
}

void Writer::run() {
  for (auto [N, B] : enumerate(Blocks)) {
    write(B, Plans[N]);
    // As before any jump to a global.
    if (B.RunsIn && Plans[N].IsMasked)
      append(*B.RunsIn, "lfence; ");
    // An empty block ends each function.
    if (!B.Steps.empty() || !std::exchange(OwesConstants, false))
      continue;
    const Block::Step &Last = Blocks[N - 1].Steps.back();
    if (Last.Instruction->Facts.Kind == Transfer::ConditionalJump)
      append(*Last.Instruction, Constants);
    else
      Last.First->Before += beside(*Last.First, Constants);
  }
}

void addMasks(Listing &L, const Policy &P, ArrayRef<ComputedLayout> Fixed) {
  if (!P.SLH.masks() || P.SLH.FenceCalls || P.SESES.isOn())
    return;
  bool IsInProgram = L.From.Within == Scope::File && L.From.HasUserStack &&
                     !P.Kernel.isKernel() && P.SLH.TrackCalls;
  Carrier State = L.From.sharesState() ? Carrier::Register
                  : IsInProgram        ? Carrier::StackSign
                                       : Carrier::StackValue;
  std::vector<Block> Blocks = buildGraph(L, Fixed);
  for (const Block &B : Blocks)
    seeThroughCopies(L.MC.X, B);
  std::vector<BlockMasks> Plans =
      planMasks(L.MC.X, Blocks, {P.SLH.Level == SLHLevel::Strong, State});
  Writer(L, Blocks, Plans, State).run();
}

} // namespace fenceline::assembly
