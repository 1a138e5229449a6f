// The guest's first process. Runs each of its arguments, and says how it ended.
// Commas part a program from its own arguments.
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int Count, char **Programs) {
  mkdir("/proc", 0555);
  mkdir("/sys", 0555);
  mount("proc", "/proc", "proc", 0, NULL);
  mount("sysfs", "/sys", "sysfs", 0, NULL);
  for (int N = 1; N != Count; ++N) {
    pid_t Child = fork();
    if (!Child) {
      char *Words[8] = {};
      for (int Word = 0; Word != 7; ++Word)
        Words[Word] = strsep(&Programs[N], ",");
      _exit(execv(Words[0], Words));
    }
    int Status = -1;
    waitpid(Child, &Status, 0);
    dprintf(1, "%s: status %d\n", Programs[N], Status);
  }
  return reboot(RB_AUTOBOOT);
}
