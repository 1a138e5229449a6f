// Writes a plan's masks into the text.
//
//   1: addq (%rsi), %rax          1: cmpq   far, %rsp      # poisoned?
//      addq $8, %rsi                 cmovlq far, %rsi      # mask
//      decq %rcx                     addq   (%rsi), %rax
//      jnz  1b                       addq   $8, %rsi
//                                    decq   %rcx
//                                    jz     2f
//                                    cmovzq poison, %rsp   # wrong edge
//                                    jmp    1b
//                                 2:

#include "Asm/MaskPlan.h"

using namespace llvm;

namespace fenceline::assembly {

/// Both lie below every canonical address, with five-level paging too, and the
/// poison lies below `far`. They stay there if an index is scaled or a frame is
/// made. Some AMD CPUs use the low 48 bits of such an address for a moment, so
/// those are in the kernel's half.
static constexpr StringLiteral Constants =
    ".ifndef .Lfenceline_far\n"
    ".pushsection .rodata.cst8, \"aM\", @progbits, 8\n"
    ".balign 8\n"
    ".Lfenceline_far: .quad 0xfd80ff0000000000\n"
    ".Lfenceline_poison: .quad 0xc080e00000000000\n"
    ".popsection\n"
    ".endif\n";

static constexpr StringLiteral ReadState = "cmpq .Lfenceline_far(%rip), %rsp; ";

namespace {
class Writer {
public:
  Writer(Listing &L, ArrayRef<Block> Blocks, ArrayRef<BlockMasks> Plans)
      : L(L), X(L.MC.X), Blocks(Blocks), Plans(Plans) {}
  void write(const Block &B, const BlockMasks &Plan);

private:
  std::string nameOf(MCRegister R) const;
  std::string maskIf(Condition When, RegisterSet Registers);
  std::string enter(unsigned To, Condition WrongIf);
  void writeBranch(const Block &B, MCRegister Guard);
  void checkReturn(const Block &B);

  Listing &L;
  const Target &X;
  ArrayRef<Block> Blocks;
  ArrayRef<BlockMasks> Plans;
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

std::string Writer::nameOf(MCRegister R) const {
  return (Twine("%") + StringRef(L.MC.MRI->getName(R)).lower()).str();
}

std::string Writer::maskIf(Condition When, RegisterSet Registers) {
  std::string Text;
  for (unsigned Number : Registers) {
    MCRegister R = X.generalRegister(Number);
    Text += "cmov" + suffixOf(When) + "q .Lfenceline_" +
            (R == X.Reg.RSP ? "poison" : "far") + "(%rip), " + nameOf(R) + "; ";
    L.Appendices.insert(Constants.str());
    L.HasChanged = true;
  }
  return Text;
}

std::string Writer::enter(unsigned To, Condition WrongIf) {
  return maskIf(WrongIf, Plans[To].OnEntry);
}

void Writer::writeBranch(const Block &B, MCRegister Guard) {
  Statement &Jump = *B.Steps.back().Instruction;
  Condition When = *Jump.Facts.When;
  std::string Destination = Jump.Text.substr(Jump.LastOperand);
  if (Guard) {
    std::string Byte = nameOf(X.resize(Guard, RegisterKind::Byte));
    Jump.Before += beside(Jump, "set" + suffixOf(When) + " " + Byte + "; " +
                                    ReadState.str() +
                                    maskIf(Condition::Less, X.setOf(Guard)) +
                                    "testb " + Byte + ", " + Byte + "; ");
    When = Condition::NotEqual;
    Jump.Text = "jne " + Destination;
  }
  if (std::string Taken = enter(B.Target, opposite(When)); !Taken.empty()) {
    Jump.Text =
        beside(Jump, "j" + suffixOf(opposite(When)) + " 98763f; " + Taken) +
        "jmp " + Destination + "; 98763:";
    Jump.IsRewritten = true;
  }
  append(Jump, enter(B.Next, When));
}

/// The right path can fail the check too, as when a tracer has replaced the
/// return address. It then meets a fence, and is never poisoned.
void Writer::checkReturn(const Block &B) {
  std::string Spare = nameOf(findDead(X, Blocks[B.Next].LiveIn));
  append(*B.Steps.back().Instruction,
         "98763: leaq 98763b(%rip), " + Spare + "; cmpq " + Spare +
             ", -8(%rsp); je 98764f; lfence; xorq " + Spare + ", " + Spare +
             "; 98764: " + maskIf(Condition::NotEqual, X.setOf(X.Reg.RSP)));
}

void Writer::write(const Block &B, const BlockMasks &Plan) {
  for (auto [S, Masks] : zip(B.Steps, Plan.BeforeStep)) {
    assert(!(Masks && (S.LiveBefore & RegisterSet::flags())) &&
           "a mask changes the flags");
    S.Instruction->IsMasked = true;
    if (Masks)
      S.First->Before +=
          beside(*S.First, ReadState.str() + maskIf(Condition::Less, Masks));
  }
  auto IsMasked = [this](unsigned N) {
    return N != Block::None && Plans[N].IsMasked;
  };
  if (!Plan.IsMasked && !IsMasked(B.Next) && !IsMasked(B.Target))
    return;
  if (B.lastKind() == Control::ConditionalJump)
    writeBranch(B, Plan.Guard);
  else if (B.lastKind() != Control::Call)
    B.Steps.back().Instruction->LeadsToMasks = true;
  else if (IsMasked(B.Next))
    checkReturn(B);
}

void addMasks(Listing &L, const Policy &P, ArrayRef<ComputedLayout> Fixed) {
  if (!P.SLH.masks() || P.SLH.FenceCalls || P.SESES.isOn())
    return;
  std::vector<Block> Blocks = buildGraph(L, Fixed);
  std::vector<BlockMasks> Plans = planMasks(
      L.MC.X, Blocks,
      {P.SLH.Level == SLHLevel::Strong,
       L.From.HasRedZone && L.From.Within == Scope::File && P.SLH.TrackCalls});
  Writer Out(L, Blocks, Plans);
  for (auto [B, Plan] : zip(Blocks, Plans))
    Out.write(B, Plan);
}

} // namespace fenceline::assembly
