"""Starts each of the stock servers on the loopback address, and talks to it."""

import os
import ssl
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from harness.tls import HOST, SERVERS, Server, free_port, serve

VERSIONS = (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3)
# Debian's, which uses the system's OpenSSL.
PYTHON = "/usr/bin/python3"

Running = AbstractContextManager[Server]
Environment = Mapping[str, str]


def client_of(certificate: Path, version: ssl.TLSVersion = VERSIONS[1]) -> ssl.SSLContext:
    client = ssl.create_default_context(cafile=certificate)
    client.minimum_version = client.maximum_version = version
    return client


def haproxy(certificate: Path, key: Path, environment: Environment, threads: int = 1) -> Running:
    """Run a master and a worker. As root, the worker drops its privileges and changes its root."""
    port, folder = free_port(), certificate.parent
    (folder / f"{port}.pem").write_bytes(certificate.read_bytes() + key.read_bytes())
    (folder / "empty").mkdir(exist_ok=True)
    (folder / f"{port}.cfg").write_text(f"""
global
  nbthread {threads}
  maxconn 200
  {"" if os.geteuid() else "uid 65534"}
  {"" if os.geteuid() else "chroot empty"}
frontend test
  mode http
  timeout client 120s
  bind {HOST}:{port} ssl crt {port}.pem
  http-request return status 200
""")
    return serve((SERVERS / "haproxy", "-W", "-db", "-f", f"{port}.cfg"), folder, port, environment)


def s_server(
    certificate: Path, key: Path, environment: Environment, *options: str | Path
) -> Running:
    port = free_port()
    command = ("openssl", "s_server", "-accept", f"{HOST}:{port}", "-www", *options)
    return serve(
        (*command, "-cert", certificate, "-key", key), certificate.parent, port, environment
    )


def python(certificate: Path, key: Path, environment: Environment, threads: int = 1) -> Running:
    port = free_port()
    script = Path(__file__).with_name("python_server.py")
    command = (PYTHON, script, certificate, key, str(port), str(threads))
    return serve(command, certificate.parent, port, environment)
