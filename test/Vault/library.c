// More stand-ins give the C library's answers.
// RUN: %vault-cc -O2 -fno-builtin %s -o %t && %t && %audit --require=vault %t
// RUN: %vault-cc -O2 -D_FORTIFY_SOURCE=3 %s -o %t && %t
//
// A callback is checked, though no other function whose address is taken is.
// RUN: echo 'int puts(const char *); int order(void) { return puts(""); }' \
// RUN:   | %clang -O2 -xc -c - -o %t.o
// RUN: not %vault-cc -O2 -DPLAIN_ORDER %s %t.o -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=unrelated
// CHECK: vault-plain in order
// RUN: not %vault-cc -O2 -DANY_ORDER %s %t.o -o %t 2>&1 \
// RUN:   | FileCheck %s
//
// RUN: not %vault-cc -O2 -DSCANS_REAL %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REAL
// REAL: vault-import {{.*}}sscanf

#define _GNU_SOURCE
#include "Inputs/probe.h"
#include <ctype.h>
#include <dirent.h>
#include <fenceline/vault.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef int Order(const void *, const void *);
Order order;

static int ascending(const void *A, const void *B) {
  return *(const char *)A - *(const char *)B;
}

#if defined(PLAIN_ORDER)
#define ORDER order
#elif defined(ANY_ORDER)
Order *volatile Chosen = order;
#define ORDER Chosen
#else
#define ORDER ascending
#endif

enum { Size = 24, MostAnswers = 64 };

typedef struct {
  long Numbers[MostAnswers];
  char Texts[5][Size];
} Answers;

#define SIGN(Value) (((Value) > 0) - ((Value) < 0))
#define TRY_ALL                                                                \
  long *Out = To->Numbers;                                                     \
  *Out++ = (long)strspn(A, B);                                                 \
  *Out++ = (long)strcspn(A, B);                                                \
  *Out++ = (long)strpbrk(A, B);                                                \
  *Out++ = (long)strstr(A, B);                                                 \
  *Out++ = (long)memmem(A, strlen(A), B, strlen(B));                           \
  *Out++ = SIGN(strcasecmp(A, B));                                             \
  *Out++ = SIGN(strncasecmp(A, B, 2));                                         \
  char *Rest = NULL, *Words = strcpy(To->Texts[0], A);                         \
  for (char *Word = Words; (Word = strtok_r(Word, B, &Rest)); Word = NULL)     \
    *Out = 31 * *Out + Word - Words;                                           \
  ++Out;                                                                       \
  qsort(strcpy(To->Texts[1], A), strlen(A), 1, ORDER);                         \
  *Out++ = !(bsearch)(B, To->Texts[1], strlen(A), 1, ORDER);                   \
  Out[0] =                                                                     \
      sscanf(A, "%ld %2hhx%n", Out + 1, (char *)(Out + 2), (int *)(Out + 3));  \
  Out[4] = sscanf(A, "%*u%3s %c", To->Texts[2], To->Texts[3]);                 \
  Out[5] = sscanf(A, "%[]0-7a]%%%[^ -]a%lo", To->Texts[3] + 1, To->Texts[4],   \
                  Out + 6);                                                    \
  Out += 7;                                                                    \
  *Out++ = (tolower)(Char);                                                    \
  *Out++ = (toupper)(Char);                                                    \
  *Out++ = !(isdigit)(Char) + 2 * !(isxdigit)(Char) + 4 * !(isspace)(Char) +   \
           8 * !(isblank)(Char) + 16 * !(isupper)(Char) +                      \
           32 * !(islower)(Char);                                              \
  *Out++ = !(isalpha)(Char) + 2 * !(isalnum)(Char) + 4 * !(isgraph)(Char) +    \
           8 * !(isprint)(Char) + 16 * !(ispunct)(Char) +                      \
           32 * !(iscntrl)(Char);                                              \
  *Out++ = !isalpha(Char);

static void outside(Answers *To, const char *A, const char *B,
                    int Char){TRY_ALL}

FENCELINE_VAULT
    static void inside(Answers *To, const char *A, const char *B, int Char) {
  TRY_ALL
#ifdef SCANS_REAL
  sscanf(A, "%lf", (double *)Out);
#endif
}

/// Each argument here lies in the vault.
FENCELINE_VAULT static bool askSystem(int Pipe, long Process) {
  struct stat Facts;
  struct pollfd Wanted = {Pipe, POLLOUT, 0};
  struct tm Parts;
  time_t Day = 86400;
  char Name[] = "GIVEN", Reason[64];
  long Random[2] = {};
  char Root[] = "/";
  DIR *Folder = opendir(Root);
  return Folder && readdir(Folder) && !closedir(Folder) &&
         !fstat(Pipe, &Facts) && S_ISFIFO(Facts.st_mode) && fstat(-1, &Facts) &&
         errno == EBADF && poll(&Wanted, 1, 0) == 1 && getpid() == Process &&
         gmtime_r(&Day, &Parts) == &Parts && Parts.tm_mday == 2 &&
         time(NULL) > Day && !strcmp(getenv(Name), "yes") &&
         !getentropy(Random, sizeof Random) && Random[0] != Random[1] &&
         !strcmp(strerror_r(9999, Reason, sizeof Reason), "Unknown error 9999");
}

static int unrelated(void) { return puts(""); }
int (*volatile Unrelated)(void) = unrelated;

int main(void) {
  unsigned Seed = 1;
  for (int Round = 0; Round != 20000; ++Round) {
    char A[Size] = {}, B[4] = {};
    for (int N = rand_r(&Seed) % (Size - 2); N--;)
      A[N] = "aaAb1179 -%]"[rand_r(&Seed) % 12];
    for (int N = rand_r(&Seed) % 4; N--;)
      B[N] = "aAb1 "[rand_r(&Seed) % 5];
    Answers Ours = {}, Theirs = {};
    outside(&Theirs, A, B, Round % 257 - 1);
    inside(&Ours, A, B, Round % 257 - 1);
    if (memcmp(&Ours, &Theirs, sizeof Ours) != 0)
      return printf("'%s' '%s' %d\n", A, B, Round % 257 - 1), 1;
  }
  int Pipe[2];
  REQUIRE(!pipe(Pipe) && !setenv("GIVEN", "yes", true));
  REQUIRE(askSystem(Pipe[1], getpid()));
}
