// The guest's first process. Runs each of its arguments, and says how it ended.
#include <stdio.h>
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
    if (!fork())
      _exit(execl(Programs[N], Programs[N], NULL));
    int Status = -1;
    wait(&Status);
    dprintf(1, "%s: status %d\n", Programs[N], Status);
  }
  return reboot(RB_AUTOBOOT);
}
