// Packs a function's instructions and blocks into bytes, and unpacks them.

#include "Audit/Code/CodeStore.h"
#include "Audit/Code/Program.h"

using namespace llvm;

namespace fenceline::audit {

void CodeStore::put(uint32_t Function, const Body &From) {
  PackedNumbers Out;
  pack(Out, {int64_t(From.Code.size()), int64_t(From.Blocks.size()),
             int64_t(From.Orphans.size())});
  uint64_t Address = From.Extent.Start;
  for (const Instruction &I : From.Code) {
    const Form &Shared = I;
    auto [Known, IsNew] = FormNumbers.try_emplace(
        StringRef(reinterpret_cast<const char *>(&Shared), Form::usedBytes()),
        Forms.size());
    if (IsNew)
      Forms.push_back(Shared);
    pack(Out, {Known->second, int64_t(I.Address - Address), I.Immediate,
               I.Displacement, int32_t(I.Callee), int32_t(I.Import)});
    Address = I.Address;
  }
  for (const Block &B : From.Blocks) {
    pack(Out, {B.First, B.End - B.First, int64_t(B.Successors.size())});
    for (Edge E : B.Successors)
      pack(Out, {E.To, int64_t(E.Kind)});
  }
  for (uint32_t Orphan : From.Orphans)
    pack(Out, {Orphan});
  Bodies.resize(std::max<size_t>(Bodies.size(), Function + 1));
  Bodies[Function] = Out; // A copy has no spare capacity.
}

void CodeStore::get(uint32_t Function, Body &Into) const {
  if (Function >= Bodies.size() || Bodies[Function].empty())
    return;
  Unpacker In(Bodies[Function]);
  size_t Count = In.next();
  Into.Code.reserve(Count);
  Into.Blocks.resize(In.next());
  Into.Orphans.resize(In.next());
  uint64_t Address = Into.Extent.Start;
  while (Count--) {
    Instruction &I = Into.Code.emplace_back(Instruction{Forms[In.next()]});
    I.Address = Address += In.next();
    I.Immediate = In.next();
    I.Displacement = In.next();
    I.Callee = In.next();
    I.Import = In.next();
  }
  for (Block &B : Into.Blocks) {
    B.First = In.next();
    B.End = B.First + In.next();
    B.Successors.resize(In.next());
    for (Edge &E : B.Successors) {
      E.To = In.next();
      E.Kind = EdgeKind(In.next());
    }
  }
  for (uint32_t &Orphan : Into.Orphans)
    Orphan = In.next();
}

} // namespace fenceline::audit
