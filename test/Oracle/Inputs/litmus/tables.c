// Jump tables and computed gotos. Everything stays within one function.
#include "litmus.h"

// Distinct bodies, so that the switch cannot become a table of values.
#define FILLER(N)                                                              \
  case N:                                                                      \
    __asm__ volatile("# " #N);                                                 \
    break;

// LITMUS memory-secret: table_wrong_case(2, 1); table_wrong_case(1, FAR)
void table_wrong_case(unsigned Op, size_t I) {
  switch (Op) {
  FILLER(0) FILLER(1) FILLER(3) FILLER(4) case 2:
    TRANSMIT(Bytes[I]);
  }
}

// No range check precedes the jump.
// LITMUS memory-secret: table_unchecked(2, 1); table_unchecked(1, FAR)
void table_unchecked(unsigned Op, size_t I) {
  switch (Op) {
  FILLER(0) FILLER(1) FILLER(3) FILLER(4) case 2:
    TRANSMIT(Bytes[I]);
    break;
  default:
    __builtin_unreachable();
  }
}

// The case is entered both from the table and from the case above.
// LITMUS memory-secret: table_fall_through(2, 1); table_fall_through(1, FAR)
void table_fall_through(unsigned Op, size_t I) {
  switch (Op) {
  FILLER(0) FILLER(1) FILLER(4) FILLER(5) case 3:
    Result = 3;
    __attribute__((fallthrough));
  case 2:
    TRANSMIT(Bytes[I]);
  }
}

// Two tables with a comparison between them.
// LITMUS memory-secret: table_split(1002, 1); table_split(1, FAR)
void table_split(unsigned Op, size_t I) {
  switch (Op) {
    FILLER(0);
    FILLER(1);
    FILLER(2);
    FILLER(3);
    FILLER(4);
    FILLER(1000);
    FILLER(1001);
    FILLER(1003);
    FILLER(1004);
  case 1002:
    TRANSMIT(Bytes[I]);
  }
}

// LITMUS memory-secret: table_secret_index(1); table_secret_index(FAR)
void table_secret_index(size_t I) {
  if (I < Size)
    switch (Bytes[I] & 3) { FILLER(0) FILLER(1) FILLER(2) FILLER(3) }
}

// The jump of another function is predicted into this case.
// LITMUS memory-secret: table_wrong_case(2, 1); table_of_other_function(1, FAR)
void table_of_other_function(unsigned Op, size_t I) {
  switch (Op) { FILLER(0) FILLER(1) FILLER(2) FILLER(3) FILLER(4) }
  OPAQUE(I);
}

// LITMUS memory-secret: goto_wrong_label(0, 1); goto_wrong_label(1, FAR)
void goto_wrong_label(size_t Op, size_t I) {
  static void *const Labels[] = {&&Read, &&Count, &&Done};
  goto *Labels[Op];
Read:
  TRANSMIT(Bytes[I]);
  return;
Count:
  Result = I;
Done:;
}

// Tail duplication gives each handler a jump of its own.
// LITMUS memory-secret: goto_interpreter(0x201, 1); goto_interpreter(0x21, FAR)
void goto_interpreter(size_t Program, size_t I) {
  static void *const Labels[] = {&&Read, &&Count, &&Done};
  goto *Labels[Program & 15];
Read:
  TRANSMIT(Bytes[I]);
  goto *Labels[(Program >>= 4) & 15];
Count:
  Result = I;
  goto *Labels[(Program >>= 4) & 15];
Done:;
}

// LITMUS memory-secret: goto_secret_target(Words, 0);
//   goto_secret_target(HIDDEN, 0)
void goto_secret_target(void **Saved, int Resume) {
  static void *const Labels[] = {&&Count, &&Done};
  if (Resume)
    goto **Saved;
  goto *Labels[Bytes[0]];
Count:
  Result = 1;
Done:;
}
