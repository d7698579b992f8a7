"""The rows of a samples file, in one form for every release."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from evalrepro.errors import InputError, at
from evalrepro.runs.kit import COPY_AGAIN


@dataclass(slots=True)
class Row:
    """One document under one filter."""

    line: int | None
    fields: dict[str, Any]
    id: str | None
    doc: dict[str, Any] | None
    target: Any
    """Text in files that the command line wrote from 0.4.3 on; otherwise of its own type."""
    requests: list[list[Any]]
    """For each request: the context, then the continuation or the generation settings."""
    responses: list[list[Any]]
    """For each request, a response for each repeat."""
    filtered: list[Any] | None

    @property
    def context(self) -> str | None:
        """Of the first request. A chat for an API is JSON text, inside a list."""
        context = self.requests[0][0] if self.requests and self.requests[0] else None
        if isinstance(context, list) and len(context) == 1:
            context = context[0]
        return context if isinstance(context, str) else None


def _requests(arguments: Any) -> list[list[Any]] | None:
    if isinstance(arguments, dict):
        # Sorted keys would put `gen_args_10` before `gen_args_2`.
        arguments = [arguments[name] for name in sorted(arguments, key=len)]
    if not isinstance(arguments, list):
        return None
    requests = []
    for request in arguments:
        if isinstance(request, dict):
            requests.append(list(request.values()))
        elif isinstance(request, list):
            requests.append(request)
        elif request is not None:  # a table of rows pads the shorter ones
            return None
    return requests


def read_row(record: Any, path: Path, line: int | None) -> Row:
    if not isinstance(record, dict):
        raise InputError("this is not a row of lm-eval's samples", at(path, line), COPY_AGAIN)
    requests, responses = _requests(record.get("arguments", [])), record.get("resps", [])
    if requests is None:
        raise InputError("`arguments` does not hold a list of requests", at(path, line), COPY_AGAIN)
    if not isinstance(responses, list) or not all(isinstance(repeats, list) for repeats in responses):
        raise InputError("`resps` does not hold a list for each request", at(path, line), COPY_AGAIN)
    doc_id, doc, filtered = record.get("doc_id"), record.get("doc"), record.get("filtered_resps")
    return Row(
        line,
        record,
        None if doc_id is None else str(doc_id),
        doc if isinstance(doc, dict) else None,
        record.get("target"),
        requests,
        responses,
        filtered if isinstance(filtered, list) else None,
    )


_NAMES = ("doc_hash", "prompt_hash", "target_hash")


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _doc_matches(doc: Any, recorded: Any) -> bool:
    try:  # many times faster than the standard library, and the same but for the spelling of some floats
        if hashlib.sha256(msgspec.json.format(msgspec.json.encode(doc), indent=2)).hexdigest() == recorded:
            return True
    except (UnicodeError, OverflowError, msgspec.MsgspecError):
        pass
    return any(_sha256(json.dumps(doc, indent=2, ensure_ascii=escaped)) == recorded for escaped in (False, True))


def recorded_hashes(fields: dict[str, Any]) -> str:
    """A row's part of the task hash."""
    return "".join([str(fields.get(name, "")) for name in _NAMES])


def changed_parts(row: Row) -> Iterator[str]:
    """Which of `doc`, `prompt` and `target` do not give their hash. A part that was stripped is passed over."""
    fields = row.fields
    if "doc_hash" in fields and "doc" in fields and not _doc_matches(fields["doc"], fields["doc_hash"]):
        yield "doc"
    if "prompt_hash" in fields and (context := row.context) is not None and _sha256(context) != fields["prompt_hash"]:
        yield "prompt"
    if "target_hash" in fields and "target" in fields and _sha256(str(row.target)) != fields["target_hash"]:
        yield "target"


def task_hash(row_hashes: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for hashes in row_hashes:
        digest.update(hashes.encode(errors="replace"))
    return digest.hexdigest()


def fingerprint(parts: Any) -> int:
    """For telling whether two rows hold the same, without keeping either."""
    try:
        return hash(msgspec.msgpack.encode(parts))
    except (UnicodeError, OverflowError):
        return hash(repr(parts))
