// Uses a libkeys.so of docs/vault-libraries.md.
//
//   signer sign LIBRARY KEY THREADS
//     Writes the files `text`, `signature0` from the main thread and one more
//     from each other, and `memory`: all that plain code can read by then.
//   signer time KEY LIBRARY...
//     Prints the vault's mechanism, and each library's seconds for a signature.

#define _GNU_SOURCE
#include "require.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MostSignature = 1024, MostThreads = 64, MostLibraries = 8 };

typedef size_t Signer(unsigned char *, const unsigned char *, size_t);

static const unsigned char Text[] = "what a handshake would have signed";
static Signer *SignInThreads;

static Signer *load(const char *Path, const char *Key) {
  void *Library = dlopen(Path, RTLD_NOW);
  if (!Library)
    fprintf(stderr, "error: %s\n", dlerror());
  REQUIRE(Library);
  int (*loadKey)(const char *) = dlsym(Library, "load_key");
  REQUIRE(loadKey(Key));
  return dlsym(Library, "sign");
}

static void save(const char *Name, const void *Bytes, size_t Size) {
  FILE *File = fopen(Name, "wb");
  REQUIRE(File && fwrite(Bytes, Size, 1, File) && !fclose(File));
}

static void *signAndSave(void *Number) {
  unsigned char Signature[MostSignature];
  size_t Size = 0;
  for (int Round = 0; Round != 10; ++Round) {
    Size = SignInThreads(Signature, Text, sizeof Text);
    REQUIRE(Size);
  }
  char Name[32];
  snprintf(Name, sizeof Name, "signature%ld", (long)Number);
  save(Name, Signature, Size);
  return NULL;
}

/// The kernel reads a page with the rights of this thread. Blank pages are left
/// out, since each thread has megabytes of them.
static void saveMemory(void) {
  enum { Page = 4096 };
  static const char Blank[Page];
  FILE *Maps = fopen("/proc/self/maps", "r");
  int File = open("memory", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  REQUIRE(Maps && File >= 0);
  char Line[Page], Rights[5], *At, *End;
  while (fgets(Line, sizeof Line, Maps))
    if (sscanf(Line, "%p-%p %4s", (void **)&At, (void **)&End, Rights) == 3 &&
        *Rights == 'r')
      for (; At != End; At += Page)
        if (write(File, At, Page) == Page && !memcmp(At, Blank, Page))
          lseek(File, -Page, SEEK_CUR);
  REQUIRE(!fclose(Maps) && !close(File));
}

static void signInThreads(long Count) {
  pthread_t Threads[MostThreads];
  REQUIRE(Count <= MostThreads);
  save("text", Text, sizeof Text);
  signAndSave(NULL);
  for (long N = 0; N < Count; ++N)
    REQUIRE(!pthread_create(&Threads[N], NULL, signAndSave, (void *)(N + 1)));
  for (long N = 0; N < Count; ++N)
    REQUIRE(!pthread_join(Threads[N], NULL));
  saveMemory();
}

static double secondsFor(Signer *Sign, int Count) {
  unsigned char Signature[MostSignature];
  struct timespec Start, End;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Start);
  for (int N = 0; N != Count; ++N)
    REQUIRE(Sign(Signature, Text, sizeof Text));
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &End);
  return (double)(End.tv_sec - Start.tv_sec) +
         (double)(End.tv_nsec - Start.tv_nsec) / 1e9;
}

/// Nothing but a vault gives pages a protection key here.
static const char *mechanism(void) {
  FILE *Maps = fopen("/proc/self/smaps", "r");
  REQUIRE(Maps);
  char Line[4096];
  char Key = '0';
  while (Key == '0' && fgets(Line, sizeof Line, Maps))
    sscanf(Line, "ProtectionKey: %c", &Key);
  fclose(Maps);
  return Key != '0' ? "protection keys" : "page protection";
}

static void timeInTurns(const char *Key, int Count, char **Paths) {
  enum { Turns = 10 };
  const double SecondsInTurn = 0.002;
  Signer *Signers[MostLibraries];
  double Seconds[MostLibraries] = {0};
  REQUIRE(Count <= MostLibraries);
  // The first signatures fill tables, and touch new pages.
  for (int N = 0; N != Count; ++N)
    secondsFor(Signers[N] = load(Paths[N], Key), 3);
  int InTurn = 1 + (int)(SecondsInTurn / secondsFor(Signers[0], 1));
  for (int Turn = 0; Turn != Turns; ++Turn)
    for (int N = 0; N != Count; ++N)
      Seconds[N] += secondsFor(Signers[N], InTurn);
  puts(mechanism());
  for (int N = 0; N != Count; ++N)
    printf("%.9f\n", Seconds[N] / (Turns * InTurn));
}

int main(int Count, char **Arguments) {
  REQUIRE(Count > 3);
  if (!strcmp(Arguments[1], "time"))
    return timeInTurns(Arguments[2], Count - 3, Arguments + 3), 0;
  REQUIRE(Count == 5);
  SignInThreads = load(Arguments[2], Arguments[3]);
  signInThreads(strtol(Arguments[4], NULL, 10));
}
