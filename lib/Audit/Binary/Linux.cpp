// The layouts are those of struct alt_instr since Linux 6.3, struct jump_entry
// and struct exception_table_entry.

#include "Audit/Binary/Image.h"
#include "Audit/Instructions/Decoder.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

const LinuxText::Patch *LinuxText::patchAround(uint64_t Address) const {
  auto After = Patches.upper_bound(Address);
  return After != Patches.begin() && Address < std::prev(After)->second.End
             ? &std::prev(After)->second
             : nullptr;
}

SmallVector<uint64_t, 2> LinuxText::formsOf(uint64_t From, uint64_t To) const {
  const Patch *Own = patchAround(From);
  SmallVector<uint64_t, 2> All = {Own && To == Own->End ? Own->GoesOnAt : To};
  for (size_t N = 0; N != All.size(); ++N)
    for (auto [Site, Other] : make_range(Variants.equal_range(All[N])))
      if (!is_contained(All, Other))
        All.push_back(Other);
  return All;
}

void LinuxText::rewrite(Instruction &I) const {
  if (I.Transfer == Control::Jump && ReturnThunk && I.target() == ReturnThunk) {
    uint8_t Size = I.Size;
    I = *decode({0xc3}, I.Address);
    I.Size = Size;
  }
  // A shift by an unknown count may leave the flags as they were.
  if (auto Next = Placeholders.upper_bound(I.Address);
      Next != Placeholders.end() && *Next < I.end()) {
    I.Keeps |= I.Writes & FlagRegs;
    I.Operation = Op::Other;
    I.Immediate = 0;
  }
}

/// The address that the four bytes at \p At give, counting from there.
static uint64_t readRelative(const Image &File, uint64_t At) {
  return At + SignExtend64<32>(File.read(At, 4).value_or(0));
}

static Error readAlternatives(Image &File) {
  constexpr uint64_t EntrySize = 14, DirectCall = 1 << 17;
  const Section *Table = File.sectionNamed(".altinstructions");
  if (!Table)
    return Error::success();
  if (Table->Bytes.size() % EntrySize)
    return createStringError(
        "its alternatives have a layout that is not known");
  for (uint64_t At = Table->Address; At != Table->end(); At += EntrySize) {
    uint64_t Site = readRelative(File, At), Start = readRelative(File, At + 4);
    uint64_t Room = *File.read(At + 12, 1), Size = *File.read(At + 13, 1);
    if (File.codeAt(Site).size() < Room || File.codeAt(Start).size() < Size ||
        Size > Room)
      return createStringError("an alternative lies outside the code");
    // That patch calls directly what the original calls through a pointer.
    if (*File.read(At + 8, 4) & DirectCall)
      File.Linux.DirectCalls.insert(Site);
    else
      File.Linux.Variants.emplace(Site, Size ? Start : Site + Room);
    if (Size)
      File.Linux.Patches[Start] = {Start + Size, Site + Room};
  }
  return Error::success();
}

/// A module has a section for these. vmlinux marks them in another.
static Error readStaticKeys(Image &File) {
  constexpr uint64_t EntrySize = 16;
  uint64_t Start = File.Marks.lookup("__start___jump_table");
  uint64_t End = File.Marks.lookup("__stop___jump_table");
  if (const Section *Table = File.sectionNamed("__jump_table"))
    Start = Table->Address, End = Table->end();
  for (uint64_t At = Start; At + EntrySize <= End; At += EntrySize) {
    uint64_t Site = readRelative(File, At);
    std::optional<Instruction> I = decode(File.codeAt(Site), Site);
    if (!I)
      return createStringError("a static key lies outside the code");
    File.Linux.Variants.emplace(Site, I->end());
    File.Linux.Variants.emplace(Site, readRelative(File, At + 4));
  }
  return Error::success();
}

static void readFaultHandlers(Image &File) {
  constexpr uint64_t EntrySize = 12;
  if (const Section *Table = File.sectionNamed("__ex_table"))
    for (uint64_t At = Table->Address; At + EntrySize <= Table->end();
         At += EntrySize)
      File.Linux.FaultHandlers.emplace(readRelative(File, At),
                                       readRelative(File, At + 4));
}

/// Each constant has a section, such as runtime_ptr_dentry_hashtable.
static void readPlaceholders(Image &File) {
  constexpr uint64_t EntrySize = 4;
  for (const Section &Table : File.Sections)
    if (Table.Name.starts_with("runtime_"))
      for (uint64_t At = Table.Address; At + EntrySize <= Table.end();
           At += EntrySize)
        File.Linux.Placeholders.insert(readRelative(File, At));
}

static void noteThunk(LinuxText &Linux, StringRef Name, uint64_t Address) {
  // The objects of the start-up code have this before every name.
  Name.consume_front("__pi_");
  if (Name == "__x86_return_thunk")
    Linux.ReturnThunk = Address;
  if (Name.consume_front("__x86_indirect_thunk_"))
    for (Reg R = 0; R != R16; ++R)
      if (registerName(R) == ("%" + Name).str())
        Linux.Thunks[Address] = R;
}

/// Only the variables that boot code sets make .rodata writable.
static void sealConstants(Image &File) {
  uint64_t End = File.Marks.lookup("__start_ro_after_init");
  auto Constants = find_if(File.Sections, [End](const Section &S) {
    return S.Name == ".rodata" && End > S.Address && End < S.end();
  });
  if (Constants == File.Sections.end())
    return;
  Section Rest = *Constants;
  Constants->IsWritable = false;
  Constants->Bytes = Rest.Bytes.take_front(End - Rest.Address);
  Rest.Bytes = Rest.Bytes.drop_front(End - Rest.Address);
  Rest.Address = End;
  File.Sections.insert(Constants + 1, Rest);
}

std::optional<VersionTuple> findLinuxVersion(const Image &File) {
  for (auto [Name, Key] :
       {std::pair<StringRef, StringRef>(".modinfo", "vermagic="),
        {".rodata", "Linux version "}}) {
    const Section *S = File.sectionNamed(Name);
    for (StringRef Rest = S ? toStringRef(S->Bytes) : "";
         !(Rest = Rest.split(Key).second).empty();) {
      unsigned Major = 0, Minor = 0;
      if (!Rest.consumeInteger(10, Major) && Rest.consume_front(".") &&
          !Rest.consumeInteger(10, Minor))
        return VersionTuple(Major, Minor);
    }
  }
  return std::nullopt;
}

Error readAsLinux(Image &File) {
  File.Linux.IsLinux = true;
  sealConstants(File);
  for (const Symbol &S : File.Symbols)
    if (!S.Size)
      File.Linux.Bounds.insert(S.Address);
  // Linux gives all its code a size. Other symbols mark a place in it, or the
  // padding before a function.
  erase_if(File.Symbols, [](const Symbol &S) {
    return !S.Size || S.Name.starts_with("__pfx_");
  });
  for (Symbol &S : File.Symbols)
    S.IsFunction = true;
  for (const Symbol &S : File.Symbols) {
    noteThunk(File.Linux, S.Name, S.Address);
    if (S.Name.starts_with("__SCT__"))
      File.Linux.Trampolines.insert(S.Address);
  }
  if (const Section *Tests = File.sectionNamed(".altinstr_aux"))
    File.Linux.TestsStart = Tests->Address, File.Linux.TestsEnd = Tests->end();
  File.Linux.TracedStart = File.Marks.lookup("__start_mcount_loc");
  File.Linux.TracedEnd = File.Marks.lookup("__stop_mcount_loc");
  for (auto [N, Name] : enumerate(File.Imports))
    noteThunk(File.Linux, Name, Image::addressOfImport(N));
  readFaultHandlers(File);
  readPlaceholders(File);
  if (Error E = readAlternatives(File))
    return E;
  return readStaticKeys(File);
}

} // namespace fenceline::audit
