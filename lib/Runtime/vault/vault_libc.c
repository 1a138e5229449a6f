// Stand-ins for more of the C library, none of which may run with the vault
// open. Code that may run behind a gate calls __fenceline_vault_libc_NAME in
// place of NAME. Outside a gate, each is the real function.

#include "internal.h"

DECLARE(__errno_location);
int *STAND_IN(__errno_location)(void) {
  return CURRENT ? CURRENT->Errno
                 : (int *)OUTSIDE(REAL(__errno_location), 0, 0, 0, 0);
}

// Those that need nothing from the vault run outside it. Only the arguments
// that they take go with them: another register could hold a secret.

#define RUNS_OUTSIDE(Name, Count)                                              \
  DECLARE(Name);                                                               \
  long STAND_IN(Name)(long A, long B, long C, long D) {                        \
    return OUTSIDE(REAL(Name), (Count) > 0 ? A : 0, (Count) > 1 ? B : 0,       \
                   (Count) > 2 ? C : 0, (Count) > 3 ? D : 0);                  \
  }

RUNS_OUTSIDE(malloc, 1)
RUNS_OUTSIDE(calloc, 2)
RUNS_OUTSIDE(realloc, 2)
RUNS_OUTSIDE(free, 1)
RUNS_OUTSIDE(getauxval, 1)
RUNS_OUTSIDE(sysconf, 1)
RUNS_OUTSIDE(fork, 0)
RUNS_OUTSIDE(abort, 0)
RUNS_OUTSIDE(_exit, 1)
RUNS_OUTSIDE(__assert_fail, 4)
RUNS_OUTSIDE(__stack_chk_fail, 0)

HELPER bool isInVault(uintptr_t Address) {
  return CURRENT && (isOnStack(CURRENT->Taken, Address) ||
                     (Address >= VAULT.Start && Address < VAULT.End));
}

DECLARE(perror);
void STAND_IN(perror)(const char *Prefix) {
  if (isInVault((uintptr_t)Prefix)) {
    size_t Size = 0;
    while (Prefix[Size])
      ++Size;
    systemCall3(__NR_write, 2, (long)Prefix, Size);
    systemCall3(__NR_write, 2, (long)": ", Size ? 2 : 0);
    Prefix = NULL;
  }
  OUTSIDE(REAL(perror), Prefix, 0, 0, 0);
}

/// The thread would inherit the right to read the vault.
DECLARE(pthread_create);
int STAND_IN(pthread_create)(long A, long B, long C, long D) {
  return CURRENT ? EPERM : OUTSIDE(REAL(pthread_create), A, B, C, D);
}

// Those that never come back end the gate.

void __fenceline_vault_leave(Passage *P, long (*Function)(long, long), long A,
                             long B) {
  if (P) {
    __fenceline_vault_depart(P);
    setSignalMask(P->Signals);
  }
  Function(A, B);
}

DECLARE(exit);
void STAND_IN(exit)(int Status) {
  OUTSIDE(__fenceline_vault_leave, CURRENT, REAL(exit), Status, 0);
}

/// glibc scrambles the saved stack pointer, and musl does not.
HELPER bool jumpsWithinGate(const uintptr_t *Buffer) {
  uintptr_t Saved = Buffer[6], Guard = *(uintptr_t __seg_fs *)0x30;
  return CURRENT && (isOnStack(CURRENT->Taken, Saved) ||
                     isOnStack(CURRENT->Taken,
                               __builtin_rotateright64(Saved, 17) ^ Guard));
}

DECLARE(siglongjmp);
void STAND_IN(siglongjmp)(const uintptr_t *Buffer, int Value) {
  if (jumpsWithinGate(Buffer))
    REAL(siglongjmp)(Buffer, Value);
  OUTSIDE(__fenceline_vault_leave, CURRENT, REAL(siglongjmp), Buffer, Value);
}

// Each of these is the same function in glibc and in musl, but for a check.
#define JUMPS(Name)                                                            \
  void STAND_IN(Name)(const uintptr_t *Buffer, int Value) {                    \
    STAND_IN(siglongjmp)(Buffer, Value);                                       \
  }

JUMPS(longjmp)
JUMPS(_longjmp)
JUMPS(__longjmp_chk)

// System calls are made directly, so they can read and write the vault.

typedef struct {
  long (*Function)();
  long Arguments[6];
  long Result;
} SystemCall;

void __fenceline_vault_call_libc(void *Frame) {
  SystemCall *Call = Frame;
  const long *A = Call->Arguments;
  Call->Result = Call->Function(A[0], A[1], A[2], A[3], A[4], A[5]);
}

HELPER long callKernel(long Number, long A, long B, long C, long D, long E,
                       long F) {
  enum { MostErrors = 4095 };
  long Result = systemCall(Number, A, B, C, D, E, F);
  if (Result >= 0 || Result < -MostErrors)
    return Result;
  *STAND_IN(__errno_location)() = -Result;
  return -1;
}

__attribute__((noinline)) long
__fenceline_vault_call_system(long A, long B, long C, long D, long E, long F,
                              long Number, long (*Real)()) {
  if (CURRENT)
    return callKernel(Number, A, B, C, D, E, F);
  SystemCall Call = {Real, {A, B, C, D, E, F}, 0};
  __fenceline_vault_outside(__fenceline_vault_call_libc, &Call);
  return Call.Result;
}

#define SYSTEM_CALL(Name, Number)                                              \
  long STAND_IN(Name)(long A, long B, long C, long D, long E, long F) {        \
    return __fenceline_vault_call_system(A, B, C, D, E, F, __NR_##Number,      \
                                         REAL(Number));                        \
  }
#define SYSTEM_CALL_NAMED(Name)                                                \
  DECLARE(Name);                                                               \
  SYSTEM_CALL(Name, Name)
#define __NR_pread __NR_pread64

SYSTEM_CALL_NAMED(open)
SYSTEM_CALL_NAMED(close)
SYSTEM_CALL_NAMED(read)
SYSTEM_CALL_NAMED(pread)
SYSTEM_CALL_NAMED(write)
SYSTEM_CALL_NAMED(lseek)
SYSTEM_CALL_NAMED(fcntl)
SYSTEM_CALL_NAMED(getrandom)
SYSTEM_CALL_NAMED(mmap)
SYSTEM_CALL_NAMED(munmap)
SYSTEM_CALL_NAMED(madvise)
// The names that _FILE_OFFSET_BITS=64 gives them.
SYSTEM_CALL(open64, open)
SYSTEM_CALL(pread64, pread)
SYSTEM_CALL(lseek64, lseek)
SYSTEM_CALL(fcntl64, fcntl)
SYSTEM_CALL(mmap64, mmap)

long STAND_IN(syscall)(long Number, long A, long B, long C, long D, long E,
                       long F) {
  return callKernel(Number, A, B, C, D, E, F);
}
