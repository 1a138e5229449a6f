"""Writes LLVM IR that is large in one respect, for the scale benchmark."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .toolchain import CLANG
from fenceline_sysroot.tools import capture


def _lookup(n: int, index: str) -> str:
    """Two dependent loads, of which the second gives %v{n}."""
    return (
        f"%a{n} = getelementptr i64, ptr %p, i64 {index}\n%i{n} = load i64, ptr %a{n}\n"
        f"%b{n} = getelementptr i64, ptr %p, i64 %i{n}\n%v{n} = load i64, ptr %b{n}\n"
    )


def _blocks(count: int) -> Iterator[str]:
    """Bounds checks in a row, with a call or a loop now and then."""
    yield "declare void @other()\ndefine i64 @f(ptr %p, i64 %x0) {\n"
    for n in range(count // 2):
        yield f"br label %test{n}\n" if n == 0 else ""
        yield f"test{n}:\n"
        if n:
            yield f"%x{n} = phi i64 [%x{n - 1}, %test{n - 1}], [%v{n - 1}, %then{n - 1}]"
            yield f", [%v{n}, %then{n}]\n" if n % 10 == 3 else "\n"
        yield f"%c{n} = icmp ult i64 %x{n}, {n * 7919 % 1000 + 1}\n"
        yield f"br i1 %c{n}, label %then{n}, label %test{n + 1}\nthen{n}:\n"
        yield _lookup(n, f"%x{n}")
        yield "call void @other()\n" if n % 10 == 7 else ""
        if n % 10 == 3:
            yield f"%d{n} = icmp eq i64 %i{n}, 1\nbr i1 %d{n}, label %test{n}, label %test{n + 1}\n"
        else:
            yield f"br label %test{n + 1}\n"
    yield f"test{count // 2}:\nret i64 %x{count // 2 - 1}\n}}\n"


def _instructions(count: int) -> Iterator[str]:
    """One block of loads, divisions, stores and indirect calls."""
    yield "define i64 @f(ptr %p, ptr %g, i64 %x0) {\n"
    for n in range(count // 5):
        yield _lookup(n, f"%x{n}")
        yield f"%x{n + 1} = {'udiv' if n % 4 == 0 else 'add'} i64 %v{n}, %x{n}\n"
        yield f"store volatile i64 %x{n + 1}, ptr %a{n}\n"
        yield "call void %g()\n" if n % 8 == 0 else ""
    yield f"ret i64 %x{count // 5}\n}}\n"


def _switch(count: int) -> Iterator[str]:
    """An interpreter's loop."""
    yield "define i64 @f(ptr %p, i64 %start) {\nentry:\nbr label %loop\nloop:\n"
    yield "%x = phi i64 [%start, %entry]"
    yield from (f", [%r{n}, %case{n}]" for n in range(count))
    yield "\nswitch i64 %x, label %done [\n"
    yield from (f"i64 {n}, label %case{n}\n" for n in range(count))
    yield "]\n"
    for n in range(count):
        yield f"case{n}:\n{_lookup(n, '%x')}%r{n} = xor i64 %v{n}, {n}\nbr label %loop\n"
    yield "done:\nret i64 %x\n}\n"


def _functions(count: int) -> Iterator[str]:
    """One chain of calls, half of them internal, each with a check and an indirect call."""
    for n in range(count):
        callee = f"@f{n + 1}" if n + 1 < count else "%g"
        linkage = "internal" if n % 2 else "dso_local"
        yield f"define {linkage} i64 @f{n}(ptr %p, ptr %g, i64 %x) {{\n"
        yield "%c = icmp ult i64 %x, 100\nbr i1 %c, label %then, label %else\nthen:\n"
        yield f"{_lookup(0, '%x')}%r = call i64 {callee}(ptr %p, ptr %g, i64 %v0)\nret i64 %r\n"
        yield "else:\n%s = tail call i64 %g(i64 %x)\nret i64 %s\n}\n"


def interpreter_copies(sqlite: Path) -> Callable[[int], Iterator[str]]:
    """Real code: copies of SQLite's interpreter, inlined into one function."""
    name = "sqlite3VdbeExec"
    with tempfile.TemporaryDirectory() as scratch:
        capture([CLANG, "-O2", "-w", "-emit-llvm", "-c", str(sqlite), "-o", f"{scratch}/all.bc"])
        one = capture(["llvm-extract", "-S", f"--func={name}", f"{scratch}/all.bc", "-o", "-"])
    convention = "fastcc" if f"fastcc i32 @{name}" in one else ""

    def write(count: int) -> Iterator[str]:
        calls = f"call {convention} i32 @{name}(ptr %p) alwaysinline\n" * count
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "f.ll").write_text(f"{one}\ndefine void @f(ptr %p) {{\n{calls}ret void\n}}\n")
            capture(["opt", "-passes=always-inline", "f.ll", "-o", "f.bc"], folder)
            yield capture(["llvm-extract", "-S", "--func=f", "f.bc", "-o", "-"], folder)

    return write


@dataclass(frozen=True)
class Shape:
    size: int
    unit: str
    write: Callable[[int], Iterator[str]]
    # LLVM's timers are read around each pass of each function, which swamps small ones.
    times_passes: bool = True


GENERATED = {
    "blocks": Shape(100_000, "blocks", _blocks),
    "instructions": Shape(20_000, "instructions in a block", _instructions),
    "switch": Shape(10_000, "cases", _switch),
    "functions": Shape(50_000, "functions", _functions, times_passes=False),
}
