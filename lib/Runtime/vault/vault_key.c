// Gets the vault a protection key that no thread has a right to.
//
// pkey_alloc() closes a key for its caller alone. Every other thread keeps the
// rights that it had when the number was last in use, as by a library that only
// asked whether there are keys. Nothing but a signal can change those: Linux
// loads them from the signal's frame when the handler returns. So each thread
// is sent one, as the C library does for setuid(). A thread that is inside
// another handler would get old rights back from that one's frame, so it is
// asked again until it has returned.

#include "life.h"
#include "tasks.h"
#include <asm/siginfo.h>
#include <asm/signal.h>
#include <cpuid.h>

/// glibc and musl keep this signal to themselves, so no program blocks it.
enum { Summons = 33 };

typedef void Handler(int, siginfo_t *, void *);
typedef struct {
  Handler *Run;
  uint64_t Flags;
  void (*Return)(void);
  uint64_t Mask;
} Action;

struct {
  Action Before;
  /// The bit of PKRU that closes the key.
  uint32_t Bit;
  /// The thread that has answered last.
  uint32_t Answer;
  bool WasOpen, WillReopen;
} __fenceline_vault_summons;
#define SUMMONS __fenceline_vault_summons

void __fenceline_vault_give_up_rights(int Signal, siginfo_t *Info,
                                      void *Interrupted) {
  if (Info->si_code != SI_QUEUE || Info->si_ptr != &SUMMONS) {
    if ((uintptr_t)SUMMONS.Before.Run > (uintptr_t)SIG_IGN)
      SUMMONS.Before.Run(Signal, Info, Interrupted);
    return;
  }
  SUMMONS.WasOpen |= __fenceline_vault_close_in_frame(Interrupted, SUMMONS.Bit);
  SUMMONS.WillReopen =
      __fenceline_vault_has_open_frame(Interrupted, SUMMONS.Bit);
  __atomic_store_n(&SUMMONS.Answer, systemCall3(__NR_gettid, 0, 0, 0),
                   __ATOMIC_RELEASE);
  wakeOne(&SUMMONS.Answer);
}

__attribute__((naked)) void __fenceline_vault_return_from_signal(void) {
  __asm__(
      "lfence\n\tmovl %0, %%eax\n\tsyscall\n\tud2" ::"i"(__NR_rt_sigreturn));
}

HELPER bool setAction(const Action *New, Action *Old) {
  return !systemCall(__NR_rt_sigaction, Summons, (long)New, (long)Old,
                     sizeof New->Mask, 0, 0);
}

HELPER const char *readState(const TaskList *List, Report *R) {
  __fenceline_vault_read_task(List, "stat", R);
  // The state follows the name, which may hold any character.
  const char *State = NULL;
  for (const char *At = R->Text; *At; ++At)
    State = *At == ')' ? At + 2 : State;
  return State;
}

/// A first thread that has ended stays listed, and so do io_uring's workers.
HELPER bool runsNoCode(const TaskList *List) {
  enum { IsIOWorker = 0x10, FlagsAfterState = 6 };
  Report R;
  const char *State = readState(List, &R);
  return State &&
         (*State == 'Z' ||
          (IsIOWorker & __fenceline_vault_number_in(State, FlagsAfterState)));
}

/// In nanoseconds, or 0 if Linux does not say.
HELPER int64_t timeRunBy(long Thread) {
  // This is the clock that pthread_getcpuclockid() gives.
  long Clock = ~Thread * 8 + 6;
  struct __kernel_timespec Time = {0, 0};
  systemCall3(__NR_clock_gettime, Clock, (long)&Time, 0);
  return Time.tv_sec * 1000000000 + Time.tv_nsec;
}

/// A thread answers from inside the handler, whose code dlclose() may take away
/// as soon as we go on. The rest of the handler is short and never sleeps, so a
/// thread that sleeps or has run for long has left it.
HELPER void awaitReturn(const TaskList *List, long Thread) {
  enum { Pause = 50000, LongRun = 1000000, MostPauses = 50000 };
  int64_t Before = timeRunBy(Thread);
  for (int Pauses = 0; Pauses != MostPauses; ++Pauses) {
    Report R;
    const char *State = readState(List, &R);
    if (!State || *State == 'S' || *State == 'Z' || !Before ||
        timeRunBy(Thread) - Before > LongRun)
      return;
    sleepFor(Pause);
  }
}

/// From best to worst.
enum Outcome { AllClosed, SomeEnded, SomeWereOpen, NoAnswer };

HELPER long sendSummons(long Process, long Thread) {
  siginfo_t Info;
  fillBytes(&Info, 0, sizeof Info);
  Info.si_code = SI_QUEUE;
  Info.si_ptr = &SUMMONS;
  SUMMONS.Answer = 0;
  return systemCall(__NR_rt_tgsigqueueinfo, Process, Thread, Summons,
                    (long)&Info, 0, 0);
}

HELPER enum Outcome summon(const TaskList *List, long Thread) {
  long Process = systemCall3(__NR_getpid, 0, 0, 0);
  SUMMONS.WasOpen = false;
  long Error = sendSummons(Process, Thread);
  // A thread behind another vault's gate answers when that ends.
  for (int Milliseconds = 0; !Error && Milliseconds != 5000; ++Milliseconds) {
    struct __kernel_timespec Time = {0, 1000000};
    systemCall(__NR_futex, (long)&SUMMONS.Answer, FUTEX_WAIT_PRIVATE, 0,
               (long)&Time, 0, 0);
    if (__atomic_load_n(&SUMMONS.Answer, __ATOMIC_ACQUIRE) == Thread) {
      awaitReturn(List, Thread);
      if (!SUMMONS.WillReopen)
        return SUMMONS.WasOpen ? SomeWereOpen : AllClosed;
      sleepFor(Time.tv_nsec);
      Error = sendSummons(Process, Thread);
      continue;
    }
    if (runsNoCode(List))
      return AllClosed;
    Error = systemCall3(__NR_tgkill, Process, Thread, 0);
  }
  return Error == -ESRCH ? SomeEnded : NoAnswer;
}

HELPER enum Outcome summonAll(void) {
  TaskList List;
  if (!openTasks(&List, "/proc/self/task"))
    return NoAnswer;
  long Self = systemCall3(__NR_gettid, 0, 0, 0), Thread = 0, Others = 0;
  // The /proc of another namespace has other numbers.
  bool ListsSelf = false;
  enum Outcome Worst = AllClosed;
  while (Worst != NoAnswer &&
         (Thread = __fenceline_vault_next_task(&List)) > 0) {
    ListsSelf |= Thread == Self;
    Others += Thread != Self;
    enum Outcome Found = Thread == Self ? AllClosed : summon(&List, Thread);
    Worst = Found > Worst ? Found : Worst;
  }
  systemCall3(__NR_close, List.Folder, 0, 0);
  // With no other thread, what shares the memory is a process.
  if (!Others && __fenceline_vault_find_company() != Alone)
    return NoAnswer;
  return Thread < 0 || !ListsSelf ? NoAnswer : Worst;
}

HELPER bool closeForAllThreads(int Key) {
  SUMMONS.Bit = PKEY_DISABLE_ACCESS << 2 * Key;
  Action Ours = {__fenceline_vault_give_up_rights,
                 SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_RESTORER,
                 __fenceline_vault_return_from_signal, ~0ULL};
  if (!setAction(NULL, &SUMMONS.Before) || !setAction(&Ours, NULL))
    return false;
  // A thread may have handed its rights on to a new one before it answered or
  // ended. Threads that merely come and go must not keep us here for ever.
  enum { RoundsForEnded = 8, MostRounds = 64 };
  enum Outcome Found;
  int Rounds = 0;
  do
    Found = summonAll();
  while (++Rounds < (Found == SomeWereOpen ? MostRounds
                     : Found == SomeEnded  ? RoundsForEnded
                                           : 0));
  // Ignoring the signal discards one that is still waiting.
  if (Found == NoAnswer) {
    Ours.Run = (Handler *)(uintptr_t)SIG_IGN;
    setAction(&Ours, NULL);
  }
  setAction(&SUMMONS.Before, NULL);
  return Found <= SomeEnded;
}

/// A CPU with Meltdown also reads past a protection key. Only Linux can read
/// the register in which Intel says so. No CPU of AMD's has it.
HELPER enum KeySearch askAboutMeltdown(bool IsAMD) {
  Report R;
  __fenceline_vault_read_report(
      AT_FDCWD, "/sys/devices/system/cpu/vulnerabilities/meltdown", &R);
  uint64_t Start, Expected;
  __builtin_memcpy_inline(&Start, R.Text, sizeof Start);
  __builtin_memcpy_inline(&Expected, "Not affected", sizeof Expected);
  if (!Start)
    return IsAMD ? KeyFound : NoSysfs;
  return Start == Expected ? KeyFound : HasMeltdown;
}

enum KeySearch __fenceline_vault_take_key(void) {
  unsigned A = 0, B = 0, C = 0, D = 0;
  __cpuid(0, A, B, C, D);
  bool IsAMD = B == signature_AMD_ebx && C == signature_AMD_ecx;
  if (A < 7)
    return NoKeys;
  __cpuid_count(7, 0, A, B, C, D);
  enum KeySearch Found = C & bit_OSPKE ? askAboutMeltdown(IsAMD) : NoKeys;
  if (Found != KeyFound)
    return Found;
  long Key = systemCall3(__NR_pkey_alloc, 0, PKEY_DISABLE_ACCESS, 0);
  if (Key <= 0)
    return Key == -ENOSPC ? NoKeyFree : KeyRefused;
  if (__fenceline_vault_find_company() != Alone && !closeForAllThreads(Key)) {
    systemCall3(__NR_pkey_free, Key, 0, 0);
    return OldRights;
  }
  VAULT.Key = Key;
  return KeyFound;
}
