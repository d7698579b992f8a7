"""Arranges figures for the page: comparable columns, sweep grids, suites, and a gap's waterfall."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import msgspec

from evalrepro.checks.diff import Gap
from evalrepro.comparison.groups import Group, Grouping
from evalrepro.files.digests import short_digest
from evalrepro.findings.report import Score
from evalrepro.findings.settings import Settings
from evalrepro.names import numbered
from evalrepro.reports.html.figures import Figure

_MAX_MEMBERS_IN_COLUMNS = 6


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None]) -> Axis:
        finite = [value for value in values if value is not None and math.isfinite(value)]
        return cls(min([0.0, *finite]), max([0.0, *finite]))

    def percent(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.0
        return round(100 * min(max(share, 0.0), 1.0), 2) if math.isfinite(share) else 0.0


def span_of(scores: Sequence[Score]) -> Axis:
    """From the lowest interval's start to the highest one's end."""
    ends = [end for score in scores for end in (score.recomputed, score.ci_low, score.ci_high) if end is not None]
    return Axis(min(ends), max(ends))


def axis_for(figures: Sequence[Figure]) -> Axis:
    ends = [figure.score.scale for figure in figures if figure.is_share]
    return Axis.around([*ends, *(end for f in figures for end in (f.value, f.score.ci_low, f.score.ci_high))])


def _grouping(runs: Iterable[Sequence[Figure]], settings: Settings, *varied: str) -> Grouping:
    return Grouping([figure.candidate for figures in runs for figure in figures], settings, varied)


def comparable_columns(runs: Sequence[Sequence[Figure]], settings: Settings) -> list[list[Figure]]:
    """Each group of comparable figures, best first. A large suite is here by its top averages only."""
    grouping, groups = _grouping(runs, settings), dict[Group, list[Figure]]()
    for figures in runs:
        is_large = sum(figure.is_member for figure in figures) > _MAX_MEMBERS_IN_COLUMNS
        for figure in figures:
            if not (is_large and figure.is_member):
                groups.setdefault(grouping.group_of(figure.candidate), []).append(figure)
    columns = [sorted(group, key=_rank) for group in groups.values()]
    return sorted(columns, key=lambda c: (not c[0].score.is_average, c[0].score.task, c[0].score.shots or 0))


def set_apart_by(columns: Sequence[Sequence[Figure]], settings: Settings) -> list[str]:
    """For each column, the fields that keep it from an earlier one with the same heading. Empty if there is none."""
    grouping, first, found = Grouping([], settings), dict[Hashable, Figure](), []
    for figure, *_ in columns:
        score = figure.score
        heading = (score.task, score.split, score.metric, score.parser, score.shots, score.n, figure.definition)
        other = first.setdefault(heading, figure)
        drift = [] if other is figure else grouping.verdict(other.candidate, figure.candidate).drift
        found.append(", ".join(dict.fromkeys(change.field for change in drift)))
    return found


def _rank(figure: Figure) -> float:
    if figure.value is None or math.isnan(figure.value):
        return math.inf
    return figure.value if figure.score.higher_is_better is False else -figure.value


@dataclass
class Grid:
    """One model on one task, where nothing differs but shots and parser."""

    first: Figure
    parsers: list[str]
    rows: list[tuple[int | None, list[list[Figure]]]]
    """Each shot count with the figures under each parser."""
    axis: Axis


def sweep_grids(runs: Sequence[Sequence[Figure]], settings: Settings) -> list[Grid]:
    grouping, groups = _grouping(runs, settings, "shots", "parser"), dict[Hashable, list[Figure]]()
    for figure in (figure for figures in runs for figure in figures):
        if figure.candidate.result.claim.method and not (figure.is_member or figure.score.split):
            groups.setdefault(
                (figure.model, repr(figure.candidate.model), grouping.group_of(figure.candidate)), []
            ).append(figure)
    grids = [_grid(group) for group in groups.values() if len({figure.score.run for figure in group}) > 1]
    return [grid for grid in grids if len(grid.rows) * len(grid.parsers) > 1]


def _grid(figures: list[Figure]) -> Grid:
    cells: dict[tuple[int | None, int], list[Figure]] = {}
    names: dict[int, str] = {}
    for figure in figures:
        method = figure.candidate.result.claim.method
        parser = short_digest(method and method.metric.reads != "logprobs" and method.parser.meaning())
        cells.setdefault((figure.score.shots, parser), []).append(figure)
        names.setdefault(parser, figure.score.parser or "none")
    counts = sorted({shots for shots, _ in cells}, key=lambda shots: -1 if shots is None else shots)
    rows = [(shots, [cells.get((shots, parser), []) for parser in names]) for shots in counts]
    return Grid(figures[0], numbered(list(names.values())), rows, axis_for(figures))


def suites(runs: Iterable[Sequence[Figure]]) -> list[list[Figure]]:
    """The top averages of each run that has any."""
    found = ([figure for figure in figures if figure.members and not figure.is_member] for figures in runs)
    return list(filter(None, found))


@dataclass(frozen=True)
class Step:
    """One bar of a waterfall, with its ends in percent of the width."""

    name: str
    value: float
    start: float
    end: float
    is_total: bool = False


def waterfall(gap: Gap) -> list[Step]:
    """From A's score, through each cause, to B's."""
    spans, level = [], gap.a
    for name, part in msgspec.structs.asdict(gap.parts).items():
        spans.append((name, part, level, level + part))
        level += part
    axis = Axis.around([gap.a, *(end for *_, end in spans), 100 / gap.points if gap.points else None])
    a, b = (
        Step(name, total, axis.percent(0), axis.percent(total), True) for name, total in (("A", gap.a), ("B", gap.b))
    )
    return [a, *(Step(name, part, axis.percent(start), axis.percent(end)) for name, part, start, end in spans), b]
