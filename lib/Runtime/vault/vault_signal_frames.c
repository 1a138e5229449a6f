// Reads and changes the rights to a protection key that a signal's frame holds.
// Linux gives them back to the thread when the handler returns.

#include "life.h"
#include <asm/sigcontext.h>
#include <asm/signal.h>
#include <cpuid.h>

/// In the area that xsave writes.
enum { RightsPart = 9, PartsInUse = 512, AreaAlignment = 64 };

typedef struct {
  uint64_t Flags, Link;
  stack_t Stack;
  struct sigcontext Registers;
} Context;

/// cpuid is slow in a virtual machine.
uint32_t __fenceline_vault_rights_offset;

HELPER uint32_t *rightsIn(const Context *C) {
  unsigned Size = 0, Flags = 0, Unused = 0;
  if (!__fenceline_vault_rights_offset)
    __cpuid_count(0xd, RightsPart, Size, __fenceline_vault_rights_offset, Flags,
                  Unused);
  return (void *)C->Registers.fpstate + __fenceline_vault_rights_offset;
}

HELPER uint64_t *partsIn(const Context *C) {
  return (void *)C->Registers.fpstate + PartsInUse;
}

HELPER uint32_t savedRights(const Context *C) {
  return *partsIn(C) >> RightsPart & 1 ? *rightsIn(C) : 0;
}

bool __fenceline_vault_close_in_frame(void *Frame, uint32_t Bit) {
  uint32_t Old = savedRights(Frame);
  *rightsIn(Frame) = Old | Bit;
  *partsIn(Frame) |= 1 << RightsPart;
  return !(Old & Bit);
}

/// Returns zero if they are equal, or -EFAULT where a load would crash.
HELPER long compareWord(uintptr_t Address, uint32_t Value) {
  return systemCall(__NR_futex, Address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0,
                    Address, Value);
}

/// Returns the next frame above \p From, taking \p Own as its model.
HELPER const Context *findFrame(const Context *Own, uintptr_t From,
                                uintptr_t End) {
  uintptr_t ToArea = (uintptr_t)Own->Registers.fpstate - (uintptr_t)Own;
  for (uintptr_t At = roundUp(From + ToArea, AreaAlignment); At < End;
       At += AreaAlignment) {
    const struct _fpx_sw_bytes *Note = &((struct _fpstate *)At)->sw_reserved;
    long Error = compareWord((uintptr_t)&Note->magic1, FP_XSTATE_MAGIC1);
    if (Error == -EFAULT)
      break;
    const Context *C = (const Context *)(At - ToArea);
    if (!Error && (uintptr_t)C->Registers.fpstate == At &&
        !compareWord(At + Note->xstate_size, FP_XSTATE_MAGIC2))
      return C;
  }
  return NULL;
}

/// Nothing links the frames, so this searches the stack. What it finds may be
/// the remains of a handler that has returned, and so must not be changed.
bool __fenceline_vault_has_open_frame(const void *Frame, uint32_t Bit) {
  enum { DeepestHandler = 1 << 20 };
  const Context *Own = Frame;
  uintptr_t From = Own->Registers.rsp, End = From + DeepestHandler;
  bool HasCrossed = false;
  for (const Context *C; (C = findFrame(Own, From, End));) {
    if (!(savedRights(C) & Bit))
      return true;
    From = (uintptr_t)C + 1;
    // The first handler on the alternate stack may have interrupted another.
    uintptr_t Other = (uintptr_t)Own->Stack.ss_sp, Size = Own->Stack.ss_size;
    if (!HasCrossed && From - Other < Size &&
        C->Registers.rsp - Other >= Size) {
      HasCrossed = true;
      From = C->Registers.rsp;
      End = From + DeepestHandler;
    }
  }
  return false;
}
