"""Checks a whole table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from evalrepro.checks.report import Report
from evalrepro.checks.rule import Rule, Seen, Skipped, record
from evalrepro.checks.tables.averages import check_averages
from evalrepro.checks.tables.cells import NOISE, Checked, check_cell, unchecked
from evalrepro.checks.tables.evidence import RunScore, same_metric
from evalrepro.checks.tables.table import Cell, Entry, Table
from evalrepro.checks.unreadable import note_unreadable
from evalrepro.errors import InputError

ScoresOf = Callable[[Table, str], Sequence[RunScore]]
"""The checked scores of a run that a table names: none, if it is registered and has no results yet."""


def check_table(table: Table, scores_of: ScoresOf, report: Report, metrics: Collection[str] = ()) -> None:
    """Add an entry of `scores` for each of the table's figures, and their findings. `metrics` selects figures."""
    cells: dict[Entry, Checked] = {cell: _cell(table, cell, scores_of, report) for cell in table.cells}
    averages = check_averages(table, cells)
    by_place = {cell.key: cell for cell in table.cells}
    for average in averages:
        if cell := by_place.get(average.entry.key):
            _check_repeated(cell, average)
            if not cell.run:
                del cells[cell]  # the average is the same claim
    outcomes: dict[str, tuple[Rule, list[Seen | Skipped]]] = {}
    for checked in (*cells.values(), *averages):
        if not metrics or any(same_metric(metric, checked.score.metric) for metric in metrics):
            report.scores += [checked.score] if checked.entry.figure else []
            for rule, outcome in checked.outcomes:
                outcomes.setdefault(rule.name, (rule, []))[1].append(outcome)
    for rule, seen in outcomes.values():
        record(report, rule, seen, table.name)


def _cell(table: Table, cell: Cell, scores_of: ScoresOf, report: Report) -> Checked:
    try:
        return check_cell(table, cell, scores_of(table, cell.run) if cell.run else None)
    except InputError as error:
        note_unreadable(report, error.placed(cell.location))
        return unchecked(table, cell, error.message)


def _check_repeated(cell: Cell, average: Checked) -> None:
    """An average may also be among the cells, as it is in a sheet."""
    figure = average.entry.figure
    if figure and abs(figure.value - cell.figure.value) > figure.tolerance + NOISE:
        problem = f"the average says {figure.text}, but the cell at {cell.location} says {cell.figure.text}"
        average.differs(problem, "leave `value` out of the average, and it takes the cell's")
