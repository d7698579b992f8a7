"""Finished items of a run in progress, so that a killed run resumes where it stopped."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evalrepro.files.atomic import write_failure
from evalrepro.runs.store.lines import OutputLine, intact_line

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
