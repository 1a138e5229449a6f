/* The vault: memory that can be read only behind a gate.

       static unsigned char *key;
       FENCELINE_VAULT int load_key(int fd) {
         key = fenceline_vault_alloc(32);
         return key && read(fd, key, 32) == 32;
       }

   Compile with --fenceline=vault. Each program or shared library has a vault of
   its own, and each call here concerns that of its caller.

   The run-time has slh=strong, or the slower fences of seses if the file has
   seses, slh=lfence, slh-fence-calls, call-depth or -mno-red-zone. Where a
   link's files differ in that, the first file decides. */

#ifndef FENCELINE_VAULT_H
#define FENCELINE_VAULT_H

#include <stddef.h>

/* Marks a gate. It may call the following, under _FORTIFY_SOURCE and through
   pointers too, with glibc and musl. Any other function of the C library is an
   import.

   Hardened copies, in the "C" locale:
     memcpy, mempcpy, memmove, memset, memcmp, memchr, memrchr, memmem, strlen,
     strnlen, wcslen, strcmp, strncmp, strcasecmp, strncasecmp, strchr, strrchr,
     strstr, strspn, strcspn, strpbrk, strsep, strtok_r, strcpy, strncpy,
     stpcpy, stpncpy, strcat, strncat, bzero, explicit_bzero, <ctype.h>, strtol,
     atoi and their kin, qsort (not stable), bsearch, ceil, floor, errno;
     templates, with std::string and libstdc++'s maps, lists and hash tables.

   Formatting:
     snprintf, sprintf, asprintf, fprintf and their v forms, which round to the
     nearest. Also sscanf, if it is called directly with a constant format that
     has only %d, %u, %o, %x, %s, %c, %[ and %n.

   The vault's heap:
     malloc, calloc, realloc, reallocarray, aligned_alloc, posix_memalign,
     memalign, valloc, pvalloc, strdup, strndup, wcsdup, malloc_usable_size,
     free, new, delete.

   Direct system calls, which can fill the vault:
     open, openat, close, read, pread, write, pwrite, lseek, fcntl, ioctl, stat,
     fstat, lstat, access, poll, select, getrandom, getentropy, mmap, munmap,
     madvise, time, gettimeofday, clock_gettime, nanosleep, sched_yield, uname,
     getpid, getuid and its kin, syscall. Under page protection, MADV_WIPEONFORK
     fails with EINVAL.

   Streams:
     fread, fgets, fgetc, fwrite, fputs and fputc go past the stream's buffer.
     fopen, setbuf and setvbuf give a stream that has none; on one that has,
     glibc's fseek may read ahead into it. What a stream in memory holds is
     public.

   Threads:
     Mutexes and read-write locks without a time limit, and pthread_once, in the
     vault or shared with plain code; pthread_key_create, pthread_key_delete,
     pthread_getspecific, pthread_setspecific, pthread_self.

     pthread_once's routine runs behind the gate. If hardened code has made a
     key for thread-specific data, and a gate uses it, its destructor gets a
     gate too. That serves any number of keys, with up to 64 different
     destructors; past those, pthread_key_create fails with EAGAIN. Under page
     protection no gate can run at a thread's end, so its values stay in the
     vault. dlclose deletes the keys that are left, so delete one yourself only
     in a file that has `vault`.

   Run with the vault closed, at the cost of a gate and with public arguments:
     fclose, fflush, fseek, ftell, feof and their kin, opendir, readdir,
     closedir, getenv, strerror, gmtime_r, getauxval, sysconf, sleep, perror,
     raise, fork, abort, exit, atexit, assert.

   The plugin takes the mark's section away. Without the plugin it stays, and
   the assembler refuses to put code there. */
#if !defined(__clang__) || !defined(__x86_64__) || !defined(__linux__)
#define FENCELINE_VAULT                                                        \
  _Pragma("GCC error \"FENCELINE_VAULT needs fenceline-cc on x86-64 Linux\"")
#elif defined(__FENCELINE_VAULT__)
#define FENCELINE_VAULT __attribute__((__annotate__("fenceline:gate")))
#else
#define FENCELINE_VAULT                                                        \
  __attribute__((__annotate__("fenceline:gate"),                               \
                 __section__(".bss.FENCELINE_VAULT needs --fenceline=vault")))
#endif

/* Marks a static variable that lives in the vault, so that only a gate can use
   it. Its first value is in the program's file, and is no secret. */
#define FENCELINE_VAULT_DATA                                                   \
  __attribute__((__section__("__fenceline_vault_data")))

/* Marks a static variable that a gate may fill, though anyone can read it. */
#if defined(__clang__)
#define FENCELINE_PUBLIC __attribute__((__annotate__("fenceline:public")))
#else
#define FENCELINE_PUBLIC
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Links to the run-time, which travels in the objects that use it. */
#define __FENCELINE_VAULT_CALL(name)                                           \
  __asm__("__fenceline_vault_" name) __attribute__((__visibility__("hidden")))

/* Zeroed memory in the vault, aligned to 16 bytes; null if the vault is full.
   These three may also be called outside a gate. */
void *fenceline_vault_alloc(size_t size) __FENCELINE_VAULT_CALL("alloc");
/* Wipes the block. Stops the process unless it is null or in use. */
void fenceline_vault_free(void *block) __FENCELINE_VAULT_CALL("free");
/* As realloc(). If it moves the block, it wipes the old one. */
void *fenceline_vault_realloc(void *block, size_t size)
    __FENCELINE_VAULT_CALL("realloc");

/* Behind a gate, malloc() and new allocate in the vault. This gives zeroed
   memory outside it, to hand out; the caller frees it with free(). */
void *fenceline_vault_alloc_public(size_t size)
    __FENCELINE_VAULT_CALL("alloc_public");

enum fenceline_vault_mode {
  /* Protection keys: a gate opens the vault to its own thread alone. Threads
     that are older than the vault are sent a signal, as for setuid(), to take
     their rights away. No key is used if one does not answer in five seconds,
     or stays that long in a handler whose return would bring them back. */
  FENCELINE_VAULT_KEYS = 1,
  /* Page protection. A gate stops a process that has several threads. */
  FENCELINE_VAULT_PAGES,
  /* Page protection, with the weaker form accepted. */
  FENCELINE_VAULT_SHARED_PAGES
};

/* Sets the vault up, if no gate has yet. */
enum fenceline_vault_mode fenceline_vault_mode(void)
    __FENCELINE_VAULT_CALL("mode");

/* Lets gates run beside other threads where there are no protection keys. While
   any gate runs, every thread can then read the vault. */
void fenceline_vault_accept_shared_pages(void)
    __FENCELINE_VAULT_CALL("accept_shared_pages");

/* Lets gates use memory that RLIMIT_MEMLOCK keeps from being locked, with no
   warning and no error. Secrets may then be written to swap. */
void fenceline_vault_accept_swapping(void)
    __FENCELINE_VAULT_CALL("accept_swapping");

/* A gate that cannot be entered stops the process. To get an error instead,
   call this first. After it has returned 0, this thread can enter gates until
   its fenceline_vault_release(), unless it starts a thread. The pairs may nest,
   and hold off cancellation. If there is no room for another stack, this waits
   for one that is in use. fenceline_vault_alloc(), and freeing what lies in the
   vault, are gates too.

   A thread that keeps a lock from one gate to the next, as fork handlers do,
   should reserve first. Gates on all the stacks may come to wait for that lock,
   and the thread would go on with a stack that is not locked in memory.

   On failure it returns one of these, and points *why, unless why is null, to a
   constant text that names the cause:
     -ENOTSUP          there may be other threads, and no protection key
     -EAGAIN           the heap cannot be locked, as after a fork() without
                       privileges, or no locked stack came free for five seconds
     -ENOMEM           the vault cannot be mapped; or one more stack cannot, and
                       none came free for five seconds
     -EPERM            a filter refuses a system call that sets the vault up.
                       One that later refuses mprotect or rt_sigprocmask still
                       stops the process.
     -ENOTRECOVERABLE  fork() copied the vault in the middle of a change, so the
                       child can enter no gate. That can happen if a fork
                       handler that is older than the vault takes over a second,
                       after which other threads go on. This error alone never
                       passes. */
int fenceline_vault_reserve(const char **why) __FENCELINE_VAULT_CALL("reserve");
void fenceline_vault_release(void) __FENCELINE_VAULT_CALL("release");

enum {
  FENCELINE_VAULT_DEFAULT_HEAP = 1792 * 1024,
  FENCELINE_VAULT_DEFAULT_STACK = 256 * 1024
};

/* In bytes, each from 16 KiB to 64 GiB. Call it before the first gate. Returns
   0, -EINVAL, or -EBUSY once the vault is set up. */
int fenceline_vault_set_sizes(size_t heap, size_t stack)
    __FENCELINE_VAULT_CALL("set_sizes");

/* For a library's allocator hooks: the vault behind a gate, and malloc()
   outside. A block stays on its side when it grows, and may be freed on either.
   Freeing wipes it. */
void *fenceline_vault_hook_alloc(size_t size)
    __FENCELINE_VAULT_CALL("hook_alloc");
void *fenceline_vault_hook_realloc(void *block, size_t size)
    __FENCELINE_VAULT_CALL("hook_realloc");
void fenceline_vault_hook_free(void *block) __FENCELINE_VAULT_CALL("hook_free");
size_t fenceline_vault_hook_size(void *block)
    __FENCELINE_VAULT_CALL("hook_size");

#ifdef __cplusplus
}
#endif

#endif
