/* Macros that choose the mitigations of one function:

       FENCELINE_SLH_STRONG int lookup(size_t index);
       FENCELINE_NO_SESES void hot_loop(void) { ... }

   They expand to nothing unless the compiler is clang for x86-64 ELF. This file
   can be included alone, with any compiler and for any target.

   A macro adds its mitigation to the file's selection, where a higher level
   stays; those that name a level set it. Clang refuses any of them beside
   `target_clones`, so name such a function in an ignore list.

   Clang's `speculative_load_hardening` attribute acts as FENCELINE_SLH, and
   `no_speculative_load_hardening` as FENCELINE_NO_SLH. The bare plugin cannot
   see the latter, and hardens the function.

   fenceline-cc, CMake and the configuration files predefine __FENCELINE__ (100
   for 0.1.0), a macro for each mitigation of the file, such as
   __FENCELINE_SLH__ or __FENCELINE_CALL_DEPTH__, and one for its level, such as
   __FENCELINE_SLH_STRONG__ or __FENCELINE_SESES_FULL__. */

#ifndef FENCELINE_ATTRIBUTES_H
#define FENCELINE_ATTRIBUTES_H

/* `list` is a string literal in the syntax of --fenceline=, applied on top of
   the file's selection. "no-slh" and the like take a mitigation away. */
#if defined(__clang__) && defined(__x86_64__) && defined(__ELF__)
#define FENCELINE_HARDEN(list) __attribute__((__annotate__("fenceline:" list)))
#else
#define FENCELINE_HARDEN(list)
#endif

#define FENCELINE_SLH FENCELINE_HARDEN("slh")
#define FENCELINE_SLH_STRONG FENCELINE_HARDEN("slh=strong")
#define FENCELINE_SLH_LFENCE FENCELINE_HARDEN("slh=lfence")
#define FENCELINE_SESES FENCELINE_HARDEN("seses")
#define FENCELINE_RANDPOLINE FENCELINE_HARDEN("randpoline")
#define FENCELINE_RETPOLINE FENCELINE_HARDEN("retpoline")
#define FENCELINE_CALL_DEPTH FENCELINE_HARDEN("call-depth")

#define FENCELINE_NO_SLH FENCELINE_HARDEN("no-slh")
#define FENCELINE_NO_SESES FENCELINE_HARDEN("no-seses")
#define FENCELINE_NO_RANDPOLINE FENCELINE_HARDEN("no-randpoline")
#define FENCELINE_NO_RETPOLINE FENCELINE_HARDEN("no-retpoline")
#define FENCELINE_NO_CALL_DEPTH FENCELINE_HARDEN("no-call-depth")
#define FENCELINE_NO_HARDENING FENCELINE_HARDEN("no-all")

#endif
