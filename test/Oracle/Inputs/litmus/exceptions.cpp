// Landing pads and virtual calls.
// FLAGS: -fno-rtti
#include "litmus.h"

namespace {

struct RevealOnExit {
  const uint8_t *P;
  ~RevealOnExit() { TRANSMIT(*P); }
};

struct Shape {
  virtual void draw(const uint8_t *Data) const = 0;
};

struct Bitmap : Shape {
  void draw(const uint8_t *Data) const override { TRANSMIT(*Data); }
};

struct Handle : Shape {
  void draw(const uint8_t *Data) const override { Result = uintptr_t(Data); }
};

constexpr Bitmap TheBitmap;
constexpr Handle TheHandle;
const Shape *const Shapes[] = {&TheBitmap, &TheHandle};

} // namespace

extern "C" {

// LITMUS memory-secret: pad_loads(1); pad_loads(FAR)
void pad_loads(size_t I) {
  try {
    if (I < Size)
      plain_throw();
  } catch (...) {
    TRANSMIT(Bytes[I]);
  }
}

// LITMUS memory-secret: pad_reveals(1); pad_reveals(FAR)
void pad_reveals(size_t I) {
  uint8_t Value = 0;
  try {
    if (I < Size) {
      Value = Bytes[I];
      plain_throw();
    }
  } catch (...) {
    TRANSMIT(Value);
  }
}

// A cleanup runs before any call that could refresh the state.
// LITMUS memory-secret: pad_cleanup(1); pad_cleanup(FAR)
void pad_cleanup(size_t I) {
  try {
    if (I < Size) {
      RevealOnExit Guard{Bytes + I};
      plain_throw();
    }
  } catch (...) {
  }
}

// The edge on which nothing is thrown.
// LITMUS memory-secret: pad_not_taken(1); pad_not_taken(FAR)
void pad_not_taken(size_t I) {
  try {
    if (I < Size) {
      plain_nothing();
      TRANSMIT(Bytes[I]);
    }
  } catch (...) {
    Result = 1;
  }
}

// The unwinder's last jump is predicted to the other pad.
// LITMUS wrong-callee: pad_wrong_one(Bytes, 1); pad_wrong_one(HIDDEN, 0)
void pad_wrong_one(const uint8_t *P, int IsPublic) {
  try {
    plain_throw_if(!IsPublic);
    RevealOnExit Guard{P};
    plain_throw();
  } catch (...) {
  }
}

// LITMUS wrong-callee: callee_virtual(0, Bytes); callee_virtual(1, HIDDEN)
void callee_virtual(size_t Which, const uint8_t *Data) {
  const Shape *Object = Shapes[Which];
  OPAQUE(Object);
  Object->draw(Data);
  CLOBBER();
}
}
