#ifndef VAULT_TEST_FILTER_H
#define VAULT_TEST_FILTER_H

#include "probe.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

/// From now on, the system calls in \p Numbers get the answer \p Listed.
static inline void filter(const int *Numbers, int Count, unsigned Listed,
                          unsigned Others) {
  struct sock_filter Steps[BPF_MAXINSNS], *Next = Steps;
  *Next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
  for (int N = 0; N != Count; ++N) {
    *Next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                           Numbers[N], 0, 1);
    *Next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, Listed);
  }
  *Next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, Others);
  REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){Next - Steps, Steps}));
}

static inline void refuse(int Number, int Error) {
  filter(&Number, 1, SECCOMP_RET_ERRNO | Error, SECCOMP_RET_ALLOW);
}

#endif
