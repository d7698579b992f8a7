"""What a table is."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepro.errors import Location
from evalrepro.findings.report import Score
from evalrepro.scoring.rounding import Printed

if TYPE_CHECKING:
    from evalrepro.tables.matching import RunScore

EVERY_ROW = ""
"""The row of an average that is taken in each row of a table made from runs."""
MIXED = "mixed"
"""The metric of a cited figure that is itself a mean over several metric families."""
Shots = int | str | None
"""A count; or a word such as `task-specific`, where a paper gives none."""


def shot_counts(counts: Sequence[int | str]) -> str:
    return f"{'/'.join(map(str, counts))}-shot"


@dataclass(frozen=True, kw_only=True)
class Declared:
    """What the caption tells the reader. Where it says nothing, nothing is held against the cells."""

    shots: tuple[int, ...] = ()
    """Several for a table that shows each cell's count."""
    parser: str | None = None
    metric: str | None = None
    model: str | None = None
    chat: bool | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    scale: str | None = None

    @property
    def given(self) -> set[str]:
        return {name for name, value in vars(self).items() if value not in (None, ())}

    @property
    def one_shot_count(self) -> int | None:
        return self.shots[0] if len(self.shots) == 1 else None


@dataclass(frozen=True, kw_only=True, eq=False)
class TableEntry:
    """A cell or an average. Row, column and shots identify it."""

    row: str
    column: str
    shots: Shots = None
    figure: Printed | None = None
    scale: str | None = None
    metric: str | None = None
    source: str | None = None
    location: Location

    @property
    def key(self) -> tuple[str, str, Shots]:
        return self.row, self.column, self.shots

    @property
    def label(self) -> str:
        return f"{self.row} / {self.column}"

    @property
    def shot_count(self) -> int | None:
        return self.shots if isinstance(self.shots, int) else None

    def __str__(self) -> str:
        return self.label + ("" if self.shots is None else f" ({self.shots}-shot)")


@dataclass(frozen=True, kw_only=True, eq=False)
class Cell(TableEntry):
    figure: Printed
    run: str | None = None
    task: str | None = None
    parser: str | None = None
    split: str | None = None
    n: int | None = None
    """Out of how many items a cited share is counted."""
    found: RunScore | None = None
    """The score that the figure was taken from, where nobody typed it."""
    is_apart: bool = False
    """Its run is not comparable with the others of its column."""


NOT_TYPED = Printed("", math.nan, 0.0)
"""The figure of a cell that its run has yet to fill."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a table's cells are made from runs."""

    runs: tuple[str, ...]
    rows: str = "model"
    columns: str = "task"
    within: str | None = None
    metric: str | None = None
    parser: str | None = None
    average: str | None = None
    """The label of a last column, with each row's mean."""
    location: Location


@dataclass(frozen=True, kw_only=True)
class Looks:
    labels: Mapping[str, str] = field(default_factory=dict)
    """For the values of a recipe's fields, in the order in which they are shown."""
    latex: Mapping[str, str] = field(default_factory=dict)
    """For the labels that the user wrote as LaTeX."""
    decimals: int = 1
    intervals: bool = False
    bold: bool = True
    label: str | None = None
    files: Mapping[str, Path] = field(default_factory=dict)
    """Where the table (`tex`) and its `macros` are written."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Mean(TableEntry):
    """One of the table's `averages`. Without a figure it only groups its members for another."""

    of: tuple[str, ...]
    weights: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    """A registered name, or the path as the user would type it."""
    path: Path
    caption: str | None = None
    declared: Declared = field(default_factory=Declared)
    cells: list[Cell]
    averages: list[Mean] = field(default_factory=list)
    recipe: Recipe | None = None
    looks: Looks = field(default_factory=Looks)
    remarks: tuple[str, ...] = ()
    """What its caption says of the runs."""
    limits: tuple[str, ...] = ()
    """What its runs show of items that were left out, such as `Quiz: 15 of 60 items`."""

    @property
    def is_generated(self) -> bool:
        """Whether some of its figures are taken from runs."""
        return self.recipe is not None or any(cell.figure is NOT_TYPED or cell.found for cell in self.cells)

    def with_limits(self, scores: Iterable[Score]) -> Table:
        """`scores` may be those of a whole report."""
        counts = {
            each.task: f"{each.n:,} of {each.total:,} items"
            for each in scores
            if each.run == self.name and each.n and each.total
        }
        limits = []
        for column in self.columns if counts else ():
            shown = {cell.label: counts.get(cell.label) for cell in self.cells if cell.column == column}
            shown = dict.fromkeys([column], *set(shown.values())) if len(set(shown.values())) == 1 else shown
            limits += [f"{label}: {count}" for label, count in shown.items() if count]
        return replace(self, limits=tuple(limits))

    @cached_property
    def entries(self) -> list[TableEntry]:
        """An average stands in for a cell in the same place."""
        return list({entry.key: entry for entry in (*self.cells, *self.averages)}.values())

    @cached_property
    def _places(self) -> dict[tuple[str, str], list[TableEntry]]:
        places: dict[tuple[str, str], list[TableEntry]] = {}
        for entry in self.entries:
            places.setdefault((entry.row, entry.column), []).append(entry)
        return places

    @cached_property
    def rows(self) -> dict[str, None]:
        return dict.fromkeys(entry.row for entry in self.entries)

    @cached_property
    def columns(self) -> dict[str, None]:
        return dict.fromkeys(entry.column for entry in self.entries)

    def members(self, average: Mean, name: str) -> list[TableEntry]:
        """What `name` stands for in the average's `of`: a column of its row, or else a row of its column."""
        is_row = name in self.rows and name not in self.columns
        found = self._places.get((name, average.column) if is_row else (average.row, name), [])
        wanted = self.declared.one_shot_count if average.shots is None else average.shots
        exact = [entry for entry in found if entry.shots == wanted]
        open_ended = [entry for entry in found if entry.shots is None]
        return exact or open_ended or (found if average.shots is None else [])
