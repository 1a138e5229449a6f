"""The pieces of generated C functions, whose value is `V`."""

from .compose import Language, Piece
from .litmus import Kind

_PREAMBLE = '#define NEEDS_FRAME_POINTER\n#include "litmus.h"\n'
_CASES = " ".join(f'case {n}: __asm__ volatile("# {n}"); break;' for n in (0, 2, 3, 4))

_GUARDS = [
    Piece("if (I < Size) { BODY }"),
    Piece("if (__builtin_expect(I < Size, 0)) { BODY }"),
    Piece("if (I >= Size) { Result = 2; } else { BODY }"),
    Piece("if ((long)I >= 0 && (long)I < (long)Size) { BODY }"),
    Piece("if (!(I / 16 | Words[0])) { BODY }"),
    Piece("if ((double)(long)I == Doubles[0] + 1) { BODY }"),
    Piece('_Pragma("nounroll") for (size_t @N = I; @N < Size / 8; ++@N) { BODY }'),
    Piece("if (@ok(I)) { BODY }", "NOINLINE static int @ok(size_t I) { return I < Size; }"),
    Piece(f"switch (I % 2 + (I >> 44 != 0) * 2) {{ {_CASES} case 1: {{ BODY }} }}", indirect=True),
    Piece(
        "static void *const @To[] = {&&@Out, &&@In, &&@Odd}; goto *@To[I % 2 + Words[0]];"
        " @Odd: Result = 3; goto @Out; @In: { BODY } @Out:;",
        indirect=True,
    ),
]

_CONTROL = [
    Piece("if (Size > 4) { BODY } else { Result = 4; }"),
    Piece("if (Words[1]) { Result = 5; } BODY"),
    Piece('_Pragma("nounroll") for (size_t @N = 15; @N < Size; ++@N) { BODY }'),
    Piece("@idle(); BODY", "NOINLINE static void @idle(void) { CLOBBER(); }"),
    Piece("plain_nothing(); BODY"),
    Piece("CLOBBER_REGISTERS(); BODY"),
    Piece("{ char @Array[Size]; char *@P = @Array; OPAQUE(@P); BODY }"),
    Piece("Words[8 + (I & 3)] = I; BODY"),
    Piece(
        "uint64_t "
        + ", ".join(f"@L{n} = Result" for n in range(12))
        + "; BODY Result = "
        + " ^ ".join(f"@L{n}" for n in range(12))
        + ";"
    ),
]

_SOURCES = {
    Kind.MEMORY_SECRET: [
        Piece("V = Bytes[I];"),
        Piece("V = (int8_t)Bytes[I];"),
        Piece("__builtin_memcpy(&V, Bytes + I, 8);"),
        Piece("V = __atomic_fetch_add(&Bytes[I], 0, __ATOMIC_SEQ_CST);"),
        Piece("V = Bytes[I] == 0;"),
        Piece("V = *(const double *)(Bytes + (I & -8)) < 1;"),
        Piece("V = @get(I);", "NOINLINE static uint8_t @get(size_t I) { return Bytes[I]; }"),
        Piece("memcpy(Words + 16, Bytes + I, Size); V = Words[16];"),
        Piece('__asm__ volatile("movzbq %1, %0" : "=r"(V) : "m"(Bytes[I]));'),
    ],
    Kind.REGISTER_SECRET: [Piece("V = Held;"), Piece("V = Key[2];")],
}

_CARRIERS = [
    Piece("V = V * 5 + 3;"),
    Piece("V ^= Size;"),
    Piece("V = ~V; OPAQUE(V);"),
    Piece("volatile uint64_t @Slot = V; V = @Slot;"),
    Piece("@Cell = V; V = @Cell;", "static volatile uint64_t @Cell;"),
    Piece("Words[20 + Words[2]] = V; CLOBBER(); V = Words[20];"),
    Piece('double @D = (uint8_t)V; __asm__("" : "+x"(@D)); V = (int)@D;'),
    Piece("volatile long double @X = (uint8_t)V; V = (int)@X;"),
    Piece("CLOBBER_REGISTERS();"),
    Piece("if (Words[3]) { V = Result; }"),
    Piece("V = @id(V);", "NOINLINE static uint64_t @id(uint64_t V) { OPAQUE(V); return V; }"),
    Piece("__atomic_exchange_n(&Words[24], V, __ATOMIC_SEQ_CST); CLOBBER(); V = Words[24];"),
]

_SINKS = [
    Piece("TRANSMIT(V);"),
    Piece("Probe[(uint8_t)V * 64] = 0;"),
    Piece("__builtin_prefetch((const void *)&Probe[(uint8_t)V * 64]);"),
    Piece("if (V & 1) { Result = 6; }"),
    Piece("OPAQUE(V); Result = 1000 / ((uint32_t)V | 256);"),
    Piece("Doubles[4] = __builtin_sqrt((uint8_t)V);"),
    Piece("plain_transmit(V);"),
    Piece("@put(V);", "NOINLINE static void @put(uint64_t V) { TRANSMIT(V); }"),
    Piece(
        "@Hook(V);",
        "static void @put(uint64_t V) { TRANSMIT(V); }\n"
        "static void (*volatile @Hook)(uint64_t) = @put;",
        indirect=True,
    ),
]

C = Language(
    suffix=".c",
    preamble=_PREAMBLE,
    function="""// {litmus}
void {name}(size_t I, uint64_t Held) {{
  uint64_t V = 0;
  {code}
}}
""",
    # Without the clobber, a short body would become a conditional move.
    opening="CLOBBER();",
    guards=_GUARDS,
    control=_CONTROL,
    sources=_SOURCES,
    carriers=_CARRIERS,
    sinks=_SINKS,
)
