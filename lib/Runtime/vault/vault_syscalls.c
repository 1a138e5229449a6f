// Stand-ins for system calls. Behind a gate they are made directly, so they can
// read and write the vault. Outside, each is the real function.

#include "heap.h"
#include "libc.h"
#include <linux/sched.h>

HELPER bool isError(long Result) {
  enum { MostErrors = 4095 };
  return Result < 0 && Result >= -MostErrors;
}

/// Follows the pages that stand in for a mapping, to show where they start.
HELPER uintptr_t *markAfter(uintptr_t Start, size_t Size) {
  return (uintptr_t *)(Start + roundUp(Size, PageSize));
}

/// A private mapping is one more way to allocate, or to read a key's file.
HELPER long mapInVault(size_t Size, long Flags, long File, long Offset) {
  if (!Size || Size > VAULT.HeapSize)
    return Size ? -ENOMEM : -EINVAL;
  char *Pages = __fenceline_vault_alloc_aligned(
      roundUp(Size, PageSize) + sizeof(uintptr_t), PageSize);
  if (!Pages)
    return -ENOMEM;
  *markAfter((uintptr_t)Pages, Size) = ~(uintptr_t)Pages;
  long Got = !(Flags & MAP_ANONYMOUS);
  for (size_t Done = 0; Got > 0 && Done != Size; Done += Got)
    Got = systemCall(__NR_pread64, File, (long)Pages + Done, Size - Done,
                     Offset + Done, 0, 0);
  if (Got >= 0)
    return (long)Pages;
  fenceline_vault_free(Pages);
  return Got;
}

/// A part of a mapping is only wiped.
HELPER long unmapInVault(uintptr_t Start, size_t Size) {
  if (Start % PageSize || Size > VAULT.HeapSize ||
      !isInHeap(markAfter(Start, Size)))
    return -EINVAL;
  systemCall3(__NR_madvise, Start, Size, MADV_KEEPONFORK);
  if (*markAfter(Start, Size) == ~Start)
    fenceline_vault_free((void *)Start);
  else
    fillBytes((void *)Start, 0, roundUp(Size, PageSize));
  return 0;
}

/// Other advice could put the pages into a core dump, or out to swap.
HELPER long adviseInVault(uintptr_t Start, size_t Size, int Advice) {
  if (Advice == MADV_DONTNEED) {
    fillBytes((void *)Start, 0, roundUp(Size, PageSize));
    return 0;
  }
  // MADV_WIPEONFORK would split the heap's huge page, and each gate would then
  // pay for the small ones. Callers have to be ready for EINVAL, which Linux
  // before 4.14 gives too.
  if (Advice == MADV_WIPEONFORK && !VAULT.Key)
    return -EINVAL;
  if (Advice == MADV_WIPEONFORK || Advice == MADV_KEEPONFORK)
    return systemCall3(__NR_madvise, Start, Size, Advice);
  // Linux checks the advice before it looks at the length.
  return systemCall3(__NR_madvise, Start, 0, Advice);
}

HELPER bool sharesMemory(long Number, long First) {
  return Number == __NR_vfork || (Number == __NR_clone && (First & CLONE_VM)) ||
         (Number == __NR_clone3 && First && (*(uint64_t *)First & CLONE_VM));
}

HELPER long callBehindGate(long Number, long A, long B, long C, long D, long E,
                           long F) {
  bool IsFixed = D & (MAP_FIXED | MAP_FIXED_NOREPLACE);
  if (Number == __NR_mmap && IsFixed && isInVault(A))
    return -EINVAL;
  if (Number == __NR_mmap && !IsFixed && (D & MAP_TYPE) == MAP_PRIVATE &&
      (int)C && !(C & PROT_EXEC))
    return mapInVault(B, D, E, F);
  if (Number == __NR_munmap && isInVault(A))
    return unmapInVault(A, B);
  if (Number == __NR_madvise && isInVault(A))
    return A % PageSize ? -EINVAL : adviseInVault(A, B, C);
  // What it starts would inherit the right to read the vault.
  if (sharesMemory(Number, A))
    return -EPERM;
  return systemCall(Number, A, B, C, D, E, F);
}

typedef struct {
  long Number;
  long (*Real)();
  long Arguments[6];
  long Result;
} SystemCall;

/// Runs behind a gate.
void __fenceline_vault_ask_kernel(void *Frame) {
  SystemCall *Call = Frame;
  const long *A = Call->Arguments;
  Call->Result =
      callBehindGate(Call->Number, A[0], A[1], A[2], A[3], A[4], A[5]);
  if (isError(Call->Result)) {
    *CURRENT->Errno = -Call->Result;
    Call->Result = -1;
  }
}

DECLARE(syscall);
void __fenceline_vault_ask_libc(void *Frame) {
  SystemCall *Call = Frame;
  const long *A = Call->Arguments;
  Call->Result = Call->Real ? Call->Real(A[0], A[1], A[2], A[3], A[4], A[5])
                            : REAL(syscall)(Call->Number, A[0], A[1], A[2],
                                            A[3], A[4], A[5]);
}

__attribute__((noinline)) long
__fenceline_vault_system_call(long A, long B, long C, long D, long E, long F,
                              long Number, long (*Real)()) {
  SystemCall Call = {Number, Real, {A, B, C, D, E, F}, 0};
  if (CURRENT || (Number == __NR_munmap && isInHeap((void *)A)))
    __fenceline_vault_run(__fenceline_vault_ask_kernel, &Call);
  else
    __fenceline_vault_outside(__fenceline_vault_ask_libc, &Call);
  return Call.Result;
}

long STAND_IN(syscall)(long Number, long A, long B, long C, long D, long E,
                       long F) {
  return __fenceline_vault_system_call(A, B, C, D, E, F, Number, NULL);
}

#define __NR_pread __NR_pread64
#define __NR_pwrite __NR_pwrite64

SYSTEM_CALL_NAMED(open)
SYSTEM_CALL_NAMED(openat)
SYSTEM_CALL_NAMED(close)
SYSTEM_CALL_NAMED(read)
SYSTEM_CALL_NAMED(pread)
SYSTEM_CALL_NAMED(write)
SYSTEM_CALL_NAMED(pwrite)
SYSTEM_CALL_NAMED(lseek)
SYSTEM_CALL_NAMED(fcntl)
SYSTEM_CALL_NAMED(getrandom)
SYSTEM_CALL_NAMED(mmap)
SYSTEM_CALL_NAMED(munmap)
SYSTEM_CALL_NAMED(madvise)
SYSTEM_CALL_NAMED(sched_yield)
// The names that _FILE_OFFSET_BITS=64 gives them.
SYSTEM_CALL(open64, open)
SYSTEM_CALL(openat64, openat)
SYSTEM_CALL(pread64, pread)
SYSTEM_CALL(pwrite64, pwrite)
SYSTEM_CALL(lseek64, lseek)
SYSTEM_CALL(fcntl64, fcntl)
SYSTEM_CALL(mmap64, mmap)

// And those that _FORTIFY_SOURCE gives them. These have no mode to pass on.

#define OPENS(Name, Count)                                                     \
  long STAND_IN(__##Name##_2)(long A, long B, long C) {                        \
    return STAND_IN(Name)(A, B, (Count) > 2 ? C : 0, 0, 0, 0);                 \
  }

OPENS(open, 2)
OPENS(open64, 2)
OPENS(openat, 3)
OPENS(openat64, 3)

long STAND_IN(__read_chk)(long File, long To, size_t Size, size_t Room) {
  requireRoom(Size, Room);
  return STAND_IN(read)(File, To, Size, 0, 0, 0);
}

#define READS_AT(Name)                                                         \
  long STAND_IN(__##Name##_chk)(long File, long To, size_t Size, long Offset,  \
                                size_t Room) {                                 \
    requireRoom(Size, Room);                                                   \
    return STAND_IN(Name)(File, To, Size, Offset, 0, 0);                       \
  }

READS_AT(pread)
READS_AT(pread64)
