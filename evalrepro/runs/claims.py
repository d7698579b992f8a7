"""Claimed scores from a file of their own, for runs whose files hold none."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from evalrepro.errors import InputError, Location, at, suggest
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.run import Claim, Run
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.rounding import SCALES, read_figure, share_as_printed

CLAIM_COLUMNS = ("model", "task", "metric", "value", "split", "scale")


def add_claims(path: Path, runs: Sequence[Run], elsewhere: Collection[str] = ()) -> None:
    """Give the runs of one file the values that `path` claims. `elsewhere` names the metrics of the tool's other files.

    A row names its run under `model`, or under `task` in place of the task.
    """
    rows = list(iter_rows(path, CLAIM_COLUMNS))
    if not rows or not all({"metric", "value"} <= row.values.keys() for row in rows):
        raise InputError("the file holds no claims", at(path), "give each row a `metric` and a `value`")
    for row in (row for row in rows if _cell(row, "metric").lower() not in elsewhere):
        _add_row(row, runs, at(path, row.line))
    for run in runs:
        run.files.append(path)


def _add_row(row: Row, runs: Sequence[Run], place: Location) -> None:
    models = {task.setup.model.name: run for run in runs for task in run.tasks if task.setup.model.name}
    tasks = {task.name for run in runs for task in run.tasks}
    model, task = _cell(row, "model"), _cell(row, "task")
    if not model and task in models:
        model, task = task, ""
    if model and models and model not in models:
        run, reason = runs[0], f"the file has no such model: {suggest(model, models)}"
    elif task and task not in tasks:
        run, reason = runs[0], f"the run has no such task: {suggest(task, {*tasks, *models})}"
    elif model in models or len(runs) == 1:
        run, reason = models.get(model, runs[0]), None
    else:
        raise InputError(f"the file holds {len(runs)} models", place, "name one in a `model` column")
    if reason:
        key = ScoreKey(model or task, _cell(row, "metric"), None, _cell(row, "split") or None)
    else:
        key = _meant(row, task, run.claims, place)
    claims = {claim.key: claim for claim in run.claims}
    claim = claims.get(key) or Claim(key=key, value=None, reason=reason)
    if claim.value is not None:
        raise InputError(f"{key} is claimed twice", place, "keep one row")
    run.claims = list((claims | {key: _valued(claim, row, place)}).values())


def _cell(row: Row, column: str) -> str:
    value = row.values.get(column)
    return "" if value is None else str(value).strip()


def _meant(row: Row, task: str, computable: Sequence[Claim], place: Location) -> ScoreKey:
    metric, split = _cell(row, "metric"), _cell(row, "split")
    keys = [claim.key for claim in computable if task in ("", claim.key.task) and (claim.method or claim.combiner)]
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
