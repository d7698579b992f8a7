"""The figures that a leaderboard claims for a model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.claims import CLAIM_COLUMNS, read_claims, read_figure
from evalrepro.runs.run import Claim, Run, TaskRun
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.metrics.judge import DiscreteWinRate, WinRate

METRICS = {"win_rate": WinRate(), "discrete_win_rate": DiscreteWinRate()}
_CONTROLLED = "length_controlled_winrate"
_NAME_COLUMNS = ("", "Unnamed: 0", "name", "model", "generator")
_COLUMNS = (*METRICS, _CONTROLLED, "standard_error", "n_total", *_NAME_COLUMNS[1:], *CLAIM_COLUMNS)
STORED_PRECISION = 1e-9
"""Annotations are saved with ten decimals."""


def add_claims(run: Run, named: Path | None) -> None:
    if named and any("metric" in row.values for row in islice(iter_rows(named, _COLUMNS), 1)):
        run.claims = read_claims(named, run.claims)
        run.files.append(named)
        return
    claims: list[Claim] = []
    for task in run.tasks:
        own = [claim for claim in run.claims if claim.key.task == task.name]
        if found := _leaderboard_row(run.path, task, named):
            own = list(_claimed(task, own, *found))
            run.files += [found[0]] if found[0] not in run.files else []
        elif named:
            problem = f"the leaderboard has no row for `{task.setup.model.name}`"
            raise InputError(problem, at(named), "name the leaderboard that lists this model in its first column")
        else:
            own = [replace(claim, reason="no leaderboard lists this model: name one with --claims") for claim in own]
        claims += own
    run.claims = claims


def _leaderboard_row(path: Path, task: TaskRun, named: Path | None) -> tuple[Path, Row] | None:
    beside = [file for file in sorted(path.parent.iterdir()) if file.name.lower().endswith("leaderboard.csv")]
    # Another annotator's leaderboard lists the same model with other figures.
    own = [file for file in beside if file.name.lower() in (f"{task.name.lower()}_leaderboard.csv", "leaderboard.csv")]
    folder = path.resolve().parent
    by_folder = {folder.name.removesuffix(task.name).rstrip("-_ "), folder.parent.name} - {""}
    names = {task.setup.model.name} if task.setup.model.name else by_folder
    for file in [named] if named else own or (beside if len(beside) == 1 else []):
        rows = [
            row
            for row in iter_rows(file, _COLUMNS)
            if any(str(row.values.get(column, "")).strip() in names for column in _NAME_COLUMNS)
        ]
        if len(rows) > 1:
            raise InputError("the leaderboard lists this model twice", at(file, rows[1].line), "keep one row")
        if rows:
            return file, rows[0]
    return None


def _claimed(task: TaskRun, computable: list[Claim], file: Path, row: Row) -> Iterator[Claim]:
    place = at(file, row.line)
    figures = {
        column: read_figure(row.values[column], place)
        for column in (*METRICS, _CONTROLLED, "standard_error", "n_total")
        if str(row.values.get(column)).strip().lower() not in ("", "none", "nan")
    }
    if "win_rate" not in figures:
        raise InputError("the model's row has no `win_rate`", place, "name the leaderboard that AlpacaEval wrote")
    if "n_total" in figures:
        task.declared = max(int(figures["n_total"][0]), len(set(task.items.ids)))
    reason = "it is fitted with instruction difficulties that are in no file of the run"
    for claim in [*computable, Claim(key=ScoreKey(task.name, _CONTROLLED), value=None, scale=100.0, reason=reason)]:
        if claim.key.metric in figures:
            value, rounding = figures[claim.key.metric]
            stderr = figures.get("standard_error") if claim.key.metric == "win_rate" else None
            tolerance = max(rounding, 100 * STORED_PRECISION)
            unrounded = stderr[0] if stderr and stderr[1] < STORED_PRECISION else None
            yield replace(claim, value=value, tolerance=tolerance, location=place, stderr=unrounded)
