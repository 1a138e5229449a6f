// A destination of a jump table compares its own address with the jump's
// target, so the next state would wait for the table's load, which waits for
// this state. A destination that has one slot can compare the slot's address
// instead:
//
//     leaq   (%rdx,%rax,4), %rcx       .Lcase3:
//     orq    %r10, %rcx                    leaq    .Ltable(%rip), %r11
//     movslq (%rcx), %r11                  addq    $12, %r11
//     addq   %rdx, %r11                    subq    %r11, %r10
//     orq    %r10, %r11                    movq    $-1, %r11
//     movq   %rcx, %r10                    cmovneq %r11, %r10
//     jmpq   *%r11
//
// The address is all ones on a wrong path, and another slot's if the jump has
// been mispredicted. The load is then off the chain from one state to the next.
// `strong` trusts no register but the one that the jump itself used.

#include "Analysis/Liveness.h"
#include "Internals/Releases.h"
#include "Passes/Passes.h"
#include "Passes/SLH/SLH.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

namespace fenceline {

namespace {
struct Slot {
  MachineOperand Table;
  int64_t Offset;
};
} // namespace

/// A label is in one slot if nothing else names it.
static std::optional<Slot> findSlotOfLabel(const BasicBlock &Label) {
  const BlockAddress *Address = BlockAddress::lookup(&Label);
  if (!Address || !Address->hasOneUse())
    return std::nullopt;
  const Use &Entry = *Address->use_begin();
  auto *Entries = dyn_cast<ConstantArray>(Entry.getUser());
  auto *Table = Entries && Entries->hasOneUse()
                    ? dyn_cast<GlobalVariable>(Entries->user_back())
                    : nullptr;
  if (!Table || !Table->isConstant() || !Table->hasLocalLinkage() ||
      Table->isThreadLocal())
    return std::nullopt;
  return Slot{MachineOperand::CreateGA(Table, 0),
              int64_t(Entry.getOperandNo() * sizeof(uint64_t))};
}

/// The blocks that are in exactly one slot of one table.
static DenseMap<const MachineBasicBlock *, std::optional<Slot>>
findSlots(const MachineFunction &MF) {
  DenseMap<const MachineBasicBlock *, std::optional<Slot>> Slots;
  for (const MachineBasicBlock &Block : MF)
    if (Block.isIRBlockAddressTaken())
      Slots[&Block] = findSlotOfLabel(*Block.getAddressTakenIRBlock());
  if (const MachineJumpTableInfo *Info = MF.getJumpTableInfo())
    for (auto [Number, Table] : enumerate(Info->getJumpTables()))
      for (auto [N, Block] : enumerate(Table.MBBs)) {
        if (auto [Known, IsNew] = Slots.try_emplace(Block); IsNew)
          Known->second = {MachineOperand::CreateJTI(Number),
                           int64_t(N * Info->getEntrySize(MF.getDataLayout()))};
        else
          Known->second.reset();
      }
  return Slots;
}

static bool readsConstantTable(const MachineInstr &Load) {
  if (!Load.hasOneMemOperand())
    return false;
  const MachineMemOperand &From = **Load.memoperands_begin();
  if (const PseudoSourceValue *Kind = From.getPseudoValue())
    return Kind->isJumpTable();
  auto *Table = dyn_cast_or_null<GlobalVariable>(
      From.getValue() ? getUnderlyingObject(From.getValue()) : nullptr);
  return Table && Table->isConstant();
}

/// The load that gives \p Jump its target, if nothing but moves, and for a
/// switch the addition of its table, lie between them.
static MachineInstr *findTableLoad(const Target &X, MachineInstr &Jump) {
  Register Wanted = Jump.getOperand(0).getReg();
  bool IsRelative = false;
  for (MachineInstr *MI = Jump.getPrevNode(); MI; MI = MI->getPrevNode()) {
    if (MI->isCall())
      return nullptr;
    if (!MI->modifiesRegister(Wanted, nullptr))
      continue;
    if (MI->mayLoad())
      return is_contained({X.Op.MOV64rm, X.Op.MOVSX64rm32}, MI->getOpcode()) &&
                     readsConstantTable(*MI) &&
                     (!IsRelative || !(*MI->memoperands_begin())->getValue())
                 ? MI
                 : nullptr;
    if (MI->getOpcode() == X.Op.ADD64rr)
      IsRelative = true;
    else if (MI->isFullCopy() || MI->getOpcode() == X.Op.MOV64rr)
      Wanted = MI->getOperand(1).getReg();
    else
      return nullptr;
  }
  return nullptr;
}

/// The jump keeps the address alive as one more operand, which is masked as all
/// of a jump's are.
void exposeTableSlots(const Context &C) {
  // The register hop needs %r10 for itself.
  const IndirectPolicy &Jumps = C.P.Indirect;
  if ((Jumps.usesRandpoline() && Jumps.Randpoline.Kind == Hop::Register) ||
      slh::objtoolReadsJumpTables(C))
    return;
  if (!C.State.SLHState || C.P.SLH.Level != SLHLevel::Loads ||
      C.MF.getFunction().hasOptNone())
    return;
  const Target &X = C.X;
  auto Slots = findSlots(C.MF);
  for (MachineBasicBlock &Block : C.MF) {
    auto Jump = Block.getFirstTerminator();
    if (Jump == Block.end() || transferOf(X, *Jump) != Transfer::IndirectJump ||
        none_of(Block.successors(),
                [&Slots](auto *To) { return Slots.lookup(To).has_value(); }))
      continue;
    MachineInstr *Load = findTableLoad(X, *Jump);
    if (!Load)
      continue;
    Register Place = C.MF.getRegInfo().createVirtualRegister(
        classOfOperand(C.MF, X.Op.LEA64r, 0));
    unsigned First = *X.traits(Load->getOpcode()).AddressIndex;
    MachineInstrBuilder Sum =
        Builder::before(X, *Load).emit(X.Op.LEA64r, Place);
    for (unsigned N = First; N != First + 5; ++N)
      Sum.add(Load->getOperand(N));
    Address{}.write(*Load, First);
    Load->getOperand(First).setReg(Place);
    MachineInstrBuilder(C.MF, *Jump).addReg(Place, RegState::Implicit);
  }
}

/// The register with the slot's address, if \p Block jumps through a table.
static MCRegister slotRegisterOf(const Context &C,
                                 const MachineBasicBlock &Block) {
  auto Jump = Block.getFirstTerminator();
  if (Jump == Block.end() || transferOf(C.X, *Jump) != Transfer::IndirectJump)
    return {};
  MCRegister Found;
  for (const MachineOperand &Use : Jump->implicit_operands())
    if (Use.isReg() && Use.isUse() && C.X.isGeneral(Use.getReg()) &&
        Use.getReg() != C.State.SLHState)
      Found = Use.getReg();
  // The allocator may have spilled it, and the audit would not follow that.
  for (const MachineInstr *MI = Jump->getPrevNode(); Found && MI;
       MI = MI->getPrevNode()) {
    if (std::optional<Address> From = addressOf(C.X, *MI);
        From && From->Base == Found && readsConstantTable(*MI))
      return Found;
    if (MI->getOpcode() != C.X.Op.OR64rr &&
        (effectsOf(C.X, *MI).Writes & C.X.setOf(Found)))
      break;
  }
  return {};
}

/// Rewrites the check that Edges.cpp has put at the start of \p Block.
static bool checkSlot(const Context &C, MachineBasicBlock &Block,
                      const Slot &Own) {
  const Target &X = C.X;
  auto Label = firstInsertionPoint(X, Block);
  if (Label == Block.end() || !slh::startsJumpCheck(X, *Label, Block))
    return false;
  auto Difference = next_nodbg(Label, Block.end());
  if (Difference == Block.end() || Difference->getOpcode() != X.Op.SUB64rr)
    return false;
  // Naming the slot itself would end the table there, for a disassembler.
  Builder B = Builder::before(X, *Label);
  B.loadAddress(X.Reg.R11, {X.Reg.RIP, Own.Table});
  if (Own.Offset)
    B.emit(X.Op.ADD64ri32, X.Reg.R11).addReg(X.Reg.R11).addImm(Own.Offset);
  Label->eraseFromParent();
  return true;
}

/// Comes after all that may put code ahead of a check, or reset the state
/// there.
void checkTableSlots(const Context &C) {
  if (!C.State.SLHState)
    return;
  DenseMap<const MachineBasicBlock *, MCRegister> Places;
  for (const MachineBasicBlock &Block : C.MF)
    if (MCRegister Place = slotRegisterOf(C, Block))
      Places[&Block] = Place;
  if (Places.empty())
    return;
  auto Slots = findSlots(C.MF);
  SmallPtrSet<const MachineBasicBlock *, 16> Needed;
  for (MachineBasicBlock &Block : C.MF)
    if (std::optional<Slot> Own = Slots.lookup(&Block);
        Own &&
        all_of(Block.predecessors(),
               [&Places](auto *From) { return Places.contains(From); }) &&
        checkSlot(C, Block, *Own))
      Needed.insert_range(Block.predecessors());
  for (MachineBasicBlock &Block : C.MF)
    if (Needed.contains(&Block)) {
      MachineInstr &Jump = *Block.getFirstTerminator();
      Builder::before(C.X, Jump).copy(C.State.SLHState, Places[&Block]);
      MachineInstrBuilder(C.MF, Jump)
          .addReg(C.State.SLHState, RegState::Implicit);
    }
}

} // namespace fenceline
