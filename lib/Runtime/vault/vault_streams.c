// Stand-ins for stdio. A stream and its buffer lie outside the vault, so behind
// a gate the data goes straight between the caller's memory and the stream's
// file. All else is left to the C library, with the vault closed.

#include "format.h"
#include <stdio.h>

/// The start of a FILE, which glibc's inline functions fix for musl too.
typedef struct {
  unsigned Flags;
  const char *Unread, *UnreadEnd;
} Stream;

/// The flags of a FILE. Only glibc has IsInPushedBack.
enum { HasEnded = 16, HasFailed = 32, IsInPushedBack = 256 };

/// While glibc serves what ungetc() has pushed back, it sets its buffer aside.
HELPER bool hasSetBytesAside(const Stream *S) {
  const struct {
    Stream Start;
    const char *Unused[6], *Aside, *PushedBack, *AsideEnd;
  } *Whole = (const void *)S;
  return (S->Flags & IsInPushedBack) && Whole->Aside != Whole->AsideEnd;
}

RUNS_OUTSIDE(fclose, 1)
RUNS_OUTSIDE(fflush, 1)
RUNS_OUTSIDE(fileno, 1)
RUNS_OUTSIDE(feof, 1)
RUNS_OUTSIDE(ferror, 1)
RUNS_OUTSIDE(clearerr, 1)
RUNS_OUTSIDE(rewind, 1)
RUNS_OUTSIDE(fseek, 3)
RUNS_OUTSIDE(fseeko, 3)
RUNS_OUTSIDE(ftell, 1)
RUNS_OUTSIDE(ftello, 1)

long STAND_IN(fseeko64)(long File, long Offset, long From) {
  return STAND_IN(fseeko)(File, Offset, From, 0);
}

long STAND_IN(ftello64)(long File) { return STAND_IN(ftello)(File, 0, 0, 0); }

/// glibc fills a stream's buffer even to seek. So a gate's streams have none.
DECLARE(setvbuf);
NOINLINE int STAND_IN(setvbuf)(Stream *S, char *Buffer, int Mode, size_t Size) {
  REAL_UNLESS_BEHIND_GATE(int, setvbuf, S, Buffer, Mode, Size);
  return (int)OUTSIDE(REAL(setvbuf), S, NULL, _IONBF, 0);
}

void STAND_IN(setbuf)(Stream *S, char *Buffer) {
  STAND_IN(setvbuf)(S, Buffer, Buffer ? _IOFBF : _IONBF, BUFSIZ);
}

DECLARE(fopen);
NOINLINE Stream *STAND_IN(fopen)(const char *Path, const char *Mode) {
  REAL_UNLESS_BEHIND_GATE(Stream *, fopen, Path, Mode, 0, 0);
  size_t PathSize = STAND_IN(strlen)(Path) + 1;
  size_t ModeSize = STAND_IN(strlen)(Mode) + 1;
  void *PathCopy = __fenceline_vault_lend(Path, PathSize);
  void *ModeCopy = __fenceline_vault_lend(Mode, ModeSize);
  Stream *S = (Stream *)OUTSIDE(REAL(fopen), PathCopy, ModeCopy, 0, 0);
  __fenceline_vault_take_back(Mode, ModeCopy, ModeSize, false);
  __fenceline_vault_take_back(Path, PathCopy, PathSize, false);
  if (S)
    STAND_IN(setbuf)(S, NULL);
  return S;
}

Stream *STAND_IN(fopen64)(const char *Path, const char *Mode) {
  return STAND_IN(fopen)(Path, Mode);
}

/// Runs outside. Returns the stream's file, ready for direct use; or -1 for a
/// stream that has none, such as one in memory.
long __fenceline_vault_file_of_stream(Stream *S) {
  int File = (int)REAL(fileno)(S);
  if (File >= 0)
    REAL(fflush)(S);
  return File;
}

/// Returns the number of bytes that system calls of this \p Number have moved.
NOINLINE size_t __fenceline_vault_move_bytes(Stream *S, long Number, int File,
                                             const char *Bytes, size_t Size) {
  size_t Done = 0;
  while (Done != Size) {
    long Moved =
        systemCall3(Number, File, (long)(Bytes + Done), (long)(Size - Done));
    if (Moved <= 0) {
      S->Flags |= Moved ? HasFailed : HasEnded;
      if (Moved)
        fail((int)-Moved);
      break;
    }
    Done += Moved;
  }
  return Done;
}

DECLARE(fgetc);
/// Stops after \p Last, unless that is EOF. What plain code has read ahead, or
/// a stream in memory holds, is outside already.
NOINLINE size_t __fenceline_vault_read_stream(Stream *S, char *To, size_t Size,
                                              int Last) {
  size_t Done = 0;
  for (int File = -1;
       Done != Size && !(Done && To[Done - 1] == Last && Last != EOF);) {
    if (S->Unread != S->UnreadEnd) {
      To[Done++] = *S->Unread++;
      continue;
    }
    if (File < 0 && !hasSetBytesAside(S))
      File = (int)OUTSIDE(__fenceline_vault_file_of_stream, S, 0, 0, 0);
    if (File < 0) {
      int Char = (int)OUTSIDE(REAL(fgetc), S, 0, 0, 0);
      if (Char == EOF)
        break;
      To[Done++] = (char)Char;
      continue;
    }
    size_t Wanted = Last == EOF ? Size - Done : 1;
    size_t Got =
        __fenceline_vault_move_bytes(S, __NR_read, File, To + Done, Wanted);
    Done += Got;
    if (Got != Wanted)
      break;
  }
  return Done;
}

DECLARE(fread);
NOINLINE size_t STAND_IN(fread)(char *To, size_t Each, size_t Count,
                                Stream *S) {
  REAL_UNLESS_BEHIND_GATE(size_t, fread, To, Each, Count, S);
  return Each ? __fenceline_vault_read_stream(S, To, Each * Count, EOF) / Each
              : 0;
}

DECLARE(fgets);
NOINLINE char *STAND_IN(fgets)(char *To, int Room, Stream *S) {
  REAL_UNLESS_BEHIND_GATE(char *, fgets, To, Room, S, 0);
  if (Room < 1)
    return NULL;
  size_t Size = __fenceline_vault_read_stream(S, To, Room - 1, '\n');
  if (!Size && Room > 1)
    return NULL;
  To[Size] = 0;
  return To;
}

NOINLINE int STAND_IN(fgetc)(Stream *S) {
  REAL_UNLESS_BEHIND_GATE(int, fgetc, S, 0, 0, 0);
  char Char = 0;
  return STAND_IN(fread)(&Char, 1, 1, S) ? (unsigned char)Char : EOF;
}

int STAND_IN(getc)(Stream *S) { return STAND_IN(fgetc)(S); }

DECLARE(fwrite);
NOINLINE size_t STAND_IN(fwrite)(const char *From, size_t Each, size_t Count,
                                 Stream *S) {
  REAL_UNLESS_BEHIND_GATE(size_t, fwrite, From, Each, Count, S);
  size_t Size = Each * Count;
  if (!Size)
    return 0;
  int File = (int)OUTSIDE(__fenceline_vault_file_of_stream, S, 0, 0, 0);
  if (File >= 0)
    return __fenceline_vault_move_bytes(S, __NR_write, File, From, Size) / Each;
  void *Copy = __fenceline_vault_lend(From, Size);
  Count = OUTSIDE(REAL(fwrite), Copy, Each, Count, S);
  __fenceline_vault_take_back(From, Copy, Size, false);
  return Count;
}

DECLARE(fputc);
NOINLINE int STAND_IN(fputc)(int Char, Stream *S) {
  REAL_UNLESS_BEHIND_GATE(int, fputc, Char, S, 0, 0);
  char Byte = (char)Char;
  return STAND_IN(fwrite)(&Byte, 1, 1, S) ? (unsigned char)Byte : EOF;
}

int STAND_IN(putc)(int Char, Stream *S) { return STAND_IN(fputc)(Char, S); }

DECLARE(fputs);
NOINLINE int STAND_IN(fputs)(const char *Text, Stream *S) {
  REAL_UNLESS_BEHIND_GATE(int, fputs, Text, S, 0, 0);
  size_t Size = STAND_IN(strlen)(Text);
  return STAND_IN(fwrite)(Text, 1, Size, S) == Size ? 1 : EOF;
}

DECLARE(vfprintf);
NOINLINE int STAND_IN(vfprintf)(Stream *S, const char *Format, va_list Values) {
  REAL_UNLESS_BEHIND_GATE(int, vfprintf, S, Format, Values, 0);
  char *Text = NULL;
  int Size = STAND_IN(vasprintf)(&Text, Format, Values);
  if (Size > 0 && STAND_IN(fwrite)(Text, Size, 1, S) != 1)
    Size = -1;
  STAND_IN(free)(Text);
  return Size;
}

VARIADIC(fprintf, (Stream * S, const char *Format),
         STAND_IN(vfprintf)(S, Format, Values))

// The names that _FORTIFY_SOURCE gives them.

size_t STAND_IN(__fread_chk)(char *To, size_t Room, size_t Each, size_t Count,
                             Stream *S) {
  requireRoom(Count, Each ? Room / Each : SIZE_MAX);
  return STAND_IN(fread)(To, Each, Count, S);
}

char *STAND_IN(__fgets_chk)(char *To, size_t Room, int Size, Stream *S) {
  requireRoom(Size < 0 ? 0 : Size, Room);
  return STAND_IN(fgets)(To, Size, S);
}

int STAND_IN(__vfprintf_chk)(Stream *S, int, const char *Format,
                             va_list Values) {
  return STAND_IN(vfprintf)(S, Format, Values);
}

VARIADIC(__fprintf_chk, (Stream * S, int, const char *Format),
         STAND_IN(vfprintf)(S, Format, Values))
