"""Claimed scores from a file of their own, for runs whose files hold none."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from evalrepro.errors import InputError, Location, at, suggest
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.run import Claim
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.rounding import SCALES, read_figure, share_as_printed

CLAIM_COLUMNS = ("task", "metric", "value", "split", "scale")


def read_claims(path: Path, computable: Sequence[Claim], elsewhere: Collection[str] = ()) -> list[Claim]:
    """`computable`, with the values that the file claims. `elsewhere` names the metrics of the tool's other files."""
    rows = list(iter_rows(path, CLAIM_COLUMNS))
    if not rows or not all({"metric", "value"} <= row.values.keys() for row in rows):
        raise InputError("the file holds no claims", at(path), "give each row a `metric` and a `value`")
    claims = {claim.key: claim for claim in computable}
    tasks = {key.task for key in claims}
    for row in (row for row in rows if _cell(row, "metric").lower() not in elsewhere):
        place, task = at(path, row.line), _cell(row, "task")
        if task and task not in tasks:
            key = ScoreKey(task, _cell(row, "metric"), None, _cell(row, "split") or None)
            claims.setdefault(
                key, Claim(key=key, value=None, reason=f"the run has no such task: {suggest(task, tasks)}")
            )
        else:
            key = _meant(row, computable, place)
        if claims[key].value is not None:
            raise InputError(f"{key} is claimed twice", place, "keep one row")
        claims[key] = _valued(claims[key], row, place)
    return list(claims.values())


def _cell(row: Row, column: str) -> str:
    value = row.values.get(column)
    return "" if value is None else str(value).strip()


def _meant(row: Row, computable: Sequence[Claim], place: Location) -> ScoreKey:
    task, metric, split = (_cell(row, column) for column in ("task", "metric", "split"))
    keys = [claim.key for claim in computable if task in ("", claim.key.task)]
    named = [key for key in keys if key.metric.lower() == metric.lower()]
    if not named:
        raise InputError(f"the run has no metric `{metric}`", place, suggest(metric, {key.metric for key in keys}))
    found = [key for key in named if (key.split or "").lower() == split.lower()]
    if not found:
        splits = {key.split for key in named if key.split}
        raise InputError(f"the run has no split `{split}`", place, suggest(split, splits))
    if len(found) > 1:
        raise InputError(f"{len(found)} tasks have the metric `{metric}`", place, "name one in a `task` column")
    return found[0]


def _valued(claim: Claim, row: Row, place: Location) -> Claim:
    figure, scale = read_figure(_cell(row, "value"), place), _cell(row, "scale").lower()
    if scale and scale not in SCALES:
        raise InputError(f"there is no scale `{scale}`", place, suggest(scale, SCALES))
    metric = claim.method.metric if claim.method else claim.combiner
    factor, tolerance = SCALES.get(scale, claim.scale), figure.tolerance
    if metric is not None and metric.bounds == (0, 1):
        factor, tolerance = share_as_printed(figure, SCALES.get(scale), claim.scale)
    return replace(claim, value=figure.value, tolerance=tolerance, scale=factor, location=place)
