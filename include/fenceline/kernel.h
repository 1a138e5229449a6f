/* For kernels that are built with kernel-entry: the marks for handlers, and the
   run-time that keeps the kernel unmapped in user mode. docs/kernel.md says how
   they fit together. Without the option, a call to any of this fails to link.
 */

#ifndef FENCELINE_KERNEL_H
#define FENCELINE_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What was interrupted. The exit code goes on with whatever the handler leaves
   here. `error` is 0 unless the CPU pushed an error code. If `iret` refuses the
   frame, the handler of that fault is called as if user code had caused it, and
   gets the same frame. */
struct fenceline_frame {
  uint64_t r15, r14, r13, r12, r11, r10, r9, r8;
  uint64_t rbp, rdi, rsi, rdx, rcx, rbx, rax;
  uint64_t error, rip, cs, rflags, rsp, ss;
};

/* Is entered with interrupts off, and the direction and alignment-check flags
   clear. It has this type and the C calling convention, is not `naked`, and has
   one mark:

       FENCELINE_SYSCALL static void on_syscall(struct fenceline_frame *f); */
typedef void fenceline_handler(struct fenceline_frame *);

#ifdef __clang__
#define FENCELINE_HANDLER_(kind)                                               \
  __attribute__((__annotate__("fenceline-handler=" kind), __used__))
#else
#define FENCELINE_HANDLER_(kind)
#endif

/* These four run on the task's kernel stack, or the one that they interrupted.
   They may turn interrupts on and switch stacks. */

/* For the `syscall` instruction. */
#define FENCELINE_SYSCALL FENCELINE_HANDLER_("syscall")
/* For vectors with no error code. */
#define FENCELINE_INTERRUPT FENCELINE_HANDLER_("interrupt")
#define FENCELINE_EXCEPTION FENCELINE_INTERRUPT
/* For vectors 10 to 14, 17, 21, 29 and 30. */
#define FENCELINE_EXCEPTION_WITH_CODE FENCELINE_HANDLER_("exception-with-code")

/* These two have 16 KiB of stack for each vector and CPU. They must return
   without turning interrupts on, switching stacks or changing the frame's `cs`.
   They must not fault: the fault's `iret` would let the next NMI in on the same
   stack. */

/* Also for debug exceptions and machine checks: they too can land anywhere. */
#define FENCELINE_NMI FENCELINE_HANDLER_("nmi")
/* For vector 8. */
#define FENCELINE_DOUBLE_FAULT FENCELINE_HANDLER_("double-fault")

/* The selectors of the run-time's descriptor table. FENCELINE_KERNEL_CS must be
   loaded before fenceline_kernel_init(). */
enum {
  FENCELINE_KERNEL_CS = 0x08,
  FENCELINE_KERNEL_SS = 0x10,
  FENCELINE_USER_SS = 0x1b,
  FENCELINE_USER_CS = 0x23
};

enum fenceline_kernel_status {
  FENCELINE_KERNEL_OK,
  /* The allocation hook returned 0. */
  FENCELINE_KERNEL_NO_MEMORY,
  /* Something is mapped where the run-time's pages go. */
  FENCELINE_KERNEL_ADDRESS_TAKEN,
  /* The kernel is not in top-level entries 257 to 511, its code selector is not
     FENCELINE_KERNEL_CS, or the CPU has five-level paging on or lacks NX. */
  FENCELINE_KERNEL_UNSUPPORTED,
  /* The function has no mark, or one that does not suit the vector. */
  FENCELINE_KERNEL_WRONG_HANDLER,
  /* An argument is out of range, or the call came too early or twice. */
  FENCELINE_KERNEL_INVALID,
  /* The entropy hook failed. */
  FENCELINE_KERNEL_NO_ENTROPY
};

struct fenceline_kernel_hooks {
  /* The physical address of `pages` adjacent pages, 1 or 2, aligned to their
     total size; 0 if there are none. The run-time zeroes them, and never frees
     one. */
  uint64_t (*allocate)(size_t pages);
  /* Where the kernel can read and write that physical address. The pointer must
     stay valid. */
  void *(*reach)(uint64_t physical);
  /* The page-aligned physical address of the kernel's own data for `cpu`, which
     will be at %gs:0. May be null if `cpu_data_size` is 0. */
  uint64_t (*cpu_data)(unsigned cpu);
  /* Up to 1 MiB. */
  size_t cpu_data_size;
};

struct fenceline_randpoline_hooks {
  /* Fills in unpredictable words. Returns 0 on success. */
  int (*entropy)(uint64_t *words, size_t count);
  /* Writes to the kernel's text, each word with a single store. */
  void (*patch)(uint64_t *text, const uint64_t *words, size_t count);
};

#define FENCELINE_KERNEL_(name)                                                \
  __asm__("__fenceline_kernel_" #name) __attribute__((__visibility__("hidde"   \
                                                                     "n")))

/* Adds the run-time's pages for `cpus` CPUs, up to 256, to the page tables that
   are loaded: 18 for each CPU, and their tables. Call it once, before the rest;
   after a failure it cannot be retried. No two CPUs may be in the calls of
   set-up at once. */
enum fenceline_kernel_status
fenceline_kernel_init(const struct fenceline_kernel_hooks *hooks, unsigned cpus)
    FENCELINE_KERNEL_(init);

/* Installs a handler for all CPUs. With a `privilege` of 3, user code may reach
   it through `int`; with 0 it may not. */
enum fenceline_kernel_status
fenceline_kernel_set_gate(unsigned vector, fenceline_handler *handler,
                          unsigned privilege) FENCELINE_KERNEL_(set_gate);

/* Takes effect on the CPUs that start afterwards. */
enum fenceline_kernel_status
fenceline_kernel_set_syscall(fenceline_handler *handler)
    FENCELINE_KERNEL_(set_syscall);

/* Makes an address space: a pair of top-level tables, with the upper half of
   the loaded one. Returns the physical address of the two pages, or 0. They are
   yours to free when the process ends. */
uint64_t fenceline_kernel_create_space(void) FENCELINE_KERNEL_(create_space);

/* Sets one of the 512 top-level entries in both tables of `space`. Lower levels
   are yours to edit. */
enum fenceline_kernel_status
fenceline_kernel_set_top_entry(uint64_t space, unsigned index, uint64_t entry)
    FENCELINE_KERNEL_(set_top_entry);

/* Call it once on each CPU, with interrupts off. Loads `space`, the descriptor
   tables and the GS base, and turns global pages off and PCID on. The lower
   half of `space` is not the boot tables', so the stack must be in the upper
   half by then. */
enum fenceline_kernel_status fenceline_kernel_start_cpu(unsigned cpu,
                                                        uint64_t space)
    FENCELINE_KERNEL_(start_cpu);

/* These four concern the CPU that calls them, and are not for NMI handlers. */

/* Use it in place of writing CR3. Drops all translations of both views. */
void fenceline_kernel_switch_space(uint64_t space)
    FENCELINE_KERNEL_(switch_space);

/* Use it in place of invlpg, which does not reach the user's view, on each CPU
   that may have the translation. */
void fenceline_kernel_invalidate(const volatile void *address)
    FENCELINE_KERNEL_(invalidate);

/* The end of the stack that the next entries from user mode switch to. */
void fenceline_kernel_set_stack(void *top) FENCELINE_KERNEL_(set_stack);

/* Leaves for user mode as a returning handler does: how a new task starts. */
__attribute__((__noreturn__)) void
fenceline_kernel_enter_user(const struct fenceline_frame *frame)
    FENCELINE_KERNEL_(enter_user);

/* Draws the randpoline's slots; until then, branches take a retpoline. Keeps
   the hooks for fenceline_randpoline_rerandomize(). This one also links with
   `kernel` in place of `kernel-entry`. Call either function only while no other
   CPU runs. */
enum fenceline_kernel_status fenceline_kernel_start_randpolines(
    const struct fenceline_randpoline_hooks *hooks)
    FENCELINE_KERNEL_(start_randpolines);

#undef FENCELINE_KERNEL_

#ifdef __cplusplus
}
#endif

#endif
