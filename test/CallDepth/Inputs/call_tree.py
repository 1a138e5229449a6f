"""Prints a C program whose calls form a random tree, with every shape of frame in it.

The program is split into parts, chosen with -DPART=N, so that calls also cross files and
libraries. Without PART it is one file.
"""

import random
import sys

FUNCTIONS = 48
PARTS = 3
HEIGHTS = 6

PRELUDE = """\
#include "model.h"
#include <stdio.h>
#define KEEP __attribute__((noinline))
#define AFTER(call) ({ unsigned r = call; __asm__ volatile("" : "+r"(r)); r; })
#define TAIL __attribute__((musttail)) return
extern unsigned state;
extern int fuel;
extern unsigned (*const table[])(int);
static inline __attribute__((always_inline)) unsigned roll(unsigned sides) {
  state = state * 1664525 + 1013904223;
  return (state >> 16) % sides;
}
static KEEP unsigned height1(int d) { return d + roll(7); }"""

MAIN = """\
unsigned state = SEED;
int fuel;
static unsigned result;
static void body(void) {
  for (int i = 0; i < 24; ++i) {
    fuel = 70;
    result += table[i](10 + roll(50));
  }
}
int main(void) {
  run_in_model(body);
  printf("result=%u\\n", result);
}"""


def function_body(rng, index):
    def deep():
        if rng.random() < 0.2:
            return f"table[roll({FUNCTIONS})](d - 1)"
        return f"f{rng.randrange(FUNCTIONS)}(d - 1)"

    def bounded():
        return f"height{rng.randint(1, HEIGHTS)}(d)"

    shapes = [
        f"return AFTER({deep()}) + 1;",
        f"TAIL {deep()};",
        f"unsigned a = AFTER({bounded()}); return a ^ AFTER({deep()});",
        f"unsigned a = AFTER({deep()}); return a + AFTER({bounded()});",
        f"d += AFTER({deep()}) & 1; TAIL {bounded()};",
        f"d -= AFTER({deep()}) & 3; TAIL {deep()};",
        f"unsigned a = roll(9); if (a) a += AFTER({deep()}); return a * d + roll(3);",
        f"unsigned a = 0; for (int n = roll(3); n >= 0; --n) a += AFTER({deep()}); return a;",
        f"if (roll(2)) TAIL {deep()}; return AFTER({deep()});",
        f"unsigned a = AFTER({deep()}); a += AFTER({deep()}); return a + AFTER({deep()});",
        f"unsigned a = d; if (__builtin_expect(roll(8), 0)) a = AFTER({deep()}); return a / d;",
    ]
    stop = rng.choice(["return d;", f"TAIL {bounded()};", f"return AFTER({bounded()});"])
    return f"if (d <= 0 || --fuel < 0) {stop} {shapes[index % len(shapes)]}"


def in_part(part, text):
    return f"#if !defined(PART) || PART == {part}\n{text}\n#endif"


def main():
    seed = int(sys.argv[1])
    rng = random.Random(seed)
    print(PRELUDE)
    for h in range(2, HEIGHTS + 1):
        print(f"static KEEP unsigned height{h}(int d) {{ return AFTER(height{h - 1}(d)); }}")
    for i in range(FUNCTIONS):
        print(f"unsigned f{i}(int);")
    for i in range(FUNCTIONS):
        definition = f"KEEP unsigned f{i}(int d) {{ {function_body(rng, i)} }}"
        print(in_part(rng.randrange(PARTS), definition))
    names = ", ".join(f"f{i}" for i in range(FUNCTIONS))
    table = f"unsigned (*const table[])(int) = {{{names}}};"
    print(in_part(0, table + "\n" + MAIN.replace("SEED", str(seed))))


if __name__ == "__main__":
    main()
