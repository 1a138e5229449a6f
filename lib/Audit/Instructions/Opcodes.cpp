// Classifies opcodes by their names, and corrects LLVM's descriptions.

#include "Audit/Instructions/Opcodes.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace fenceline::audit {

using Names = std::initializer_list<StringRef>;

static bool startsWithAny(StringRef Name, Names Prefixes) {
  return any_of(Prefixes, [Name](StringRef P) { return Name.starts_with(P); });
}

static bool isAny(StringRef Name, Names Choices) {
  return is_contained(Choices, Name);
}

namespace {
/// "ADD64ri8" is the stem ADD, 64 bits and the form ri8.
struct NameParts {
  StringRef Stem, Form;
  unsigned Bits = 0;
  /// APX's form with a result apart from its inputs.
  bool HasNewResult;

  explicit NameParts(StringRef Name) : Stem(Name.take_until(isDigit)) {
    Form = Name.drop_front(Stem.size());
    if (Form.consumeInteger(10, Bits) || !is_contained({8, 16, 32, 64}, Bits))
      Bits = 0;
    Form.consume_back("_REV");
    Form.consume_back("_NOREX");
    Form.consume_back("_alt");
    Form.consume_back("_EVEX");
    HasNewResult = Form.consume_back("_ND");
    Form.consume_back("_NF");
  }
};
} // namespace

static void findAddress(StringRef Name, const MCInstrDesc &Desc,
                        OpcodeInfo &Info) {
  auto IsMemory = [](const MCOperandInfo &Operand) {
    return Operand.OperandType == MCOI::OPERAND_MEMORY;
  };
  Info.AddressAt = find_if(Desc.operands(), IsMemory) - Desc.operands().begin();
  Info.AddressOperands = count_if(Desc.operands(), IsMemory);
  if (startsWithAny(Name, {"LEA16", "LEA32", "LEA64"})) {
    Info.AddressAt = 1;
    Info.AddressOperands = 5;
    return;
  }
  Info.Loads = Desc.mayLoad();
  Info.Stores = Desc.mayStore();
  // These reveal an address and change no memory.
  if (startsWithAny(Name, {"PREFETCH", "CLFLUSH", "CLWB", "CLDEMOTE"}))
    Info.Stores = false;
  if (Info.AddressOperands && !Info.Loads && !Info.Stores) {
    Info.Stores = true;
    Info.Loads = !Name.starts_with("VEXTRACT");
  }
}

static void describeInteger(const NameParts &N, OpcodeInfo &Info) {
  Op Operation = StringSwitch<Op>(N.Stem)
                     .Case("MOV", Op::Move)
                     .Case("MOVZX", Op::ZeroExtend)
                     .Case("MOVSX", Op::SignExtend)
                     .Case("LEA", Op::Lea)
                     .Case("ADD", Op::Add)
                     .Case("INC", Op::Add)
                     .Case("SUB", Op::Subtract)
                     .Case("CMP", Op::Subtract)
                     .Case("DEC", Op::Subtract)
                     .Case("AND", Op::And)
                     .Case("TEST", Op::And)
                     .Case("OR", Op::Or)
                     .Case("XOR", Op::Xor)
                     .Case("SHL", Op::ShiftLeft)
                     .Case("SHLX", Op::ShiftLeft)
                     .Case("SHR", Op::ShiftRight)
                     .Case("SHRX", Op::ShiftRight)
                     .Case("SAR", Op::ShiftRightSigned)
                     .Case("SARX", Op::ShiftRightSigned)
                     .Case("CMOV", Op::MoveIf)
                     .Default(Op::Other);
  StringRef Form = N.Form;
  Info.Width = Info.SourceWidth = N.Bits / 8;
  if (Operation == Op::ZeroExtend || Operation == Op::SignExtend) {
    Info.SourceWidth = Form.ends_with("32") ? 4 : Form.ends_with("16") ? 2 : 1;
    Form = Form.take_while(isLower);
  }
  if (Operation == Op::Lea && Form == "_32r") {
    Info.Width = 4;
    Form = "r";
  }
  if (isAny(Form, {"r", "rr", "rm", "mr", "ri", "ri8", "ri32", "mi", "mi8",
                   "mi32", "i8", "i16", "i32", "r1", "m1"}))
    Info.Operation = Operation;
  if (N.Stem == "IMUL" && N.Bits == 64 && isAny(Form, {"rri8", "rri32"}))
    Info.Operation = Op::Multiply;
  if (N.Stem == "BSWAP" && N.Bits == 64)
    Info.Operation = Op::SwapBytes;
  // APX's narrow forms with a result of their own clear the rest of the
  // register, where our model of a narrow write keeps it.
  if (N.HasNewResult && N.Bits < 32)
    Info.Operation = Op::Other;
  Info.Counts = isAny(N.Stem, {"INC", "DEC"});
  Info.IsComparison = isAny(N.Stem, {"CMP", "TEST"});

  if (isAny(N.Stem, {"XOR", "SUB"}))
    Info.WithItself = Idiom::Zero;
  else if (N.Stem == "SBB")
    Info.WithItself = Idiom::CarryOnly;
  if (isAny(N.Stem, {"INC", "DEC", "ADOX"}))
    Info.Spares = setOf(Carry);
  else if (isAny(N.Stem, {"BT", "BTS", "BTR", "BTC", "ADCX"}))
    Info.Spares = setOf(Status);
  else if (isAny(N.Stem, {"ROL", "ROR", "RCL", "RCR"}))
    Info.Keeps = setOf(Status);
  Info.MayKeepResult = isAny(N.Stem, {"BSF", "BSR"});
  if (N.Stem == "CMPXCHG" && Form == "B") {
    Info.Keeps = setOf(RAX, RDX, Status);
    Info.Spares = setOf(Carry);
  }
  // A count of zero leaves the flags.
  if (Form.ends_with("CL"))
    Info.Keeps = FlagRegs;
  // A bit offset in a register moves the address.
  if (N.Stem.starts_with("BT") && Form == "mr")
    Info.Operation = Op::Opaque;
}

static void describeVector(StringRef Name, OpcodeInfo &Info) {
  Name.consume_back("_REV");
  Name.consume_front("V");
  if (!Name.ends_with("rr"))
    return;
  if (startsWithAny(Name, {"PXOR", "XORP", "PSUB", "PCMPGT"}))
    Info.WithItself = Idiom::Zero;
  else if (Name.starts_with("PCMPEQ"))
    Info.WithItself = Idiom::Ones;
  else if (Name.starts_with("MOV64toPQI"))
    Info.Operation = Op::ToVector;
  else if (startsWithAny(Name, {"PBROADCASTQ", "PBROADCASTD", "PUNPCKLQDQ"}))
    Info.Operation = Op::Broadcast;
  else if (startsWithAny(Name, {"POR", "ORP"}))
    Info.Operation = Op::VectorOr;
  else if (startsWithAny(Name, {"MOVAP", "MOVUP", "MOVDQA", "MOVDQU"}))
    Info.Operation = Op::VectorMove;
}

static bool describeString(StringRef Name, OpcodeInfo &Info) {
  StringRef Stem = Name.drop_back();
  if (!isAny(Stem, {"MOVS", "STOS", "LODS", "CMPS", "SCAS"}))
    return false;
  Info.Operation = Op::String;
  Info.AddressOperands = 0;
  Info.Loads = Stem != "STOS";
  Info.Stores = Stem == "MOVS" || Stem == "STOS";
  return true;
}

static void describeTransfer(StringRef Name, const MCInstrDesc &Desc,
                             OpcodeInfo &Info) {
  if (isAny(Name, {"JCC_1", "JCC_4"})) {
    Info.Transfer = Control::Branch;
    Info.HasCondition = true;
  } else if (startsWithAny(Name, {"JRCXZ", "JECXZ", "XBEGIN_"})) {
    Info.Transfer = Control::Branch;
  } else if (Name.starts_with("LOOP")) {
    Info.Transfer = Control::Branch;
    Info.Reads = setOf(RCX) | (Name == "LOOP" ? 0 : setOf(Status));
    Info.Writes = setOf(RCX);
  } else if (isAny(Name, {"JMP_1", "JMP_4"})) {
    Info.Transfer = Control::Jump;
  } else if (startsWithAny(Name, {"JMP64r", "JMP64m"})) {
    Info.Transfer = Control::IndirectJump;
  } else if (Name == "CALL64pcrel32") {
    Info.Transfer = Control::Call;
  } else if (startsWithAny(Name, {"CALL64r", "CALL64m"})) {
    Info.Transfer = Control::IndirectCall;
  } else if (isAny(Name, {"RET64", "RETI64"})) {
    Info.Transfer = Control::Return;
  } else if (isAny(Name, {"TRAP", "INT3", "HLT"}) || Name.starts_with("UD1")) {
    Info.Transfer = Control::Trap;
    Info.Loads = Info.Stores = false;
  } else if (startsWithAny(Name, {"IRET", "SYSRET", "SYSEXIT"})) {
    Info.Transfer = Control::LeaveKernel;
  } else if (Desc.isBranch() || Desc.isCall() || Desc.isReturn() ||
             startsWithAny(Name, {"SYSENTER", "ERET", "UIRET", "ENTER", "RSM",
                                  "JMPABS"})) {
    Info.IsUnderstood = false;
  }
}

static void describeStack(const NameParts &N, OpcodeInfo &Info) {
  if (N.Bits == 64 && isAny(N.Stem, {"PUSH", "PUSHF", "PUSHP"}))
    Info.Operation = Op::Push;
  else if (N.Bits == 64 && isAny(N.Stem, {"POP", "POPF", "POPP"}))
    Info.Operation = Op::Pop;
  else if (N.Bits == 64 && N.Stem == "LEAVE")
    Info.Operation = Op::Leave;
  else
    return;
  // For the instructions that use the stack, Loads and Stores describe only the
  // explicit operand.
  Info.Loads = Info.AddressOperands && Info.Operation == Op::Push;
  Info.Stores = Info.AddressOperands && Info.Operation == Op::Pop;
}

static bool isX87(StringRef Name) {
  return Name.contains("_F") ||
         (Name.starts_with("F") && !Name.starts_with("FS_"));
}

static int8_t countFloatPushes(StringRef Name) {
  if (isAny(Name, {"FCOMPP", "UCOM_FPPr"}))
    return -2;
  if (Name.contains("_FP") || Name.contains("_FIP") ||
      startsWithAny(Name, {"COMP_F", "FBSTP", "FCOMP", "FFREEP", "FICOMP",
                           "FINCSTP", "FPATAN", "FYL2X"}))
    return -1;
  return startsWithAny(Name, {"FBLD", "FDECSTP", "FLDL", "FLDPI", "FPTAN",
                              "FSINCOS", "FXTRACT", "ILD_F", "LD_F"});
}

static bool divides(StringRef Name) {
  Name.consume_front("V");
  return startsWithAny(Name, {"DIV", "IDIV", "SQRT", "FSIN", "FCOS", "FPTAN",
                              "FPATAN", "FPREM", "FYL2X", "F2XM1", "FSCALE"});
}

/// Floating point is slow on subnormal numbers, and some CPUs do pdep, pext and
/// the bit scans in loops of microcode. Intel's vector multiplications can take
/// longer for some data unless MXCSR has a value that programs do not give it.
static bool isVariableTime(StringRef Name) {
  if (divides(Name))
    return true;
  Name.consume_front("V");
  for (StringRef Operation : {"ADD", "SUB", "SUBR", "MUL", "MIN", "MAX", "CMP"})
    if (StringRef Type = Name;
        Type.consume_front(Operation) &&
        startsWithAny(Type, {"SS", "SD", "SH", "PS", "PD", "PH", "_F"}))
      return true;
  return startsWithAny(Name, {"ADDSUBP", "BSF",   "BSR",   "COMIS",  "CVT",
                              "DPP",     "FMADD", "FMSUB", "FNMADD", "FNMSUB",
                              "HADDP",   "HSUBP", "PDEP",  "PEXT32", "PEXT64",
                              "PLZCNT",  "PMADD", "PMUL",  "RCP",    "ROUND",
                              "RSQRT",   "UCOMIS"});
}

/// Whether it touches memory at an address that no operand gives, or hands its
/// registers to a kernel, a hypervisor or microcode.
static bool isOpaque(StringRef Name) {
  return Name == "INT" || isAny(Name.drop_back(), {"INS", "OUTS"}) ||
         startsWithAny(
             Name,
             {"CLRSSBSY",  "CLZERO",   "ENCL",      "ENQCMD",    "INVEPT",
              "INVLPGA",   "INVLPGB",  "INVPCID",   "INVVPID",   "LAR",
              "LSL",       "LWPINS",   "MONITOR",   "MONTMUL",   "MOVDIR64B",
              "PBNDKB",    "POP16",    "POPFS",     "POPGS",     "PSMASH",
              "PUSH16",    "PUSHFS",   "PUSHGS",    "PVALIDATE", "RDMSRLIST",
              "RMP",       "RSTORSSP", "SEAM",      "SKINIT",    "SYSCALL",
              "T2RPNTLVW", "TDCALL",   "TILELOAD",  "TILESTORE", "VERR",
              "VERW",      "VMCALL",   "VMCLEAR",   "VMFUNC",    "VMLAUNCH",
              "VMMCALL",   "VMPTR",    "VMREAD",    "VMRESUME",  "VMRUN",
              "VMWRITE",   "VMX",      "WRMSRLIST", "XCRYPT",    "XSHA",
              "XSTORE"});
}

/// Corrects LLVM's description of single opcodes.
static void describeExceptions(StringRef Name, OpcodeInfo &Info) {
  if (startsWithAny(Name, {"SGDT", "SIDT", "LGDT", "LIDT"}))
    Info.AccessSize = 10;
  if (isAny(Name, {"CLC", "STC", "CMC"}))
    Info.Spares = setOf(Status);
  if (isAny(Name, {"CLAC", "STAC"}))
    Info.Spares = FlagRegs;
  if (Name == "SAHF")
    Info.Keeps = setOf(Status);
  if (Name.starts_with("CMOV") && Name.ends_with("_F"))
    Info.Reads |= FlagRegs;
  if (Name == "RDPRU")
    Info.Writes = FlagRegs;
  Info.ReadsResult = Name.ends_with("rrk_REV") ||
                     (Name.starts_with("CMPXCHG") && Name.ends_with("rr"));
  // These read four registers and name one.
  if (startsWithAny(Name, {"V4F", "VP4DPWSSD"}))
    Info.Reads = VectorRegs | UpperRegs;
  if (Name == "CDQE") {
    Info.Operation = Op::SignExtend;
    Info.SourceWidth = 4;
  }
  if (startsWithAny(Name, {"RDSSP", "INCSSP", "RDFSBASE", "RDGSBASE", "RDTSC",
                           "CPUID", "XGETBV", "RDRAND", "RDSEED"}))
    Info.Loads = Info.Stores = false;
  if (Name.starts_with("RDSSP"))
    Info.Operation = Op::ReadShadowStack;
  if (Name == "SYSCALL") {
    Info.Reads = setOf(RAX, RDI, RSI, RDX, R10, R8, R9);
    Info.Writes = setOf(RAX, RCX, R11);
  }
}

OpcodeInfo describeOpcode(StringRef Name, const MCInstrDesc &Desc) {
  OpcodeInfo Info;
  if (startsWithAny(Name, {"NOOP", "ENDBR"}) ||
      isAny(Name, {"PAUSE", "TILERELEASE", "SFENCE", "MFENCE", "WAIT", "CLD",
                   "STD", "MMX_EMMS", "LOCK_PREFIX", "DATA16_PREFIX",
                   "REX64_PREFIX", "CS_PREFIX", "DS_PREFIX"})) {
    Info.Operation = Op::Nop;
    return Info;
  }
  if (Name == "LFENCE") {
    Info.Operation = Op::Fence;
    return Info;
  }
  if (Name == "VZEROUPPER") {
    Info.Writes = UpperRegs;
    Info.Spares = VectorRegs;
    return Info;
  }
  Info.ClearsUpperPart = Name.starts_with("V");
  Info.Divides = divides(Name);
  Info.IsUnderstood = !Name.ends_with("_PREFIX");
  Info.IsVariableTime = isVariableTime(Name);
  Info.IsUnaryScalar = startsWithAny(Name.drop_front(Name.starts_with("V")),
                                     {"CVTSD2SS", "CVTSI", "CVTSS2SD", "CVTUSI",
                                      "RCPSS", "ROUNDS", "RSQRTSS", "SQRTS"});
  findAddress(Name, Desc, Info);
  describeTransfer(Name, Desc, Info);
  if (Info.Transfer != Control::Next || describeString(Name, Info))
    return Info;

  NameParts Parts(Name);
  Info.FloatPushes = countFloatPushes(Name);
  if (isX87(Name)) {
    // The register stack is tracked as one value.
    Info.Reads = Info.Writes = Info.Keeps = setOf(X87);
  } else if (Name.starts_with("SETCC")) {
    Info.Operation = Name.size() == 6 ? Op::SetIf : Op::Other;
    Info.Width = 1;
  } else if (isAny(Name, {"PUSH2", "PUSH2P", "POP2", "POP2P"})) {
    Info.Operation = Parts.Stem == "PUSH" ? Op::Push : Op::Pop;
    Info.Width = 16;
    Info.Loads = Info.Stores = false;
  } else if (Parts.Bits && !Name.starts_with("V") && !Name.contains("to")) {
    describeInteger(Parts, Info);
    describeStack(Parts, Info);
  } else {
    describeVector(Name, Info);
  }
  Info.HasCondition =
      Info.Operation == Op::SetIf || Info.Operation == Op::MoveIf;

  describeExceptions(Name, Info);
  if (((Info.Loads || Info.Stores) && !Info.AddressOperands) ||
      isOpaque(Name)) {
    Info.Operation = Op::Opaque;
    Info.Loads = true;
  }
  return Info;
}

} // namespace fenceline::audit
