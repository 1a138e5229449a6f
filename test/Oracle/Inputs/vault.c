// The key is read from a file, behind a gate. The litmus functions themselves
// are plain. With NO_VAULT, gates are ordinary functions.
#include "litmus.h"

#ifdef NO_VAULT
#define GATE NOINLINE static
static uint8_t Room[64];
static uint8_t *volatile Stored = Room;
#else
#include <fenceline/vault.h>
#define GATE FENCELINE_VAULT static
static uint8_t *volatile Stored;

__attribute__((constructor)) static void setUp(void) {
  Stored = fenceline_vault_alloc(64);
}
#endif

GATE void loadKey(void) {
  long Read = 0;
  __asm__ volatile("syscall"
                   : "+a"(Read)
                   : "D"(0), "S"(Stored), "d"(64)
                   : "rcx", "r11", "memory");
}

// Wrong paths of the plain caller.

// LITMUS memory-secret: vault_heap(16)
void vault_heap(size_t I) {
  loadKey();
  if (I < Size)
    TRANSMIT(Stored[I]);
}

static volatile uint8_t *volatile Slot;

GATE void copyToStack(void) {
  volatile uint8_t Copy[512];
  Copy[0] = *Stored;
  Slot = Copy;
}

// LITMUS memory-secret: vault_stack(16)
void vault_stack(size_t I) {
  loadKey();
  copyToStack();
  if (I < Size)
    TRANSMIT(*Slot);
}

GATE void leaveInRegisters(void) {
  __asm__ volatile("movq %0, %%r9; movq %0, %%xmm9" ::"r"((uint64_t)*Stored)
                   : "r9", "xmm9");
}

#define REVEALS(Name, Register)                                                \
  void Name(size_t I) {                                                        \
    loadKey();                                                                 \
    leaveInRegisters();                                                        \
    uint64_t Left;                                                             \
    __asm__ volatile("movq %%" Register ", %0" : "=r"(Left));                  \
    if (I < Size)                                                              \
      TRANSMIT(Left);                                                          \
  }

// LITMUS memory-secret: vault_general_register(16)
REVEALS(vault_general_register, "r9")

// LITMUS memory-secret: vault_vector_register(16)
REVEALS(vault_vector_register, "xmm9")

// Wrong paths that go into a gate, or begin behind one.

GATE void revealKey(void) { TRANSMIT(*Stored); }

// LITMUS memory-secret: vault_wrong_entry(16)
void vault_wrong_entry(size_t I) {
  loadKey();
  if (I < Size)
    revealKey();
}

GATE void lookUp(size_t I) {
  if (I < Size)
    TRANSMIT(Stored[I]);
}

// LITMUS memory-secret: vault_wrong_load(16)
void vault_wrong_load(size_t I) {
  loadKey();
  lookUp(I);
}

GATE void holdInRegister(size_t I) {
  uint64_t Value = *Stored;
  OPAQUE(Value);
  if (I < Size)
    TRANSMIT(Value);
}

// LITMUS memory-secret: vault_wrong_use(16)
void vault_wrong_use(size_t I) {
  loadKey();
  holdInRegister(I);
}

static void reveal(uint64_t Value) { TRANSMIT(Value); }
static void ignore(uint64_t Value) { OPAQUE(Value); }
static void (*volatile Handlers[])(uint64_t) = {reveal, ignore};

GATE void dispatch(size_t I) {
  Handlers[I](Stored[0] & -I);
  CLOBBER();
}

// LITMUS memory-secret: vault_wrong_callee(0); vault_wrong_callee(1)
void vault_wrong_callee(size_t I) {
  loadKey();
  dispatch(I);
}
