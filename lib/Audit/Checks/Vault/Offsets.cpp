// Among a program's numbers and short strings, some equal the distance to a
// function by chance. So one such entry makes no table. It takes code that adds
// the entry, a second entry beside it, or a vtable's header before it.

#include "Audit/Checks/Vault/Offsets.h"

using namespace llvm;

namespace fenceline::audit {

namespace {
struct Layout {
  enum Origin : uint8_t { FromTable, FromEntry, FromZero };
  unsigned Size;
  Origin Counts;
};

struct Entries {
  /// The entries that lead to a function.
  std::vector<Word> All;
  /// How many of them come before any other number but zero.
  size_t Leading = 0;
};
} // namespace

static int64_t numberAt(const Program &P, uint64_t Place, unsigned Size) {
  return SignExtend64(P.File.read(Place, Size).value_or(0), Size * 8);
}

static bool startsFunction(const Program &P, uint64_t Address) {
  uint32_t N = P.functionAt(Address);
  return (N != NoIndex && P.Functions[N].Purpose != Role::Part) ||
         P.File.importAt(Address);
}

static Entries readEntries(const Program &P, Range Table, Layout As) {
  Entries Found;
  bool IsLeading = true;
  for (uint64_t At = Table.Start; At + As.Size <= Table.End; At += As.Size) {
    int64_t Number = numberAt(P, At, As.Size);
    uint64_t Address = Number + (As.Counts == Layout::FromTable   ? Table.Start
                                 : As.Counts == Layout::FromEntry ? At
                                                                  : 0);
    if (startsFunction(P, Address)) {
      Found.All.push_back({At, Address, false});
      Found.Leading += IsLeading;
    } else if (Number) {
      IsLeading = false;
    }
  }
  return Found;
}

static bool isJumpTable(const Program &P, uint64_t Table) {
  uint64_t First = Table + numberAt(P, Table, 4);
  return !P.File.codeAt(First).empty() && !startsFunction(P, First);
}

/// Before a relative vtable's functions stand the offset to the object's top,
/// and the distance to a pointer to its type, or zero.
static bool followsVtableHeader(const Program &P, uint64_t Place) {
  constexpr int64_t LargestObject = 1 << 24;
  if (!startsFunction(P, Place + numberAt(P, Place, 4)))
    return false;
  int64_t ToTop = numberAt(P, Place - 8, 4), ToType = numberAt(P, Place - 4, 4);
  const Section *OfType = P.File.sectionAt(Place + ToType);
  return ToTop <= 0 && ToTop > -LargestObject && ToTop % 8 == 0 &&
         (ToType == 0 ||
          (OfType && !OfType->IsCode && (Place + ToType) % 8 == 0));
}

std::vector<Word> findOffsets(const Program &P, const Mentions &Mentioned,
                              const Section &S,
                              function_ref<bool(uint64_t)> IsAddedTo) {
  SmallVector<Layout> Layouts = {{4, Layout::FromTable},
                                 {4, Layout::FromEntry},
                                 {8, Layout::FromTable},
                                 {8, Layout::FromEntry}};
  if (P.File.Kind != ImageKind::PositionIndependent)
    Layouts.push_back({4, Layout::FromZero});
  std::vector<Word> Found;
  for (uint64_t Start : P.referencesInto({S.Address, S.end()})) {
    if (isJumpTable(P, Start))
      continue;
    for (Layout As : Layouts) {
      Entries Read = readEntries(P, *Mentioned.tableAround(Start), As);
      if (!Read.All.empty() && IsAddedTo(Start))
        append_range(Found, Read.All);
      else if (Read.Leading > 1)
        append_range(Found, ArrayRef(Read.All).take_front(Read.Leading));
    }
  }
  for (uint64_t At = alignTo(S.Address + 8, 4); At < S.end(); At += 4)
    if (followsVtableHeader(P, At)) {
      Entries Read = readEntries(P, {At, Mentioned.tableAround(At)->End},
                                 {4, Layout::FromTable});
      append_range(Found, ArrayRef(Read.All).take_front(Read.Leading));
    }
  return Found;
}

} // namespace fenceline::audit
