#ifndef VAULT_TEST_MODULE_H
#define VAULT_TEST_MODULE_H

enum { Mark = 0x5a };

/// Where a gate has left the mark.
typedef struct {
  const volatile char *InHeap, *OnStack, *InStatic;
} Places;

/// Calls \p Meanwhile while it holds its stack. Returns an error's cause.
typedef const char *Work(Places *Left, void (*Meanwhile)(void));

#endif
