// BoringSSL can reach these five from a gate, and the C library's are not
// hardened. The copy that only signs can do without them: it formats text for
// the details of errors, and reads the environment to turn CPU features off.
// These are hidden, so the rest of the server keeps the real ones.

#include <stdio.h>
#include <stdlib.h>

int vsnprintf(char *Text, size_t Size, const char *Format, va_list Values) {
  if (Size)
    *Text = 0;
  return 0;
}

int fprintf(FILE *File, const char *Format, ...) { return 0; }
int sscanf(const char *Text, const char *Format, ...) { return EOF; }
char *getenv(const char *Name) { return NULL; }

/// jemalloc's, which BoringSSL would use if it were there.
void sdallocx(void *Block, size_t Size, int Flags) { free(Block); }
