"""Finds raw outputs that already exist, by generation id, so that the model is called once for each."""

from __future__ import annotations

import errno
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from evalrepro.files.atomic import remove_leftovers, write_failure
from evalrepro.files.digests import digest_of_values
from evalrepro.project.layout import Project
from evalrepro.runs.store.lines import OutputLine, intact_line
from evalrepro.runs.store.outputs import StoredOutputs
from evalrepro.runs.store.records import BASELINE, GENERATION, JUDGE, Shard

_LOG = logging.getLogger(__name__)


def cache_folder(project: Project, generation_id: str, shard: Shard | None = None) -> Path:
    return project.scratch("outputs", generation_id + (f"-{shard.index}-of-{shard.count}" if shard else ""))


def _lock_for(project: Project, folder: Path) -> FileLock:
    return FileLock(project.scratch("locks") / digest_of_values([str(folder.resolve())])[-32:])


@contextmanager
def folder_lock(project: Project, folder: Path) -> Iterator[None]:
    """Wait until no other process works on `folder`. The system drops the lock of a process that dies."""
    lock = _lock_for(project, folder)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _LOG.info("waiting for another process that works on the same outputs")
        lock.acquire()
    try:
        remove_leftovers(folder)
        yield
    finally:
        lock.release()


def _folders_with_id(project: Project, generation_id: str) -> Iterator[Path]:
    wanted = generation_id.encode()
    for name in project.stored_runs():
        for folder in (project.results / name / part for part in ("", BASELINE, JUDGE)):
            try:
                with (folder / GENERATION).open("rb") as file:
                    if wanted in file.read(256):
                        yield folder
            except OSError:
                continue  # it has no such part, or another process is replacing it


def find_outputs(project: Project, generation_id: str, shard: Shard | None = None) -> StoredOutputs | None:
    """Intact outputs with this id, from `results/` or the cache; those with the fewest failed requests."""
    best = None
    for folder in [*_folders_with_id(project, generation_id), cache_folder(project, generation_id, shard)]:
        stored = StoredOutputs.peek(folder)
        if stored and (stored.record.generation_id, stored.record.shard) == (generation_id, shard) and stored.is_intact:
            if not stored.record.errored:
                return stored
            best = stored if best is None or stored.record.errored < best.record.errored else best
    return best


def copy_into_run(project: Project, outputs: StoredOutputs, folder: Path) -> StoredOutputs:
    """Copy outputs into a run folder. Those they replace move to the cache, so going back calls no model."""
    old = StoredOutputs.peek(folder)
    if old and old.is_intact and not old.record.shard:
        if (
            old.record.outputs_digest == outputs.record.outputs_digest
            and old.record.generation_id == outputs.record.generation_id
        ):
            return old
        kept = cache_folder(project, old.record.generation_id)
        # A process that holds this lock is making those very outputs, and waiting for it could deadlock.
        with suppress(Timeout), _lock_for(project, kept).acquire(timeout=0):
            if StoredOutputs.peek(kept) is None:
                old.copy_to(kept)
    return outputs.copy_to(folder)


Key = tuple[str, str, int]

_SYNC_SECONDS = 2.0
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class Journal:
    """Sealed lines in the order they finished. For each item and repeat, the latest intact line counts."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        self._spans: dict[Key, tuple[int, int]] = {}
        self.errored: set[Key] = set()
        self._end, self._synced = 0, time.monotonic()
        for raw in file:
            if not raw.endswith(b"\n"):
                break
            if line := intact_line(raw, path):
                self._index(line, len(raw))
            self._end += len(raw)
        file.truncate(self._end)  # a kill or a full disk can leave half a line

    def _index(self, line: OutputLine, length: int) -> None:
        self._spans[line.key] = self._end, length - 1
        if line.error is None:
            self.errored.discard(line.key)
        else:
            self.errored.add(line.key)

    def is_finished(self, key: Key) -> bool:
        return key in self._spans and key not in self.errored

    def append(self, line: OutputLine) -> None:
        raw = line.sealed() + b"\n"
        self._file.seek(self._end)
        self._file.write(raw)
        self._file.flush()
        self._index(line, len(raw))
        self._end += len(raw)
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def line(self, key: Key) -> bytes:
        offset, length = self._spans[key]
        self._file.seek(offset)
        return self._file.read(length)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """The caller holds the lock for the path's generation id."""
    try:
        path.touch()
        with path.open("r+b") as file:
            yield Journal(file, path)
    except OSError as error:
        if error.errno in _DISK_ERRORS:
            raise write_failure(error, path) from None
        raise
