"""A folder, keys and the openssl command, for each of the provider's tests.

$OPENSSL names another openssl command to load the provider into.
"""

import os
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from harness.tls import Identity, make_identity, with_provider

BUILD = Path(os.environ["FENCELINE_BUILD"])
PROVIDER = with_provider(BUILD)
KINDS = ("P-256", "P-384", "Ed25519", "RSA-2048")
_folder = tempfile.TemporaryDirectory(prefix="provider test ")
FOLDER = Path(_folder.name)
FOLDER.chmod(0o755)

Word = str | Path


@cache
def identity(kind: str) -> Identity:
    return make_identity(BUILD, FOLDER, kind)


def run(
    *command: Word, environment: dict[str, str] | None = None, given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    variables = {"PATH": os.environ["PATH"], **(environment or {})}
    return subprocess.run(
        command, cwd=FOLDER, env=variables, input=given, capture_output=True, timeout=120
    )


def host(*arguments: Word, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return run(os.environ.get("OPENSSL", "openssl"), *arguments, environment=PROVIDER, given=given)


def write(name: str, contents: bytes) -> Path:
    (FOLDER / name).write_bytes(contents)
    return FOLDER / name


def output_of(result: subprocess.CompletedProcess[bytes]) -> bytes:
    if result.returncode:
        raise AssertionError(f"{result.args}: {result.stderr.decode(errors='replace')}")
    return result.stdout


def plain(*arguments: Word, given: bytes = b"") -> bytes:
    """Run openssl without the provider."""
    return output_of(run("openssl", *arguments, given=given))


def vault(*arguments: Word, given: bytes = b"") -> bytes:
    return output_of(host(*arguments, given=given))


class Case(unittest.TestCase):
    def assert_refused(self, result: subprocess.CompletedProcess[bytes], cause: str) -> None:
        """The host must have lived to report it."""
        self.assertEqual(result.returncode, 1, result)
        self.assertRegex(result.stderr.decode(errors="replace"), cause)
