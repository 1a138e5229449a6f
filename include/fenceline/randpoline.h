/* Asks about the randpoline and steers it. Each call concerns the program or
   shared library that makes it, and is safe in any thread or signal handler.
   All of them link without the plugin too. */

#ifndef FENCELINE_RANDPOLINE_H
#define FENCELINE_RANDPOLINE_H

#include "optional.h"

#ifdef __cplusplus
extern "C" {
#endif

enum fenceline_randpoline_mode {
  /* No branch here was compiled with a randpoline. */
  FENCELINE_RANDPOLINE_NONE,
  /* Set-up has not run, or has failed. */
  FENCELINE_RANDPOLINE_RETPOLINE,
  /* The same under a shadow stack: `lfence; jmp`, which is weaker. */
  FENCELINE_RANDPOLINE_LFENCE,
  FENCELINE_RANDPOLINE_DIRECT,
  FENCELINE_RANDPOLINE_REGISTER
};

__FENCELINE_OPTIONAL int __fenceline_randpoline_mode(void);
__FENCELINE_OPTIONAL int __fenceline_randpoline_rerandomize(void);

/* How this thread's branches go now. If some take the slow path, that is the
   answer. */
static __inline__ enum fenceline_randpoline_mode
fenceline_randpoline_active(void) {
  if (!__FENCELINE_IS_LINKED(__fenceline_randpoline_mode))
    return FENCELINE_RANDPOLINE_NONE;
  return (enum fenceline_randpoline_mode)__fenceline_randpoline_mode();
}

/* Traps unless `mode` is the active one. */
static __inline__ void
fenceline_randpoline_require(enum fenceline_randpoline_mode mode) {
  if (fenceline_randpoline_active() != mode)
    __builtin_trap();
}

/* Draws new slots: for all threads with the direct hop, for this one with the
   register hop. Returns 0, or a negative errno if old slots stay in use; in a
   forked child those are the parent's. */
static __inline__ int fenceline_randpoline_rerandomize(void) {
  if (!__FENCELINE_IS_LINKED(__fenceline_randpoline_rerandomize))
    return -38; /* ENOSYS */
  return __fenceline_randpoline_rerandomize();
}

/* Marks a statement that could leak if a branch were predicted into it. Slots
   that learnt the way there are given up as soon as it has run:

       FENCELINE_RANDPOLINE_GADGET(value = table[secret[i]]); */
#define FENCELINE_RANDPOLINE_GADGET(...)                                       \
  do {                                                                         \
    __VA_ARGS__;                                                               \
    __asm__ __volatile__("" ::: "memory");                                     \
    (void)fenceline_randpoline_rerandomize();                                  \
  } while (0)

/* prctl(option, PR_SPEC_INDIRECT_BRANCH, value, 0, 0) */
static __inline__ long __fenceline_speculation_control(long option,
                                                       long value) {
  long result = 157;
  register long fourth __asm__("r10") = 0;
  register long fifth __asm__("r8") = 0;
  __asm__ __volatile__("syscall"
                       : "+a"(result)
                       : "D"(option), "S"(1L), "d"(value), "r"(fourth),
                         "r"(fifth)
                       : "rcx", "r11", "memory");
  return result;
}

/* Has Linux flush this CPU's indirect branch predictor, and leaves the thread's
   speculation control as it was. Returns 0, or a negative errno. Older kernels
   accept the request and do not flush. */
static __inline__ int fenceline_randpoline_flush(void) {
  enum { get = 52, set = 53, per_thread = 1, enable = 2, disable = 4 };
  long error, state = __fenceline_speculation_control(get, 0);
  if (state < 0)
    return (int)state;
  if (!(state & per_thread))
    return -95; /* EOPNOTSUPP */
  error = __fenceline_speculation_control(set, disable);
  if (!error && (state & enable))
    error = __fenceline_speculation_control(set, enable);
  return (int)error;
}

#ifdef __cplusplus
}
#endif

#endif
