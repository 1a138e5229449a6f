// Built plain. The trap flag raises SIGTRAP before each instruction.

#define _GNU_SOURCE
#include "model.h"
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

enum { TRAP_FLAG = 0x100, MAX_DEPTH = 4096, MAX_SITES = 8 };
enum { DWARF_RBX = 3 };
static const uint64_t RBX_MARK = 0x1122334455667788;

static int capacity, filled, unwinds, has_shadow;
static long underflows, stuffing_calls, bad_unwinds, shadow_faults;
static uint64_t shadow[MAX_DEPTH];
static int shadow_depth, call_pending;
static const uint8_t *underflow_sites[MAX_SITES];
static int site_count;

extern const char model_call_site[], model_return_site[];

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame,
                                       void *found) {
  if (_Unwind_GetIP(frame) != (uintptr_t)model_return_site)
    return _URC_NO_REASON;
  *(int *)found = _Unwind_GetGR(frame, DWARF_RBX) == RBX_MARK;
  return _URC_END_OF_STACK;
}

static void note_underflow(const uint8_t *site) {
  ++underflows;
  for (int i = 0; i < site_count; ++i)
    if (underflow_sites[i] == site)
      return;
  if (site_count < MAX_SITES)
    underflow_sites[site_count++] = site;
}

static void emulate_shadow_instruction(greg_t *regs) {
  const void *code = (const void *)regs[REG_RIP];
  if (!memcmp(code, "\xf3\x48\x0f\x1e\xc8", 5)) // rdsspq %rax
    regs[REG_RAX] = (greg_t)&shadow[shadow_depth];
  else if (!memcmp(code, "\xf3\x48\x0f\xae\xe8", 5)) // incsspq %rax
    shadow_depth -= regs[REG_RAX] & 0xff;
  else
    return;
  regs[REG_RIP] += 5;
}

static const uint8_t *skip_prefixes(const uint8_t *code) {
  while (memchr("\x2e\x3e\x66\x67\xf2\xf3", *code, 6) || (*code & 0xf0) == 0x40)
    ++code;
  return code;
}

static void step(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info;
  greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint64_t *stack = (const uint64_t *)regs[REG_RSP];
  if (regs[REG_RIP] == (greg_t)model_return_site) {
    regs[REG_EFL] &= ~TRAP_FLAG;
    return;
  }
  if (unwinds && regs[REG_RIP] != (greg_t)model_call_site) {
    int found = 0;
    _Unwind_Backtrace(visit_frame, &found);
    bad_unwinds += !found;
  }
  if (has_shadow) {
    if (call_pending)
      shadow[shadow_depth++] = *stack;
    emulate_shadow_instruction(regs);
  }

  const uint8_t *code = skip_prefixes((const uint8_t *)regs[REG_RIP]);
  call_pending = code[0] == 0xe8 || (code[0] == 0xff && (code[1] & 070) == 020);
  if (call_pending) {
    filled += filled < capacity;
    stuffing_calls += !memcmp(code, "\xe8\x01\0\0\0\xcc", 6);
  } else if (code[0] == 0xc3 || code[0] == 0xc2) {
    if (filled)
      --filled;
    else
      note_underflow(code);
    if (has_shadow)
      shadow_faults += shadow_depth <= 0 || shadow[--shadow_depth] != *stack;
  }
}

// The first trap comes after the instruction that follows popf.
__attribute__((naked, noinline)) static void call_stepping(void (*body)(void),
                                                           uint64_t mark) {
  __asm__("pushq %rbx\n"
          ".cfi_adjust_cfa_offset 8\n"
          "movq %rsi, %rbx\n"
          "pushfq\n"
          "orl $0x100, (%rsp)\n"
          "popfq\n"
          "nop\n"
          "model_call_site:\n"
          "callq *%rdi\n"
          "model_return_site:\n"
          "popq %rbx\n"
          "retq");
}

void run_in_model(void (*body)(void)) {
  capacity = getenv("ENTRIES") ? atoi(getenv("ENTRIES")) : 16;
  unwinds = getenv("UNWIND") != NULL;
  has_shadow = getenv("SHADOW") != NULL;
  struct sigaction action = {.sa_sigaction = step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  call_stepping(body, RBX_MARK);
  printf("underflows=%ld at %d sites, stuffing_calls=%ld\n", underflows,
         site_count, stuffing_calls);
  if (unwinds)
    printf("bad_unwinds=%ld\n", bad_unwinds);
  if (has_shadow)
    printf("shadow_faults=%ld\n", shadow_faults);
}
