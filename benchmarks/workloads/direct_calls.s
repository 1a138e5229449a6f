# Binds a hardened library's allocator, locks and thread-specific data straight
# to the C library's. It must come first in the link.

.macro bind ours, theirs
  .globl \ours
  .hidden \ours
  .type \ours, @function
\ours:
  jmp \theirs@PLT
  .size \ours, . - \ours
.endm

.text
.irp name, malloc, calloc, realloc, free, pthread_once, pthread_getspecific
  bind __fenceline_vault_libc_\name\()_v2, \name
.endr
.irp name, mutex_lock, mutex_unlock, rwlock_rdlock, rwlock_wrlock, rwlock_unlock
  bind __fenceline_vault_libc_pthread_\name\()_v2, pthread_\name
.endr
bind __fenceline_vault_hook_alloc, malloc
bind __fenceline_vault_hook_free, free
bind __fenceline_vault_hook_size, malloc_usable_size

.section .note.GNU-stack, "", @progbits
