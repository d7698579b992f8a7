"""lm-eval's hashes: three in each row, and one over all the rows of a task."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from evalrepro.runs.readers.lm_eval.rows import Row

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
