"""The sysroot's glibc with nothing hardened: the same source, options and clang."""

from pathlib import Path

from .builder import digest_of
from .toolchain import compiler_version
from fenceline_sysroot import glibc
from fenceline_sysroot.resume import run_steps
from fenceline_sysroot.site import Site
from fenceline_sysroot.steps import steps_for_c
from fenceline_sysroot.tools import file_digest, locked


def build_plain_glibc(cache: Path, plugin_build: Path, jobs: int) -> Site:
    """Its build tree is kept. No plugin changes its code, so it outlives them all."""
    recipe = digest_of([compiler_version(), file_digest(Path(glibc.__file__))])
    root = cache / "glibc" / f"plain-{recipe}"
    site = Site(root, "none", glibc.GLIBC.target, plugin_build / "bin", cache / "downloads", jobs)
    glibc.GLIBC.check_site(site)
    with locked(root):
        run_steps(glibc.GLIBC, site, steps_for_c(glibc.GLIBC))
    return site
