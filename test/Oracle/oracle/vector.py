"""The AVX2 gathers, and the instructions that compilers put around them.

Unicorn runs VEX encodings as if they were SSE, with wrong results, so none may reach it.
"""

import operator
import re
from collections.abc import Callable, Iterable

from .errors import OracleError
from .operands import Operands, low_bytes, signed

_WIDTH = {"b": 1, "w": 2, "d": 4, "q": 8, "ss": 4, "sd": 8, "ps": 4, "pd": 8, "128": 16}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "cmpeq": lambda a, b: -(a == b),
    "and": operator.and_,
    "andn": lambda a, b: ~a & b,
    "or": operator.or_,
    "xor": operator.xor,
}


def _lanes(value: int, width: int) -> list[int]:
    return [low_bytes(value >> 8 * offset, width) for offset in range(0, 32, width)]


def _join(lanes: Iterable[int], width: int) -> int:
    return sum(low_bytes(lane, width) << 8 * width * n for n, lane in enumerate(lanes))


def _move(operands: Operands, suffix: str | None = None) -> None:
    operands.write(0, low_bytes(operands.read(1), _WIDTH[suffix] if suffix else 32))


def _arithmetic(operands: Operands, name: str, suffix: str = "q") -> None:
    width = _WIDTH[suffix]
    left, right = _lanes(operands.read(1), width), _lanes(operands.read(2), width)
    operands.write(0, _join(map(_ARITHMETIC[name], left, right), width))


def _broadcast(operands: Operands, suffix: str) -> None:
    width = _WIDTH[suffix]
    operands.write(0, _join([operands.read(1)] * (32 // width), width))


def _extract(operands: Operands, suffix: str) -> None:
    operands.write(0, _lanes(operands.read(1), _WIDTH[suffix])[operands.read(2)])


def _insert(operands: Operands, suffix: str) -> None:
    lanes = _lanes(operands.read(1), _WIDTH[suffix])
    lanes[operands.read(3)] = operands.read(2)
    operands.write(0, _join(lanes, _WIDTH[suffix]))


def _extend(operands: Operands, sign: str, narrow: str, wide: str) -> None:
    lanes = _lanes(operands.read(1), _WIDTH[narrow])
    if sign == "s":
        lanes = [signed(lane, _WIDTH[narrow]) for lane in lanes]
    operands.write(0, _join(lanes, _WIDTH[wide]))


def _interleave_low(operands: Operands) -> None:
    left, right = _lanes(operands.read(1), 8), _lanes(operands.read(2), 8)
    operands.write(0, _join([left[0], right[0], left[2], right[2]], 8))


def _shuffle(operands: Operands) -> None:
    lanes, order = _lanes(operands.read(1), 4), operands.read(2)
    operands.write(0, _join((lanes[n & 4 | order >> 2 * (n & 3) & 3] for n in range(8)), 4))


def _clear_upper_halves(operands: Operands) -> None:
    for n in range(16):
        operands.set_register(f"ymm{n}", operands.register(f"xmm{n}"))


def _gather(operands: Operands, index_suffix: str, suffix: str) -> None:
    index_width, width = _WIDTH[index_suffix], _WIDTH[suffix]
    count = min(operands.size(0) // width, operands.index_size(1) // index_width)
    lanes = _lanes(operands.read(0), width)[:count]
    indices = _lanes(operands.index(1), index_width)
    for n, mask in enumerate(_lanes(operands.read(2), width)[:count]):
        if signed(mask, width) < 0:
            address = operands.address(1, signed(indices[n], index_width))
            lanes[n] = operands.memory.load(address, width)
    operands.write(0, _join(lanes, width))
    operands.write(2, 0)


# A pattern's groups become the model's arguments.
_MODELS: list[tuple[str, Callable[..., None]]] = [
    (r"vmov(?:dq[au]|[au]p[sd])", _move),
    (r"vmov([dq])", _move),
    (r"vp(add|sub|cmpeq)([bwdq])", _arithmetic),
    (r"vp?(andn?|x?or)(?:p[sd])?", _arithmetic),
    (r"vp?broadcast([bwdq]|s[sd])", _broadcast),
    (r"v(?:pextr|extract[if])([bwdq]|128)", _extract),
    (r"v(?:pinsr|insert[if])([bwdq]|128)", _insert),
    (r"vpunpcklqdq|vunpcklpd|vmovlhps", _interleave_low),
    (r"vpmov([sz])x([bwd])([wdq])", _extend),
    (r"vpshufd", _shuffle),
    (r"vzeroupper", _clear_upper_halves),
    (r"vp?gather([dq])([dq]|p[sd])", _gather),
]


def execute_vector(mnemonic: str, operands: Operands) -> None:
    for pattern, model in _MODELS:
        if match := re.fullmatch(pattern, mnemonic):
            return model(operands, *match.groups())
    raise OracleError(f"{mnemonic} is not modelled; add it to vector.py")
