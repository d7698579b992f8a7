"""Checks a whole table."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from evalrepro.errors import InputError, at, shown_path
from evalrepro.findings.report import Report, Score, Status, note_unreadable
from evalrepro.findings.rule import Rule, Seen, Skipped, record
from evalrepro.findings.settings import Settings
from evalrepro.rules.project import COLUMN_DRIFT, TABLE_MISMATCH
from evalrepro.runs.identity import same_metric
from evalrepro.scoring.rounding import matches
from evalrepro.tables.averages import check_averages
from evalrepro.tables.cells import Checked, check_cell, unchecked
from evalrepro.tables.copies import Copy, check_copy, find_copies
from evalrepro.tables.filling import fill_table
from evalrepro.tables.matching import ScoresOf
from evalrepro.tables.reading import open_table
from evalrepro.tables.table import NOT_TYPED, Cell, Table, TableEntry


def check_table_at(
    path: Path,
    copies: Iterable[Copy],
    scores_of: ScoresOf,
    report: Report,
    settings: Settings,
    metrics: Collection[str],
) -> Table:
    table = check_table(open_table(path), scores_of, report, settings, metrics)
    own = [copy for file in table.looks.files.values() if file.is_file() for copy in find_copies(file)]
    copies = [copy for copy in dict.fromkeys([*copies, *own]) if copy.table == path]
    if any(cell.figure is NOT_TYPED for cell in table.cells) or not table.cells:
        record(
            report, TABLE_MISMATCH, [Skipped("its runs give no figures to hold copies to")] * bool(copies), table.name
        )
        return table
    for copy in copies:
        record(report, TABLE_MISMATCH, check_copy(copy, table), table.name)
    for form, file in table.looks.files.items():
        if not file.exists():
            record(report, TABLE_MISMATCH, [Skipped(f"{shown_path(file)} is not written yet")], table.name)
        elif not any(copy.document == file and copy.form == form for copy in copies):
            seen = Seen(f"the file holds no marked copy of `{table.name}`", "delete it, and run `dvc repro`", at(file))
            record(report, TABLE_MISMATCH, [seen], table.name)
    return table


def check_table(
    table: Table, scores_of: ScoresOf, report: Report, settings: Settings, metrics: Collection[str] = ()
) -> Table:
    """Add an entry of `scores` for each of the table's figures, and their findings. `metrics` selects figures.

    Returns the table with all that its runs give it.
    """
    table, apart = fill_table(table, scores_of, settings)
    record(report, COLUMN_DRIFT, apart, table.name)
    if not table.cells:
        reason = "its runs have no results; run `dvc pull` or `dvc repro`"
        report.scores.append(Score(run=table.name, task="-", metric="-", status=Status.UNCHECKED, reason=reason))
    cells: dict[TableEntry, Checked] = {cell: _cell(table, cell, scores_of, report) for cell in table.cells}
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
    return table.with_limits(report.scores)


def _cell(table: Table, cell: Cell, scores_of: ScoresOf, report: Report) -> Checked:
    try:
        scores = [cell.found] if cell.found else scores_of(table, cell.run) if cell.run else None
        return check_cell(table, cell, scores)
    except InputError as error:
        note_unreadable(report, error.placed(cell.location))
        return unchecked(table, cell, error.message)


def _check_repeated(cell: Cell, average: Checked) -> None:
    """An average may also be among the cells, as it is in a sheet."""
    figure = average.entry.figure
    if figure and not matches(figure.value, cell.figure.value, figure.tolerance):
        problem = f"the average says {figure.text}, but the cell at {cell.location} says {cell.figure.text}"
        average.differs(problem, "leave `value` out of the average, and it takes the cell's")
