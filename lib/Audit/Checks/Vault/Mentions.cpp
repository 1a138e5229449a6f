// Reads addresses out of instructions and data, in every code model.

#include "Audit/Checks/Vault/Mentions.h"
#include "Audit/Code/Transfers.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::ELF;

namespace fenceline::audit {

bool describesFile(const Section &S) {
  return is_contained({SHT_DYNAMIC, SHT_DYNSYM, SHT_RELA, SHT_RELR, SHT_HASH,
                       SHT_GNU_HASH, SHT_X86_64_UNWIND},
                      S.Type) ||
         S.Name == ".eh_frame" || S.Name == ".eh_frame_hdr";
}

bool servesSystem(const Section &S) {
  return describesFile(S) ||
         is_contained({SHT_INIT_ARRAY, SHT_FINI_ARRAY, SHT_PREINIT_ARRAY},
                      S.Type) ||
         // These sections have no type of their own, and so are known by name.
         is_contained({".got", ".got.plt", "__mcount_loc",
                       "__patchable_function_entries"},
                      S.Name);
}

Mentions::Mentions(const Program &P) : P(P) {
  for (auto [Place, Address] : P.File.Pointers)
    Words.push_back({Place, Address});
  for (const Section &S : P.File.Sections)
    if (!S.IsCode && P.File.Kind == ImageKind::FixedAddress)
      addUnrelocatedWords(S);
  stable_sort(Words,
              [](const Word &A, const Word &B) { return A.Place < B.Place; });
  for (StringRef Name : {".got", ".got.plt"})
    if (const Section *S = P.File.sectionNamed(Name))
      GOTBase = S->Address;
  for (const Symbol &S : P.File.Symbols)
    if (!S.Name.empty())
      Names.emplace(S.Address, S.Name);
}

/// A packed structure may have a pointer at any byte.
void Mentions::addUnrelocatedWords(const Section &S) {
  for (size_t At = 0; At + 8 <= S.Bytes.size(); ++At) {
    uint64_t Place = S.Address + At,
             Address = support::endian::read64le(&S.Bytes[At]);
    if (P.File.sectionAt(Address) && !P.File.Pointers.count(Place) &&
        (Place % 8 == 0 || P.functionAt(Address) != NoIndex))
      Words.push_back({Place, Address, false});
  }
}

ArrayRef<Word> Mentions::wordsIn(Range Places) const {
  auto IndexOf = [this](uint64_t Place) {
    return partition_point(Words,
                           [=](const Word &W) { return W.Place < Place; }) -
           Words.begin();
  };
  return words()
      .take_front(IndexOf(Places.End))
      .drop_front(IndexOf(Places.Start));
}

std::vector<Mention> Mentions::in(const Body &F) const {
  constexpr uint8_t MovabsSize = 10;
  std::vector<Mention> Found;
  auto Add = [&](Mention M) {
    // The GOT's base is no use of its words, and may be another section's end.
    // Nor is the place of a thread's variable a use of the words around it.
    if (M.Address != GOTBase &&
        !is_contained({LoaderWord::ThreadModule, LoaderWord::ThreadDescriptor},
                      P.File.loaderWordAt(M.Address)) &&
        (P.File.sectionAt(M.Address) || P.File.importAt(M.Address)))
      Found.push_back(M);
  };
  // Code that loads one word of a system's table has no use of the others.
  auto WordAt = [this](uint64_t Place) -> std::optional<uint64_t> {
    const Section *S = P.File.sectionAt(Place);
    return S && servesSystem(*S) ? P.File.read(Place, 8) : std::nullopt;
  };
  for (const Instruction &I : F.Code) {
    if (I.Operation == Op::Nop)
      continue;
    bool IsFixed = I.Base == RIP || (I.Base == NoReg && I.Index == NoReg);
    std::optional<uint64_t> Loaded =
        I.Loads && IsFixed ? WordAt(I.Displacement) : std::nullopt;
    if (I.Seg == Segment::None && P.File.mayHaveAddressAsDisplacement(I))
      Add({&I, Loaded.value_or(I.Displacement), I.Base == RIP});
    if (I.Transfer != Control::Next)
      continue;
    if (P.File.mayHaveAddressAsImmediate(I))
      Add({&I, uint64_t(I.Immediate), false});
    if (GOTBase && I.Operation == Op::Move && I.A == Imm && !I.Stores &&
        I.Size == MovabsSize) {
      Loaded = WordAt(GOTBase + I.Immediate);
      Add({&I, Loaded.value_or(GOTBase + I.Immediate), false,
           Loaded.has_value()});
    }
  }
  return Found;
}

/// Whether \p Address, which is not the start of \p F, is a way into it from
/// other code. The function's own jump tables point into it too.
static bool isSecondEntry(const Body &F, uint64_t Address, bool IsCertain) {
  auto StartsThere = [&](uint32_t N) {
    return F.Code[F.Blocks[N].First].Address == Address;
  };
  if (!IsCertain)
    return any_of(F.Orphans, StartsThere);
  return none_of(F.Blocks, [&](const Block &B) {
    return any_of(B.Successors, [&](Edge E) {
      return E.Kind == EdgeKind::Indirect && StartsThere(E.To);
    });
  });
}

std::optional<uint64_t> Mentions::codeBehind(uint64_t Address,
                                             bool IsCertain) const {
  if (P.File.importAt(Address) && !P.File.ImportedData.count(Address))
    return Address;
  uint32_t N = P.functionAround(Address);
  if (N == NoIndex || P.Functions[N].Purpose == Role::Part)
    return std::nullopt;
  const Function &F = P.Functions[N];
  if (Address != F.Extent.Start &&
      (F.Purpose != Role::Ordinary ||
       !(Names.count(Address) ||
         isSecondEntry(P.bodyOf(N), Address, IsCertain))))
    return std::nullopt;
  if (F.Purpose == Role::Stub)
    if (uint32_t Import = tailCall(P, Address, Address).Import;
        Import != NoIndex)
      return Image::addressOfImport(Import);
  return F.Extent.Start;
}

std::optional<Range> Mentions::tableAround(uint64_t Address) const {
  const Section *S = P.File.sectionAt(Address);
  if (!S || S->IsCode)
    return std::nullopt;
  Range Table = {S->Address, S->end()};
  auto Next = upper_bound(P.Referenced, Address);
  if (Next != P.Referenced.end())
    Table.End = std::min(Table.End, *Next);
  if (Next != P.Referenced.begin())
    Table.Start = std::max(Table.Start, *std::prev(Next));
  return Table;
}

SmallVector<StringRef, 2> Mentions::namesOf(uint64_t Code) const {
  SmallVector<StringRef, 2> All;
  auto Ifunc = P.File.Resolvers.find(Code);
  append_range(All,
               make_second_range(make_range(Names.equal_range(
                   Ifunc == P.File.Resolvers.end() ? Code : Ifunc->second))));
  if (std::optional<uint32_t> Import = P.File.importAt(Code);
      Import && All.empty())
    All.push_back(P.File.Imports[*Import]);
  return All;
}

} // namespace fenceline::audit
