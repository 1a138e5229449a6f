// LLVM's reader of .eh_frame also parses every unwind program, which takes
// longer than the audit itself, and it does not read call-site tables.

#include "Audit/Binary/Unwind.h"
#include "Internals/Releases.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/DataExtractor.h"

using namespace llvm;
using namespace llvm::dwarf;

namespace fenceline::audit {

namespace {
/// Reads give zero once one has failed.
class Reader {
public:
  Reader(const Section &S, uint64_t Address)
      : Data(S.Bytes, /*IsLittleEndian=*/true FENCELINE_AND_BEFORE_23(8)),
        Start(S.Address), At(Address - S.Address) {}
  ~Reader() { consumeError(At.takeError()); }

  bool isGood() { return At && !IsUnsupported; }
  uint64_t address() const { return Start + At.tell(); }
  void moveTo(uint64_t Address) { At.seek(Address - Start); }
  uint8_t byte() { return Data.getU8(At); }
  uint32_t word() { return Data.getU32(At); }
  uint64_t number() { return Data.getULEB128(At); }
  int64_t signedNumber() { return Data.getSLEB128(At); }
  StringRef string() { return Data.getCStrRef(At); }

  uint64_t pointer(uint8_t Encoding) {
    if (Encoding == DW_EH_PE_omit)
      return 0;
    uint64_t Place = address(), Value = value(Encoding & 0x0f);
    IsUnsupported |= (Encoding & 0x70) > DW_EH_PE_pcrel;
    return Value && (Encoding & DW_EH_PE_pcrel) ? Place + Value : Value;
  }

private:
  uint64_t value(uint8_t Format) {
    switch (Format) {
    case DW_EH_PE_uleb128:
      return number();
    case DW_EH_PE_udata4:
      return word();
    case DW_EH_PE_sdata4:
      return int32_t(word());
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return Data.getU64(At);
    default:
      IsUnsupported = true;
      return 0;
    }
  }

  DataExtractor Data;
  uint64_t Start;
  DataExtractor::Cursor At;
  bool IsUnsupported = false;
};

struct Encodings {
  uint8_t Code = DW_EH_PE_absptr;
  uint8_t CallSiteTable = DW_EH_PE_omit;
  bool HasAugmentation = false;
};
} // namespace

static Encodings readCommonEntry(Reader &R) {
  Encodings Result;
  uint8_t Version = R.byte();
  StringRef Augmentation = R.string();
  R.number();
  R.signedNumber();
  Version == 1 ? R.byte() : R.number();
  Result.HasAugmentation = Augmentation.consume_front("z");
  if (!Result.HasAugmentation)
    return Result;
  R.number();
  for (char Letter : Augmentation) {
    if (Letter == 'R')
      Result.Code = R.byte();
    else if (Letter == 'L')
      Result.CallSiteTable = R.byte();
    else if (Letter == 'P')
      R.pointer(R.byte());
  }
  return Result;
}

namespace {
struct LanguageData {
  /// What the landing pads count from, if not from the function's start.
  uint64_t PadBase = 0;
  CallSiteTable Entries;
  /// The end of the call-site table, and whether its entries reach exactly
  /// that.
  uint64_t End = 0;
  bool IsWhole = false;
};
} // namespace

static std::optional<LanguageData>
readLanguageData(const Section &S, uint64_t Address, uint64_t FunctionSize) {
  Reader R(S, Address);
  LanguageData Data;
  Data.PadBase = R.pointer(R.byte());
  if (R.byte() != DW_EH_PE_omit)
    R.number();
  uint8_t Encoding = R.byte();
  uint64_t Size = R.number();
  if (!R.isGood() || Size > S.end() - R.address() ||
      (Size && Encoding == DW_EH_PE_omit))
    return std::nullopt;
  Data.End = R.address() + Size;
  for (Range Rest = {0, FunctionSize}; R.address() < Data.End;) {
    uint64_t Start = R.pointer(Encoding);
    uint64_t Length = R.pointer(Encoding), Pad = R.pointer(Encoding);
    R.number();
    // With a function split into sections, each table runs on into the header
    // of the next. True entries are in order, and lie within the frame.
    if (!R.isGood() || !Rest.contains(Start) || Length > Rest.End - Start)
      return Data;
    Rest.Start = Start + Length;
    Data.Entries.push_back({Start, Rest.Start, Pad});
  }
  Data.IsWhole = R.address() == Data.End;
  return Data;
}

static bool readCallSites(const Image &File, uint64_t Table, Range Frame,
                          UnwindTables &Out) {
  const Section *S = File.sectionAt(Table);
  std::optional<LanguageData> Data =
      S ? readLanguageData(*S, Table, Frame.End - Frame.Start) : std::nullopt;
  if (Data)
    Out.add(Data->Entries, Frame.Start,
            Data->PadBase ? Data->PadBase : Frame.Start);
  return Data.has_value();
}

std::vector<CallSiteTable> scanForCallSiteTables(const Image &File) {
  std::vector<CallSiteTable> Tables;
  for (const Section &S : File.Sections)
    for (uint64_t At = S.Address;
         S.Name.starts_with(".gcc_except_table") && At < S.end(); ++At) {
      if (S.Bytes[At - S.Address] != DW_EH_PE_omit)
        continue;
      std::optional<LanguageData> Data = readLanguageData(S, At, UINT32_MAX);
      if (!Data)
        continue;
      if (Data->IsWhole &&
          any_of(Data->Entries, std::mem_fn(&CallSiteEntry::LandingPad))) {
        Tables.push_back(std::move(Data->Entries));
        At = Data->End - 1;
      } else {
        // Skipping ahead after a long run of entries keeps the scan linear.
        // Such a run does not come about by chance, so no table starts inside
        // it.
        At += Data->Entries.size() / 16;
      }
    }
  return Tables;
}

static bool readFrames(const Image &File, const Section &S, UnwindTables &Out) {
  std::map<uint64_t, Encodings> Common;
  Reader R(S, S.Address);
  while (R.isGood() && R.address() < S.end()) {
    uint64_t Entry = R.address(), Length = R.word();
    if (Length == 0)
      continue;
    uint64_t Body = R.address(), Back = R.word();
    if (Length < 4 || Length > S.end() - Body)
      return false;
    if (Back == 0) {
      Common[Entry] = readCommonEntry(R);
    } else {
      auto Found = Common.find(Body - Back);
      if (Found == Common.end())
        return false;
      const Encodings &E = Found->second;
      Range Frame;
      Frame.Start = R.pointer(E.Code);
      Frame.End = Frame.Start + R.pointer(E.Code & 0x0f);
      // A linker leaves the entries of discarded code pointing nowhere.
      if (Frame.End > Frame.Start && !File.codeAt(Frame.Start).empty()) {
        Out.Frames.push_back(Frame);
        if (E.HasAugmentation && R.number())
          if (uint64_t Table = R.pointer(E.CallSiteTable))
            if (!readCallSites(File, Table, Frame, Out))
              return false;
      }
    }
    R.moveTo(Body + Length);
  }
  return R.isGood();
}

Expected<UnwindTables> readUnwindTables(const Image &File) {
  UnwindTables Tables;
  for (const Section &S : File.Sections)
    if (S.Name == ".eh_frame" && !readFrames(File, S, Tables))
      return createStringError("its unwind tables are corrupt");
  return Tables;
}

void UnwindTables::add(const CallSiteTable &Table, uint64_t Function,
                       uint64_t PadBase) {
  for (auto [Start, End, Pad] : Table)
    CallSites.try_emplace(Function + Start,
                          CallSite{Function + End, Pad ? PadBase + Pad : 0});
}

uint64_t UnwindTables::landingPadFor(uint64_t Address) const {
  auto After = CallSites.upper_bound(Address);
  if (After == CallSites.begin() || Address >= std::prev(After)->second.End)
    return 0;
  return std::prev(After)->second.LandingPad;
}

} // namespace fenceline::audit
