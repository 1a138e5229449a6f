// The check, the load and the leak lie in different functions.
#include "litmus.h"

struct Record {
  uint64_t Fields[40];
};

NOINLINE void reveal(uint8_t Value) { TRANSMIT(Value); }
NOINLINE void revealAt(size_t I) { TRANSMIT(Bytes[I]); }
NOINLINE uint8_t fetch(size_t I) { return Bytes[I]; }
NOINLINE void idle(void) { CLOBBER(); }
NOINLINE static void revealAtInternal(size_t I) { TRANSMIT(Bytes[I]); }

NOINLINE size_t checkedIndex(size_t I) {
  if (I < Size) {
    OPAQUE(I);
    return I;
  }
  return 0;
}

// LITMUS memory-secret: call_sink(1); call_sink(FAR)
void call_sink(size_t I) {
  if (I < Size)
    reveal(Bytes[I]);
  CLOBBER();
}

// LITMUS memory-secret: call_load(1); call_load(FAR)
void call_load(size_t I) {
  if (I < Size)
    TRANSMIT(fetch(I));
}

// LITMUS memory-secret: call_internal(1); call_internal(FAR)
void call_internal(size_t I) {
  if (I < Size)
    revealAtInternal(I);
  CLOBBER();
}

// At -Os this is a conditional jump to the callee.
// LITMUS memory-secret: call_tail(1); call_tail(FAR)
void call_tail(size_t I) {
  if (I < Size)
    revealAt(I);
}

// LITMUS memory-secret: call_must_tail(1); call_must_tail(FAR)
void call_must_tail(size_t I) {
  if (I < Size) __attribute__
    ((musttail)) return revealAt(I);
}

// LITMUS memory-secret: call_indirect(1, revealAt);
//   call_indirect(FAR, revealAt)
void call_indirect(size_t I, void (*Callee)(size_t)) {
  if (I < Size)
    Callee(I);
}

// LITMUS memory-secret: call_check_in_callee(1); call_check_in_callee(FAR)
void call_check_in_callee(size_t I) { TRANSMIT(Bytes[checkedIndex(I)]); }

// LITMUS memory-secret: call_between(1); call_between(FAR)
void call_between(size_t I) {
  if (I < Size) {
    idle();
    TRANSMIT(Bytes[I]);
  }
}

// LITMUS memory-secret: call_plain_between(1); call_plain_between(FAR)
void call_plain_between(size_t I) {
  if (I < Size) {
    plain_nothing();
    TRANSMIT(Bytes[I]);
  }
}

// The state is reloaded through a stack pointer that it has poisoned, while the
// index stays in a register.
// LITMUS memory-secret: call_then_spill(1); call_then_spill(FAR)
void call_then_spill(size_t I) {
  if (I < Size) {
    idle();
    register size_t Kept __asm__("rbx") = I;
    __asm__ volatile("" : "+r"(Kept) : : OTHER_REGISTERS);
    TRANSMIT(Bytes[Kept]);
  }
}

// LITMUS memory-secret: call_recursive(1, 1); call_recursive(FAR, 0)
NOINLINE void call_recursive(size_t I, int Depth) {
  if (Depth) {
    call_recursive(I, Depth - 1);
    TRANSMIT(Bytes[I]);
  }
}

// These callees restore the stack pointer from the frame pointer.
NOINLINE size_t checkedWithAlloca(size_t I, size_t Length) {
  void *Scratch = __builtin_alloca(Length);
  OPAQUE(Scratch);
  if (I < Size) {
    OPAQUE(I);
    return I;
  }
  return 0;
}

NOINLINE size_t checkedRealigned(size_t I) {
  _Alignas(64) volatile uint8_t Scratch = 0;
  if (I < Size) {
    OPAQUE(I);
    return I;
  }
  return Scratch;
}

NOINLINE void tailCallRealigned(size_t I) {
  _Alignas(64) volatile uint8_t Scratch = 0;
  if (I + Scratch < Size) __attribute__
    ((musttail)) return revealAt(I);
}

// LITMUS memory-secret: frame_alloca(1); frame_alloca(FAR)
void frame_alloca(size_t I) { TRANSMIT(Bytes[checkedWithAlloca(I, Size)]); }

// LITMUS memory-secret: frame_realigned(1); frame_realigned(FAR)
void frame_realigned(size_t I) { TRANSMIT(Bytes[checkedRealigned(I)]); }

// LITMUS memory-secret: frame_realigned_tail(1); frame_realigned_tail(FAR)
void frame_realigned_tail(size_t I) { tailCallRealigned(I); }

// The end of the array's scope restores a stack pointer saved earlier.
// LITMUS memory-secret: frame_array_scope(1); frame_array_scope(FAR)
void frame_array_scope(size_t I) {
  size_t Checked;
  {
    uint8_t Scratch[Size];
    uint8_t *Escaped = Scratch;
    OPAQUE(Escaped);
    Checked = checkedIndex(I);
  }
  revealAt(Checked);
  CLOBBER();
}

// No branch is wrong: `idle` returns to its other call site.
// LITMUS memory-secret: return_to_other_site(1, 1);
//   return_to_other_site(FAR, 0)
void return_to_other_site(size_t I, size_t Keep) {
  idle();
  I *= Keep;
  OPAQUE(I);
  idle();
  TRANSMIT(Bytes[I]);
}

NOINLINE const uint8_t *identity(const uint8_t *P) {
  OPAQUE(P);
  return P;
}

void readsResult(const uint8_t *P, int Twice) {
  // The branch keeps an all-ones value alive from before the call.
  if (Twice)
    idle();
  TRANSMIT(*identity(P));
  if (Twice)
    idle();
}

// `identity` returns into readsResult with this function's registers.
// LITMUS memory-secret: readsResult(Bytes, 0); return_to_other_function(HIDDEN)
void return_to_other_function(const uint8_t *P) {
  Result = (uintptr_t)identity(P);
}

// The same, with zero in every register that a call preserves.
// LITMUS memory-secret: readsResult(Bytes, 0);
//   return_with_zeroed_registers(HIDDEN)
void return_with_zeroed_registers(const uint8_t *P) {
  register size_t A __asm__("rbx") = 0, B __asm__("r12") = 0,
                    C __asm__("r13") = 0, D __asm__("r14") = 0,
                    E __asm__("r15") = 0;
  __asm__ volatile("" : "+r"(A), "+r"(B), "+r"(C), "+r"(D), "+r"(E));
  Result = (uintptr_t)identity(P);
  __asm__ volatile("" ::"r"(A), "r"(B), "r"(C), "r"(D), "r"(E));
}

// LITMUS memory-secret: plain_pointer_argument(1); plain_pointer_argument(FAR)
void plain_pointer_argument(size_t I) {
  if (I < Size)
    plain_transmit_at(Bytes + I);
}

// LITMUS memory-secret: plain_value_argument(1); plain_value_argument(FAR)
void plain_value_argument(size_t I) {
  if (I < Size)
    plain_transmit(Bytes[I]);
}

// LITMUS memory-secret: plain_stack_argument(1); plain_stack_argument(FAR)
void plain_stack_argument(size_t I) {
  if (I < Size)
    plain_transmit_seventh(0, 0, 0, 0, 0, 0, Bytes + I);
}

// LITMUS memory-secret: plain_indirect(1, plain_transmit_at);
//   plain_indirect(FAR, plain_transmit_at)
void plain_indirect(size_t I, void (*Callee)(const void *)) {
  if (I < Size)
    Callee(Bytes + I);
}

// The compiler's own call to memcpy puts the secret where a load from a
// constant address finds it.
// LITMUS memory-secret: plain_struct_copy(Bytes, 1);
//   plain_struct_copy(HIDDEN, 0)
void plain_struct_copy(const struct Record *From, int Ok) {
  static struct Record Copy;
  if (Ok)
    Copy = *From;
  CLOBBER();
  TRANSMIT(((volatile struct Record *)&Copy)->Fields[0]);
}

NOINLINE void copyIf(struct Record *To, const struct Record *From, int Ok) {
  if (Ok)
    *To = *From;
}

// Here the copy is a tail call.
// LITMUS memory-secret: plain_tail_copy(Bytes, 1); plain_tail_copy(HIDDEN, 0)
void plain_tail_copy(const struct Record *From, int Ok) {
  static struct Record Copy;
  copyIf(&Copy, From, Ok);
  TRANSMIT(((volatile struct Record *)&Copy)->Fields[0]);
}

static uint64_t fetchIfInBounds(size_t I, size_t Fallback) {
  return I < Size ? Bytes[I] : Fallback;
}

// LITMUS memory-secret: plain_caller(1); plain_caller(FAR)
void plain_caller(size_t I) { plain_call(fetchIfInBounds, I, 0); }

// LITMUS memory-secret: setjmp_between(1); setjmp_between(FAR)
void setjmp_between(size_t I) {
  JumpBuffer Buffer;
  if (I < Size && !_setjmp(Buffer))
    TRANSMIT(Bytes[I]);
}

// longjmp brings back a stack pointer and registers from before the branch.
// LITMUS memory-secret: setjmp_second_return(1); setjmp_second_return(FAR)
void setjmp_second_return(size_t I) {
  static JumpBuffer Buffer;
  if (_setjmp(Buffer))
    TRANSMIT(Bytes[I]);
  else if (I < Size)
    _longjmp(Buffer, 1);
}

NOINLINE static void jumpIfInBounds(void **Buffer, size_t I) {
  if (I < Size)
    __builtin_longjmp(Buffer, 1);
}

// LITMUS memory-secret: setjmp_builtin(1); setjmp_builtin(FAR)
void setjmp_builtin(size_t I) {
  static void *Buffer[5];
  if (__builtin_setjmp(Buffer))
    TRANSMIT(Bytes[I]);
  else
    jumpIfInBounds(Buffer, I);
}
