// A plain program that loads module.c.
//
// usage: host once|reload|brief|wipe|exit|jail MODULE

#define _GNU_SOURCE
#include "module.h"
#include "process.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#ifdef __GLIBC__
#include "filter.h"
#endif

enum { Threads = 64, Reloads = 100 };

static const char *Path;
static void *Module;
static Places Left[Threads];
static pthread_barrier_t Step;

static void nothing(void) {}
static void meet(void) { pthread_barrier_wait(&Step); }

static void load(void) {
  Module = dlopen(Path, RTLD_NOW);
  if (!Module)
    puts(dlerror());
  REQUIRE(Module);
}

static void use(Places *Marks, void (*Meanwhile)(void)) {
  const char *Why = ((Work *)dlsym(Module, "work"))(Marks, Meanwhile);
  if (Why)
    dprintf(1, "refused: %s\n", Why);
  REQUIRE(!Why);
}

static bool isClosed(const Places *Marks) {
  return !isReadable((const char *)Marks->InHeap) &&
         !isReadable((const char *)Marks->OnStack) &&
         !isReadable((const char *)Marks->InStatic);
}

/// Each thread has a stack of its own, since they meet while they hold them.
static void *serve(void *Marks) {
  for (;;) {
    meet();
    use(Marks, meet);
    meet();
  }
}

static void startThreads(void) {
  pthread_barrier_init(&Step, NULL, Threads + 1);
  pthread_t Thread;
  for (int N = 0; N != Threads; ++N)
    REQUIRE(!pthread_create(&Thread, NULL, serve, &Left[N]));
}

static void useInThreads(void) {
  meet();
  meet();
  meet();
  for (int N = 0; N != Threads; ++N)
    REQUIRE(isClosed(&Left[N]));
}

static void useAlone(void) {
  use(Left, nothing);
  REQUIRE(isClosed(Left));
}

static void once(void) {
  startThreads();
  load();
  useInThreads();
  REQUIRE(!inChild(useAlone));
}

/// With protection keys, one that was not given back would end this early.
static void reload(void) {
  enum { WarmUp = 10, SlackKiB = 256 };
  long Size = 0, Resident = 0;
  startThreads();
  for (int Round = 0; Round != Reloads; ++Round) {
    load();
    if (Round % WarmUp == 0)
      useInThreads();
    else
      useAlone();
    REQUIRE(!inChild(useAlone) && !dlclose(Module) && !statusOf("VmLck:"));
    if (Round == WarmUp) {
      Size = statusOf("VmSize:");
      Resident = statusOf("RssAnon:");
    }
  }
  REQUIRE(!inChild(nothing));
  REQUIRE(statusOf("VmSize:") <= Size + SlackKiB);
  REQUIRE(statusOf("RssAnon:") <= Resident + SlackKiB);
}

static void *yieldToAll(void *) {
  REQUIRE(!pthread_setschedparam(pthread_self(), SCHED_IDLE,
                                 &(struct sched_param){0}));
  meet();
  for (;;)
    pause();
}

/// With protection keys, the other thread is sent a signal. It loses the only
/// CPU as soon as it answers, while it still runs the module's handler.
static void unloadAtOnce(void) {
  cpu_set_t One = {0};
  CPU_SET(sched_getcpu(), &One);
  REQUIRE(!sched_setaffinity(0, sizeof One, &One));
  pthread_barrier_init(&Step, NULL, 2);
  pthread_t Thread;
  REQUIRE(!pthread_create(&Thread, NULL, yieldToAll, NULL));
  meet();
  for (int Round = 0; Round != 5; ++Round) {
    load();
    use(Left, nothing);
    REQUIRE(!dlclose(Module));
    usleep(10000);
  }
}

/// /proc reads past both mechanisms.
static int countMarks(void) {
  int Memory = open("/proc/self/mem", O_RDONLY), Found = 0;
  for (const Places *P = Left; P != Left + Threads; ++P)
    for (int N = 0; N != 3; ++N) {
      const volatile char *All[] = {P->InHeap, P->OnStack, P->InStatic};
      char Byte;
      REQUIRE(pread(Memory, &Byte, 1, (off_t)All[N]) == 1);
      Found += Byte == Mark;
    }
  close(Memory);
  return Found;
}

/// The pages are kept from going back to Linux, to see what it would get.
static void wipe(void) {
  startThreads();
  load();
  useInThreads();
  REQUIRE(countMarks() == 3 * Threads);
#ifdef __GLIBC__
  refuse(__NR_munmap, EPERM);
#endif
  REQUIRE(!dlclose(Module) && !countMarks());
}

static ssize_t useOnFlush(void *, const char *, size_t Size) {
  REQUIRE(countMarks() == 3 * Threads);
  useInThreads();
  dprintf(1, "the vault outlives the destructors\n");
  return (ssize_t)Size;
}

/// exit() flushes the streams last of all.
static void useAtExit(void) {
  once();
  fputc('x',
        fopencookie(NULL, "w", (cookie_io_functions_t){.write = useOnFlush}));
}

/// The new root has the module, but neither /sys nor /proc.
static void loadInJail(void) {
  mkdir("jail", 0755);
  link(Path, "jail/module.so");
  REQUIRE(dlopen("libgcc_s.so.1", RTLD_NOW) && !chroot("jail"));
  Path = "/module.so";
  load();
  useAlone();
  startThreads();
  useInThreads();
}

int main(int Count, char **Arguments) {
  REQUIRE(Count == 3);
  const char *How = Arguments[1];
  Path = Arguments[2];
  (!strcmp(How, "reload")  ? reload
   : !strcmp(How, "brief") ? unloadAtOnce
   : !strcmp(How, "wipe")  ? wipe
   : !strcmp(How, "exit")  ? useAtExit
   : !strcmp(How, "jail")  ? loadInJail
                           : once)();
}
