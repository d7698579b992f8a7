"""ZIP archives of JSON documents, read in memory under limits on what they unpack to."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.jsonfile import parse_json
from evalrepro.files.text import MAX_ARCHIVE_MEMBER_BYTES, expansion_limit, open_binary

ZIP_MARK = b"PK\x03\x04"


class Archive:
    """Of members with one name, the last counts. Nothing is ever unpacked to disk."""

    def __init__(self, zip_file: Any, path: Path) -> None:
        self._zip, self.path = zip_file, path
        self._members = {member.filename: member for member in zip_file.infolist()}
        self.names = self._members.keys()
        limit = expansion_limit(path.stat().st_size)
        if sum(member.file_size for member in self._members.values()) > limit:
            raise self._too_large("the archive", limit)

    def _too_large(self, what: str, limit: int) -> InputError:
        problem = f"{what} unpacks to more than its limit of {limit // 2**20} MiB"
        return InputError(problem, at(self.path), "split the run into smaller ones")

    def read(self, name: str) -> bytes:
        member = self._members[name]
        if member.file_size > MAX_ARCHIVE_MEMBER_BYTES:
            raise self._too_large(f"the member {name!r}", MAX_ARCHIVE_MEMBER_BYTES)
        with self._zip.open(member) as stream:
            return bytes(stream.read(member.file_size + 1))

    def json(self, name: str) -> Any:
        data = self.read(name)
        try:
            return parse_json(data, self.path)
        except InputError as error:
            raise InputError(f"in the member {name!r}: {error.message}", at(self.path), "copy the file again") from None


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    with open_binary(path) as file:
        try:
            with zipfile.ZipFile(file) as zip_file:
                yield Archive(zip_file, path)
        except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise InputError(f"the archive is truncated or damaged: {error}", at(path), "copy the file again") from None
