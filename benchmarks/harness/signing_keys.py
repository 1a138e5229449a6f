"""Makes keys with the `openssl` command, and knows what a copy of one looks like."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from fenceline_sysroot.tools import capture

_OPTIONS = {
    "P-256": ("EC", "-pkeyopt", "ec_paramgen_curve:P-256"),
    "Ed25519": ("ED25519",),
    "RSA-2048": ("RSA", "-pkeyopt", "rsa_keygen_bits:2048"),
}
_PRIVATE_NUMBERS = r"^(?:priv|privateExponent|prime\d|exponent\d|coefficient):\n((?: .*\n)+)"
# Whatever its alignment, a copy of twice this length has a whole piece.
_PIECE = 12


@dataclass(frozen=True)
class Key:
    kind: str
    pem: Path
    # What the library loads.
    file: Path
    secrets: tuple[bytes, ...]

    def is_in(self, memory: bytes) -> bool:
        return any(
            secret[start : start + _PIECE] in memory
            for secret in self.secrets
            for start in range(0, len(secret) - _PIECE + 1, _PIECE)
        )

    def verify(self, text: Path, signature: Path) -> None:
        digest = () if self.kind.startswith("Ed25519") else ("-digest", "sha256")
        files = ("-inkey", str(self.pem), "-in", str(text), "-sigfile", str(signature))
        capture(["openssl", "pkeyutl", "-verify", "-rawin", *digest, *files])


def private_numbers(pem: Path) -> list[bytes]:
    """Return each number that gives the key away, starting with those in its file."""
    shown = capture(["openssl", "pkey", "-in", str(pem), "-text", "-noout"])
    found = re.findall(_PRIVATE_NUMBERS, shown, re.M)
    numbers = [bytes.fromhex(digits.replace(":", "")) for digits in found]
    if shown.startswith("ED25519"):
        # The scalar, less the bytes that are clamped, and the key of the nonces.
        expanded = hashlib.sha512(numbers[0]).digest()
        numbers += [expanded[1:31], expanded[32:]]
    return numbers


def make_key(kind: str, folder: Path) -> Key:
    """A kind that ends in "seed" is kept as its private bytes alone."""
    algorithm, _, is_seed = kind.partition(" ")
    pem = file = folder / f"{algorithm}.pem"
    capture(["openssl", "genpkey", "-out", str(pem), "-algorithm", *_OPTIONS[algorithm]])
    numbers = private_numbers(pem)
    if is_seed:
        file = pem.with_suffix(".seed")
        file.write_bytes(numbers[0])
    # The file's text from there on differs from key to key, and starts with private bytes.
    text = "".join(pem.read_text().splitlines()[1:-1]).encode()
    start = {"Ed25519": 24, "P-256": 48, "RSA-2048": 448}[algorithm]
    # A bignum keeps its bytes in the other order.
    return Key(kind, pem, file, (*numbers, *(n[::-1] for n in numbers), text[start : start + 40]))
