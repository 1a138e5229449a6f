// Hands the bytes to LLVM's disassembler, one instruction at a time.

#include "Asm/Bytes.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::assembly {

Run::Run(ArrayRef<Statement> From)
    : Parts(From.take_while(
          [](const Statement &S) { return S.What == Kind::Numbers; })) {
  for (const Statement &S : Parts) {
    Bytes += S.Bytes;
    OtherBytes += S.OtherBytes;
    Ends.push_back(Bytes.size());
    assert(Bytes.size() == OtherBytes.size() && "a guess changes no size");
  }
}

bool isPadding(StringRef Bytes) {
  return Bytes.find_first_not_of("\x90\xcc") == StringRef::npos;
}

std::optional<MCInst> ByteReader::disassemble(StringRef Bytes, uint64_t &Size) {
  if (!Disassembler)
    Disassembler.reset(
        L.MC.Registry.createMCDisassembler(*L.MC.STI, L.Context));
  // LLVM does not know Zhaoxin's `rep xsha512`, which OpenSSL has. It uses its
  // registers as `rep xsha256` does.
  if (Bytes.starts_with("\xf3\x0f\xa6\xe0"))
    Bytes = "\xf3\x0f\xa6\xd0";
  MCInst Inst;
  if (!Disassembler ||
      Disassembler->getInstruction(Inst, Size, arrayRefFromStringRef(Bytes), 0,
                                   nulls()) != MCDisassembler::Success)
    return std::nullopt;
  return Inst;
}

std::optional<Decoded> ByteReader::decodeAt(const Run &R, size_t At) {
  constexpr size_t LongestInstruction = 15;
  StringRef Bytes = StringRef(R.Bytes).substr(At, LongestInstruction);
  StringRef Other = StringRef(R.OtherBytes).substr(At, LongestInstruction);
  if (std::optional<Prefixes> Found = decodePrefixes(Bytes)) {
    InstructionFacts Facts;
    Facts.Kind = Transfer::Prefix;
    Facts.Prefixed = *Found;
    return Decoded{Bytes.size(), Facts};
  }
  uint64_t Size = 0, OtherSize = 0;
  std::optional<MCInst> Inst = disassemble(Bytes, Size);
  std::optional<MCInst> OtherInst = disassemble(Other, OtherSize);
  // A symbol may supply an operand, but not say which instruction this is.
  if (!Inst || !OtherInst || Size != OtherSize ||
      Inst->getOpcode() != OtherInst->getOpcode())
    return std::nullopt;
  return Decoded{Size, describe(L.MC.X, *L.MC.MII, *Inst)};
}

std::optional<Transfer> ByteReader::lastInstruction(const Run &R) {
  for (size_t At = 0;;) {
    std::optional<Decoded> Next = decodeAt(R, At);
    if (!Next)
      return std::nullopt;
    At += Next->Size;
    if (reachAfter(Next->Facts.Kind) == Reach::Never)
      return isPadding(StringRef(R.Bytes).substr(At))
                 ? std::optional(Next->Facts.Kind)
                 : std::nullopt;
    if (At == R.Bytes.size())
      return Next->Facts.Kind;
  }
}

bool ByteReader::onlyFills(const Run &R) {
  for (size_t At = 0; At != R.Bytes.size();) {
    std::optional<Decoded> Next = decodeAt(R, At);
    if (!Next || !Next->Facts.IsFiller)
      return false;
    At += Next->Size;
  }
  return true;
}

bool ByteReader::startsAsFunction(const Run &R) {
  for (size_t At = 0;
       At != R.Bytes.size() &&
       !StringRef(R.Bytes).substr(At).starts_with({"\0\0", 2});) {
    std::optional<Decoded> Next = decodeAt(R, At);
    if (!Next)
      return false;
    At += Next->Size;
    if (Next->Facts.Kind == Transfer::Return)
      return At > Next->Size && R.Bytes[At - 1] == '\xc3';
    if (Next->Facts.Kind != Transfer::None || Next->Facts.isUnknown())
      return false;
  }
  return false;
}

std::optional<Statement> slice(const Run &R, size_t From, size_t To) {
  assert(From < To && To <= R.Bytes.size() && "a slice lies within its run");
  size_t First = upper_bound(R.Ends, From) - R.Ends.begin();
  const Statement &Model = R.Parts[First];
  Statement S;
  S.What = Kind::Numbers;
  S.Where = Model.Where;
  S.Section = Model.Section;
  S.IsIntel = Model.IsIntel;
  S.Size = To - From;
  SmallVector<std::string> Texts;
  for (size_t N = First, At = From; At != To; ++N) {
    const Statement &Part = R.Parts[N];
    StringRef Bytes = StringRef(R.Bytes).slice(At, std::min(To, R.Ends[N]));
    At += Bytes.size();
    append_range(S.Uses, Part.Uses);
    if (Bytes.size() == Part.Bytes.size())
      Texts.push_back(Part.Text);
    else if (Part.Bytes != Part.OtherBytes)
      return std::nullopt;
    else
      Texts.push_back(
          ".byte " +
          join(map_range(Bytes, [](uint8_t B) { return utostr(B); }), ","));
  }
  S.Text = join(Texts, "; ");
  return S;
}

static bool areAlike(const MCInst &A, const MCInst &B) {
  auto IsSame = [](const MCOperand &X, const MCOperand &Y) {
    return X.isReg() ? Y.isReg() && X.getReg() == Y.getReg()
                     : Y.isImm() && X.getImm() == Y.getImm();
  };
  return A.getOpcode() == B.getOpcode() && equal(A, B, IsSame);
}

void ByteReader::excuseIdlePrefixes() {
  SmallVector<Statement *> Prefixes;
  std::string Bytes;
  for (Statement &S : L.Statements) {
    if (S.Facts.Kind == Transfer::Prefix) {
      Prefixes.push_back(&S);
      Bytes += S.Bytes;
      continue;
    }
    uint64_t Size = 0;
    if (!Prefixes.empty() && S.What == Kind::Instruction &&
        S.Facts.Kind == Transfer::None && !S.Facts.isUnknown() &&
        Bytes.find_first_not_of("\x2e\x66\x67") == std::string::npos) {
      std::optional<MCInst> Bare = disassemble(S.Bytes, Size);
      std::optional<MCInst> Whole = disassemble(Bytes + S.Bytes, Size);
      if (Bare && Whole && Size == Bytes.size() + S.Bytes.size() &&
          areAlike(*Bare, *Whole))
        for (Statement *Prefix : Prefixes)
          Prefix->Facts.Prefixed.HasOthers = false;
    }
    Prefixes.clear();
    Bytes.clear();
  }
}

} // namespace fenceline::assembly
