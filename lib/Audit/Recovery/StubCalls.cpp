// Collects the direct transfers into stubs, apart from the start-up files'.

#include "Audit/Recovery/StubCalls.h"

using namespace llvm;

namespace fenceline::audit {

StubCalls findStubCalls(const Program &P) {
  StubCalls Calls;
  std::vector<StubCall> All;
  for (auto [Caller, F] : enumerate(P.Functions)) {
    if (F.Purpose == Role::Stub || F.From == Origin::StartUp)
      continue;
    for (const Instruction &I : P.bodyOf(Caller).Code)
      if (uint32_t N = I.isDirect() ? P.functionAround(I.target()) : NoIndex;
          N != NoIndex && P.Functions[N].Purpose == Role::Stub)
        Calls[N].push_back(
            All.emplace_back(StubCall{uint32_t(Caller), I.Address}));
  }
  auto IsNamedStub = [](const Function &F) {
    return F.Purpose == Role::Stub && StringRef(F.Name).ends_with("@plt");
  };
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose == Role::Stub &&
        (F.IsExported || binary_search(P.Referenced, F.Extent.Start)) &&
        (IsNamedStub(F) || Calls.contains(N))) {
      Calls.erase(N);
      All.clear();
    }
  for (auto [N, F] : enumerate(P.Functions))
    if (F.Purpose == Role::Stub && !IsNamedStub(F) && !Calls.contains(N))
      Calls[N] = All;
  return Calls;
}

} // namespace fenceline::audit
