"""Plain predictions: rows with an output and a target, in JSON Lines, JSON, CSV, TSV or Parquet."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at, shown_path
from evalrepro.files.packed import plain_name
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.folders import DATA_SUFFIXES
from evalrepro.runs.kit import as_list, literal
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.run import Claim, Items, Run, TaskRun
from evalrepro.runs.setup import DecodingSetup, Setup
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metrics.match import ExactMatch
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.scorer import Method

_ROLES = ("output", "target", "id", "prompt", "choices")
_ITEMS_READ = 2_000
_REPEAT, _FINISH_REASON = "repeat", "finish_reason"


@register_reader
class PredictionsReader(Reader):
    tool = "predictions"
    is_fallback = True

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        """A file that the user named, or a folder's only table. Among others, it may be a data set or an export."""
        path, output = candidate.path, options.output_column or "output"
        if not candidate.head.strip():
            return None
        if candidate.named:
            fits = _is_table(path) or bool(options.output_column) or _has_columns(path, output)
        else:
            is_alone = _is_table(path) and not any(_is_table(file) for file in path.parent.iterdir() if file != path)
            fits = is_alone and _has_columns(path, output, options.target_column or "target")
        return path if fits else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        table = _Table(path, {role: getattr(options, f"{role}_column") or role for role in _ROLES}, options)
        items, reply_counts = Items(), Counter[int]()
        for item in table.items():
            items.append(item)
            reply_counts[len(item.replies)] += 1
        if not items:
            raise InputError("the file has no rows", at(path), "give one row for each prediction")
        if len(items) == 1 and 1 < len(items[0].replies) == len(items[0].targets):
            problem = (
                "the output and the target are lists of one length, which may be whole columns or one item's repeats"
            )
            raise InputError(problem, at(path), "write one object for each prediction")
        repeats = next(iter(reply_counts)) if len(reply_counts) == 1 else None
        setup = Setup(output_type="generate_until", decoding=DecodingSetup(repeats=repeats))
        task = TaskRun(name=path.stem, setup=setup, items=items, source=at(path))
        key, method = ScoreKey(task.name, "exact_match", "none"), Method(WholeReply(), ExactMatch())
        doubt = None if _are_bare_answers(items) else "the outputs are more than bare answers, and no parser is named"
        claim = Claim(key=key, value=None, method=method, doubt=doubt)
        return Run(name=shown_path(path), path=path, tool=self.tool, tasks=[task], claims=[claim], files=[path])


def _are_bare_answers(items: Items) -> bool:
    """Whether they look like the references, so that no parser would have anything to take out of them."""
    sample = list(islice(items, _ITEMS_READ))
    longest = max(len(target.split()) for item in sample for target in item.targets)
    replies = [(reply.text or "", item.targets) for item in sample for reply in item.replies]
    if sum(len(text.split()) > longest + 1 for text, _ in replies) > len(replies) / 2:
        return False
    holding = sum(any(target in text for target in targets) for text, targets in replies)
    return any(text in targets for text, targets in replies) or holding <= len(replies) / 5


def _is_null(value: Any) -> bool:
    """pandas holds a missing text as NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def _is_table(path: Path) -> bool:
    return plain_name(path).suffix.lower() in DATA_SUFFIXES


def _has_columns(path: Path, *columns: str) -> bool:
    try:
        return any(set(columns) <= row.values.keys() for row in islice(iter_rows(path, columns), 1))
    except InputError:
        return False


@dataclass
class _Table:
    path: Path
    columns: dict[str, str]
    """The column for each role."""
    options: ReadOptions

    def items(self) -> Iterator[Item]:
        """With a `repeat` column, the rows of one id are that item's repeats."""
        repeated: dict[str, Item] = {}
        seen: set[tuple[str, str]] = set()
        for position, row in enumerate(iter_rows(self.path, [*self.columns.values(), _REPEAT, _FINISH_REASON])):
            item = self._item(row, position)
            if _REPEAT not in row.values or self.columns["id"] not in row.values:
                yield item
                continue
            key = (item.id, str(row.values[_REPEAT]))
            first = repeated.setdefault(item.id, item)
            if key in seen or first.targets != item.targets:
                problem = f"has the repeat {key[1]} twice" if key in seen else "has another target than before"
                raise InputError(f"the item {item.id} {problem}", at(self.path, row.line), "correct the row's id")
            seen.add(key)
            if first is not item:
                first.replies += item.replies
        yield from repeated.values()

    def _item(self, row: Row, position: int) -> Item:
        cells = {role: row.values.get(column) for role, column in self.columns.items()}
        for role, column in self.columns.items():
            required = role in ("output", "target") or getattr(self.options, f"{role}_column")
            if required and column not in row.values:
                raise self._lacks(role, row)
        given = (
            self._text(target, "target", row)
            for target in self._listed(cells["target"], cells["output"])
            if not _is_null(target)
        )
        targets = tuple(filter(str.strip, given))
        if not targets:
            raise InputError("the row has no target", at(self.path, row.line), "fill it in, or remove the row")
        choices = tuple(self._text(choice, "choices", row) for choice in self._choices(cells["choices"], row))
        prompt = cells["prompt"]
        return Item(
            str(position) if cells["id"] in (None, "") else str(cells["id"]),
            [self._reply(output, row) for output in as_list(cells["output"])],
            targets,
            choices,
            tuple(index for index, choice in enumerate(choices) if choice in targets),
            prompt
            if prompt is None or isinstance(prompt, str)
            else json.dumps(prompt, ensure_ascii=False, default=str),
            row={name: value for name, value in row.values.items() if name != self.columns["output"]},
            line=row.line,
        )

    def _listed(self, target: Any, output: Any) -> list[Any]:
        """pandas writes a list of references into a CSV cell as text. It is one answer if the output is a list too."""
        is_spelt = isinstance(target, str) and target.lstrip().startswith(("['", '["'))
        if not is_spelt or "[" in str(output) or plain_name(self.path).suffix.lower() not in (".csv", ".tsv", ".xlsx"):
            return as_list(target)
        references = literal(target.strip())
        return references if isinstance(references, list) else [target]

    def _reply(self, output: Any, row: Row) -> Reply:
        if _is_null(output):
            return Reply(error="the output is null or NaN", line=row.line)
        reason = row.values.get(_FINISH_REASON)
        return Reply(self._text(output, "output", row), finish_reason=str(reason) if reason else None, line=row.line)

    def _text(self, value: Any, role: str, row: Row) -> str:
        if isinstance(value, dict | list):
            problem = f"the column `{self.columns[role]}` holds an object or a nested list, not text"
            raise InputError(problem, at(self.path, row.line), f"name another column with --{role}-column")
        return json.dumps(value) if isinstance(value, bool) else str(value)

    def _choices(self, value: Any, row: Row) -> list[Any]:
        """A list, or in CSV a JSON list. Anything else is refused only if the user named the column."""
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, list) and not any(isinstance(choice, dict | list) for choice in value):
            return value
        if value and self.options.choices_column:
            raise InputError("the choices are not a list", at(self.path, row.line), 'write them as ["red", "blue"]')
        return []

    def _lacks(self, role: str, row: Row) -> InputError:
        names = ", ".join(f"`{name[:40]}`" for name in list(row.values)[:12])
        is_predictions = any(self.columns[other] in row.values for other in ("output", "target"))
        problem = f"there is no column `{self.columns[role]}`, only {names}"
        return InputError(
            problem if is_predictions else f"the file is in an unknown format; as plain predictions, {problem}",
            at(self.path, row.line),
            f"name the {role} column with --{role}-column",
        )
