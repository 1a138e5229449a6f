#include "Audit/Code/Program.h"
#include "Audit/Code/Decoder.h"
#include "Audit/Code/DepthIdioms.h"
#include "Audit/Code/StartUp.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace fenceline::audit {

Body Program::bodyOf(uint32_t Function) const {
  Body Unpacked(Functions[Function]);
  Code.get(Function, Unpacked);
  return Unpacked;
}

uint32_t Program::certainCallee(const Instruction &Call) const {
  return Call.Callee != NoIndex && Functions[Call.Callee].IsReplaceable
             ? NoIndex
             : Call.Callee;
}

uint32_t Program::functionAround(uint64_t Address) const {
  auto After = partition_point(Functions, [Address](const Function &F) {
    return F.Extent.Start <= Address;
  });
  if (After == Functions.begin() || !std::prev(After)->Extent.contains(Address))
    return NoIndex;
  return After - Functions.begin() - 1;
}

uint32_t Program::functionAt(uint64_t Entry) const {
  uint32_t N = functionAround(Entry);
  return N != NoIndex && Functions[N].Extent.Start == Entry ? N : NoIndex;
}

std::optional<Instruction> Program::decodeAt(uint64_t Address) const {
  std::optional<Instruction> I = decode(File.codeAt(Address), Address);
  if (!I || I->Transfer != Flow::Jump || !File.Linux.ReturnThunk ||
      I->target() != File.Linux.ReturnThunk)
    return I;
  std::optional<Instruction> Return = decode({0xc3}, Address);
  Return->Size = I->Size;
  return Return;
}

bool Program::takesOwnAddress(uint64_t Address) const {
  std::optional<Instruction> I = decodeAt(Address);
  // An indirect jump may have to land on an endbr64.
  if (I && I->Operation == Op::Nop)
    I = decodeAt(I->end());
  return I && I->Base == RIP && uint64_t(I->Displacement) == Address;
}

/// gold fills a long gap with a jump over one-byte nops.
static bool jumpsOverNops(const Instruction &I, ArrayRef<uint8_t> Bytes) {
  constexpr uint64_t ShortestGap = 16;
  uint64_t Gap = I.target() - I.Address;
  return I.Transfer == Flow::Jump && Gap >= ShortestGap &&
         Gap <= Bytes.size() &&
         all_of(Bytes.take_front(Gap).drop_front(I.Size),
                [](uint8_t B) { return B == 0x90; });
}

uint64_t Program::skipPadding(Range Within) const {
  uint64_t At = Within.Start;
  while (At < Within.End) {
    ArrayRef<uint8_t> Bytes = File.codeAt(At).take_front(Within.End - At);
    size_t Zeros = Bytes.take_while([](uint8_t B) { return B == 0; }).size();
    if (Zeros == Bytes.size())
      break;
    // No function starts with two zero bytes, and linkers fill gaps with them.
    if (Zeros > 1 || Bytes[0] == 0xcc) {
      At += std::max<size_t>(Zeros, 1);
      continue;
    }
    std::optional<Instruction> I = decode(Bytes, At);
    // A lone endbr64 or prefix is the start of real code.
    bool IsFiller = I && I->Operation == Op::Nop && Bytes[0] != 0xf3 &&
                    (I->Size > 1 || Bytes[0] == 0x90);
    if (!IsFiller &&
        !(I && (I->Transfer == Flow::Trap || jumpsOverNops(*I, Bytes))))
      return At;
    At = I->end();
  }
  return Within.End;
}

ArrayRef<uint64_t> Program::referencesInto(Range Within) const {
  size_t First = lower_bound(Referenced, Within.Start) - Referenced.begin();
  size_t End = lower_bound(Referenced, Within.End) - Referenced.begin();
  return ArrayRef(Referenced).slice(First, End - First);
}

StringRef Program::calleeName(const Instruction &Call) const {
  if (Call.Import != NoIndex)
    return File.Imports[Call.Import];
  return Call.Callee == NoIndex ? StringRef() : Functions[Call.Callee].Name;
}

/// A stub that only the start-up files use is theirs.
static void attributeStubs(Program &P) {
  std::vector<bool> IsUsed(P.Functions.size());
  for (auto [Caller, F] : enumerate(P.Functions))
    if (F.Purpose != Role::Stub && F.From != Origin::StartUp)
      for (const Instruction &I : P.bodyOf(Caller).Code)
        if (I.A == Imm && I.Import != NoIndex)
          if (uint32_t N = P.functionAround(I.target()); N != NoIndex)
            IsUsed[N] = true;
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose == Role::Stub &&
        !P.referencesInto({F.Extent.Start, F.Extent.Start + 1}).empty())
      IsUsed[N] = true;
  // The code for lazy binding serves every stub.
  bool IsAnyUsed = false;
  for (auto [N, F] : enumerate(P.Functions))
    IsAnyUsed |= F.Purpose == Role::Stub && IsUsed[N] &&
                 StringRef(F.Name).ends_with("@plt");
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose == Role::Stub && F.Problems.empty() &&
        !(StringRef(F.Name).ends_with("@plt") ? IsUsed[N] : IsAnyUsed))
      F.From = Origin::StartUp;
}

/// Functions leave through such a thunk, and no pointer ever leads to it.
static bool isOurReturnThunk(const Program &P, const Function &F) {
  return F.From == Origin::Fenceline &&
         !binary_search(P.Referenced, F.Extent.Start) &&
         onlyReturns(P, F.Extent.Start);
}

/// Works in batches, so that little code is unpacked at any time.
static void recover(Program &P, ArrayRef<uint32_t> Numbers) {
  constexpr size_t BatchSize = 512;
  for (; !Numbers.empty();
       Numbers = Numbers.drop_front(std::min(BatchSize, Numbers.size()))) {
    std::vector<Body> Batch;
    for (uint32_t N : Numbers.take_front(BatchSize))
      Batch.emplace_back(P.Functions[N]);
    parallelForEach(Batch, [&P](Body &F) { recoverControlFlow(P, F); });
    for (auto [F, N] : zip_first(Batch, Numbers)) {
      for (const Instruction &I : F.Code)
        if (I.Callee != NoIndex)
          F.Callees.push_back(I.Callee);
      sort(F.Callees);
      F.Callees.erase(unique(F.Callees), F.Callees.end());
      P.Code.put(N, F);
      P.Functions[N] = static_cast<const Function &>(F);
    }
  }
}

void recoverFunctions(Program &P) {
  std::vector<uint32_t> Whole, Unclaimed;
  for (auto [N, F] : enumerate(P.Functions))
    if (!is_contained({Role::Hops, Role::Pad, Role::Part}, F.Purpose))
      Whole.push_back(N);
  recover(P, Whole);
  std::vector<bool> IsClaimed(P.Functions.size());
  for (const Function &F : P.Functions)
    for (uint32_t Part : F.Parts)
      IsClaimed[Part] = true;
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose == Role::Part && !IsClaimed[N]) {
      F.Purpose = Role::Ordinary;
      Unclaimed.push_back(N);
    }
  recover(P, Unclaimed);

  for (auto [N, F] : enumerate(P.Functions))
    for (uint32_t Callee : F.Callees)
      P.Functions[Callee].Callers.push_back(N);
  // Something must call it, and we have not seen what.
  for (auto [N, F] : enumerate(P.Functions)) {
    // After ThinLTO, lld keeps spare copies of return thunks, with no names.
    F.IsUnused = !F.IsExposed &&
                 all_of(F.Callers, [N = N](uint32_t C) { return C == N; }) &&
                 !onlyReturns(P, F.Extent.Start);
    F.IsExposed |= F.IsUnused;
    F.IsUnused |= P.File.Linux.Bounds.count(F.Extent.Start) != 0;
    F.IsExposed &= !isOurReturnThunk(P, F);
  }
  findFeatureDetection(P);
  attributeStubs(P);
}

} // namespace fenceline::audit
