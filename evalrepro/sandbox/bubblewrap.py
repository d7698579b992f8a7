"""The sandbox: no network, none of the user's files or environment, a scratch folder, one process, and limits."""

from __future__ import annotations

import errno
import importlib.util
import os
import platform
import secrets
import shutil
import struct
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from evalrepro.errors import InputError

CPU_SECONDS = 6
"""Twice what lm-eval allows. A program that only waits gets twice as long again."""
MEMORY_BYTES = 2**30
SCRATCH_BYTES = 16 * 2**20
PACKAGES = ("numpy", "mpmath", "regex", "scipy", "sympy")
"""Those that a program can import besides the standard library, where they are installed."""

_INSTALL = "install bubblewrap 0.7 or later (`apt install bubblewrap`, or from conda-forge) on Linux"
_LIBRARIES = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_REFUSED_CALLS = {  # by the kernel's code for the processor: clone, clone3, fork, vfork, shmget, unshare
    "x86_64": (0xC000003E, (56, 435, 57, 58, 29, 272)),
    "aarch64": (0xC00000B7, (220, 435, 194, 97)),
}


class Ending(NamedTuple):
    error: str | None
    """The exception's name, `timeout` or `exit`. None if the program ran to its end."""
    detail: str = ""
    seconds: float = 0.0


def _seccomp_filter() -> bytes:
    """Refuses new processes and threads. A limit on their number would not bind root."""
    architecture, calls = _REFUSED_CALLS[platform.machine()]
    load, if_equal, if_at_least, answer, count = 0x20, 0x15, 0x35, 0x06, len(calls)
    steps = [
        (load, 0, 0, 4),
        (if_equal, 0, count + 3, architecture),
        (load, 0, 0, 0),
        (if_at_least, count + 1, 0, 0x40000000),  # the x32 numbers
        *((if_equal, count - index, 0, call) for index, call in enumerate(calls)),
        (answer, 0, 0, 0x7FFF0000),
        (answer, 0, 0, 0x00050000 | errno.EAGAIN),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def _package_mounts() -> list[str]:
    specs = filter(None, map(importlib.util.find_spec, PACKAGES))
    folders = [Path(spec.origin).parent for spec in specs if spec.origin]
    folders += [folder.with_name(f"{folder.name}.libs") for folder in folders]
    return [part for folder in folders for part in ("--ro-bind-try", str(folder), f"/packages/{folder.name}")]


@cache
def _command() -> list[str]:
    bwrap, python = shutil.which("bwrap"), os.path.realpath(sys.executable)
    if bwrap is None or sys.platform != "linux" or platform.machine() not in _REFUSED_CALLS:
        raise InputError("--execute needs a sandbox, and `bwrap` is not at hand, so nothing was run", fix=_INSTALL)
    base = Path(sys.base_prefix).resolve()
    visible = [*_LIBRARIES, python, *(str(base / name) for name in {"lib", sys.platlibdir})]
    installed = sysconfig.get_path("purelib", vars={"base": str(base)})
    hidden = ["--tmpfs", installed, "--remount-ro", installed] if Path(installed).is_dir() else []
    settings = {"PYTHONPATH": "/packages", "PYTHONUTF8": "1", "HOME": "/tmp", "OPENBLAS_NUM_THREADS": "1"}
    return [
        *(bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"),
        *(part for path in dict.fromkeys(visible) for part in ("--ro-bind-try", path, path)),
        *hidden,
        *_package_mounts(),
        *("--ro-bind", str(Path(__file__).with_name("inside.py")), "/inside.py", "--dev", "/dev"),
        *("--size", str(SCRATCH_BYTES), "--tmpfs", "/tmp", "--remount-ro", "/dev", "--remount-ro", "/"),
        *(part for pair in settings.items() for part in ("--setenv", *pair)),
        *("--chdir", "/tmp"),
    ]


def _run(source: str, hash_seed: int, seconds: int) -> tuple[Ending, str]:
    token, (reading, writing) = secrets.token_hex(8), os.pipe()
    python = [os.path.realpath(sys.executable), "-S", "-B", "/inside.py", *map(str, (seconds, MEMORY_BYTES, 2**22))]
    with os.fdopen(reading, "rb") as rules, tempfile.TemporaryFile() as said:
        with os.fdopen(writing, "wb") as pipe:
            command = [*_command(), "--setenv", "PYTHONHASHSEED", str(hash_seed), "--seccomp", str(reading), *python]
            pipe.write(_seccomp_filter())
        try:
            # A file, unlike a pipe, is under the program's limit on size.
            status = subprocess.run(
                command,
                input=f"{token}\n{source}".encode(errors="replace"),
                stdout=said,
                stderr=said,
                pass_fds=[rules.fileno()],
                env={},
                timeout=2 * seconds,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            return Ending("timeout"), ""
        said.seek(0)
        text = said.read(1000).decode(errors="replace")
    kind, _, detail = text.partition(" ")
    if kind == token:
        return Ending(None, seconds=float(detail)), text
    is_killed = status in (128 + 9, 128 + 24)
    return Ending("timeout" if is_killed else kind if kind.isidentifier() else "exit", detail), text


@cache
def require_sandbox() -> None:
    """There is no way to run a program without one."""
    ending, said = _run("", 0, CPU_SECONDS)
    if ending.error:
        fix = f"{_INSTALL}, and allow user namespaces; in a container, that takes a profile which permits them"
        raise InputError(f"the sandbox does not work here, so nothing was run: {said.strip()[:200]}", fix=fix)


def run_program(source: str, hash_seed: int = 0, seconds: int = CPU_SECONDS) -> Ending:
    require_sandbox()
    return _run(source, hash_seed, seconds)[0]
