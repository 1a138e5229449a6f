#include "Audit/Code/Library.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace fenceline::audit {

/// No function of the start-up files is larger.
static constexpr uint64_t LargestStartUp = 256;

bool neverReturns(StringRef Import) {
  static constexpr StringLiteral Names[] = {
      "abort",           "exit",
      "_exit",           "_Exit",
      "longjmp",         "_longjmp",
      "siglongjmp",      "__longjmp_chk",
      "__assert_fail",   "pthread_exit",
      "__cxa_throw",     "__stack_chk_fail",
      "__cxa_rethrow",   "_Unwind_Resume",
      "_ZSt9terminatev", "__libc_start_main"};
  return is_contained(Names, Import) ||
         (Import.starts_with("_ZSt") && Import.contains("__throw_"));
}

unsigned knownArgumentCount(StringRef Import) {
  return StringSwitch<unsigned>(Import)
      .Cases({"strlen", "strdup", "free", "malloc", "puts", "printf", "atoi"},
             1)
      .Cases({"strcmp", "strcpy", "strcat", "strchr", "strrchr", "strstr",
              "strnlen", "strspn", "strcspn", "strpbrk", "strcoll", "realloc",
              "calloc", "fputs", "fprintf", "sprintf", "stpcpy"},
             2)
      .Cases({"memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr",
              "mempcpy", "strncmp", "strncpy", "strncat", "snprintf", "read",
              "write"},
             3)
      .Cases({"__memcpy_chk", "__memmove_chk", "__memset_chk", "qsort", "fread",
              "fwrite"},
             4)
      .Default(0);
}

static std::vector<uint64_t> wordsOf(const Image &File, StringRef Name) {
  std::vector<uint64_t> Words;
  if (const Section *S = File.sectionNamed(Name))
    for (uint64_t At = S->Address; At + 8 <= S->end(); At += 8)
      Words.push_back(File.read(At, 8).value_or(0));
  return Words;
}

std::vector<uint64_t> listConstructors(const Image &File) {
  std::vector<uint64_t> All = wordsOf(File, ".init_array");
  append_range(All, wordsOf(File, ".fini_array"));
  return All;
}

static bool hasStartUpName(StringRef Name) {
  static constexpr StringLiteral Names[] = {"_init",
                                            "_fini",
                                            "deregister_tm_clones",
                                            "register_tm_clones",
                                            "__do_global_dtors_aux",
                                            "frame_dummy",
                                            "_dl_relocate_static_pie",
                                            "__libc_csu_init",
                                            "__libc_csu_fini",
                                            "__do_init",
                                            "__do_fini",
                                            "atexit",
                                            "at_quick_exit",
                                            "__pthread_atfork",
                                            "pthread_atfork",
                                            "__stack_chk_fail_local"};
  return is_contained(Names, Name);
}

/// libgcc and compiler-rt end a name with a machine mode, as in __udivti3.
static bool hasHelperName(StringRef Name) {
  Name = Name.rtrim("234");
  return Name.starts_with("__") &&
         any_of(ArrayRef<StringRef>{"si", "di", "ti", "hf", "bf", "sf", "df",
                                    "xf", "tf", "sc", "dc", "xc", "tc"},
                [Name](StringRef Mode) { return Name.ends_with(Mode); });
}

/// Without symbols, crtbegin's functions are a short run with no unwind tables
/// that holds both a constructor and a destructor.
static void findNamelessStartUp(Program &P) {
  auto IsCandidate = [&P](uint32_t N) {
    return N < P.Functions.size() && P.Functions[N].Name.empty() &&
           !P.Functions[N].IsDeclared;
  };
  std::vector<uint64_t> Constructors = wordsOf(P.File, ".init_array");
  for (uint64_t Destructor : wordsOf(P.File, ".fini_array")) {
    uint32_t First = P.functionAt(Destructor), Last = First + 1;
    if (!IsCandidate(First) || !IsCandidate(Last) ||
        !is_contained(Constructors, P.Functions[Last].Extent.Start))
      continue;
    auto Fits = [&](uint32_t N) {
      return P.Functions[Last].Extent.End - P.Functions[N].Extent.Start <=
             LargestStartUp;
    };
    while (IsCandidate(First - 1) && Fits(First - 1))
      --First;
    for (uint32_t N = First; N <= Last && Fits(N); ++N)
      P.Functions[N].From = Origin::StartUp;
    return;
  }
}

void findOrigins(Program &P) {
  bool IsLinked = P.File.Kind != ImageKind::Object;
  bool HasLibraryEntry = is_contained(P.File.Imports, "__libc_start_main") ||
                         any_of(P.File.Symbols, [](const Symbol &S) {
                           return S.Name == "__libc_start_main";
                         });
  for (Function &F : P.Functions) {
    StringRef Name = F.Name, In = P.File.sectionAt(F.Extent.Start)->Name;
    bool IsStartUp = hasStartUpName(Name) || In == ".init" || In == ".fini" ||
                     (F.Extent.Start == P.File.Entry && HasLibraryEntry);
    if (F.Purpose == Role::Stub)
      F.From = Origin::Linker;
    else if (IsLinked && IsStartUp &&
             F.Extent.End - F.Extent.Start <= LargestStartUp)
      F.From = Origin::StartUp;
    else if (Name.starts_with("__fenceline_"))
      F.From = Origin::Fenceline;
    else if (hasHelperName(Name))
      F.From = Origin::Compiler;
  }
  if (IsLinked)
    findNamelessStartUp(P);
}

} // namespace fenceline::audit
