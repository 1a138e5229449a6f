// Chooses the text of each "fix:" line.

#include "Audit/Report/Advice.h"
#include "Audit/Checks/Leaks.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace fenceline::audit {

/// Plain code seems to need %r10 too, if only some of its paths change it. So
/// this asks for a use: the first thing done to it is a test, a mask or a copy,
/// or an edge poisons it.
static bool usesStateFromCaller(const Body &F) {
  if (!(F.LiveIn & setOf(R10)) || F.Blocks.empty())
    return false;
  for (const Instruction &I : F.codeOf(F.Blocks[0])) {
    if ((I.Reads & setOf(R10)) &&
        is_contained({Op::And, Op::Or, Op::Move}, I.Operation))
      return true;
    if (I.isCall() || (I.Writes & setOf(R10)))
      break;
  }
  return any_of(F.Code, [](const Instruction &I) {
    return I.Operation == Op::MoveIf && setOf(I.A, I.B) == SpareRegs &&
           I.Result == R10;
  });
}

bool showsMitigation(const Body &F, const Requirement &Against) {
  auto Has = [&F](auto Test) { return any_of(F.Code, Test); };
  switch (Against.What) {
  case Property::SLHLoads:
  case Property::SLHStrong:
    // An internal function has the state in %r10, and a kernel's moves %rsp.
    return showsHardening(F) || usesStateFromCaller(F) ||
           Has([](const Instruction &I) {
             return I.Operation == Op::MoveIf && I.Result == RSP;
           });
  case Property::Randpoline:
  case Property::Retpoline:
    return Has(
        [](const Instruction &I) { return I.Through > Protection::Fence; });
  case Property::DepthStuff:
  case Property::DepthConfuse:
    return Has(
        [](const Instruction &I) { return I.UsesCounter || I.ChoosesReturn; });
  default:
    return Has([](const Instruction &I) { return I.Operation == Op::Fence; });
  }
}

/// NASM and YASM have a syntax of their own, and their files are named so.
static bool isForeignAssembly(const Provenance &Made) {
  StringRef Object = StringRef(Made.Object).rtrim(')');
  Object.consume_back(".o");
  return any_of(std::array{Object, StringRef(Made.Source)}, [](StringRef Name) {
    return is_contained({".asm", ".nasm", ".yasm"}, sys::path::extension(Name));
  });
}

static std::string adviseOnAssembly(const Provenance &Made) {
  StringRef Object = StringRef(Made.Object).rtrim(')');
  Object = Object.substr(Object.find_last_of("/(") + 1);
  return "Fenceline cannot harden what NASM or YASM assembles: have the "
         "project use its C code instead, or review the file and put " +
         (Object.empty() ? "'fun:NAME' for each function"
                         : "'obj:" + Object.str() + "'") +
         " in an ignore list";
}

std::string adviseOn(Rule Broken, const Requirement &Against, Origin From,
                     const Provenance &Made, bool ShowsMitigation) {
  if (Broken == Rule::VaultStatic || Broken == Rule::VaultImport)
    return describe(Broken).Fix.str();
  if (From == Origin::Linker)
    return "compile and link with fenceline-cc, so that no call uses the PLT";
  if (From == Origin::Compiler)
    return "link with --fenceline-sysroot, which has a hardened copy of this "
           "helper, or avoid the operation";
  if (From == Origin::StartUp)
    return "link with --fenceline-sysroot, or leave out --strict";
  if (!ShowsMitigation && isForeignAssembly(Made))
    return adviseOnAssembly(Made);
  if (StringRef Fix = describe(Broken).Fix; !Fix.empty())
    return Fix.str();
  std::string Name = Against.name().str();
  if (ShowsMitigation)
    return "this is hardened, but not as " + Name +
           " requires: compare the level, the options and the release that it "
           "was built with";
  return "this shows no sign of " + Name +
         ": if it is exempt on purpose, name it in an ignore list; if not, its "
         "file needs --fenceline=" +
         (Against.What == Property::LVI ? "seses=lvi" : Name);
}

} // namespace fenceline::audit
