"""The published holes that the pinned sources still have. docs/whole-process.md has the rest."""

from collections.abc import Iterator

from .sources import Source

# The newest of Debian's changelogs for these packages when the list was last checked.
AS_OF = "2026-10-27"

# By package and version, so that a new pin cannot inherit an old list. Those for other
# processors, and for parts that are not built, are left out.
_OPEN = {
    ("musl", "1.2.6"): {
        "CVE-2026-6042": "iconv takes very long to decode crafted GB18030",
        "CVE-2026-40200": "qsort overruns its stack, but on x86-64 no real array is that long",
        "CVE-2026-107891": "integers overflow in regcomp, with a crafted pattern",
    },
    ("glibc", "2.44"): {
        "CVE-2026-8674": "the resolver aborts on a long search domain",
        "CVE-2026-18374": "fopen overruns the heap, with a crafted ',ccs=' in its mode",
        "CVE-2026-19499": "strfmon overruns its buffer when it pads",
        "CVE-2026-19542": "tdelete writes past an array on the stack",
        "CVE-2026-77117": "iconv hangs on crafted SHIFT_JISX0213",
        "CVE-2026-80489": "iconv hangs on crafted EUC-JISX0213",
        "CVE-2026-86805": "the loader has a race between checking a path and using it",
        "CVE-2026-95818": "the loader can overrun its stack",
    },
    ("gcc-14", "14.2.0"): {},
    ("llvm-toolchain-19", "19.1.7"): {},
}


def describe_holes(*sources: Source) -> Iterator[str]:
    yield f"Known holes in these sources, as of {AS_OF}:"
    for source in sources:
        holes = _OPEN[source.package, source.version]
        yield f"  {source.package} {source.version}:{'' if holes else ' none'}"
        yield from (f"    {name}  {effect}" for name, effect in holes.items())
