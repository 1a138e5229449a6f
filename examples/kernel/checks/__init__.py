"""Boots the example kernel in QEMU, and checks what Fenceline promises of it."""


class Failure(Exception):
    """A check that did not hold, or could not be made."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)
