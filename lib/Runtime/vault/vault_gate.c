// The only code that opens or closes the vault. The audit proves its order from
// the binary:
//
//     block signals, fence, open, fence, move to the vault's stack,
//     call,
//     clear the registers, move back, close, fence, restore signals.
//
// Results travel in the caller's frame, so every register can be cleared. %rbx
// points to the Passage throughout. The build adds the fences of SESES, as to
// the rest of the run-time.

#include "internal.h"

const uint64_t __fenceline_vault_all_signals = ~0ULL;

/// Restoring from this gives each register its initial value. xrstor may touch
/// the whole area of the parts that it is asked for.
const struct {
  char Bytes[11 * 1024];
} __attribute__((aligned(64))) __fenceline_vault_blank = {};

enum {
  /// x87, SSE, AVX, AVX-512, AMX and APX. PKRU, which is bit 9, is left out.
  ClearedParts = 0xe00e7,
  /// One word more than the Passage keeps the stack aligned.
  FrameSize = sizeof(Passage) + 8,
};

#define FIELD(Name) [Name] "i"(offsetof(Passage, Name))
#define OPERANDS                                                               \
  FIELD(Task), FIELD(Frame), FIELD(Signals), FIELD(Inner), FIELD(Main),        \
      FIELD(Statics), FIELD(OwnStack), FIELD(KeyBits), FIELD(HasXsave),        \
      FIELD(MXCSR), FIELD(X87Environment), [ClearedParts] "i"(ClearedParts),   \
      [FrameSize] "i"(FrameSize), [Mprotect] "i"(__NR_mprotect),               \
      [Sigprocmask] "i"(__NR_rt_sigprocmask),                                  \
      [ReadWrite] "i"(PROT_READ | PROT_WRITE)

// clang-format off

/// Sets the zero flag if this thread is outside. Leaves its Passage in %rax.
#define FIND_PASSAGE                                                           \
  "callq __fenceline_vault_find_passage\n"                                     \
  "testq %%rax, %%rax\n"

#define JUMP_TO_TASK                                                           \
  "movq %%rdi, %%r11\n"                                                        \
  "movq %%rsi, %%rdi\n"                                                        \
  "jmp __x86_indirect_thunk_r11\n"

// The build turns these three into what the user's call-depth options ask for.
#define COUNT_FRAME "lfence\n\tcallq\t__fenceline_depth_enter\n"
#define FORGET_DEPTH "lfence\n\tmovl\t$0, __fenceline_any_counter(%%rip)\n"
#define RETURN "lfence\n\tjmp\t__fenceline_depth_return\n"

#define CALL_TASK                                                              \
  "movq %c[Task](%%rbx), %%r11\n"                                              \
  "movq %c[Frame](%%rbx), %%rdi\n"                                             \
  "callq __x86_indirect_thunk_r11\n"

#define CALL(Step)                                                             \
  "movq %%rbx, %%rdi\n"                                                        \
  "callq __fenceline_vault_" #Step "\n"

/// Takes the new mask's address in %rsi, and the old one's in %rdx.
#define SET_SIGNALS                                                            \
  "movl %[Sigprocmask], %%eax\n"                                               \
  "movl $2, %%edi\n"                                                           \
  "movl $8, %%r10d\n"                                                          \
  "syscall\n"

#define BLOCK_SIGNALS                                                          \
  "leaq __fenceline_vault_all_signals(%%rip), %%rsi\n"                         \
  SET_SIGNALS                                                                  \
  "testq %%rax, %%rax\n"                                                       \
  "jne 9f\n"

/// Takes the rights in %edx.
#define PROTECT(Pages)                                                         \
  "movq %c[" #Pages "](%%rbx), %%rdi\n"                                        \
  "movq %c[" #Pages "]+8(%%rbx), %%rsi\n"                                      \
  "movl %[Mprotect], %%eax\n"                                                  \
  "syscall\n"                                                                  \
  "testq %%rax, %%rax\n"                                                       \
  "jne 9f\n"

#define PROTECT_UNLESS_EMPTY(Pages)                                            \
  "cmpq $0, %c[" #Pages "]+8(%%rbx)\n"                                         \
  "je 6f\n"                                                                    \
  PROTECT(Pages)                                                               \
  "6:\n"

/// Intel promises that wrpkru is not speculated, and AMD does not: hence the
/// fences on both sides.
#define SWITCH(ChangeKeyBits, SetRights)                                       \
  "movl %c[KeyBits](%%rbx), %%esi\n"                                           \
  "testl %%esi, %%esi\n"                                                       \
  "je 1f\n"                                                                    \
  "xorl %%ecx, %%ecx\n"                                                        \
  "lfence\n"                                                                   \
  "rdpkru\n"                                                                   \
  ChangeKeyBits                                                                \
  "wrpkru\n"                                                                   \
  "jmp 2f\n"                                                                   \
  "1:\n"                                                                       \
  SetRights                                                                    \
  PROTECT(Main)                                                                \
  PROTECT_UNLESS_EMPTY(Statics)                                                \
  PROTECT_UNLESS_EMPTY(OwnStack)                                               \
  "2:\n"                                                                       \
  "lfence\n"

#define GO_IN                                                                  \
  CALL(before_opening)                                                         \
  SWITCH("notl %%esi\n" "andl %%esi, %%eax\n", "movl %[ReadWrite], %%edx\n")   \
  "movq %c[Inner](%%rbx), %%rsp\n"

/// The floating-point modes and exception flags are the caller's to see. The
/// rest of the x87's status tells of its last comparison. Its registers are
/// marked as empty, and it forgets where its last instruction was.
#define CLEAR_REGISTERS                                                        \
  "stmxcsr %c[MXCSR](%%rbx)\n"                                                 \
  "fnstcw %c[X87Environment](%%rbx)\n"                                         \
  "fnstsw %c[X87Environment]+4(%%rbx)\n"                                       \
  "andl $0xff, %c[X87Environment]+4(%%rbx)\n"                                  \
  "movl $0xffff, %c[X87Environment]+8(%%rbx)\n"                                \
  "movq $0, %c[X87Environment]+12(%%rbx)\n"                                    \
  "movq $0, %c[X87Environment]+20(%%rbx)\n"                                    \
  "cmpl $0, %c[HasXsave](%%rbx)\n"                                             \
  "jne 3f\n"                                                                   \
  "fxrstor __fenceline_vault_blank(%%rip)\n"                                   \
  "jmp 4f\n"                                                                   \
  "3:\n"                                                                       \
  "movl %[ClearedParts], %%eax\n"                                              \
  "xorl %%edx, %%edx\n"                                                        \
  "xrstor __fenceline_vault_blank(%%rip)\n"                                    \
  "4:\n"                                                                       \
  "ldmxcsr %c[MXCSR](%%rbx)\n"                                                 \
  "fldenv %c[X87Environment](%%rbx)\n"                                         \
  "xorl %%eax, %%eax\n"                                                        \
  "xorl %%ecx, %%ecx\n"                                                        \
  "xorl %%edx, %%edx\n"                                                        \
  "xorl %%esi, %%esi\n"                                                        \
  "xorl %%edi, %%edi\n"                                                        \
  "xorl %%r8d, %%r8d\n"                                                        \
  "xorl %%r9d, %%r9d\n"                                                        \
  "xorl %%r10d, %%r10d\n"                                                      \
  "xorl %%r11d, %%r11d\n"

#define GO_OUT                                                                 \
  CALL(before_closing)                                                         \
  CLEAR_REGISTERS                                                              \
  "movq %%rbx, %%rsp\n"                                                        \
  SWITCH("orl %%esi, %%eax\n", "xorl %%edx, %%edx\n")                          \
  CALL(after_closing)

#define PUSH(Register)                                                         \
  "pushq %%" #Register "\n"                                                    \
  ".cfi_adjust_cfa_offset 8\n"                                                 \
  ".cfi_rel_offset %%" #Register ", 0\n"
#define POP(Register)                                                          \
  "popq %%" #Register "\n"                                                     \
  ".cfi_adjust_cfa_offset -8\n"                                                \
  ".cfi_restore %%" #Register "\n"

#define SAVE_REGISTERS                                                         \
  PUSH(rbp) PUSH(rbx) PUSH(r12) PUSH(r13) PUSH(r14) PUSH(r15)
#define RESTORE_REGISTERS                                                      \
  POP(r15) POP(r14) POP(r13) POP(r12) POP(rbx) POP(rbp)

/// Drops \p Bytes of frame and returns. A failed system call goes to the label.
#define EPILOGUE(Bytes)                                                        \
  FORGET_DEPTH                                                                 \
  "addq $" Bytes ", %%rsp\n"                                                   \
  ".cfi_def_cfa %%rsp, 56\n"                                                   \
  RESTORE_REGISTERS                                                            \
  RETURN                                                                       \
  ".cfi_restore_state\n"                                                       \
  "9:\n"                                                                       \
  "callq __fenceline_vault_fail\n"                                             \
  "ud2\n"

__attribute__((naked)) void __fenceline_vault_run(void (*Task)(void *),
                                                  void *Frame) {
  __asm__(
      // pc-relative, 4 bytes.
      ".cfi_personality 0x1b, __fenceline_vault_personality\n"
      "lfence\n"
      FIND_PASSAGE
      "je 5f\n"
      JUMP_TO_TASK
      "5:\n"
      COUNT_FRAME
      SAVE_REGISTERS
      "subq $%c[FrameSize], %%rsp\n"
      ".cfi_def_cfa_offset %c[FrameSize]+56\n"
      "movq %%rsp, %%rbx\n"
      ".cfi_def_cfa_register %%rbx\n"
      ".cfi_remember_state\n"
      "movq %%rdi, %c[Task](%%rbx)\n"
      "movq %%rsi, %c[Frame](%%rbx)\n"
      "leaq %c[Signals](%%rbx), %%rdx\n"
      BLOCK_SIGNALS
      CALL(arrive)
      GO_IN
      CALL_TASK
      // Unwinding comes here too, by an indirect jump.
      "endbr64\n"
      GO_OUT
      CALL(depart)
      "leaq %c[Signals](%%rbx), %%rsi\n"
      "xorl %%edx, %%edx\n"
      SET_SIGNALS
      CALL(unwind_on)
      EPILOGUE("%c[FrameSize]")
      :: OPERANDS);
}

/// Leaves the vault for one call. Signals stay blocked. While the vault is
/// closed, an unwinder is shown the gate's caller in place of the frames that
/// it cannot read. The gate has saved the same registers in the same order, so
/// only the frame's address changes.
__attribute__((naked)) void __fenceline_vault_outside(void (*Task)(void *),
                                                      void *Frame) {
  __asm__(
      "lfence\n"
      FIND_PASSAGE
      "jne 5f\n"
      JUMP_TO_TASK
      "5:\n"
      COUNT_FRAME
      SAVE_REGISTERS
      "movq %%rax, %%rbx\n"
      "movq %%rdi, %c[Task](%%rbx)\n"
      "movq %%rsi, %c[Frame](%%rbx)\n"
      "subq $8, %%rsp\n"
      ".cfi_def_cfa %%rbx, %c[FrameSize]+56\n"
      ".cfi_remember_state\n"
      "movq %%rsp, %c[Inner](%%rbx)\n"
      "xorl %%ebp, %%ebp\n"
      "xorl %%r12d, %%r12d\n"
      "xorl %%r13d, %%r13d\n"
      "xorl %%r14d, %%r14d\n"
      "xorl %%r15d, %%r15d\n"
      GO_OUT
      CALL_TASK
      "xorl %%edx, %%edx\n"
      BLOCK_SIGNALS
      GO_IN
      EPILOGUE("8")
      :: OPERANDS);
}

// clang-format on
