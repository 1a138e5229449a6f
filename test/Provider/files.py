# RUN: %python %s
"""Keys' files and references as people have them, and each way in which they can be wrong.

A file that is cut short at any byte, or has a bit changed in any, gives an error or a key that
works.
"""

import base64
import codecs
import os
import unittest
from pathlib import Path

from Inputs.fixture import (
    BUILD,
    FOLDER,
    KINDS,
    PROVIDER,
    Case,
    host,
    identity,
    output_of,
    plain,
    run,
    vault,
    write,
)

TOOL = BUILD / "bin/fenceline-key"


def armour(label: str, contents: bytes) -> bytes:
    body = base64.encodebytes(contents).decode()
    return f"-----BEGIN {label}-----\n{body}-----END {label}-----\n".encode()


def reference_to(path: Path | str) -> Path:
    return write("made.ref", armour("FENCELINE KEY REFERENCE", f"fenceline:{path}".encode()))


def as_people_save(pem: bytes, certificate: bytes) -> list[bytes]:
    return [
        pem.replace(b"\n", b"\r\n"),
        codecs.BOM_UTF8 + pem,
        pem.rstrip(),
        b"0 s:/CN=a server\nBag Attributes\n    localKeyID: 01\n" + pem + b"\nmore text\n",
        certificate + certificate + pem,
        pem + certificate,
    ]


def generate(*options: str) -> bytes:
    return plain("genpkey", "-algorithm", *options)


class Files(Case):
    def test_forms_of_a_key(self) -> None:
        for kind in KINDS:
            own = identity(kind)
            pem, public = own.key.read_bytes(), plain("pkey", "-in", own.key, "-pubout")
            forms = as_people_save(pem, own.certificate.read_bytes())
            forms.append(plain("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", given=pem))
            forms.append(pem.replace(b"\n", b"\n  "))
            if kind != "Ed25519":
                traditional = plain("pkey", "-traditional", given=pem)
                forms += [traditional, base64.b64decode(b"".join(traditional.splitlines()[1:-1]))]
            if kind.startswith("P-"):
                forms.append(plain("ecparam", "-name", kind) + traditional)
                for options in ("-no_public", "-conv_form compressed", "-param_enc explicit"):
                    forms.append(plain("ec", *options.split(), given=pem))
            for form in forms:
                with self.subTest(kind=kind, form=form[:40]):
                    name = f"fenceline:{write('form', form)}"
                    self.assertEqual(vault("pkey", "-in", name, "-pubout"), public)

    def test_forms_of_a_reference(self) -> None:
        own = identity("P-256")
        for form in as_people_save(own.reference.read_bytes(), own.certificate.read_bytes()):
            vault("pkey", "-in", write("form", form), "-noout")

    def test_a_reference_works_from_another_folder(self) -> None:
        (FOLDER / "a #folder").mkdir()
        for name in ("a #folder/clé: 100%.pem", "-x\ny"):
            write(name, identity("Ed25519").key.read_bytes())
            reference = write("made.ref", output_of(run(TOOL, "refer", name)))
            command = ("env", "-C", "/", "openssl", "pkey", "-in", reference, "-noout")
            output_of(run(*command, environment=PROVIDER))

    def assert_key_refused(self, path: Path, cause: str) -> None:
        self.assert_refused(refusal := run(TOOL, "refer", path), cause)
        self.assertEqual(refusal.stdout, b"")
        for name in (f"fenceline:{path}", reference_to(path)):
            self.assert_refused(host("pkey", "-in", name, "-noout"), cause)

    def test_files_that_cannot_be_read(self) -> None:
        os.mkfifo(FOLDER / "pipe")
        self.assert_key_refused(FOLDER / "missing", "missing: No such file")
        for name in (".", "pipe", "/dev/zero"):
            self.assert_key_refused(FOLDER / name, "not a regular file")

    def test_a_path_that_is_another_in_the_server(self) -> None:
        self.assert_refused(run(TOOL, "refer", "/dev/stdin"), "another file in each process")

    def test_keys_that_are_refused(self) -> None:
        own = identity("RSA-2048")
        pem = own.key.read_bytes()
        der = plain("rsa", "-traditional", "-outform", "DER", given=pem)
        seal = ("-aes128", "-passout", "pass:word")
        dsa = plain("dsaparam", "-genkey", "-noout", "1024")
        bundle = ("pkcs12", "-export", "-passout", "pass:", "-in", own.certificate, "-inkey")
        causes = {
            "has no private key": [
                b"",
                own.certificate.read_bytes(),
                plain("x509", "-in", own.certificate, "-outform", "DER"),
                plain("pkey", "-pubout", "-outform", "DER", given=pem),
            ],
            "is a reference already": [own.reference.read_bytes()],
            "larger than 256 KiB": [b"\n" * (256 << 10) + pem],
            "damaged key": [
                pem[:800],
                pem[:100] + b"*" + pem[101:],
                pem[:300] + pem[365:],
                der[:-1],
                der[:-1] + bytes([der[-1] ^ 1]),
                armour("PRIVATE KEY", b""),
            ],
            "encrypted key": [
                plain("pkey", *seal, given=pem),
                plain("pkey", "-traditional", *seal, given=pem),
                plain("pkcs8", "-topk8", "-outform", "DER", *seal[1:], given=pem),
            ],
            "convert PKCS #12": [plain(*bundle, own.key), armour("OPENSSH PRIVATE KEY", b"key")],
            "its type is not": [
                *(generate(name) for name in ("ED448", "X25519", "RSA-PSS")),
                dsa,
                plain("pkey", "-traditional", given=dsa),
            ],
            "its curve is not": [
                generate("EC", "-pkeyopt", f"group:{curve}") for curve in ("P-521", "secp256k1")
            ],
            "from 2048 to 4096 bits": [generate("RSA", "-pkeyopt", "bits:2040")],
            "more than two primes": [generate("RSA", "-pkeyopt", "primes:3")],
            "exponent has more than 33": [generate("RSA", "-pkeyopt", f"e:{2**33 + 1}")],
            "hybrid form": [plain("ec", "-conv_form", "hybrid", "-in", identity("P-256").key)],
        }
        for cause, files in causes.items():
            for number, contents in enumerate(files):
                with self.subTest(cause=cause, number=number):
                    self.assert_key_refused(write("bad", contents), cause)

    def test_references_that_are_refused(self) -> None:
        for path in ("", "a\0b", "a" * 5000):
            self.assert_refused(host("pkey", "-in", reference_to(path)), "bad reference")

    def test_mistakes_on_the_command_line(self) -> None:
        for words in ((), ("refer",), ("sign", "key"), ("refer", "a", "b")):
            result = run(TOOL, *words)
            self.assertEqual(result.returncode, 2)
            self.assertIn(b"expected 'refer KEY'", result.stderr)


if __name__ == "__main__":
    unittest.main()
