// A pointer in data counts wherever it lies, with two exceptions:
//  - one in a table of the loader's, such as the list of constructors, unless
//    the program refers to that table;
//  - one to a function of a linked-in system library, unless it is in a
//    table of the program's.
//
// An address in code counts if it is stored, returned or passed on. It does not
// if it is only called or compared, or goes to atexit(), pthread_create(),
// qsort() or their kin: see Uses.cpp.

#include "Audit/Checks/Vault/Taken.h"
#include "Audit/Checks/Vault/FixedCalls.h"
#include "Audit/Checks/Vault/Offsets.h"
#include "Audit/Checks/Vault/SystemCode.h"
#include "Audit/Checks/Vault/Throwing.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;

namespace fenceline::audit {

std::optional<uint64_t> codeMentioned(const Mentions &Mentioned, const Body &F,
                                      const Mention &M) {
  if (M.Address != F.Extent.Start && F.Extent.contains(M.Address))
    return std::nullopt;
  return Mentioned.codeBehind(M.Address, M.IsCertain);
}

namespace {
class TakenCode {
public:
  TakenCode(const Program &P, const Mentions &Mentioned, UseFinder &Finder,
            const BitVector &SystemCode)
      : P(P), Mentioned(Mentioned), Finder(Finder), SystemCode(SystemCode) {}
  std::set<uint64_t> run() &&;

private:
  bool isSystemCode(uint64_t Code) const;
  void scanFunction(uint32_t N, bool IsResolver);
  void findProgramTables();
  bool isAddedTo(uint64_t Table);
  void scanWord(const Word &W);
  void scanSection(const Section &S);

  const Program &P;
  const Mentions &Mentioned;
  UseFinder &Finder;
  const BitVector &SystemCode;
  std::set<uint64_t> Taken;
  /// By their starts: the tables that the program's code refers to, with those
  /// that they point to, and the tables that the system's code refers to.
  SetVector<uint64_t> ProgramTables;
  DenseSet<uint64_t> SystemTables;
  /// The program's functions that mention each address of data.
  std::map<uint64_t, SmallSetVector<uint32_t, 1>> Users;
};
} // namespace

bool TakenCode::isSystemCode(uint64_t Code) const {
  if (auto Ifunc = P.File.Resolvers.find(Code); Ifunc != P.File.Resolvers.end())
    Code = Ifunc->second;
  uint32_t N = P.functionAt(Code);
  return N != NoIndex && SystemCode[N];
}

/// ASan starts each frame with a magic number, a description, and the address
/// of the function, which it only prints.
static const Instruction *findFrameLabel(const Body &F, ArrayRef<Mention> All) {
  constexpr int64_t FrameMagic = 0x41b58ab3;
  auto Magic = find_if(F.Code, [](const Instruction &I) {
    return I.Stores && I.Immediate == FrameMagic;
  });
  for (const Mention &M : All)
    if (Magic != F.Code.end() && M.By > &*Magic && M.Address == F.Extent.Start)
      return M.By;
  return nullptr;
}

void TakenCode::scanFunction(uint32_t N, bool IsResolver) {
  Body F = bodyWithFixedCalls(P, Mentioned, N);
  std::vector<Mention> All = Mentioned.in(F);
  const Instruction *FrameLabel = findFrameLabel(F, All);
  for (const Mention &M : All) {
    if (M.By == FrameLabel)
      continue;
    if (std::optional<Range> Table = Mentioned.tableAround(M.Address)) {
      if (SystemCode[N]) {
        SystemTables.insert(Table->Start);
      } else {
        ProgramTables.insert(Table->Start);
        Users[M.Address].insert(N);
      }
    } else if (std::optional<uint64_t> Code = codeMentioned(Mentioned, F, M)) {
      // What a resolver chooses is reached through its ifunc.
      if (!IsResolver && !SystemCode[N] && !Taken.count(*Code) &&
          Finder.of(F, M).Escapes)
        Taken.insert(*Code);
    }
  }
}

/// The program refers to `stdout`, but what that points to is the library's.
void TakenCode::findProgramTables() {
  for (size_t N = 0; N != ProgramTables.size(); ++N) {
    uint64_t Table = ProgramTables[N];
    if (SystemTables.contains(Table) || servesSystem(*P.File.sectionAt(Table)))
      continue;
    for (const Word &W : Mentioned.wordsIn(*Mentioned.tableAround(Table)))
      if (std::optional<Range> Next = Mentioned.tableAround(W.Address);
          Next && !SystemTables.contains(Next->Start))
        ProgramTables.insert(Next->Start);
  }
}

bool TakenCode::isAddedTo(uint64_t Table) {
  return any_of(Users[Table], [&](uint32_t User) {
    Body F = P.bodyOf(User);
    return any_of(Mentioned.in(F), [&](const Mention &M) {
      return M.Address == Table && Finder.of(F, M).GetsOffsetAdded;
    });
  });
}

void TakenCode::scanWord(const Word &W) {
  std::optional<uint64_t> Code = Mentioned.codeBehind(W.Address, W.IsCertain);
  if (!Code)
    return;
  uint64_t Table = Mentioned.tableAround(W.Place)->Start;
  // Code finds a thread's variables by no address.
  // The end of the program's last section may be the start of one of glibc's.
  bool IsProgramTable = !isInGlibcSection(P, W.Place) &&
                        (ProgramTables.contains(Table) ||
                         (P.File.sectionAt(W.Place)->Flags & ELF::SHF_TLS));
  bool MayBeChance = !W.IsCertain && SystemTables.contains(Table);
  // The C library has long tables of small numbers. Read from a byte or two
  // before, some equal the address of one of its functions.
  bool IsShiftedNumber =
      !W.IsCertain && W.Place % 4 != 0 && W.Address % 256 == 0;
  if (IsShiftedNumber && (isSystemCode(*Code) || !IsProgramTable))
    return;
  if (IsProgramTable || !(isSystemCode(*Code) || MayBeChance))
    Taken.insert(*Code);
}

void TakenCode::scanSection(const Section &S) {
  Range Whole = {S.Address, S.end()};
  if (describesFile(S))
    return;
  if (servesSystem(S) && none_of(ProgramTables, [Whole](uint64_t Table) {
        return Whole.contains(Table);
      }))
    return;
  for (const Word &W : Mentioned.wordsIn(Whole))
    scanWord(W);
  for (const Word &W : findOffsets(P, Mentioned, S, [this](uint64_t Table) {
         return isAddedTo(Table);
       }))
    scanWord(W);
}

std::set<uint64_t> TakenCode::run() && {
  DenseSet<uint64_t> Resolvers;
  Resolvers.insert_range(make_second_range(P.File.Resolvers));
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose != Role::Stub)
      scanFunction(N, Resolvers.contains(F.Extent.Start) && F.Callers.empty());
  findProgramTables();
  for (const Section &S : P.File.Sections)
    if (!S.IsCode)
      scanSection(S);
  for (auto Next = Taken.begin(); Next != Taken.end();)
    Next = any_of(Mentioned.namesOf(*Next), isNeverCalledByPointer)
               ? Taken.erase(Next)
               : std::next(Next);
  return std::move(Taken);
}

std::set<uint64_t> findTakenCode(const Program &P, const Mentions &Mentioned,
                                 UseFinder &Finder,
                                 const BitVector &SystemCode) {
  return TakenCode(P, Mentioned, Finder, SystemCode).run();
}

} // namespace fenceline::audit
