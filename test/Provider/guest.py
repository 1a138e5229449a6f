# RUN: %clang -static -O1 %S/../Vault/Inputs/init.c -o %t.init
# RUN: %clang -O1 %S/Inputs/api.c -lcrypto -o %t.api
# RUN: %python %s %t.init %t.api | FileCheck %s
# CHECK: haproxy: 64 threads, 64 answers, key in ['closed'] memory
# CHECK: python: 64 threads, 64 answers, key in ['closed'] memory
# CHECK: threads: 64 sign at once, again and again, with no growth
# CHECK: start: status 0
"""The provider with protection keys and threads, under a real Linux in QEMU."""

import re
import subprocess
import sys
from pathlib import Path

from harness.tls import SERVERS
from Inputs.fixture import BUILD, FOLDER, PROVIDER, identity, output_of, run
from Inputs.hosts import PYTHON

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
init, api = sys.argv[1:]

# Files keep their places in the guest.
START = f"""#!{PYTHON}
import ctypes, fcntl, os, runpy, socket, struct, subprocess, sys
ctypes.CDLL(None).mount(b"dev", b"/dev", b"devtmpfs", 0, None)
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
os.environ.update(FENCELINE_BUILD={str(BUILD)!r}, PATH="/usr/bin")
sys.path += [{str(HERE)!r}, {str(ROOT / "benchmarks")!r}]
sys.argv = ["", {str(FOLDER)!r}]
runpy.run_module("Inputs.threads")
for check in ("fork", "threads"):
    command = [{api!r}, check, {str(identity("P-256").reference)!r}]
    subprocess.run(command, env={PROVIDER!r}, check=True)
"""


def list_files() -> set[Path]:
    script = "import sysconfig; print(sysconfig.get_path('stdlib'))"
    library = Path(output_of(run(PYTHON, "-c", script)).decode().strip())
    programs = [Path(PYTHON), Path("/usr/bin/openssl"), SERVERS / "haproxy", Path(api)]
    programs += [BUILD / "lib/ossl-modules/fenceline.so"]
    for module in ("_ssl", "_ctypes", "_hashlib", "_queue", "_uuid"):
        programs += library.glob(f"lib-dynload/{module}.*")
    files = {*programs, *FOLDER.iterdir(), *(BUILD / "share/fenceline").glob("openssl.cnf*/*")}
    files |= {Path(PROVIDER["OPENSSL_CONF"]), Path("/etc/ssl/openssl.cnf")}
    files |= {*Path("/usr/lib/ssl").glob("*.cnf")}
    files |= libraries_of(programs)
    for folder in (HERE, ROOT / "benchmarks/harness", ROOT / "tools/fenceline-sysroot"):
        files |= {*folder.rglob("*.py")}
    wanted = (file for file in library.rglob("*.py*") if "test" not in file.parts)
    return files | {*wanted}


def libraries_of(programs: list[Path]) -> set[Path]:
    listing = output_of(run("ldd", *programs)).decode()
    return {Path(name) for name in re.findall(r"(/\S+) \(0x", listing)}


def pack(files: set[Path]) -> bytes:
    """Return an archive in which links have given way to what they point to."""
    names = sorted({str(path) for file in files for path in (file, *file.parents)})
    command = ("cpio", "--quiet", "-oL", "-H", "newc", "-R", "0:0")
    return output_of(run(*command, given="\n".join(names).encode()))


identity("RSA-2048")
start = FOLDER / "start"
start.write_text(START)
start.chmod(0o755)
image = Path(f"{init}.cpio")
image.write_bytes(pack(list_files() | {Path(init)}))
machine = "timeout 600 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1024 -nic none -no-reboot"
machine += " -display none -serial stdio -monitor none"
subprocess.run(
    [
        *machine.split(),
        *("-kernel", ROOT / "third_party/guest-kernel", "-initrd", image),
        *("-append", f'console=ttyS0 quiet panic=-1 rdinit="{init}" -- "{start}"'),
    ],
    stdin=subprocess.DEVNULL,
    check=True,
)
image.unlink()
