"""Whether figures are possible, and whether they may share a mean. For runs and tables alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalrepro.findings.wording import counted, listed, number
from evalrepro.runs.scored import Result
from evalrepro.runs.summary import ScoreSummary
from evalrepro.scoring.metric import Family
from evalrepro.scoring.rounding import half_unit, is_percentage, matches
from evalrepro.scoring.traits import Traits, traits_by_name, traits_of


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None
    traits: Traits


def figure_of(result: Result | ScoreSummary) -> Figure:
    """A task's score. Its name speaks only where the scorer is custom code."""
    claim, metric = result.claim, result.metric
    known = metric is not None and (metric.family is not None or claim.method is not None)
    traits = traits_of(metric, claim.scale) if metric and known else traits_by_name(claim.key.metric)
    value = result.estimate.value if claim.value is None and result.estimate else claim.value
    return Figure(str(claim.key), value, traits)


def family_means(figures: Iterable[Figure]) -> list[str]:
    """A line for each family, with its mean and members, if the figures span several. Otherwise none."""
    families: dict[Family, list[Figure]] = {}
    for figure in figures:
        if figure.traits.family:
            families.setdefault(figure.traits.family, []).append(figure)
    if len(families) < 2:
        return []
    return [f"{family}: {_mean(members)} ({_names(members)})" for family, members in families.items()]


def _mean(figures: Sequence[Figure]) -> str:
    values = [figure.value for figure in figures if figure.value is not None]
    return f"mean {number(sum(values) / len(values) if values else None)} over {counted(len(values), 'score')}"


def _names(figures: Sequence[Figure]) -> str:
    return listed([figure.name for figure in figures], 3)


def scale_conflicts(figures: Sequence[Figure]) -> list[tuple[str, list[str]]]:
    """Each way in which the figures' scales clash, with a line of evidence for either side."""
    conflicts = []
    for sides in (
        {
            "fractions": [f for f in figures if f.traits.full_marks == 1],
            "percentages": list(filter(_is_percent, figures)),
        },
        {
            "higher-is-better scores": [f for f in figures if f.traits.higher_is_better],
            "lower-is-better scores": [f for f in figures if f.traits.higher_is_better is False],
        },
    ):
        if all(sides.values()):
            evidence = [f"{side}: {_mean(members)} ({_names(members)})" for side, members in sides.items()]
            conflicts.append((" with ".join(sides), evidence))
    return conflicts


def _is_percent(figure: Figure) -> bool:
    traits = figure.traits
    if traits.full_marks is not None:
        return traits.full_marks == 100
    return traits.bounds[1] == 100 and figure.value is not None and is_percentage(figure.value)


def out_of_range(value: float, bounds: tuple[float, float], tolerance: float = 0.0) -> str | None:
    """Why no metric with these bounds gives `value`, or None."""
    low, high = bounds
    if not math.isfinite(value):
        return "is not a number" if math.isnan(value) else "is infinite"
    if matches(value, min(max(value, low), high), tolerance):
        return None
    return f"lies outside the metric's range of {low:g} to {high:g}"


def no_count_gives(value: float, full_marks: float, n: int, tolerance: float | None = None) -> str | None:
    """Why no count out of `n` rounds to `value`, or None. Without a tolerance, the digits of `value` set it."""
    if tolerance is None:
        tolerance = half_unit(value)
    count = value / full_marks * n
    if matches(value, round(count) / n * full_marks, tolerance):
        return None
    nearest = " and ".join(f"{k:,} gives {number(k / n * full_marks)}" for k in (math.floor(count), math.ceil(count)))
    return f"is no count out of {n:,}: {nearest}"
