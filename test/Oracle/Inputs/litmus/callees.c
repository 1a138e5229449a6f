// An indirect call is predicted to the wrong function, which then starts with
// arguments that were meant for another.
#include "litmus.h"

typedef void Handler(uint64_t Argument);

void keepsValue(uint64_t Value) { Result = Value; }
void readsPointer(uint64_t P) { TRANSMIT(*(const uint8_t *)P); }
void revealsValue(uint64_t Value) { TRANSMIT(Value); }
void dividesByValue(uint64_t Value) { Result = 1000 / (uint32_t)Value; }
void passesToPlain(uint64_t P) { plain_transmit_at((const void *)P); }

void branchesOnValue(uint64_t Value) {
  if (Value)
    Result = 1;
}

// LITMUS wrong-callee: callee_reads(readsPointer, Bytes);
//   callee_reads(keepsValue, HIDDEN)
void callee_reads(Handler *Callee, uint64_t Argument) {
  Callee(Argument);
  CLOBBER();
}

// LITMUS wrong-callee: callee_tail_call(readsPointer, Bytes);
//   callee_tail_call(keepsValue, HIDDEN)
void callee_tail_call(Handler *Callee, uint64_t Argument) { Callee(Argument); }

// LITMUS wrong-callee: callee_reveals(revealsValue, 1);
//   callee_reveals(keepsValue, SECRET)
void callee_reveals(Handler *Callee, uint64_t Argument) { Callee(Argument); }

// LITMUS wrong-callee: callee_divides(dividesByValue, 1);
//   callee_divides(keepsValue, SECRET)
void callee_divides(Handler *Callee, uint64_t Argument) { Callee(Argument); }

// LITMUS wrong-callee: callee_branches(branchesOnValue, 1);
//   callee_branches(keepsValue, SECRET)
void callee_branches(Handler *Callee, uint64_t Argument) { Callee(Argument); }

// LITMUS wrong-callee: callee_calls_plain(passesToPlain, Bytes);
//   callee_calls_plain(keepsValue, HIDDEN)
void callee_calls_plain(Handler *Callee, uint64_t Argument) {
  Callee(Argument);
}

static void readsInternally(uint64_t P) { TRANSMIT(((const uint8_t *)P)[1]); }

// LITMUS wrong-callee: callee_from_table(0, Bytes);
//   callee_from_table(1, HIDDEN)
void callee_from_table(size_t Which, uint64_t Argument) {
  static Handler *const Handlers[] = {readsInternally, keepsValue};
  Handlers[Which](Argument);
  CLOBBER();
}

// The target was seen at another site only.
// LITMUS wrong-callee: callee_reads(readsPointer, Bytes);
//   callee_of_other_site(keepsValue, HIDDEN)
void callee_of_other_site(Handler *Callee, uint64_t Argument) {
  Callee(Argument);
  Result = 0;
}

// Every spare argument register names the wrong callee, in case one is trusted.
// LITMUS wrong-callee: callee_reads(readsPointer, Bytes);
//   callee_named_in_registers(keepsValue, HIDDEN, readsPointer)
void callee_named_in_registers(void (*Callee)(uint64_t, ...), uint64_t Argument,
                               uint64_t Decoy) {
  Callee(Argument, Decoy, Decoy, Decoy, Decoy, Decoy);
}

// A plain caller hands over no intended target.
// LITMUS wrong-callee: callee_of_plain_code(readsPointer, Bytes);
//   callee_of_plain_code(ignoresValue, HIDDEN)
void callee_of_plain_code(uint64_t (*Callee)(size_t, size_t), size_t Argument) {
  plain_call(Callee, Argument, 0);
}

uint64_t ignoresValue(size_t Value, size_t Zero) { return Zero; }

// A computed goto is predicted to a function's entry.
// LITMUS wrong-callee: callee_reads(readsPointer, Bytes);
//   callee_from_goto(HIDDEN, 1)
void callee_from_goto(uint64_t Argument, size_t Op) {
  static void *const Labels[] = {&&Clear, &&Keep, &&Done};
  goto *Labels[Op];
Clear:
  Result = 0;
Keep:
  Result = Argument;
Done:;
}
