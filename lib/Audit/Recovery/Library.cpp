// Tells the helpers of compilers and our own run-time by their names.
//
// Here and in Functions.cpp, a name only proposes what code is. The code or its
// uses have to confirm it:
// - .plt and its kin: each instruction is one that a jump through the GOT
//   needs.
// - f.cold, f.eh, f.__part.N: it is not called or exported. If its address is
//   taken other than for a jump in f, it is checked as an entry too.
// - Our run-time's prefix: the symbol is hidden and in a COMDAT group.
// - __mcount_loc, __patchable_function_entries: each word points to a no-op or
//   a call.
//
// A function's symbol makes its section code, whatever the flags say, if it may
// be mapped executable.

#include "Audit/Recovery/Library.h"
#include "Audit/Recovery/StartUp.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace fenceline::audit {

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
  // The prefix stands for std::__throw_length_error and its kin.
  return is_contained(Names, Import) ||
         (Import.consume_front("_ZSt") &&
          Import.drop_while(isDigit).starts_with("__throw_"));
}

/// libgcc and compiler-rt end a name with a machine mode, as in __udivti3.
static bool hasHelperName(StringRef Name) {
  Name = Name.rtrim("234");
  return Name.starts_with("__") &&
         any_of(ArrayRef<StringRef>{"si", "di", "ti", "hf", "bf", "sf", "df",
                                    "xf", "tf", "sc", "dc", "xc", "tc"},
                [Name](StringRef Mode) { return Name.ends_with(Mode); });
}

void findOrigins(Program &P) {
  for (Function &F : P.Functions) {
    if (F.Purpose == Role::Stub)
      F.From = Origin::Linker;
    else if (StringRef(F.Name).starts_with("__fenceline_"))
      F.From = Origin::Fenceline;
    else if (hasHelperName(F.Name))
      F.From = Origin::Compiler;
    // Every copy of our run-time or of a thunk is the same code.
    F.IsReplaceable &= F.Purpose == Role::Ordinary &&
                       !(F.From == Origin::Fenceline && F.IsLinkedOnce);
  }
  if (P.File.Kind != ImageKind::Object)
    findStartUpCode(P);
}

} // namespace fenceline::audit
