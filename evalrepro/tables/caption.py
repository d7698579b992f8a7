"""Holds a cell, and the run behind it, to what the caption declares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from evalrepro.comparison.rules import chat_format_drift, decoding_drift, metric_drift, parser_drift
from evalrepro.findings.rule import Rule, Seen, Skipped
from evalrepro.findings.wording import listed
from evalrepro.rules.averages import shot_count_drift
from evalrepro.rules.project import TABLE_MISMATCH
from evalrepro.runs.identity import same_metric, same_model, same_parser
from evalrepro.tables.matching import TaskScore
from evalrepro.tables.table import Cell, Declared, TableEntry, shot_counts

Outcome = tuple[Rule, Seen | Skipped]
_FIX = "correct `declares`, or use a run with the declared set-up"


def seen_at(entry: TableEntry, problem: str, fix: str, evidence: Sequence[str] = ()) -> Seen:
    return Seen(f"{entry}: {problem}", fix, entry.location, entry.label, evidence=evidence)


def check_shots(entry: TableEntry, declared: Declared, parts: Sequence[TaskScore]) -> Iterator[Outcome]:
    """`parts` are the scores behind the entry, if it has a run."""
    used = sorted({part.setup.shots.count for part in parts if part.setup.shots.count is not None})
    if entry.shot_count is not None and set(used) - {entry.shot_count}:
        problem = f"the cell says {entry.shots}-shot, but its run is {shot_counts(used)}"
        yield shot_count_drift, seen_at(entry, problem, "correct `shots`, or use a run with that count")
        return
    shown: Sequence[int | str] = used or ([] if entry.shots is None else [entry.shots])
    if declared.shots and set(shown) - set(declared.shots):
        problem = f"the caption declares {shot_counts(declared.shots)}, but the figure is {shot_counts(shown)}"
        yield shot_count_drift, seen_at(entry, problem, _FIX)
    elif (declared.shots or entry.shot_count is not None) and any(part.setup.shots.count is None for part in parts):
        yield shot_count_drift, Skipped("a cell's run does not record its shot count")
    elif declared.shots and not shown:
        yield shot_count_drift, Skipped("a cell has neither a run nor `shots`")


def check_cited(cell: Cell, declared: Declared) -> Iterator[Outcome]:
    """A cell without a run can only be held to what it says of itself."""
    for rule, field, same in ((parser_drift, "parser", same_parser), (metric_drift, "metric", same_metric)):
        wanted, own = getattr(declared, field), getattr(cell, field)
        if wanted and own and not same(wanted, own):
            yield rule, seen_at(cell, f"the caption declares the {field} `{wanted}`, but the cell has `{own}`", _FIX)
        elif wanted and not own:
            yield rule, Skipped(f"a cell has neither a run nor a `{field}`")
    for rule, field, _ in _settings(declared, []):
        yield rule, Skipped(f"a cell has no run that shows its {field}")


def check_against_run(cell: Cell, declared: Declared, parts: Sequence[TaskScore]) -> Iterator[Outcome]:
    def drift(rule: Rule, field: str, wanted: object, used: Sequence[object]) -> Outcome:
        problem = (
            f"the caption declares {field} `{wanted}`, but `{cell.run}` has `{listed(sorted(set(map(str, used))))}`"
        )
        return rule, seen_at(cell, problem, _FIX)

    if declared.parser:
        verdicts = [(part, part.has_parser(declared.parser)) for part in parts if part.is_parsed]
        if others := [_parser_of(part, declared.parser) for part, fits in verdicts if fits is False]:
            yield drift(parser_drift, "the parser", declared.parser, others)
        elif any(fits is None for _, fits in verdicts):
            yield parser_drift, Skipped("a cell's run was scored by custom code")
    if declared.metric and (others := [part.key.metric for part in parts if not part.has_metric(declared.metric)]):
        yield drift(metric_drift, "the metric", declared.metric, others)
    for rule, field, used in _settings(declared, parts):
        wanted = getattr(declared, field)
        if different := [value for value in used if value is not None and not _agrees(wanted, value)]:
            yield drift(rule, field, wanted, different)
        elif None in used:
            yield rule, Skipped(f"a cell's run does not record its {field}")


def _parser_of(part: TaskScore, declared: str) -> str:
    name = part.key.parser or "none"
    return f"another parser that it calls {name}" if same_parser(name, declared) else name


def _settings(declared: Declared, parts: Sequence[TaskScore]) -> list[tuple[Rule, str, list[Any]]]:
    """Each further declared field, with its rule and its value in each run."""
    decodings = [part.setup.decoding for part in parts if part.is_parsed]
    settings: list[tuple[Rule, str, list[Any]]] = [
        (TABLE_MISMATCH, "model", [part.setup.model.name for part in parts]),
        (chat_format_drift, "chat", [part.setup.chat.used for part in parts]),
        (decoding_drift, "temperature", [decoding.temperature for decoding in decodings]),
        (decoding_drift, "max_tokens", [decoding.max_tokens for decoding in decodings]),
    ]
    return [setting for setting in settings if getattr(declared, setting[1]) is not None]


def _agrees(wanted: object, used: object) -> bool:
    if isinstance(wanted, str) and isinstance(used, str):
        return bool(same_model(wanted, used, family=True))
    return wanted == used
