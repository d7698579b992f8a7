"""Streams what gzip, zstd and one-file ZIP archives hold, under a limit on what they unpack to."""

from __future__ import annotations

import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from evalrepro.errors import InputError, at

ZIP_MARK = b"PK\x03\x04"
PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".zip")
MAX_EXPANSION = 1000
"""How many times its own size an archive or a Parquet file may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 256 * 2**20
_GZIP_MARK, _ZSTD_MARK = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 2**16


def expansion_limit(packed_bytes: int) -> int:
    """The most bytes that a compressed file of this size may unpack to."""
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes)


def too_large(what: str, limit: int, path: Path) -> InputError:
    problem = f"{what} unpacks to more than its limit of {limit // 2**20} MiB"
    return InputError(problem, at(path), "split the run into smaller ones")


def plain_name(path: Path) -> Path:
    """`a.jsonl` for `a.jsonl.gz`."""
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def zstd_modules() -> tuple[Any, Any]:
    """The modules `zstd` and `zipfile`, the second of which reads members that zstd packed."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression import zstd
    else:
        from backports import zstd
        from backports.zstd import zipfile
    return zstd, zipfile


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    zstd, zipfile = zstd_modules()
    try:
        yield
    except (zipfile.BadZipFile, zstd.ZstdError, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"the archive is truncated or damaged: {error}", at(path), "copy the file again") from None


def own_members(zip_file: Any) -> list[Any]:
    """Without folders, and without what macOS adds to an archive."""
    members = (member for member in zip_file.infolist() if not member.is_dir())
    return [m for m in members if not m.filename.startswith("__MACOSX/") and not m.filename.endswith(".DS_Store")]


class _Unpacking(io.RawIOBase):
    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path = stream, path
        self._limit = expansion_limit(path.stat().st_size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with naming_damage(self._path):
            data = self._stream.read(min(len(buffer), _BUFFER_BYTES))
        if self._stream.tell() > self._limit:
            raise too_large("the file", self._limit, self._path)
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self.read(_BUFFER_BYTES):  # so that the limit holds on the way there
            pass
        with naming_damage(self._path):
            return int(self._stream.seek(offset, whence))


def unpacked(file: BinaryIO, path: Path) -> BinaryIO:
    """What `file` holds if it is one packed file, and otherwise `file` itself."""
    start = file.read(4)
    file.seek(0)
    stream: Any = None
    if start.startswith(_GZIP_MARK):
        stream = gzip.GzipFile(fileobj=file)
    elif start == _ZSTD_MARK:
        stream = zstd_modules()[0].ZstdFile(file)
    elif start == ZIP_MARK and path.suffix.lower() == ".zip":  # other names are formats of their own, such as .eval
        with naming_damage(path):
            zip_file = zstd_modules()[1].ZipFile(file)
            members = own_members(zip_file)
            stream = zip_file.open(members[0]) if len(members) == 1 else None
        file.seek(0)
    return file if stream is None else cast("BinaryIO", io.BufferedReader(_Unpacking(stream, path), _BUFFER_BYTES))
