// A set of whole registers, small enough to keep one for each instruction.

#ifndef FENCELINE_X86_REGISTERSET_H
#define FENCELINE_X86_REGISTERSET_H

#include "llvm/ADT/bit.h"
#include <cstdint>

namespace fenceline {

/// Covers the general registers, the first 16 vector registers and the flags.
/// %al and %rax are the same member, and so are %xmm0 and %ymm0.
class RegisterSet {
public:
  static constexpr unsigned GeneralCount = 32;
  static constexpr unsigned VectorCount = 16;
  /// Members are numbered from 0 to below this, general registers first.
  static constexpr unsigned Size = GeneralCount + VectorCount + 2;

  constexpr RegisterSet() = default;

  static constexpr RegisterSet general(unsigned Number) {
    return RegisterSet(uint64_t(1) << Number);
  }
  static constexpr RegisterSet vector(unsigned Number) {
    return general(GeneralCount + Number);
  }
  static constexpr RegisterSet flags() { return vector(VectorCount); }
  /// One member for all other registers that hold data.
  static constexpr RegisterSet untracked() { return vector(VectorCount + 1); }
  static constexpr RegisterSet all() {
    return RegisterSet((uint64_t(1) << Size) - 1);
  }
  static constexpr RegisterSet allGeneral() {
    return RegisterSet((uint64_t(1) << GeneralCount) - 1);
  }

  constexpr explicit operator bool() const { return Bits != 0; }
  constexpr bool contains(RegisterSet O) const { return !(O - *this); }
  constexpr bool operator==(RegisterSet O) const { return Bits == O.Bits; }
  constexpr bool operator!=(RegisterSet O) const { return Bits != O.Bits; }
  constexpr RegisterSet operator|(RegisterSet O) const {
    return RegisterSet(Bits | O.Bits);
  }
  constexpr RegisterSet operator&(RegisterSet O) const {
    return RegisterSet(Bits & O.Bits);
  }
  constexpr RegisterSet operator-(RegisterSet O) const {
    return RegisterSet(Bits & ~O.Bits);
  }
  RegisterSet &operator|=(RegisterSet O) { return *this = *this | O; }
  RegisterSet &operator-=(RegisterSet O) { return *this = *this - O; }
  RegisterSet &operator&=(RegisterSet O) { return *this = *this & O; }

  /// Goes through the members' numbers.
  struct Iterator {
    uint64_t Rest;
    unsigned operator*() const { return llvm::countr_zero(Rest); }
    void operator++() { Rest &= Rest - 1; }
    bool operator!=(Iterator O) const { return Rest != O.Rest; }
  };
  Iterator begin() const { return {Bits}; }
  Iterator end() const { return {0}; }

private:
  constexpr explicit RegisterSet(uint64_t Bits) : Bits(Bits) {}

  uint64_t Bits = 0;
};

} // namespace fenceline

#endif
