"""ZIP archives, under limits on what they unpack to."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from evalrepro.errors import UNPACKED, InputError, at
from evalrepro.files.jsonfile import parse_json
from evalrepro.files.packed import expansion_limit, naming_damage, own_members, too_large, zstd_modules
from evalrepro.files.text import MAX_ARCHIVE_MEMBER_BYTES, open_binary

_MAX_MEMBERS = 100_000


class Archive:
    """Of members with one name, the last counts."""

    def __init__(self, zip_file: Any, path: Path) -> None:
        self._zip, self.path = zip_file, path
        self._members = {member.filename: member for member in zip_file.infolist()}
        self.names = self._members.keys()
        limit = expansion_limit(path.stat().st_size)
        if sum(member.file_size for member in self._members.values()) > limit:
            raise too_large("the archive", limit, path)

    def read(self, name: str) -> bytes:
        member = self._members[name]
        if member.file_size > MAX_ARCHIVE_MEMBER_BYTES:
            raise too_large(f"the member {name!r}", MAX_ARCHIVE_MEMBER_BYTES, self.path)
        with self._zip.open(member) as stream:
            return bytes(stream.read(member.file_size + 1))

    def json(self, name: str) -> Any:
        data = self.read(name)
        try:
            return parse_json(data, self.path)
        except InputError as error:
            raise InputError(f"in the member {name!r}: {error.message}", at(self.path), "copy the file again") from None

    def unpack(self, folder: Path) -> None:
        """The library keeps each member inside `folder`, makes no links, and stops at a member's declared size."""
        if len(members := own_members(self._zip)) > _MAX_MEMBERS:
            raise InputError(f"the archive holds over {_MAX_MEMBERS:,} files", at(self.path), "unpack what is needed")
        self._zip.extractall(folder, list({member.filename: member for member in members}.values()))


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with open_binary(path) as file, naming_damage(path), zstd_modules()[1].ZipFile(file) as zip_file:
        yield Archive(zip_file, path)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix=UNPACKED)


def unpacked_folder(path: Path) -> Path:
    """A temporary folder with the archive's files. `shown_path` shows it as the archive's own path."""
    return _unpacked(Path(os.path.abspath(path)), path.stat().st_mtime_ns)  # noqa: PTH100 - as `shown_path` does


@cache
def _unpacked(path: Path, modified: int) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name), *path.parts[1:])
    with open_archive(path) as archive:
        archive.unpack(folder)
    return folder
