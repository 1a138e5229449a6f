// Statements may enter the same section again and again, as probes and
// exception tables do.
// RUN: %fenceline-cc --fenceline=seses -O2 %s -o %t && %t
// RUN: %fenceline-cc --fenceline=slh -O0 %s -o %t && %t

#define RECORD(Number)                                                         \
  __asm__ volatile("nop\n.pushsection records, \"a\"\n.byte " #Number          \
                   "\n.popsection")

extern const char First[] __asm__("__start_records");

int main(void) {
  RECORD(1);
  RECORD(2);
  return First[0] != 1 || First[1] != 2;
}
