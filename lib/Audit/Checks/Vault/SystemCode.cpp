// Neither a name nor a place is enough to make a function a library's. A linker
// keeps the members of an archive together, so each library has a stretch of
// code. A function belongs to the library if
//  - the library's code calls it, or is sure to take its address;
//  - it is in a vtable of the library's, and in the C++ library's namespace; or
//  - it lies in that stretch, and has one of the library's reserved names or is
//    in one of its tables.

#include "Audit/Checks/Vault/SystemCode.h"
#include "Audit/Code/Solver.h"
#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace fenceline::audit {

static bool startsWithAny(StringRef Name, ArrayRef<StringRef> Prefixes) {
  return any_of(Prefixes,
                [=](StringRef Each) { return Name.starts_with(Each); });
}

static bool isInCxxNamespace(StringRef Name) {
  return startsWithAny(Name, {"_ZSt", "_ZNS", "_ZNKS", "_ZN9__gnu_cxx",
                              "_ZNK9__gnu_cxx", "_ZN10__cxxabiv1",
                              "_ZNK10__cxxabiv1"});
}

/// A program may bring an allocator of its own, which the libraries then call.
static bool isReplaceable(StringRef Name) {
  return startsWithAny(Name, {"_Znw", "_Zna", "_Zdl", "_Zda"}) ||
         is_contained({"malloc", "calloc", "realloc", "free", "memalign",
                       "aligned_alloc", "posix_memalign"},
                      Name);
}

bool isInGlibcSection(const Program &P, uint64_t Address) {
  return P.File.sectionAt(Address)->Name.starts_with("__libc_");
}

/// From the first symbol that is \p Wanted to the last.
static Range stretchOf(const Program &P,
                       function_ref<bool(const Symbol &)> Wanted) {
  Range Stretch = {UINT64_MAX, 0};
  for (const Symbol &S : P.File.Symbols)
    if (Wanted(S))
      Stretch = {std::min(Stretch.Start, S.Address),
                 std::max(Stretch.End, S.Address + S.Size)};
  return Stretch;
}

namespace {
enum class Evidence : uint8_t { NeedsStretch, Sure };

class Library {
public:
  Library(const Program &P, const Mentions &Mentioned, Range Stretch)
      : Members(P.Functions.size()), P(P), Mentioned(Mentioned),
        Stretch(Stretch) {}

  /// Adds the function or table at \p Address, and all that it uses.
  void add(uint64_t Address, Evidence How);
  void addNamed(Evidence How, function_ref<bool(const Symbol &)> IsReserved);

  /// Adds the callers of the members that no program knows a name of.
  void addCallers(Evidence How, function_ref<bool(StringRef)> IsInternal);

  BitVector Members;

private:
  bool mayHave(uint64_t Start, Evidence How) const;
  void visitFunction(uint32_t N);

  const Program &P;
  const Mentions &Mentioned;
  Range Stretch;
  DenseSet<uint64_t> Seen;
  Search<std::pair<uint64_t, Evidence>> Work;
};
} // namespace

bool Library::mayHave(uint64_t Start, Evidence How) const {
  if (Stretch.Start <= Start && Start < Stretch.End)
    return true;
  return How == Evidence::Sure && Start != P.File.Entry &&
         none_of(Mentioned.namesOf(Start), isReplaceable);
}

void Library::visitFunction(uint32_t N) {
  Body F = P.bodyOf(N);
  // A hardened library is followed and checked like the program.
  if (any_of(F.Code,
             [](const Instruction &I) { return I.Operation == Op::Fence; }))
    return;
  Members.set(N);
  for (uint32_t Part : F.Parts)
    Members.set(Part);
  for (const Instruction &I : F.Code)
    if (I.Import != NoIndex)
      Work.add({Image::addressOfImport(I.Import), Evidence::Sure});
  for (uint32_t Callee : F.Callees)
    Work.add({P.Functions[Callee].Extent.Start, Evidence::Sure});
  for (const Mention &M : Mentioned.in(F))
    Work.add(
        {M.Address, M.IsCertain ? Evidence::Sure : Evidence::NeedsStretch});
}

void Library::add(uint64_t Address, Evidence How) {
  Work.add({Address, How});
  Work.run([this](std::pair<uint64_t, Evidence> Item) {
    auto [Next, Why] = Item;
    if (auto Ifunc = P.File.Resolvers.find(Next);
        Ifunc != P.File.Resolvers.end())
      Next = Ifunc->second;
    if (uint32_t N = P.functionAt(Next); N != NoIndex) {
      if (mayHave(Next, Why) && Seen.insert(Next).second)
        visitFunction(N);
    } else if (std::optional<Range> Table = Mentioned.tableAround(Next);
               Table && !servesSystem(*P.File.sectionAt(Next)) &&
               Seen.insert(Table->Start).second) {
      for (const Word &W : Mentioned.wordsIn(*Table))
        if (W.Place % 8 == 0)
          Work.add(
              {W.Address, any_of(Mentioned.namesOf(W.Address), isInCxxNamespace)
                              ? Evidence::Sure
                              : Evidence::NeedsStretch});
    }
    return true;
  });
}

void Library::addNamed(Evidence How,
                       function_ref<bool(const Symbol &)> IsReserved) {
  for (const Symbol &S : P.File.Symbols)
    if (IsReserved(S))
      add(S.Address, How);
}

void Library::addCallers(Evidence How,
                         function_ref<bool(StringRef)> IsInternal) {
  BitVector Callees = Members;
  for (unsigned N : Callees.set_bits())
    if (auto Names = Mentioned.namesOf(P.Functions[N].Extent.Start);
        !Names.empty() && all_of(Names, IsInternal))
      for (uint32_t Caller : P.Functions[N].Callers)
        add(P.Functions[Caller].Extent.Start, How);
}

/// The linker takes the C library last, and the file that calls main() first.
static BitVector findCLibrary(const Program &P, const Mentions &Mentioned) {
  uint64_t Start = stretchOf(P, [](const Symbol &S) {
                     return S.Name == "__libc_start_main";
                   }).Start;
  if (P.functionAt(Start) == NoIndex || !P.File.Needs.Loader.empty())
    return {};
  Range Text = {Start, P.File.sectionAt(Start)->end()};
  Library Needed(P, Mentioned, Text);
  Needed.add(Start, Evidence::Sure);
  uint64_t End = Start;
  for (unsigned N : Needed.Members.set_bits())
    if (Range Extent = P.Functions[N].Extent; Text.contains(Extent.Start))
      End = Extent.End;
  Library Whole(P, Mentioned, {Start, End});
  Whole.addNamed(Evidence::NeedsStretch, [](const Symbol &S) {
    return S.Name.starts_with("_") && !S.Name.starts_with("_Z");
  });
  Whole.addNamed(Evidence::Sure, [&P](const Symbol &S) {
    return !P.File.codeAt(S.Address).empty() && isInGlibcSection(P, S.Address);
  });
  // Some have no reserved name and no caller in the library, like setlocale()
  // and qsort().
  Whole.addCallers(Evidence::Sure, [](StringRef Name) {
    return startsWithAny(Name, {"_nl_", "_dl_", "_dlerror_", "_int_"}) &&
           Name != "_dl_find_object";
  });
  for (size_t N = 1; N + 1 < P.Functions.size(); ++N)
    if (Whole.Members[N - 1] && Whole.Members[N + 1])
      Whole.add(P.Functions[N].Extent.Start, Evidence::NeedsStretch);
  return Whole.Members;
}

/// A program has functions in namespace std too. Those are weak or local, or
/// have a template's arguments, which follow an I.
static bool isDefinedByCxxLibrary(const Symbol &S) {
  return !S.IsLocal && !S.IsWeak && isInCxxNamespace(S.Name) &&
         !S.Name.contains('I');
}

/// The run-time for exceptions comes first in the C++ library, and the unwinder
/// follows that library. A static C program has the unwinder alone.
static BitVector findCxxLibrary(const Program &P, const Mentions &Mentioned) {
  auto IsLandmark = [](const Symbol &S) {
    return is_contained({"__gxx_personality_v0", "__cxa_begin_catch",
                         "_Unwind_RaiseException", "_Unwind_Find_FDE"},
                        S.Name);
  };
  auto IsSure = [&](const Symbol &S) {
    return IsLandmark(S) || isDefinedByCxxLibrary(S);
  };
  // The library's cold functions may lie before the program's own code.
  Library Whole(P, Mentioned,
                {stretchOf(P, IsLandmark).Start, stretchOf(P, IsSure).End});
  Whole.addNamed(Evidence::Sure, IsSure);
  Whole.addNamed(Evidence::NeedsStretch, [](const Symbol &S) {
    return isInCxxNamespace(S.Name) ||
           (S.Name.starts_with("_") && !S.Name.starts_with("_Z"));
  });
  return Whole.Members;
}

static BitVector findSanitizer(const Program &P, const Mentions &Mentioned) {
  // A program may define a sanitizer's hooks, but nothing in these namespaces.
  auto IsInternal = [](StringRef Name) {
    return startsWithAny(Name, {"_ZN11__sanitizer", "_ZN6__asan", "_ZN6__lsan",
                                "_ZN6__msan", "_ZN6__tsan", "_ZN7__ubsan"});
  };
  Library Whole(P, Mentioned, stretchOf(P, [&](const Symbol &S) {
                  return IsInternal(S.Name);
                }));
  Whole.addNamed(Evidence::NeedsStretch, [&](const Symbol &S) {
    return IsInternal(S.Name) ||
           startsWithAny(S.Name, {"__interceptor_", "___interceptor_",
                                  "__sanitizer_", "__asan_", "__lsan_",
                                  "__msan_", "__tsan_", "__ubsan_"});
  });
  Whole.addCallers(Evidence::Sure, IsInternal);
  return Whole.Members;
}

BitVector findSystemCode(const Program &P, const Mentions &Mentioned) {
  BitVector All(P.Functions.size());
  if (P.File.Kind == ImageKind::Object)
    return All;
  All |= findCLibrary(P, Mentioned);
  All |= findCxxLibrary(P, Mentioned);
  All |= findSanitizer(P, Mentioned);
  return All;
}

} // namespace fenceline::audit
