# RUN: %python %s
"""The openssl command signs with a key in the vault, and OpenSSL alone verifies."""

import hashlib
import unittest
from itertools import product

from Inputs.fixture import (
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

MESSAGE = write("message", b"a message\n" * 10000)
RSA_KINDS = ("RSA-2048", "RSA-3072", "RSA-4096")


class Commands(Case):
    def test_each_key_signs_by_reference_and_by_uri(self) -> None:
        for kind in {*KINDS, *RSA_KINDS}:
            own = identity(kind)
            for name in (own.reference, f"fenceline:{own.key}", f"fenceline:{own.key.name}"):
                with self.subTest(name=name):
                    data = ("-rawin", "-in", MESSAGE)
                    made = write("made", vault("pkeyutl", "-sign", "-inkey", name, *data))
                    plain("pkeyutl", "-verify", "-inkey", own.key, "-sigfile", made, *data)
            vault("pkeyutl", "-verify", "-inkey", own.reference, "-sigfile", made, *data)
            other = ("-rawin", "-in", own.certificate, "-sigfile", made)
            self.assertEqual(host("pkeyutl", "-verify", "-inkey", name, *other).returncode, 1)

    def test_pkcs1_gives_openssls_own_bytes(self) -> None:
        for kind, digest in product(
            RSA_KINDS, ("-sha1", "-sha224", "-sha256", "-sha384", "-sha512")
        ):
            own = identity(kind)
            self.assertEqual(
                vault("dgst", digest, "-sign", own.reference, MESSAGE),
                plain("dgst", digest, "-sign", own.key, MESSAGE),
            )
        made = vault("pkeyutl", "-sign", "-inkey", own.reference, given=b"bare")
        self.assertEqual(made, plain("pkeyutl", "-sign", "-inkey", own.key, given=b"bare"))
        recover = ("pkeyutl", "-verifyrecover", "-inkey", own.reference)
        self.assertEqual(vault(*recover, given=made), b"bare")

    def test_rsa_of_odd_sizes_and_without_vectors(self) -> None:
        without_ifma = {**PROVIDER, "OPENSSL_ia32cap": ":~0x200000"}
        for bits, environment in product((2048, 2050, 3000), (PROVIDER, without_ifma)):
            key = write("odd", plain("genpkey", "-algorithm", "RSA", "-pkeyopt", f"bits:{bits}"))
            sign = ("openssl", "dgst", "-sign", "fenceline:odd", MESSAGE)
            made = output_of(run(*sign, environment=environment))
            self.assertEqual(made, plain("dgst", "-sign", key, MESSAGE))

    def test_pss_has_the_salt_and_the_mask_that_were_asked_for(self) -> None:
        own = identity("RSA-2048")
        salts = (("0", "0"), ("digest", "48"), ("max", "206"), ("auto", "206"), ("20", "20"))
        for (asked, size), mask in product(salts, ("sha384", "sha1")):
            pss = ("-sha384", "-sigopt", "rsa_padding_mode:pss", "-sigopt", f"rsa_mgf1_md:{mask}")
            salt = ("-sigopt", f"rsa_pss_saltlen:{asked}")
            made = write("made", vault("dgst", "-sign", own.reference, *pss, *salt, MESSAGE))
            salt = ("-sigopt", f"rsa_pss_saltlen:{size}")
            plain("dgst", "-prverify", own.key, "-signature", made, *pss, *salt, MESSAGE)

    def test_ecdsa_takes_any_digest(self) -> None:
        for kind, digest in product(("P-256", "P-384"), ("sha1", "sha256", "sha512", "sha3-256")):
            own = identity(kind)
            hashed = hashlib.new(digest.replace("-", "_"), MESSAGE.read_bytes()).digest()
            sign = ("pkeyutl", "-sign", "-inkey", own.reference, "-pkeyopt", f"digest:{digest}")
            made = write("made", vault(*sign, given=hashed))
            plain("dgst", f"-{digest}", "-prverify", own.key, "-signature", made, MESSAGE)

    def test_certificates_requests_and_messages(self) -> None:
        pss = ("-sigopt", "rsa_padding_mode:pss")
        ways: list[tuple[str, tuple[str, ...]]] = [("RSA-2048", pss)]
        ways += [(kind, ()) for kind in KINDS]
        extensions = ("-extfile", write("extensions", b"basicConstraints = CA:FALSE\n"))
        for kind, options in ways:
            own = identity(kind)
            request = vault("req", "-new", "-key", own.reference, "-subj", "/CN=leaf", *options)
            checked = run("openssl", "req", "-verify", given=request)
            self.assertIn(b"verify OK", checked.stdout + checked.stderr)
            issuer = ("-CA", own.certificate, "-CAkey", own.reference)
            leaf = vault("x509", "-req", *issuer, *extensions, *options, given=request)
            plain("verify", "-CAfile", own.certificate, given=leaf)
            if kind != "Ed25519":
                signer = ("-signer", own.certificate, "-inkey", own.reference, "-nodetach")
                signed = vault("cms", "-sign", *signer, "-in", MESSAGE)
                plain("cms", "-verify", "-CAfile", own.certificate, given=signed)

    def test_only_the_public_part_comes_out(self) -> None:
        for kind in KINDS:
            own = identity(kind)
            self.assertEqual(
                vault("pkey", "-in", own.reference, "-pubout"),
                plain("pkey", "-in", own.key, "-pubout"),
            )
            self.assertIn(b"is valid", vault("pkey", "-in", own.reference, "-check", "-noout"))
            bundle = ("pkcs12", "-export", "-passout", "pass:", "-in", own.certificate, "-inkey")
            for command in (("pkey", "-in"), ("pkcs8", "-topk8", "-nocrypt", "-in"), bundle):
                result = host(*command, own.reference)
                self.assert_refused(result, "a private key cannot leave the vault")
                self.assertEqual(result.stdout, b"")
            listing = host("pkey", "-in", own.reference, "-text", "-noout").stdout
            self.assertNotRegex(listing, rb"priv:|privateExponent|prime1")

    def test_rsa_encrypts_and_does_not_decrypt(self) -> None:
        own = identity("RSA-2048")
        oaep = ("-pkeyopt", "rsa_padding_mode:oaep")
        sealed = vault("pkeyutl", "-encrypt", "-inkey", own.reference, *oaep, given=b"text")
        self.assertEqual(
            plain("pkeyutl", "-decrypt", "-inkey", own.key, *oaep, given=sealed), b"text"
        )
        refusal = host("pkeyutl", "-decrypt", "-inkey", own.reference, given=sealed)
        self.assert_refused(refusal, "does not decrypt")

    def test_what_cannot_be_signed_is_named(self) -> None:
        key = identity("RSA-2048").reference
        pss = ("-sigopt", "rsa_padding_mode:pss", "-sigopt")
        for options, cause in (
            (("-sha3-256",), "RSA with SHA3-256"),
            (("-sigopt", "rsa_padding_mode:x931"), "PKCS #1, or PSS"),
            ((*pss, "rsa_pss_saltlen:223"), "room for 222 bytes of salt"),
        ):
            self.assert_refused(host("dgst", "-sign", key, *options, MESSAGE), cause)
        sign = ("pkeyutl", "-sign", "-inkey", key, "-pkeyopt", "digest:sha256")
        self.assert_refused(host(*sign, given=b"short"), "5 bytes are no digest")

    def test_other_keys_are_left_to_openssl(self) -> None:
        for algorithm in (("ED25519",), ("EC", "-pkeyopt", "group:P-521"), ("RSA",)):
            made = vault("genpkey", "-algorithm", *algorithm)
            self.assertEqual(vault("pkey", given=made), made)
        sealed = plain("pkey", "-aes128", "-passout", "pass:word", given=made)
        self.assertEqual(vault("pkey", "-passin", "pass:word", given=sealed), made)

    def test_the_systems_settings_stay(self) -> None:
        self.assertEqual(run("openssl", "ciphers", environment=PROVIDER).stdout, plain("ciphers"))


if __name__ == "__main__":
    unittest.main()
