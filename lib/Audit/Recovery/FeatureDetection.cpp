// __builtin_cpu_supports() brings in a constructor from libgcc or compiler-rt,
// which counts as start-up code. A stripped file has no name for it, and a
// program may have a constructor that asks the CPU too. So the code must also
// have as little within its reach as theirs: it loads no pointer, calls only
// its own few functions, and names no variables but its two small records.

#include "Audit/Recovery/StartUp.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Endian.h"

using namespace llvm;

namespace fenceline::audit {

/// libgcc 12 has four.
static constexpr size_t MostFunctions = 16;
/// __cpu_model and __cpu_features2, with room for more words of features.
static constexpr size_t MostRecords = 2, LargestRecord = 32;

/// Whether \p F has the instruction cpuid.
static bool asksProcessor(const Program &P, const Body &F) {
  return any_of(F.Code, [&P](const Instruction &I) {
    return toStringRef(P.File.codeAt(I.Address)).starts_with("\x0f\xa2");
  });
}

/// Whether \p F compares with the first letters of Intel's name and of AMD's.
static bool tellsVendors(const Body &F) {
  return all_of(std::array{"Genu", "Auth"}, [&F](const char *Letters) {
    return any_of(F.Code, [Letters](const Instruction &I) {
      return I.Immediate == support::endian::read32le(Letters);
    });
  });
}

/// A word of the GOT only names a variable.
static bool mayLoadPointer(const Image &File, const Instruction &I) {
  bool IsConstant = I.Base == RIP && (File.isInGOT(I.Displacement) ||
                                      (File.isReadOnly(I.Displacement) &&
                                       !File.Pointers.count(I.Displacement)));
  return I.Loads && I.AccessSize >= 8 && (I.Writes & GeneralRegs) &&
         I.Base != RSP && !IsConstant;
}

static bool namesOnlyRecords(const Program &P, ArrayRef<uint32_t> Members) {
  std::set<uint64_t> Variables;
  for (uint32_t N : Members)
    for (const Instruction &I : P.bodyOf(N).Code) {
      if (I.Base != RIP)
        continue;
      uint64_t Named = I.Displacement;
      if (P.File.isInGOT(Named))
        Named = P.File.read(Named, 8).value_or(0);
      if (!P.File.isReadOnly(Named))
        Variables.insert(Named);
    }
  auto Next = Variables.begin();
  for (size_t N = 0; N != MostRecords && Next != Variables.end(); ++N)
    Next = Variables.lower_bound(*Next + LargestRecord);
  return Next == Variables.end();
}

/// Marks \p Constructor and all that it calls, if those only ask the CPU.
static void confirmFeatureDetection(Program &P, uint32_t Constructor) {
  bool AsksProcessor = false;
  SmallSetVector<uint32_t, 8> Members;
  Members.insert(Constructor);
  for (size_t N = 0; N != Members.size(); ++N) {
    Body F = P.bodyOf(Members[N]);
    if (Members.size() > MostFunctions ||
        any_of(F.Code, [&P](const Instruction &I) {
          return I.Import != NoIndex || I.Transfer == Control::IndirectCall ||
                 I.Transfer == Control::IndirectTailCall ||
                 I.Operation == Op::Opaque || mayLoadPointer(P.File, I);
        }))
      return;
    AsksProcessor |= asksProcessor(P, F);
    Members.insert_range(F.Callees);
    Members.insert_range(F.Parts);
  }
  // What it calls must be its own.
  auto IsMember = [&Members](uint32_t N) { return Members.contains(N); };
  if (AsksProcessor && namesOnlyRecords(P, Members.getArrayRef()) &&
      all_of(drop_begin(Members), [&](uint32_t N) {
        const Function &F = P.Functions[N];
        return F.Purpose == Role::Part ||
               (!F.IsExposed && all_of(F.Callers, IsMember));
      }))
    for (uint32_t N : Members)
      P.Functions[N].From = Origin::StartUp;
}

void findFeatureDetection(Program &P) {
  if (P.File.Kind == ImageKind::Object)
    return;
  SetVector<uint32_t> Constructors;
  for (uint64_t Address : wordsOf(P.File, ELF::SHT_INIT_ARRAY))
    if (uint32_t N = P.functionAt(Address); N != NoIndex)
      Constructors.insert(N);
  DenseSet<uint32_t> Named;
  for (const Symbol &S : P.File.Symbols)
    if (uint32_t N = P.functionAt(S.Address); N != NoIndex)
      Named.insert(N);
  // The constructor that asks the CPU has a priority. So it runs before
  // crtbegin's constructor, and ordinary ones run after that.
  size_t Early = find_if(Constructors,
                         [&P](uint32_t N) {
                           return P.Functions[N].From == Origin::StartUp;
                         }) -
                 Constructors.begin();
  for (auto [Rank, N] : enumerate(Constructors))
    if (Named.contains(N) ? P.Functions[N].Name == "__cpu_indicator_init"
                          : Rank < Early && Early != Constructors.size() &&
                                tellsVendors(P.bodyOf(N)))
      confirmFeatureDetection(P, N);
}

} // namespace fenceline::audit
