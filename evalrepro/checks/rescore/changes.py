"""Sets each new score beside the old ones, and finds the items that flipped."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evalrepro.checks.rescore.plan import Plan
from evalrepro.errors import InputError, at
from evalrepro.files.atomic import atomic_writer, refuse_to_replace
from evalrepro.files.escaping import inert
from evalrepro.findings.report import Report
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.rounding import close
from evalrepro.scoring.scorer import Extracted

_EXAMPLES = 3
_SHOWN_CHARACTERS = 200


class Flip(Struct, kw_only=True):
    """An item whose score changed. Of a long text, only the end is kept."""

    id: str
    old: float
    new: float
    old_answer: str | None
    new_answer: str | None
    target: str | None


class ScoreChange(Struct, kw_only=True):
    """A new score beside an old one of the same task."""

    run: str
    task: str
    split: str | None
    metric: str
    parser: str | None
    new: float | None
    old_metric: str
    old_parser: str | None
    old: float | None
    """As recomputed, or failing that as claimed."""
    old_claimed: float | None
    by_item: bool = False
    """Whether both sides have item scores on one scale. A corpus metric and an average have none."""
    gained: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    examples: list[Flip] = field(default_factory=list)


class RescoreReport(Report, kw_only=True):
    """`scores` holds the new figures under `recomputed`. Nobody claims them, so they are never `differs`."""

    changes: list[ScoreChange] = field(default_factory=list)
    written: list[str] = field(default_factory=list)

    def all_checked(self, allow: Collection[str]) -> bool:
        """Whether every score could be computed."""
        computed = [score.recomputed is not None for score in self.scores]
        return any(computed) and (all(computed) or "unchecked" in allow)


def pairs(old: ScoredRun, new: ScoredRun, planned: Plan) -> Iterator[tuple[Result, Result]]:
    """Each new result with the old ones of the same metric, or with all that it replaces if there are none."""
    by_key = {result.claim.key: result for result in old.results}
    for result in new.results:
        keys, metric = list(planned.replaces[result.claim.key]), result.claim.key.metric.partition("/")[0]
        for key in [key for key in keys if key.metric == metric] or keys:
            yield by_key[key], result


def answers(result: Result, position: int) -> Extracted | None:
    """What the parser extracted from an item's replies; None where no parser played a part."""
    if result.tally is None or result.tally.method.metric.reads == "logprobs":
        return None
    return result.tally.answers[position]


def _end(texts: Sequence[str | None] | None) -> str | None:
    return texts[0][-_SHOWN_CHARACTERS:] if texts and texts[0] is not None else None


def _moves(old: Result, new: Result) -> Iterator[tuple[int, float, float]]:
    for position, (before, after) in enumerate(zip(old.values or (), new.values or (), strict=False)):
        if isinstance(before, int | float) and isinstance(after, int | float) and not close(before, after):
            yield position, before, after


def change(run: str, old: Result, new: Result) -> ScoreChange:
    before = old.estimate.value if old.estimate and not old.incomplete else old.claim.value
    found = ScoreChange(
        run=run,
        **new.claim.key._asdict(),
        new=new.estimate.value if new.estimate and not new.incomplete else None,
        old_metric=old.claim.key.metric,
        old_parser=old.claim.key.parser,
        old=before,
        old_claimed=old.claim.value,
    )
    method = new.claim.method
    if not (new.task and method and old.metric and old.metric.bounds == method.metric.bounds):
        return found
    found.by_item = bool(old.values and new.values) and old.metric.is_mean and method.metric.is_mean
    for position, was, now in _moves(old, new) if found.by_item else ():
        side = found.gained if (now > was) == method.metric.higher_is_better else found.lost
        side.append(new.task.items.ids[position])
        if len(side) <= _EXAMPLES:
            shown = {"old_answer": _end(answers(old, position)), "new_answer": _end(answers(new, position))}
            item = new.task.items[position]
            target = _end([method.parser.target(reference, item) for reference in item.targets[:1]])
            found.examples.append(Flip(id=side[-1], old=was, new=now, target=target, **shown))
    return found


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


_EARLIER_ITEMS = re.compile(rb"\A[^\n]*\bold_parser\b[^\n]*\bold_score\b")


def write_items(path: Path, pairs: Iterable[tuple[Result, Result]]) -> None:
    delimiter = _DELIMITERS[path.suffix.lower()]
    rows = (row for old, new in pairs for row in _rows(old, new))
    refuse_to_replace(path, _EARLIER_ITEMS)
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
