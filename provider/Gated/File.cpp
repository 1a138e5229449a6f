// Reads a file straight into the vault. stdio would keep a copy outside.

#include "Internal.h"
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fenceline::provider {

static Problem readOpenFile(int File, Buffer &Contents) {
  struct stat Status;
  if (fstat(File, &Status))
    return Problem::Unreadable;
  // Signals wait until a gate ends, so it must not wait for a pipe.
  if (!S_ISREG(Status.st_mode))
    return Problem::NotRegularFile;
  size_t Size = Status.st_size;
  if (Size > MostKeyFileBytes)
    return Problem::FileTooLarge;
  Contents.Bytes.reset(static_cast<uint8_t *>(OPENSSL_malloc(Size + 1)));
  if (!Contents.Bytes)
    return Problem::VaultFull;
  while (Contents.Size < Size) {
    ssize_t Got =
        read(File, Contents.Bytes.get() + Contents.Size, Size - Contents.Size);
    if (Got < 0)
      return Problem::Unreadable;
    if (Got == 0)
      break;
    Contents.Size += Got;
  }
  return Problem::None;
}

Problem readKeyFile(const char *Path, Buffer &Contents) {
  int File = open(Path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (File < 0)
    return Problem::Unreadable;
  Problem Found = readOpenFile(File, Contents);
  int Errno = errno;
  close(File);
  errno = Errno;
  return Found;
}

} // namespace fenceline::provider
