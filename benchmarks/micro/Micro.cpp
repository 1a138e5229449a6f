// Micro-benchmarks of the code shapes that the mitigations tax.
//
// Each kernel returns a checksum, which becomes the benchmark's label so that
// benchmarks/run can compare it with the plain build's. Branch patterns are
// short enough to be predicted: otherwise mispredictions would hide the cost.

#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace {

constexpr unsigned Steps = 1024;

/// Hides a value from the optimiser, at no cost at run time.
template <typename T> T opaque(T Value) {
  asm volatile("" : "+r"(Value));
  return Value;
}

template <typename Kernel> void measure(benchmark::State &State, Kernel Run) {
  uint64_t Checksum = 0;
  for (auto _ : State)
    Checksum = opaque(Run());
  State.SetLabel(std::to_string(Checksum));
}

/// The Spectre v1 shape: a checked load whose value picks another address.
[[gnu::noinline]] uint64_t sumChecked(const uint32_t *Indices,
                                      const uint8_t *Data, uint32_t Size,
                                      const uint32_t *Table) {
  uint64_t Sum = 0;
  for (unsigned I = 0; I < Steps; ++I)
    if (Indices[I] < Size)
      Sum += Table[Data[Indices[I]]];
  return Sum;
}

void boundsCheckedLoads(benchmark::State &State) {
  std::array<uint32_t, Steps> Indices, Table;
  std::array<uint8_t, Steps> Data;
  for (unsigned I = 0; I < Steps; ++I) {
    Indices[I] = I * 37 % Steps;
    Data[I] = I * 11;
    Table[I] = I * I;
  }
  measure(State, [&] {
    return sumChecked(opaque(Indices.data()), opaque(Data.data()),
                      opaque(Steps), opaque(Table.data()));
  });
}
BENCHMARK(boundsCheckedLoads);

template <unsigned N> uint64_t step(uint64_t Value) { return Value * 3 + N; }

void indirectCalls(benchmark::State &State) {
  using Function = uint64_t (*)(uint64_t);
  static const Function Targets[] = {step<1>, step<2>, step<3>, step<4>};
  measure(State, [] {
    const Function *Table = opaque(&Targets[0]);
    uint64_t Value = 0;
    for (unsigned I = 0; I < Steps; ++I)
      Value = Table[I % std::size(Targets)](Value);
    return Value;
  });
}
BENCHMARK(indirectCalls);

struct Stepper {
  virtual ~Stepper() = default;
  virtual uint64_t apply(uint64_t Value) const = 0;
};

template <unsigned N> struct StepBy final : Stepper {
  uint64_t apply(uint64_t Value) const override { return step<N>(Value); }
};

void virtualCalls(benchmark::State &State) {
  const std::array<std::unique_ptr<Stepper>, 4> Objects = {
      std::make_unique<StepBy<1>>(), std::make_unique<StepBy<2>>(),
      std::make_unique<StepBy<3>>(), std::make_unique<StepBy<4>>()};
  measure(State, [&] {
    const auto *Table = opaque(Objects.data());
    uint64_t Value = 0;
    for (unsigned I = 0; I < Steps; ++I)
      Value = Table[I % Objects.size()]->apply(Value);
    return Value;
  });
}
BENCHMARK(virtualCalls);

enum class Opcode : uint8_t { Add, Xor, Multiply, Shift, Load, Store, Loop };

struct Instruction {
  Opcode Op;
  uint8_t Operand;
};

[[gnu::noinline]] uint64_t interpret(const Instruction *Program,
                                     unsigned Laps) {
  uint64_t Accumulator = 1, Slots[4] = {};
  for (const Instruction *Next = Program;;) {
    const auto [Op, Operand] = *Next++;
    switch (Op) {
    case Opcode::Add:
      Accumulator += Operand;
      break;
    case Opcode::Xor:
      Accumulator ^= Slots[Operand];
      break;
    case Opcode::Multiply:
      Accumulator *= Operand;
      break;
    case Opcode::Shift:
      Accumulator >>= Operand;
      break;
    case Opcode::Load:
      Accumulator = Slots[Operand];
      break;
    case Opcode::Store:
      Slots[Operand] = Accumulator;
      break;
    case Opcode::Loop:
      if (--Laps == 0)
        return Accumulator;
      Next = Program;
      break;
    }
  }
}

void interpreterSwitch(benchmark::State &State) {
  static const Instruction Program[] = {
      {Opcode::Load, 1},  {Opcode::Add, 7},   {Opcode::Multiply, 33},
      {Opcode::Store, 0}, {Opcode::Shift, 5}, {Opcode::Xor, 0},
      {Opcode::Store, 1}, {Opcode::Loop, 0}};
  measure(State, [] {
    return interpret(opaque(&Program[0]), opaque(Steps / std::size(Program)));
  });
}
BENCHMARK(interpreterSwitch);

/// Deeper than a 16-entry return stack, so that call-depth tracking must stuff.
/// The work after each call keeps it from becoming a tail call.
template <unsigned Depth> [[gnu::noinline]] uint64_t descend(uint64_t Value) {
  if constexpr (Depth == 1)
    return opaque(Value);
  else
    return descend<Depth - 1>(Value + 1) ^ Depth;
}

void callChain30(benchmark::State &State) {
  measure(State, [] { return descend<30>(opaque(uint64_t{1})); });
}
BENCHMARK(callChain30);

} // namespace

BENCHMARK_MAIN();
