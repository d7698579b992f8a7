"""Claimed scores from a file of their own, for runs whose files hold none."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, Location, at, suggest
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.run import Claim
from evalrepro.scoring.averages import ScoreKey

CLAIM_COLUMNS = ("task", "metric", "value", "split", "scale")
_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,}))", re.ASCII)
_SCALES = {"percent": 100.0, "fraction": 1.0}


def read_figure(cell: Any, place: Location) -> tuple[float, float]:
    """A figure as typed, and half a unit of its last digit."""
    text = str(cell).strip().removesuffix("%").rstrip().replace("\u2212", "-")
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        problem = "may have a decimal comma or a thousands separator" if "," in text else "is not a number"
        raise InputError(f"the value {str(cell)[:40]!r} {problem}", place, "write it as digits with a decimal point")
    return float(text), 0.5 * 10.0 ** int(Decimal(text).as_tuple().exponent)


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
    value, tolerance = read_figure(_cell(row, "value"), place)
    scale = _cell(row, "scale").lower() or ("percent" if _cell(row, "value").endswith("%") else "")
    if scale and scale not in _SCALES:
        raise InputError(f"there is no scale `{scale}`", place, suggest(scale, _SCALES))
    metric = claim.method.metric if claim.method else claim.combiner
    is_share = metric is not None and metric.bounds == (0, 1)
    factor = _SCALES.get(scale, 100.0 if is_share and value > 1 else claim.scale)
    if is_share and factor == 1 and tolerance >= 0.5:
        tolerance = 0.0  # as a fraction, a rounded 0 or 1 would match half of all scores
    return replace(claim, value=value, tolerance=tolerance, scale=factor, location=place)
