"""Finds the runs at a path, whichever tool made them."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.text import encoding_of, open_binary
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, all_readers
from evalrepro.runs.run import Run

_HEAD_BYTES = 64 * 2**10
_NEVER_SEARCHED = {"__pycache__", "node_modules", "site-packages"}
NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class FoundRun:
    reader: Reader
    path: Path
    options: ReadOptions

    def read(self) -> Run:
        try:
            return self.reader.read(self.path, self.options)
        except InputError as error:
            raise error.placed(at(self.path)) from None
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
            # Other tools' files have no schema to check first, so a wrong shape surfaces where it is used.
            raise InputError(
                f"not laid out as {self.reader.tool} writes its files ({type(error).__name__}: {error})",
                at(self.path),
                "copy the run again, unedited",
            ) from error


def walk_files(folder: Path) -> Iterator[Path]:
    """The files under `folder` in a fixed order, hidden ones and installed packages aside."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NEVER_SEARCHED)
        paths = (Path(parent, name) for name in sorted(files) if name[0] != ".")
        yield from (path for path in paths if path.is_file())


def read_head(path: Path) -> bytes:
    with open_binary(path) as file:
        head = file.read(_HEAD_BYTES)
    if not (encoding := encoding_of(head)).startswith("utf-8"):
        return head.decode(encoding, errors="replace").encode()
    return head.removeprefix(codecs.BOM_UTF8)


def find_runs(path: Path, options: ReadOptions = NO_OPTIONS) -> list[FoundRun | InputError]:
    """Each run that the file belongs to or the folder holds. A file that cannot be opened gives its error."""
    if not path.exists():
        return [InputError("there is no such file or folder", at(path), "check the path")]
    readers = all_readers()
    found: dict[Path, FoundRun | InputError] = {}
    owned: set[Path] = set()
    for file in walk_files(path) if path.is_dir() else [path]:
        if owned.intersection(file.parents):
            continue
        try:
            candidate = Candidate(file, read_head(file), named=file == path)
            for reader in readers:
                if (anchor := reader.recognize(candidate, options)) is not None:
                    found.setdefault(anchor, FoundRun(reader, anchor, options))
                    owned.update([anchor] if reader.owns_folder else [])
                    break
        except InputError as error:
            found[file] = error.placed(at(file))
    return list(found.values())


def unknown_format(path: Path) -> InputError:
    tools = ", ".join(reader.tool for reader in all_readers())
    if path.is_dir():
        problem = "the folder holds no run in a known format (plain predictions beside other tables must be named)"
    else:
        problem = "the file is empty" if path.stat().st_size == 0 else "the file is in an unknown format"
    return InputError(problem, at(path), f"name a run in one of these formats: {tools}")


def read_one_run(path: Path, options: ReadOptions = NO_OPTIONS) -> Run:
    found = find_runs(path, options)
    if not found:
        raise unknown_format(path)
    runs = [run for run in found if isinstance(run, FoundRun)]
    if not runs:
        raise next(error for error in found if isinstance(error, InputError))
    if len(runs) > 1:
        examples = ", ".join(shown_path(run.path) for run in runs[:3])
        raise InputError(f"the folder holds {len(runs)} runs", at(path), f"name one of them, such as {examples}")
    return runs[0].read()
