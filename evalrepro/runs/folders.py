"""Walks a folder, and says of what it passes over why."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.packed import PACKED_SUFFIXES, plain_name
from evalrepro.files.tabular import wrapping_of
from evalrepro.findings.report import PassedOver

DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"}
_UNREAD_SUFFIXES = {".xls", ".ods", ".pkl", ".pickle", ".arrow", ".tar", ".tgz", ".bz2", ".xz", ".7z", ".rar"}
_NO_RESULTS = re.compile(
    r"__pycache__|__MACOSX|node_modules|site-packages|\.(git|hg|svn|dvc|venv|tox|idea|vscode|hypothesis|\w+_cache)"
)
_NAMED_AS_A_RUN = re.compile(
    r"""( results_\d{4}-.* | \d{8}_\d{6}_results | run_spec | scenario_state | .*_(allresults|eval_all|eval_results)
        | \d{4}-\d\d-\d\dT.*_\w{22} | task-\d+-.*-metrics ) \.json
      | samples_.*_\d{4}-\d\d-\d\dT.*\.jsonl | .*\.eval""",
    re.VERBOSE,
)
_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)


def is_data(path: Path) -> bool:
    """Whether its name is that of a file that may hold results."""
    suffixes = {path.suffix.lower(), plain_name(path).suffix.lower()}
    return not suffixes.isdisjoint({*DATA_SUFFIXES, *_UNREAD_SUFFIXES, *PACKED_SUFFIXES, ".eval"})


def is_named_as_a_run(path: Path) -> bool:
    """Whether its name is one that only a tool's results have, so that it is a run even if it cannot be read."""
    return bool(_NAMED_AS_A_RUN.fullmatch(plain_name(path).name))


def passed(path: Path, reason: str) -> PassedOver:
    return PassedOver(path=shown_path(path), reason=reason)


def walk(folder: Path) -> Iterator[Path | PassedOver]:
    """The files under `folder` in a fixed order, and what may hold runs but is not searched."""
    unlisted: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unlisted.append):
        below = [Path(parent, name) for name in sorted(folders) if not _NO_RESULTS.fullmatch(name)]
        folders[:] = [path.name for path in below if not (_is_hidden(path) or _is_fixtures(path))]
        for path in below:
            if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                yield passed(path, "a link to a folder elsewhere; name it to check it")
            elif path.name not in folders and _holds_data(path):
                kind = "a hidden folder" if _is_hidden(path) else "a program's test data"
                yield passed(path, f"{kind}; name it to check it")
        for path in (Path(parent, name) for name in sorted(files)):
            if path.name[0] != "." and path.is_file():
                yield path
            elif path.name[0] != "." and path.is_symlink() and not path.exists():
                yield passed(path, "a link that leads nowhere")
            elif is_data(path) and not path.name.startswith("._"):
                yield passed(path, "a hidden file; name it to check it" if path.is_file() else "not a plain file")
    yield from (passed(Path(error.filename), f"it cannot be listed: {error.strerror}") for error in unlisted)


def _is_hidden(folder: Path) -> bool:
    """lm-eval names a folder after the model, so `./ckpt` gives `.__ckpt`."""
    return folder.name[0] == "." and not folder.name.lstrip(".").startswith("__")


def _is_fixtures(folder: Path) -> bool:
    return folder.parent.name in ("test", "tests") and folder.name in ("testdata", "test_data", "fixtures")


def _holds_data(folder: Path) -> bool:
    return any(is_data(Path(name)) for _, _, files in os.walk(folder) for name in files)


def conflict_in(path: Path, head: bytes) -> InputError | None:
    if b"<<<<<<< " not in head or not (mark := _CONFLICT.search(head)):
        return None
    place = at(path, head.count(b"\n", 0, mark.start()) + 1)
    return InputError("the file holds a merge conflict", place, "keep one side, or restore the file")


def why_unread(path: Path, head: bytes) -> InputError | None:
    """What keeps any reader from knowing the file, if something does."""
    if not head.strip():
        return InputError("the file is empty", at(path), "copy the file again")
    if head.startswith(b"version https://git-lfs"):
        return InputError("the file is a Git LFS pointer, not the data", at(path), "fetch the data with `git lfs pull`")
    if plain_name(path).suffix.lower() in _UNREAD_SUFFIXES:
        fix = "unpack it, or save its rows as JSON Lines, CSV or .xlsx"
        return InputError(f"`{plain_name(path).suffix}` files are not read", at(path), fix)
    if head.lstrip().startswith((b"<<<<<<<", b"{", b"[")):
        return conflict_in(path, head)
    return wrapping_of(head[:4096].decode(errors="replace"), path) if is_data(path) else None
