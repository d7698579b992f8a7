"""Writes each item's old and new score, as JSON Lines or for a spreadsheet."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from evalrepro.checks.rescoring.changes import answers
from evalrepro.checks.scored import Result
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import atomic_writer
from evalrepro.files.escaping import inert

_DELIMITERS = {".jsonl": None, ".ndjson": None, ".csv": ",", ".tsv": "\t"}


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _DELIMITERS:
        raise InputError("the file's ending names no format for items", at(path), "end it in .jsonl, .csv or .tsv")


def _one_or_all(values: Sequence[Any] | None) -> Any:
    return None if not values else values[0] if len(values) == 1 else list(values)


def _rows(old: Result, new: Result) -> Iterator[dict[str, Any]]:
    if not (new.task and new.tally):
        return
    for position, item in enumerate(new.task.items):
        yield {
            **new.claim.key._asdict(),
            "id": item.id,
            "score": new.tally.values[position],
            "answer": _one_or_all(answers(new, position)),
            "old_metric": old.claim.key.metric,
            "old_parser": old.claim.key.parser,
            "old_score": old.values[position] if old.values else None,
            "old_answer": _one_or_all(answers(old, position)),
            "target": _one_or_all(item.targets),
            "output": _one_or_all([reply.text for reply in item.replies]),
        }


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple) else inert(value)


def write_items(path: Path, pairs: Iterable[tuple[Result, Result]]) -> None:
    delimiter = _DELIMITERS[path.suffix.lower()]
    rows = (row for old, new in pairs for row in _rows(old, new))
    with atomic_writer(path) as file:
        if delimiter is None:
            file.writelines(json.dumps(row).encode() + b"\n" for row in rows)
            return
        # Without the byte-order mark, Excel does not read UTF-8.
        text = io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")
        table = csv.writer(text, delimiter=delimiter)
        for index, row in enumerate(rows):
            if not index:
                table.writerow(row)
            table.writerow(map(_cell, row.values()))
        text.detach()
