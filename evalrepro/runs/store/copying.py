"""Copies a run's files without the keys and tokens that its tool logged."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import structs

from evalrepro.errors import InputError, at
from evalrepro.files.archive import open_archive
from evalrepro.files.atomic import atomic_writer, copy_atomic
from evalrepro.files.packed import ZIP_MARK
from evalrepro.files.secrets import HIDDEN, hide, looks_like_a_key, secret_spans
from evalrepro.files.tabular import PARQUET_MARK
from evalrepro.files.text import open_binary, read_text
from evalrepro.runs.run import Run


def _start(path: Path) -> bytes:
    with open_binary(path) as file:
        return file.read(4)


def _as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _pieces(path: Path) -> Iterator[tuple[str, str]]:
    """The file's text, in lines or in an archive's named members. Parquet files hold items alone."""
    start = _start(path)
    if start == ZIP_MARK:
        with open_archive(path) as archive:
            yield from ((name, _as_text(archive.read(name))) for name in archive.names)
    elif not json.detect_encoding(start).startswith("utf-8"):
        yield "", read_text(path)
    elif start != PARQUET_MARK:
        with open_binary(path) as file:
            yield from (("", _as_text(line)) for line in file)


def _found_in(texts: Iterable[str]) -> set[str]:
    return {text[start:end] for text in texts for start, end in secret_spans(text)}


def _evidence(run: Run) -> Iterator[str]:
    """The text of prompts, rows and outputs. A failed request's message is none."""
    for task in run.tasks:
        for item in () if task.is_slice else task.items:
            replies = [structs.replace(reply, error=None) for reply in item.replies]
            yield json.dumps(msgspec.to_builtins(structs.replace(item, replies=replies), enc_hook=str))


def _secrets(run: Run, found: dict[Path, set[str]]) -> set[str]:
    """What only looks like a key in a benchmark's or a model's text is evidence, and stays."""
    secrets, echoed = set[str]().union(*found.values()), set[str]()
    for text in _evidence(run) if secrets else ():
        if present := {secret for secret in secrets if secret in text}:
            secrets -= _found_in([text])
            echoed |= present
    for secret in filter(looks_like_a_key, secrets & echoed):
        path = next(path for path, own in found.items() if secret in own)
        problem = "a key from the run's settings also stands in its prompts or outputs, so no copy is made"
        raise InputError(problem, at(path), "revoke the key, and remove it from the run's settings")
    return secrets


def _cleaned(text: str, secrets: Collection[str]) -> bytes:
    text = hide(text, [(start, end) for start, end in secret_spans(text) if text[start:end] in secrets])
    for secret in filter(looks_like_a_key, secrets):  # a server's error may repeat it
        text = text.replace(secret, HIDDEN)
    return text.encode(errors="surrogateescape")


def copy_without_secrets(run: Run, targets: dict[Path, Path]) -> None:
    """`targets` gives each file's copy. A file that holds no secret is copied byte for byte."""
    found = {path: _found_in(text for _, text in _pieces(path)) for path in targets}
    secrets = _secrets(run, found)
    for path, target in targets.items():
        if not (secrets and any(secret in text for _, text in _pieces(path) for secret in secrets)):
            copy_atomic(path, target)
            continue
        with atomic_writer(target) as file:
            if _start(path) == ZIP_MARK:
                with zipfile.ZipFile(file, "w") as archive:
                    for name, text in _pieces(path):
                        archive.writestr(zipfile.ZipInfo(name), _cleaned(text, secrets), zipfile.ZIP_DEFLATED)
            else:
                file.writelines(_cleaned(text, secrets) for _, text in _pieces(path))
