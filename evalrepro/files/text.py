"""Text files in the encodings that editors and spreadsheets save."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from evalrepro.errors import InputError, at
from evalrepro.files.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES

_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", at(path), "check the path") from None
    with file:
        yield file


def read_bytes(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    with open_binary(path) as file:
        if path.stat().st_size > limit:
            raise InputError(
                f"the file is over the limit of {limit // 2**20} MiB",
                at(path),
                "split it, or save its records as JSON Lines",
            )
        return file.read()


def _wide_encoding(start: bytes) -> str | None:
    return next((name for mark, name in _WIDE_MARKS if start.startswith(mark)), None)


def decode(data: bytes, path: Path) -> str:
    """UTF-8, or the encoding that a byte-order mark names. Legacy code pages are never guessed."""
    try:
        return data.decode(_wide_encoding(data) or "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte 0x{error.object[error.start]:02x} is not {error.encoding}, and the encoding cannot be told",
            at(path, data.count(b"\n", 0, error.start) + 1),
            "save the file as UTF-8",
        ) from None


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def iter_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Stream the numbered lines as UTF-8 bytes, without their line ends."""
    with open_binary(path) as file:
        start = file.read(4)
        if _wide_encoding(start):
            yield from enumerate(read_text(path).encode().splitlines(), 1)
            return
        file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        number = 0
        while line := file.readline(MAX_LINE_BYTES + 1):
            number += 1
            if len(line) > MAX_LINE_BYTES:
                raise InputError(
                    f"the line is over the limit of {MAX_LINE_BYTES // 2**20} MiB",
                    at(path, number),
                    "write one record on each line",
                )
            yield number, line.rstrip(b"\r\n")


def find_line(path: Path, *needles: str) -> int | None:
    """The line of the last needle, each being looked for after the one before. For pointing at a key."""
    try:
        text = read_text(path)
    except InputError:
        return None
    position, found = 0, None
    for needle in needles:
        if (index := text.find(needle, position)) >= 0:
            position, found = index + len(needle), index
    return None if found is None else text.count("\n", 0, found) + 1


def inside(folder: Path, relative: str) -> Path:
    """The path that a log or manifest names, refused if it leads outside `folder`."""
    path = folder / relative
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"the path {relative!r} leads outside its folder", at(folder), "use a path inside it")
    return path
