// The start-up files are exempt, so to mistake other code for them is a false
// pass. A name or a place only proposes a function. It must also be as simple
// as theirs are: short, with every address and every target fixed by the
// linker. And it must run only at the start or the end, unless all it does is
// pass control to the C library.

#include "Audit/Recovery/StartUp.h"
#include "Audit/Code/Solver.h"
#include "Audit/Code/Transfers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/BinaryFormat/ELF.h"

using namespace llvm;

namespace fenceline::audit {

/// No function of the start-up files is larger, nor is all of crtbegin.
static constexpr uint64_t LargestStartUp = 256;

using Listing = SmallVector<Instruction, 0>;

/// The instructions of \p F but for no-ops; nothing if it is too long for a
/// start-up function, or does not decode.
static std::optional<Listing> listShort(const Program &P, const Function &F) {
  Listing Code;
  for (uint64_t At = F.Extent.Start;
       P.skipPadding({At, F.Extent.End}) < F.Extent.End;) {
    std::optional<Instruction> I = P.decodeAt(At);
    if (!I || At - F.Extent.Start > LargestStartUp)
      return std::nullopt;
    At = I->end();
    if (I->Operation != Op::Nop)
      Code.push_back(*I);
  }
  return Code;
}

static std::optional<Listing> listSimple(const Program &P, const Function &F) {
  std::optional<Listing> Code = listShort(P, F);
  if (!Code)
    return std::nullopt;
  RegSet Fixed = 0;
  for (const Instruction &I : *Code) {
    bool ReadsGOT = I.Base == RIP && P.File.isInGOT(I.Displacement);
    if (I.Operation == Op::Opaque || I.IsVariableTime ||
        (I.addressRegs() & ~setOf(RSP)) ||
        (I.isIndirect() && !ReadsGOT && !(Fixed & setOf(I.A))))
      return std::nullopt;
    Fixed &= ~I.Writes;
    if (I.Operation == Op::Move ? I.A == Imm || ReadsGOT
                                : I.Operation == Op::Lea && I.Base == RIP)
      Fixed |= setOf(I.Result);
  }
  return Code;
}

std::vector<uint64_t> wordsOf(const Image &File, uint32_t Type) {
  std::vector<uint64_t> Words;
  for (const Section &S : File.Sections)
    for (uint64_t At = S.Address; S.Type == Type && At + 8 <= S.end(); At += 8)
      Words.push_back(File.read(At, 8).value_or(0));
  return Words;
}

std::vector<uint64_t> listConstructors(const Image &File) {
  std::vector<uint64_t> All = wordsOf(File, ELF::SHT_INIT_ARRAY);
  append_range(All, wordsOf(File, ELF::SHT_FINI_ARRAY));
  return All;
}

static bool hasStartUpName(StringRef Name) {
  return is_contained(
      {"_init", "_fini", "deregister_tm_clones", "register_tm_clones",
       "__do_global_dtors_aux", "frame_dummy", "_dl_relocate_static_pie",
       "__libc_csu_fini", "__do_init", "__do_fini", "atexit", "at_quick_exit",
       "__pthread_atfork", "pthread_atfork", "__stack_chk_fail_local"},
      Name);
}

/// atexit() and its kin come from an archive of glibc's. Each adds the module's
/// handle to its own arguments, and jumps to the library.
static bool registersHandler(const Program &P, const Function &F) {
  std::optional<Listing> Code = listSimple(P, F);
  if (!Code || Code->size() < 2 || Code->size() > 3 ||
      any_of(drop_end(*Code), [](const Instruction &I) {
        return I.Transfer != Control::Next || I.Stores ||
               (I.Writes & setOf(RDI));
      }))
    return false;
  resolveTransfer(P, F, Code->back());
  return is_contained(
      {"__cxa_atexit", "__cxa_at_quick_exit", "__register_atfork"},
      P.calleeName(Code->back()));
}

/// crt1 may have an empty _dl_relocate_static_pie after _start.
static bool isEmpty(const Program &P, const Function &F) {
  std::optional<Listing> Code = listShort(P, F);
  return Code && Code->size() == 1 && Code->front().Transfer == Control::Return;
}

static bool setsFlag(const Instruction &I) {
  return I.Stores && I.Width == 1 && I.Immediate == 1;
}

/// The two functions from \p Destructor on and all that they reach, if these
/// look like GCC's crtbegin: nameless, simple and with no unwind tables, and
/// the destructor sets a flag so that it runs once.
static SmallVector<uint32_t> findCrtbegin(const Program &P,
                                          uint32_t Destructor) {
  SmallSetVector<uint32_t, 4> Members;
  Members.insert_range(ArrayRef({Destructor, Destructor + 1}));
  uint64_t End = P.Functions[Destructor + 1].Extent.Start;
  bool SetsFlag = false;
  for (size_t N = 0; N != Members.size(); ++N) {
    const Function &F = P.Functions[Members[N]];
    std::optional<Listing> Code = listSimple(P, F);
    if (!Code || !F.Name.empty() || F.IsDeclared ||
        End - F.Extent.Start > LargestStartUp)
      return {};
    for (const Instruction &I : *Code) {
      SetsFlag |= N == 0 && setsFlag(I);
      if (!I.isDirect())
        continue;
      uint32_t To = P.functionAround(I.target());
      if (To != NoIndex && P.Functions[To].Purpose != Role::Stub)
        Members.insert(To);
    }
  }
  return SetsFlag ? SmallVector<uint32_t>(Members.getArrayRef())
                  : SmallVector<uint32_t>();
}

/// compiler-rt's crtbegin has a constructor and then a destructor. Each sets a
/// flag so that it runs once, and only tells the libraries of the module.
static bool announcesModule(const Program &P, const Function &F) {
  std::optional<Listing> Code = listSimple(P, F);
  return Code && F.Name.empty() && any_of(*Code, setsFlag) &&
         all_of(*Code, [&](Instruction I) {
           resolveTransfer(P, F, I);
           return I.isCall() || I.isTailCall() || I.isIndirect()
                      ? is_contained({"__register_frame_info", "__cxa_finalize",
                                      "__deregister_frame_info"},
                                     P.calleeName(I))
                      : !I.Stores || setsFlag(I);
         });
}

static void findNamelessCrtbegin(Program &P) {
  std::vector<uint64_t> Constructors = wordsOf(P.File, ELF::SHT_INIT_ARRAY);
  sort(Constructors);
  auto IsConstructor = [&](uint32_t N) {
    return N < P.Functions.size() &&
           binary_search(Constructors, P.Functions[N].Extent.Start);
  };
  for (uint64_t Address : wordsOf(P.File, ELF::SHT_FINI_ARRAY)) {
    uint32_t N = P.functionAt(Address);
    if (N == NoIndex)
      continue;
    SmallVector<uint32_t> Members;
    if (IsConstructor(N - 1) && announcesModule(P, P.Functions[N - 1]) &&
        announcesModule(P, P.Functions[N]))
      Members = {N - 1, N};
    else if (IsConstructor(N + 1))
      Members = findCrtbegin(P, N);
    for (uint32_t Member : Members)
      P.Functions[Member].From = Origin::StartUp;
    if (!Members.empty())
      return;
  }
}

void findStartUpCode(Program &P) {
  bool HasLibraryEntry = is_contained(P.File.Imports, "__libc_start_main") ||
                         any_of(P.File.Symbols, [](const Symbol &S) {
                           return S.Name == "__libc_start_main";
                         });
  bool FollowsEntry = false;
  for (Function &F : P.Functions) {
    StringRef In = P.File.sectionAt(F.Extent.Start)->Name;
    bool IsEntry = F.Extent.Start == P.File.Entry && HasLibraryEntry;
    bool IsStartUp = false;
    if (hasStartUpName(F.Name) || In == ".init" || In == ".fini" || IsEntry)
      IsStartUp = listSimple(P, F).has_value();
    else if (F.Name == "__libc_csu_init") // It loops over the constructors.
      IsStartUp = listShort(P, F).has_value();
    else if (F.Name.empty() && F.Purpose == Role::Ordinary)
      IsStartUp = (FollowsEntry && isEmpty(P, F)) || registersHandler(P, F);
    if (IsStartUp)
      F.From = Origin::StartUp;
    FollowsEntry = IsEntry;
  }
  findNamelessCrtbegin(P);
}

/// Whether it is harmless to call \p F at any time: it reads only the GOT, and
/// no register of its caller's. Only crti's _init may branch, to a profiler.
static bool takesNoInput(const Program &P, const Function &F) {
  std::optional<Listing> Code = listSimple(P, F);
  const Section &In = *P.File.sectionAt(F.Extent.Start);
  bool MayBranch = In.Name == ".init" && In.Address == F.Extent.Start;
  RegSet Own = setOf(RSP);
  return Code && all_of(*Code, [&](const Instruction &I) {
           bool Fits =
               (MayBranch ||
                !(I.isIndirect() || I.Transfer == Control::Branch)) &&
               (I.Operation == Op::Push || !(I.Reads & ~Own)) && !I.Stores &&
               (!I.Loads || (I.Base == RIP && P.File.isInGOT(I.Displacement)));
           Own |= I.Writes;
           return Fits;
         });
}

/// Visits each address that the code of \p F enters or takes.
static void forEachMention(const Program &P, uint32_t F,
                           function_ref<void(uint64_t)> Visit) {
  for (const Instruction &I : P.bodyOf(F).Code) {
    if (P.File.mayHaveAddressAsImmediate(I))
      Visit(I.Immediate);
    if (P.File.mayHaveAddressAsDisplacement(I))
      Visit(I.Displacement);
  }
}

void confirmStartUpCode(Program &P) {
  std::map<uint64_t, uint32_t> Claimed;
  for (auto [N, F] : enumerate(P.Functions))
    if (F.From == Origin::StartUp && F.Extent.Start != P.File.Entry &&
        !takesNoInput(P, F) && !registersHandler(P, F))
      Claimed[F.Extent.Start] = N;
  if (Claimed.empty())
    return;
  Search<uint32_t> Others;
  for (auto [N, F] : enumerate(P.Functions))
    if (F.From != Origin::StartUp)
      Others.add(N);
  auto Reject = [&](uint64_t Address) {
    if (auto Found = Claimed.extract(Address)) {
      P.Functions[Found.mapped()].From = Origin::User;
      Others.add(Found.mapped());
    }
  };
  // Before glibc 2.34, _start hands __libc_csu_init to the library. That
  // function may be exported and still be start-up code.
  std::set<uint64_t> FromEntry;
  if (uint32_t Entry = P.functionAt(P.File.Entry); Entry != NoIndex)
    forEachMention(P, Entry, [&](uint64_t To) {
      FromEntry.insert(P.File.isInGOT(To) ? P.File.read(To, 8).value_or(0)
                                          : To);
    });
  for (const Function &F : P.Functions)
    if (F.Name == "__libc_csu_init" ? !FromEntry.count(F.Extent.Start)
                                    : F.IsExported)
      Reject(F.Extent.Start);
  P.File.forEachPointer([&](uint64_t Place, uint64_t Value) {
    const Section *S = Claimed.count(Value) ? P.File.sectionAt(Place) : nullptr;
    if (S && S->Type == ELF::SHT_PROGBITS && !P.File.isInGOT(Place))
      Reject(Value);
  });
  Others.run([&](uint32_t N) {
    forEachMention(P, N, Reject);
    return true;
  });
}

} // namespace fenceline::audit
