"""Where the pinned packages install. `make` runs this file first, on any Python 3."""

import platform
import shutil
import sys

OLDEST, NEWEST = (3, 11), (3, 14)
MACHINES = {("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")}
LEAST_RELEASES = {"glibc": (2, 28), "macOS": (12,)}  # of the systems that the pins have wheels for
OTHER_PYTHON = " Name another Python: make PYTHON=python3.13"


def problem(python: tuple, system: str, machine: str, has_compiler: bool, release: tuple) -> str:
    """Why they do not install here, and what to do. It is empty if they do.

    `release` is the name and the version of the C library, or of macOS.
    """
    if not OLDEST <= python <= NEWEST:
        return "bagwise needs Python 3.11 to 3.14, not {}.{}.".format(*python) + OTHER_PYTHON
    if (system, machine) not in MACHINES:
        return (
            "The workflow runs on Linux (x86-64 or Arm) and on Macs with Apple silicon, not on "
            + " ".join([system, machine])
            + ". On Windows, use WSL. On Apple silicon, use a Python that is built for it."
        )
    name, version = release
    if name not in LEAST_RELEASES or tuple(map(int, version.split("."))) < LEAST_RELEASES[name]:
        found = " ".join(release) if name in LEAST_RELEASES else "another C library, such as musl"
        return (
            "The pinned packages need Linux with glibc 2.28 or later, or macOS 12 or later. "
            + " ".join(["Here is", found])
            + ". Use a newer system, or a container such as python:3.13."
        )
    if python == (3, 14) and not has_compiler:
        return "On Python 3.14, Snakemake's package immutables needs a C compiler." + OTHER_PYTHON
    return ""


if __name__ == "__main__":
    here = (sys.version_info[:2], platform.system(), platform.machine(), bool(shutil.which("cc")))
    release = ("macOS", platform.mac_ver()[0]) if sys.platform == "darwin" else platform.libc_ver()
    sys.exit(problem(*here, release) or None)
