"""Every call to git. Commits are read with plumbing alone, which writes nothing and runs no hook or filter."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from evalrepro.errors import InputError, at

_DEEPEN = "this clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
_FILE_MODES = (b"100644", b"100755")
_CHUNK_BYTES = 2**20
# A hook has these set, and with them git would take a project's subfolder for the top of the repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


@dataclass(frozen=True)
class Git:
    folder: Path
    """Paths are relative to it."""

    @contextmanager
    def _start(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
        try:
            process = subprocess.Popen(
                ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise InputError(f"git cannot be started: {error.strerror}", fix="install git") from None
        with process:
            yield process

    def _try(self, *arguments: str) -> str | None:
        """The output, or None if git fails."""
        with self._start(*arguments) as process:
            answer = process.communicate()[0]
        return None if process.returncode else answer.decode().strip()

    def _require(self, *arguments: str) -> bytes:
        with self._start(*arguments) as process:
            answer, errors = process.communicate()
        if process.returncode:
            message = " ".join(errors.decode(errors="replace").split())
            raise InputError(f"git says: {message}", at(self.folder), "run this in a git repository that you can read")
        return answer

    def init(self) -> None:
        self._require("init", "--quiet")

    def _is_shallow(self) -> bool:
        return self._require("rev-parse", "--is-shallow-repository").strip() == b"true"

    def _resolve(self, ref: str) -> str | None:
        if not ref or ref.startswith(("-", "^")) or "\0" in ref:
            return None
        return self._try("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if commit := self._resolve(ref):
            return commit
        if self._resolve(f"origin/{ref}"):
            fix = f"did you mean `origin/{ref}`?"
        else:
            fix = f"fetch it; {_DEEPEN}" if self._is_shallow() else "name a branch, tag or commit, and fetch it first"
        raise InputError(f"git knows no commit `{ref}`", fix=fix)

    def merge_base(self, ref: str) -> str:
        if ref == "HEAD" and self._resolve(ref) is None:  # a hook, before the first commit
            return self._require("hash-object", "-t", "tree", "--stdin").decode().strip()
        if base := self._try("merge-base", self.commit(ref), self.commit("HEAD")):
            return base
        fix = _DEEPEN if self._is_shallow() else "name the branch that this one will be merged into"
        raise InputError(f"`{ref}` and HEAD have no commit in common", fix=fix)

    def files(self, commit: str, *paths: str) -> dict[str, str]:
        """The blob of each file at or under `paths`. Links and submodules are left out."""
        blobs = {}
        for line in self._require("ls-tree", "-r", "-z", commit, "--", *paths).split(b"\0")[:-1]:
            facts, _, name = line.partition(b"\t")
            mode, _, blob = facts.split()
            if mode in _FILE_MODES:
                blobs[os.fsdecode(name)] = blob.decode()
        return blobs

    def write_blobs(self, targets: Sequence[tuple[str, Path]]) -> None:
        """Write each blob to its path, through one process."""
        if not targets:
            return
        with self._start("cat-file", "--batch") as process:
            assert process.stdin and process.stdout
            for blob, path in targets:
                process.stdin.write(f"{blob}\n".encode())
                process.stdin.flush()
                path.parent.mkdir(parents=True, exist_ok=True)
                _copy_blob(process.stdout, blob, path)


def _copy_blob(stream: IO[bytes], blob: str, path: Path) -> None:
    header = stream.readline().split()
    if len(header) != 3:
        raise InputError(f"git does not have {path.name} ({blob[:8]})", fix="run `git fetch`, and `git fsck`")
    size = int(header[2])
    with path.open("wb") as file:
        for start in range(0, size, _CHUNK_BYTES):
            file.write(stream.read(min(_CHUNK_BYTES, size - start)))
    stream.readline()
