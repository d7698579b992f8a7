"""A run's claims as stored: totals in `scores.json`, and each item's part in `item_scores.jsonl`."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from evalrepro.errors import InputError, Location, at
from evalrepro.files.atomic import write_atomic
from evalrepro.files.digests import digest_of_text_file
from evalrepro.files.escaping import inert
from evalrepro.files.jsonfile import parse_json, pretty_json
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import iter_lines, read_text
from evalrepro.files.typed import convert
from evalrepro.runs.run import Claim, Defect, Run
from evalrepro.runs.store.outputs import write_lines
from evalrepro.runs.store.records import ITEM_SCORES, PLOT, SCORES
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.metric import Value
from evalrepro.scoring.scorer import Extracted

_RESCORE = "restore the file, or score the run again"
_OPENING_KEY = re.compile(r'^( +)("(?:[^"\\]|\\.)*"): \{')

ScoresFile = dict[str, dict[str, dict[str, dict[str, float | int | str | None]]]]
"""By task, parser and metric: `value` and its details."""


class ItemScoresLine(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """What each parser extracted from an item's replies, and the item's scores by parser and metric."""

    task: str
    id: str
    answers: dict[str, Extracted] = {}
    scores: dict[str, dict[str, Value | None]] = {}


def _task_label(task: str, split: str | None) -> str:
    return task if split is None else f"{task}[{split}]"


def _path_of(key: ScoreKey) -> tuple[str, str, str]:
    return _task_label(key.task, key.split), key.parser or "none", key.metric


def finite(value: float | None) -> float | None:
    """JSON has no NaN and no infinity."""
    return value if value is not None and math.isfinite(value) else None


def write_scores(folder: Path, claims: Sequence[Claim]) -> bool:
    """Says whether the file changed."""
    nested: ScoresFile = {}
    for claim in claims:
        task, parser, metric = _path_of(claim.key)
        entry = {"value": finite(claim.value), **(claim.details or {})}
        nested.setdefault(task, {}).setdefault(parser, {})[metric] = entry
    return write_atomic(folder / SCORES, pretty_json(nested))


def write_item_scores(folder: Path, run: Run, claims: Sequence[Claim]) -> str:
    """Returns the file's digest."""
    by_task: dict[tuple[str, str | None], list[Claim]] = {}
    for claim in claims:
        if claim.method and claim.stored is not None:
            by_task.setdefault((claim.key.task, claim.key.split), []).append(claim)

    def lines() -> Iterator[bytes]:
        for task in run.tasks:
            own = [] if task.is_slice else by_task.get((task.name, task.split), [])
            for position, item_id in enumerate(task.items.ids if own else ()):
                line = ItemScoresLine(_task_label(task.name, task.split), item_id)
                for claim in own:
                    _, parser, metric = _path_of(claim.key)
                    line.scores.setdefault(parser, {})[metric] = (claim.stored or ())[position]
                    if claim.stored_answers and claim.method and claim.method.metric.reads != "logprobs":
                        line.answers[parser] = claim.stored_answers[position]  # type: ignore[assignment]
                yield msgspec.json.encode(line)

    return write_lines(folder / ITEM_SCORES, lines())


def _key_lines(text: str) -> dict[tuple[str, ...], int]:
    """The line of each key that opens an object, in indented JSON."""
    lines: dict[tuple[str, ...], int] = {}
    open_keys: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if found := _OPENING_KEY.match(line):
            open_keys = [entry for entry in open_keys if entry[0] < len(found[1])]
            open_keys.append((len(found[1]), msgspec.json.decode(found[2])))
            lines[tuple(key for _, key in open_keys)] = number
    return lines


def read_scores(path: Path) -> Iterator[tuple[tuple[str, str, str], dict[str, Any], Location]]:
    """Each entry of a `scores.json`, with the line of its value."""
    text = read_text(path)
    nested = convert(parse_json(text, path), ScoresFile, "the file", lambda keys: at(path))
    lines, shown = _key_lines(text), at(path).path
    for task, parsers in nested.items():
        for parser, metrics in parsers.items():
            for metric, entry in metrics.items():
                line = lines.get((task, parser, metric))
                place = Location(shown, line + 1 if line else 1)
                if not isinstance(entry.get("value"), int | float | None):
                    raise InputError(f"the value of {task} {metric} is not a number", place, _RESCORE)
                yield (task, parser, metric), entry, place


def fill_scores(folder: Path, claims: Sequence[Claim]) -> list[Defect]:
    """Give each claim the value that `scores.json` holds for it. A score too many or too few is a defect."""
    unseen = {_path_of(claim.key): claim for claim in claims}
    problems = []
    for key, entry, place in read_scores(folder / SCORES):
        if (claim := unseen.pop(key, None)) is None:
            problems.append((f"{SCORES} holds `{'.'.join(key)}`, which the run does not define", place))
            continue
        claim.value, claim.location = entry.pop("value", None), place
        claim.n = entry["n"] if isinstance(entry.get("n"), int) else None
        claim.details = entry
    problems += [(f"{SCORES} lacks the score for {claim.key}", at(folder / SCORES)) for claim in unseen.values()]
    return [Defect(rule="score-mismatch", message=text, fix=_RESCORE, location=place) for text, place in problems]


def fill_item_scores(folder: Path, run: Run, digest: str) -> list[Defect]:
    """Give each claim its stored item scores and answers. Without the file, only totals are compared."""
    path = folder / ITEM_SCORES
    if not path.is_file():
        return []
    run.files.append(path)
    intact = digest_of_text_file(path) == digest
    columns = _Columns(run)
    decode, first_bad = msgspec.json.Decoder(ItemScoresLine).decode, None
    for number, raw in iter_lines(path):
        try:
            columns.add(decode(raw))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            first_bad = first_bad or number
    if intact:
        return []
    message = f"{ITEM_SCORES} changed after it was written"
    return [Defect(rule="checksum-mismatch", message=message, fix=_RESCORE, location=at(path, first_bad))]


class _Columns:
    """Sorts the lines of `item_scores.jsonl` into each claim's lists, in the order of the run's items."""

    def __init__(self, run: Run) -> None:
        self._ids = {_task_label(task.name, task.split): task.items.ids for task in run.tasks if not task.is_slice}
        self._next = dict.fromkeys(self._ids, 0)
        self._positions: dict[str, dict[str, int]] = {}
        self._values: dict[tuple[str, str, str], list[Value | None]] = {}
        self._answers: dict[tuple[str, str], list[Extracted | None]] = {}
        self._shared: dict[Any, Any] = {}
        for claim in run.claims:
            task, parser, metric = _path_of(claim.key)
            if (claim.method or claim.combiner) and task in self._ids:
                count = len(self._ids[task])
                claim.stored = self._values.setdefault((task, parser, metric), [None] * count)
                claim.stored_answers = self._answers.setdefault((task, parser), [None] * count)

    def _position(self, line: ItemScoresLine) -> int | None:
        ids, position = self._ids.get(line.task, []), self._next.get(line.task, 0)
        if position < len(ids) and ids[position] == line.id:
            self._next[line.task] += 1
            return position
        if line.task not in self._positions:  # only when outputs were removed or reordered
            self._positions[line.task] = {item_id: index for index, item_id in enumerate(ids)}
        return self._positions[line.task].get(line.id)

    def _share(self, value: Any) -> Any:
        """Most answers and scores recur, so a million items need few objects."""
        return self._shared.setdefault(value, value) if len(self._shared) < 50_000 else self._shared.get(value, value)

    def add(self, line: ItemScoresLine) -> None:
        if (position := self._position(line)) is None:
            return
        for parser, extracted in line.answers.items():
            if answers := self._answers.get((line.task, parser)):
                answers[position] = self._share(extracted)
        for parser, scores in line.scores.items():
            for metric, value in scores.items():
                if values := self._values.get((line.task, parser, metric)):
                    values[position] = self._share(value)


_MAX_BARS = 40
_PLOTTED = ("value", "ci_low", "ci_high")


def plot_defects(folder: Path, claims: Sequence[Claim]) -> Iterator[Defect]:
    """`dvc plots` shows the figures of `plot.csv`, which must repeat those of `scores.json`."""
    stored = {inert(str(claim.key)): (claim.details or {}) | {"value": claim.value} for claim in claims}
    try:
        for line, row in iter_rows(folder / PLOT, ("score", *_PLOTTED)) if (folder / PLOT).is_file() else ():
            if "score" not in row:
                raise InputError("there is no column `score`", at(folder / PLOT))
            wanted = stored.get(name := str(row["score"]), {})
            if not all(_repeats(row.get(column), wanted.get(column)) for column in _PLOTTED):
                message = f"{PLOT} does not repeat what {SCORES} says of {name}"
                yield Defect(rule="score-mismatch", message=message, fix=_RESCORE, location=at(folder / PLOT, line))
    except InputError as error:
        yield Defect(rule="score-mismatch", message=f"{PLOT}: {error.message}", fix=_RESCORE, location=error.location)


def _repeats(cell: object, value: object) -> bool:
    """A spreadsheet may have saved the number in another form, and to 15 digits."""
    if not isinstance(value, int | float) or cell == str(value):
        return value is None or cell == str(value)
    try:
        return math.isclose(float(str(cell).replace(",", ".")), value, rel_tol=1e-14)
    except ValueError:
        return False


def write_plot(folder: Path, claims: Sequence[Claim]) -> None:
    """A large suite keeps its last scores, which are its top averages."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["score", *_PLOTTED])
    for claim in [claim for claim in claims if claim.details][-_MAX_BARS:]:
        interval = [(claim.details or {}).get(end) for end in ("ci_low", "ci_high")]
        failed = " (requests failed)" if claim.value is None and (claim.details or {}).get("errored") else ""
        writer.writerow([inert(f"{claim.key}{failed}"), claim.value, *interval])
    write_atomic(folder / PLOT, text.getvalue().encode())
