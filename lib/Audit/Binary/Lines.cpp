// Reads each unit's line program into one table of rows, by address.

#include "Audit/Binary/Lines.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/DebugInfo/DWARF/DWARFDebugLine.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline::audit {

/// Relative to where the compiler ran, if the file lies below that.
static std::string nameOfFile(const DWARFDebugLine::Prologue &Header,
                              uint64_t Number) {
  bool CountsFromZero = Header.getVersion() >= 5;
  uint64_t Index = Number - !CountsFromZero;
  if (Index >= Header.FileNames.size())
    return {};
  const DWARFDebugLine::FileNameEntry &Entry = Header.FileNames[Index];
  StringRef Name = dwarf::toStringRef(Entry.Name);
  uint64_t Folder = Entry.DirIdx - !CountsFromZero;
  if (Entry.DirIdx == 0 || Folder >= Header.IncludeDirectories.size() ||
      sys::path::is_absolute(Name))
    return Name.str();
  return (dwarf::toStringRef(Header.IncludeDirectories[Folder]) + "/" + Name)
      .str();
}

/// LLVM crashes on a form that it does not know in the lists of folders and
/// files, which DWARF 5 has. So this reads them first.
static bool hasKnownForms(const DWARFDataExtractor &Data, uint64_t At) {
  using namespace dwarf;
  DwarfFormat Format = Data.getInitialLength(&At).second;
  FormParams Sizes = {Data.getU16(&At), 8, Format};
  if (Sizes.Version < 5)
    return true;
  // Two sizes, the header's length, and five parameters of the line program.
  At += 2 + Sizes.getDwarfOffsetByteSize() + 5;
  unsigned FirstSpecialOpcode = Data.getU8(&At);
  At += FirstSpecialOpcode - (FirstSpecialOpcode != 0);
  for (unsigned List = 0; List != 2; ++List) {
    SmallVector<dwarf::Form> Forms(Data.getU8(&At));
    for (dwarf::Form &Field : Forms) {
      Data.getULEB128(&At);
      Field = dwarf::Form(Data.getULEB128(&At));
      if (!is_contained({DW_FORM_string, DW_FORM_strp, DW_FORM_line_strp,
                         DW_FORM_udata, DW_FORM_data1, DW_FORM_data2,
                         DW_FORM_data4, DW_FORM_data8, DW_FORM_data16},
                        Field))
        return false;
    }
    uint64_t Count = Data.getULEB128(&At);
    if (Count > Data.size())
      return false;
    while (Count--)
      for (dwarf::Form Field : Forms)
        if (uint64_t Before = At;
            !DWARFFormValue::skipValue(Field, Data, &At, Sizes) ||
            At == Before || At > Data.size())
          return false;
  }
  return true;
}

void LineTable::addUnits(const Image &File, DWARFContext &Context) {
  for (const std::unique_ptr<DWARFUnit> &Unit : Context.compile_units()) {
    DWARFDie Entry = Unit->getUnitDIE();
    auto Ranges =
        Entry ? expectedToOptional(Entry.getAddressRanges()) : std::nullopt;
    if (!Ranges)
      continue;
    // A linker leaves the ranges of discarded code at a low address.
    for (const DWARFAddressRange &R : *Ranges)
      if (R.HighPC > R.LowPC && !File.codeAt(R.LowPC).empty())
        Units.try_emplace(R.LowPC, R.HighPC, Files.size());
    Files.emplace_back(dwarf::toStringRef(Entry.find(dwarf::DW_AT_name)));
  }
}

LineTable::LineTable(const Image &File) {
  StringMap<std::unique_ptr<MemoryBuffer>> Sections;
  for (auto [Name, Bytes] : File.DebugSections)
    Sections[Name.drop_front()] = MemoryBuffer::getMemBuffer(
        toStringRef(Bytes), "", /*RequiresNullTerminator=*/false);
  if (!Sections.count("debug_line"))
    return;
  std::unique_ptr<DWARFContext> Context = DWARFContext::create(
      Sections, 8, /*isLittleEndian=*/true, consumeError, consumeError);
  addUnits(File, *Context);
  DWARFDataExtractor Data(Sections["debug_line"]->getBuffer(), true, 8);

  for (uint64_t Offset = 0; Data.isValidOffset(Offset);) {
    DWARFDebugLine::LineTable Table;
    uint64_t Start = Offset;
    if (!hasKnownForms(Data, Offset) ||
        errorToBool(
            Table.parse(Data, &Offset, *Context, nullptr, consumeError)) ||
        Offset <= Start)
      break;
    std::map<uint64_t, uint32_t> Numbers;
    uint32_t Unit = Files.size();
    Files.push_back(nameOfFile(Table.Prologue, 0));
    const auto &Folders = Table.Prologue.IncludeDirectories;
    Files.emplace_back(Table.Prologue.getVersion() >= 5 && !Folders.empty()
                           ? dwarf::toStringRef(Folders[0])
                           : "");
    for (const DWARFDebugLine::Sequence &S : Table.Sequences) {
      // A linker leaves the lines of discarded code at a low address.
      if (File.codeAt(S.LowPC).empty())
        continue;
      for (unsigned N = S.FirstRowIndex; N + 1 < S.LastRowIndex; ++N) {
        const DWARFDebugLine::Row &R = Table.Rows[N];
        uint64_t End = Table.Rows[N + 1].Address.Address;
        // Code with no line of its own takes that of the code before it.
        if (R.Line == 0 && N != S.FirstRowIndex && !Rows.empty())
          Rows.back().End = End;
        if (R.Line == 0 || End <= R.Address.Address)
          continue;
        auto [Known, IsNew] = Numbers.try_emplace(R.File, Files.size());
        if (IsNew)
          Files.push_back(nameOfFile(Table.Prologue, R.File));
        Rows.push_back(
            {R.Address.Address, End, Known->second, R.Line, R.Column, Unit});
      }
    }
  }
  sort(Rows, [](const Row &A, const Row &B) {
    return std::tie(A.Start, A.File, A.Line) <
           std::tie(B.Start, B.File, B.Line);
  });
}

SourceLine LineTable::find(uint64_t Address) const {
  SourceLine Found;
  auto After = partition_point(
      Rows, [Address](const Row &R) { return R.Start <= Address; });
  if (After != Rows.begin() && Address < std::prev(After)->End) {
    const Row &R = *std::prev(After);
    Found = {Files[R.File], R.Line, Files[R.Unit], Files[R.Unit + 1], R.Column};
  }
  // Before DWARF 5, a table of lines does not name its unit either.
  if (auto Next = Units.upper_bound(Address);
      Found.Unit.empty() && Next != Units.begin())
    if (auto [End, Name] = std::prev(Next)->second; Address < End)
      Found.Unit = Files[Name];
  return Found;
}

} // namespace fenceline::audit
