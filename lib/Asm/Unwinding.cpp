// Follows the .cfi directives of a text. A signal's handler may unwind from any
// instruction, and then reads registers that no instruction of the text does:
//
//     movq %rsp, %rbp
//     .cfi_def_cfa_register %rbp    # %rbp is in use from here on
//
// An operand that is not understood is taken to name every register.

#include "Asm/Listing.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Dwarf.h"

using namespace llvm;

namespace fenceline::assembly {

namespace {
struct Rules {
  /// What the frame's address is computed from.
  RegisterSet Base = {};
  bool IsExpression = false;
  /// The registers that hold a caller's value, or say where one is saved.
  RegisterSet Holders = {};
};
} // namespace

static RegisterSet byDwarfNumber(const Listing &L, unsigned Number) {
  std::optional<MCRegister> R = L.MC.MRI->getLLVMRegNum(Number, /*isEH=*/true);
  return R ? L.MC.X.setOf(*R) : RegisterSet();
}

static RegisterSet namedBy(const Listing &L, StringRef Operand) {
  Operand = Operand.trim(" \t%");
  if (unsigned Number = 0; to_integer(Operand, Number))
    return byDwarfNumber(L, Number);
  for (unsigned R : RegisterSet::allGeneral())
    if (Operand.equals_insensitive(L.nameOf(L.MC.X.generalRegister(R))))
      return RegisterSet::general(R);
  return RegisterSet::allGeneral();
}

/// An expression reads a register with DW_OP_breg, which an offset follows.
static void followEscape(const Listing &L, ArrayRef<StringRef> Bytes,
                         Rules &Now) {
  RegisterSet Named;
  for (size_t At = 1; At < Bytes.size(); ++At) {
    int Code = 0;
    if (!to_integer(Bytes[At].trim(), Code)) {
      Named = RegisterSet::allGeneral();
    } else if (Code >= dwarf::DW_OP_breg0 && Code <= dwarf::DW_OP_breg15) {
      Named |= byDwarfNumber(L, Code - dwarf::DW_OP_breg0);
      ++At;
    }
  }
  if (int Code = 0; to_integer(Bytes.front().trim(), Code) &&
                    Code == dwarf::DW_CFA_def_cfa_expression)
    Now = {Named, true, Now.Holders};
  else
    Now.Holders |= Named;
}

/// The last of \p Stack holds now, and the others have been remembered.
static void follow(const Listing &L, const Statement &S,
                   std::vector<Rules> &Stack) {
  StringRef Name = S.Directive;
  SmallVector<StringRef> Operands;
  StringRef(S.Text).ltrim().substr(Name.size()).split(Operands, ',');
  Rules Now = Stack.back();
  if (Name == ".cfi_startproc")
    Stack = {{L.MC.X.setOf(L.MC.X.Reg.RSP)}};
  else if (Name == ".cfi_endproc")
    Stack = {Rules()};
  else if (Name == ".cfi_def_cfa" || Name == ".cfi_def_cfa_register")
    Stack.back() = {namedBy(L, Operands.front()), false, Now.Holders};
  else if (Name == ".cfi_register")
    Stack.back().Holders |= namedBy(L, Operands.back());
  else if (Name == ".cfi_escape")
    followEscape(L, Operands, Stack.back());
  else if (Name == ".cfi_remember_state")
    Stack.push_back(Now);
  else if (Name == ".cfi_restore_state" && Stack.size() > 1)
    Stack.pop_back();
}

void followUnwindRules(Listing &L) {
  RegisterSet StackPointer = L.MC.X.setOf(L.MC.X.Reg.RSP);
  std::vector<std::vector<Rules>> BySection(L.Sections.size(), {Rules()});
  for (Statement &S : L.Statements) {
    if (StringRef(S.Directive).starts_with(".cfi_"))
      follow(L, S, BySection[S.Section]);
    const Rules &Now = BySection[S.Section].back();
    S.UnwindsBy = (Now.Base | Now.Holders) - StackPointer;
    S.FrameCountsFromStack = Now.Base == StackPointer && !Now.IsExpression;
  }
}

} // namespace fenceline::assembly
