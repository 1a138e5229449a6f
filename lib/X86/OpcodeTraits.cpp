// Opcodes are judged by LLVM's flags and by their family: the leading capitals
// of the name, such as ADD for ADD64rm. The lists name what is known to be
// harmless, so a new opcode is the worst case until it is added.

#include "X86/OpcodeTraits.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetOpcodes.h"

using namespace llvm;

namespace fenceline {

/// Whether \p Family is one of \p Words. A final '*' matches any ending.
static bool isListed(StringRef Family, StringRef Words) {
  return any_of(split(Words, ' '), [Family](StringRef Word) {
    return Word.consume_back("*") ? Family.starts_with(Word) : Family == Word;
  });
}

static bool isInvariantInteger(StringRef Family) {
  return isListed(Family,
                  "ADC ADCX ADD ADOX AND ANDN BEXTR BLSI BLSMSK BLSR BSWAP BT "
                  "BTC BTR BTS BZHI CBW CDQ CDQE CMOV CMP CQO CRC CWD CWDE DEC "
                  "ENDBR IMUL INC LEA LEAVE LZCNT MOV MOVBE MOVSX MOVZX MUL "
                  "MULX NEG NOOP* NOT OR POP POPCNT POPP PUSH PUSHP ROL ROR "
                  "RORX SAR SARX SBB SETCC SETZUCC SHL SHLD SHLDROT SHLX SHR "
                  "SHRD SHRDROT SHRX SUB TEST TZCNT XCHG XOR");
}

/// Moves, shuffles, logic, integer addition and the cipher instructions. Vector
/// multiplication is not among them: Intel promises that its time is fixed only
/// while MXCSR is 0x1fbf, which is not the value that programs run with.
static bool isInvariantVector(StringRef Name, StringRef Family) {
  // With a mask register, the data decides which addresses are touched.
  if (Name.contains('m') && Name.contains('k'))
    return false;
  Family.consume_front("V");
  return isListed(
      Family,
      "AESDEC AESDECLAST AESENC AESENCLAST AESIMC AESKEYGENASSIST ALIGN* "
      "ANDNP* "
      "ANDP* BLEND* BROADCAST* EXTRACT* GF INSERT* KAND* KMOV* KNOT* KOR* "
      "KSHIFT* KUNPCK* KXNOR* KXOR* LDDQU MOV MOVAP* MOVDDUP MOVDI MOVDQ* "
      "MOVHLPS MOVHP* MOVLHPS MOVLP* MOVMSK* MOVNT* MOVPDI MOVPQI* MOVQI "
      "MOVSD* "
      "MOVSHDUP MOVSLDUP MOVSS* MOVUP* MOVZPQILo MOVZPQIL ORP* PABS* PACK* "
      "PADD* PALIGNR* PAND* PAVG* PBLEND* PBROADCAST* PCLMULQDQ* PCMPEQ* "
      "PCMPGT* PERM* PEXTR* PHADD* PHSUB* PINSR* PMAX* PMIN* PMOV* "
      "POR* PROL* PROR* PSADBW* PSHUF* PSIGN* PSLL* PSRA* PSRL* PSUB* "
      "PTERNLOG* "
      "PTEST* PUNPCK* PXOR* SHA SHUF* UNPCK* XORP* ZEROALL ZEROUPPER");
}

static bool isX87(StringRef Name) {
  return isListed(Name,
                  "ABS_F* ADD_F* CHS_F* CMOVB_F CMOVBE_F CMOVE_F CMOVNB_F "
                  "CMOVNBE_F CMOVNE_F CMOVNP_F CMOVP_F COM_F* COMP_F* "
                  "DIV_F* DIVR_F* FLDCW* FNSTCW* ILD_F* IST_F* ISTT_F* "
                  "LD_F* MUL_F* SQRT_F* ST_F* SUB_F* SUBR_F* TST_F* "
                  "UCOM_F* WAIT XAM_F* XCH_F");
}

/// LLVM says that these opcodes have unmodelled side effects, but none of them
/// touches memory that its operands do not name.
static bool hasOnlyVisibleAccesses(StringRef Name, StringRef Family) {
  return isX87(Name) ||
         isListed(Family, "DIV IDIV ENDBR LCMPXCHG LEA LOCK LXADD OR XCHG "
                          "VCOMPRESS* VEXPAND* VPCOMPRESS* VPEXPAND* VZERO*");
}

/// A bit number in a register can reach far beyond the address operand.
static bool reachesPastOperand(StringRef Name) {
  Name.consume_front("LOCK_");
  return Name.starts_with("BT") &&
         (Name.ends_with("mr") || Name.ends_with("rm"));
}

/// LLVM's description of these leaves out a register that they read.
static bool hasHiddenInput(StringRef Name) {
  return Name.ends_with("rrk_REV") || isListed(Name, "V4F* VP4DPWSSD*") ||
         (Name.starts_with("CMPXCHG") && Name.ends_with("rr"));
}

static std::optional<uint8_t> findAddress(const MCInstrDesc &Desc) {
  auto IsMemory = [](const MCOperandInfo &Operand) {
    return Operand.OperandType == MCOI::OPERAND_MEMORY;
  };
  ArrayRef<MCOperandInfo> Operands = Desc.operands();
  if (count_if(Operands, IsMemory) != 5)
    return std::nullopt;
  return find_if(Operands, IsMemory) - Operands.begin();
}

/// Fences, traps, and the no-ops that a tracer or a patcher may overwrite.
static bool hasNoOperands(StringRef Name) {
  return isListed(Name, "LFENCE MFENCE SFENCE PAUSE TRAP UBSAN_UD1 INT3 "
                        "PATCHABLE_FUNCTION_ENTER PATCHABLE_OP");
}

static Access classifyAccess(StringRef Name, StringRef Family,
                             const MCInstrDesc &Desc) {
  if (hasNoOperands(Name) || isListed(Family, "LEA NOOP*"))
    return Access::None;
  // Calls, returns and jumps have side effects that the passes know about.
  bool IsControl = Desc.isCall() || Desc.isReturn() || Desc.isBranch();
  if ((Desc.hasUnmodeledSideEffects() && !IsControl &&
       !hasOnlyVisibleAccesses(Name, Family)) ||
      reachesPastOperand(Name) || hasHiddenInput(Name) ||
      isListed(Family, "TLS* MOVDIR ENQCMD*"))
    return Access::Unknown;
  if (findAddress(Desc))
    return Access::Operand;
  if (isListed(Family, "PUSH PUSHF PUSHP POP POPF POPP LEAVE"))
    return Access::Stack;
  return Desc.mayLoad() || Desc.mayStore() ? Access::Unknown : Access::None;
}

/// The kinds that LLVM's flags do not tell apart.
static std::optional<Transfer> findNamedTransfer(StringRef Name,
                                                 StringRef Family) {
  if (Name.ends_with("_PREFIX"))
    return Transfer::Prefix;
  if (isListed(Family, "JECXZ JRCXZ LOOP LOOPE LOOPNE"))
    return Transfer::ShortJump;
  if (isListed(Family, "SYSCALL SYSENTER INT HLT"))
    return Transfer::System;
  if (isListed(Family, "TRAP UD IRET SYSRET SYSEXIT ERETS ERETU UIRET"))
    return Transfer::Stop;
  if (isListed(Family, "FARJMP FARCALL LRET LRETI JMPABS") ||
      isListed(Name, "RET16 RET32 RETI16 RETI32"))
    return Transfer::Far;
  if (Name == "LFENCE")
    return Transfer::Fence;
  return Name == "STI" ? std::optional(Transfer::Unmask) : std::nullopt;
}

static Transfer classifyTransfer(StringRef Name, StringRef Family,
                                 const MCInstrDesc &Desc) {
  if (std::optional<Transfer> Named = findNamedTransfer(Name, Family))
    return *Named;
  bool IsDirect = Desc.getNumOperands() != 0 &&
                  Desc.operands()[0].OperandType == MCOI::OPERAND_PCREL;
  if (Desc.isIndirectBranch())
    return Transfer::IndirectJump;
  if (Desc.isCall()) {
    if (Desc.getNumOperands() == 0 ||
        Desc.getOpcode() <= TargetOpcode::GENERIC_OP_END)
      return Transfer::Hidden;
    if (Desc.isReturn())
      return IsDirect ? Transfer::TailCall : Transfer::IndirectTailCall;
    return IsDirect ? Transfer::Call : Transfer::IndirectCall;
  }
  if (Desc.isReturn())
    return Transfer::Return;
  if (IsDirect && isListed(Family, "JMP JCC XBEGIN"))
    return Family == "JMP" ? Transfer::Jump : Transfer::ConditionalJump;
  return Desc.isBranch() ? Transfer::Hidden : Transfer::None;
}

static Divider classifyDivider(StringRef Name, StringRef Family) {
  if (isListed(Name, "DIV_F* DIVR_F* SQRT_F*"))
    return Divider::X87;
  if (isListed(Family, "DIV IDIV"))
    return Divider::Integer;
  return isListed(Family, "DIV* VDIV* SQRT* VSQRT*") ? Divider::Vector
                                                     : Divider::None;
}

OpcodeTraits classifyOpcode(StringRef Name, const MCInstrDesc &Desc) {
  StringRef Family = Name.take_while(isUpper);
  OpcodeTraits Traits;
  Traits.Transfers = classifyTransfer(Name, Family, Desc);
  Traits.Memory = classifyAccess(Name, Family, Desc);
  if (Traits.Memory == Access::Unknown)
    return Traits;

  Traits.IsX87 = isX87(Name);
  Traits.MovesX87OnFlags = Traits.IsX87 && Name.starts_with("CMOV");
  Traits.CancelsEqualInputs = isListed(Name, "XOR32rr XOR64rr SUB32rr SUB64rr");
  Traits.Divides = classifyDivider(Name, Family);
  if (Traits.Memory == Access::Operand)
    Traits.AddressIndex = findAddress(Desc);
  // A few opcodes with an address operand carry neither flag.
  bool IsUnflagged = !Desc.mayLoad() && !Desc.mayStore();
  bool Touches = Traits.Memory != Access::None;
  Traits.Loads = Touches && (Desc.mayLoad() || IsUnflagged);
  Traits.Stores = Touches && (Desc.mayStore() || IsUnflagged);

  bool HasNoData = hasNoOperands(Name) || Name.starts_with("PREFETCH");
  if (HasNoData || (!Traits.IsX87 && (isInvariantInteger(Family) ||
                                      isInvariantVector(Name, Family))))
    Traits.Time = Timing::Invariant;
  return Traits;
}

} // namespace fenceline
