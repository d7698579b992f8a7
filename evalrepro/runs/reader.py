"""What a reader is. The readers themselves are in `readers/`."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

import msgspec

from evalrepro.files.typed import convert
from evalrepro.plugins import load_builtin, load_entry_points
from evalrepro.runs.run import Run
from evalrepro.runs.setup import Setup


@dataclass(frozen=True)
class ReadOptions:
    """What a user can tell a reader that the files do not."""

    claims: Path | None = None
    """A file that holds the claimed scores, such as AlpacaEval's leaderboard."""
    output_column: str | None = None
    target_column: str | None = None
    id_column: str | None = None
    prompt_column: str | None = None
    choices_column: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A file that may belong to a run."""

    path: Path
    head: bytes
    """Its first 64 KiB, as UTF-8 if it is text with a byte-order mark."""
    named: bool
    """The user named this very file, rather than a folder above it."""

    def has_keys(self, *keys: str) -> bool:
        """Whether it starts as JSON does, and its head holds each of these keys at some depth."""
        if not self.head.lstrip().startswith((b"{", b"[")):
            return False
        return all(re.search(rb'"%b"\s*:' % re.escape(key.encode()), self.head) for key in keys)


class Reader(ABC):
    """Reads one tool's files into a `Run`. It runs nothing that it reads."""

    tool: ClassVar[str]
    is_fallback: ClassVar[bool] = False
    """Asked only about files that no other reader recognises."""
    owns_folder: ClassVar[bool] = False
    """The path that it gives is a folder, and everything under that folder belongs to the run."""

    @abstractmethod
    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        """By content: the path to `read` for the run that this file belongs to, or None if it is not this tool's.

        All the files of one run give the same path. A damaged file of this tool is recognised too, so that
        `read` can name the damage.
        """

    @abstractmethod
    def read(self, path: Path, options: ReadOptions) -> Run:
        """Raises `InputError` if the run cannot be read."""


def checked_setup(setup: Setup) -> Setup:
    """A set-up filled from another tool's values, refused if one of them has the wrong type."""
    return convert(msgspec.to_builtins(setup), Setup, "the run's set-up")


R = TypeVar("R", bound=type[Reader])
_READERS: dict[str, Reader] = {}


def register_reader(reader: R) -> R:
    _READERS[reader.tool] = reader()
    return reader


def all_readers() -> list[Reader]:
    load_builtin("evalrepro.runs.readers")
    for supplied in load_entry_points("evalrepro.readers"):
        if isinstance(supplied, type) and issubclass(supplied, Reader):
            register_reader(supplied)
    return sorted(_READERS.values(), key=lambda reader: (reader.is_fallback, reader.tool))
