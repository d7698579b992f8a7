"""The tables that llm-foundry's `eval.py` prints, with the gauntlet file that says how they were averaged.

The run is the gauntlet file, where the user names one that has the tables beside it, or else the tables' own file.
Each model is a split. There are no items, so only the arithmetic can be checked.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from evalrepro.errors import InputError, Location, at, shown_path
from evalrepro.files.markdown import markdown_tables
from evalrepro.files.text import iter_text_lines
from evalrepro.harnesses.llm_foundry.files import (
    GAUNTLET_METRIC,
    GAUNTLET_ROOTS,
    GauntletFile,
    benchmark_name,
    read_gauntlet,
)
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, read_head, register_reader
from evalrepro.runs.run import Claim, Run, TaskRun
from evalrepro.runs.setup import ModelSetup, Setup, ShotsSetup
from evalrepro.scoring.averages import Average, Member, ScoreKey
from evalrepro.scoring.rounding import read_figure

_TABLES = re.compile(rb"^\| *Category *\| *Benchmark *\| *Subtask *\| *Accuracy *\| *Number few shot *\|", re.MULTILINE)
_GAUNTLET = re.compile(rb"^(?:%s):" % "|".join(GAUNTLET_ROOTS).encode(), re.MULTILINE)
_TOLERANCE = 1e-5
"""Of an average whose members were printed to six digits, and rescaled."""
_NO_ITEMS = "llm-foundry's tables hold no outputs"
_NO_COUNTS = "the gauntlet file does not define it, or weights it by item counts, which the tables lack"
_UNDEFINED = "no gauntlet file defines it; name the one to use, which must lie beside the tables"


class _Line(NamedTuple):
    cells: dict[str, str]
    place: Location


def _lines(path: Path) -> Iterator[_Line]:
    """The rows of a file's Markdown tables."""
    for table in markdown_tables(enumerate(iter_text_lines(path), 1)):
        for line, cells in table.rows:
            if len(cells) != len(table.header.cells):
                raise InputError("the row does not have its table's columns", at(path, line), "copy the file again")
            yield _Line(dict(zip(table.header.cells, cells, strict=True)), at(path, line))


def _beside(path: Path, pattern: re.Pattern[bytes], suffixes: tuple[str, ...]) -> list[Path]:
    files = (file for file in sorted(path.parent.iterdir()) if file.suffix in suffixes and file.is_file())
    return [file for file in files if pattern.search(read_head(file))]


def _tables_beside(path: Path) -> list[Path]:
    return _beside(path, _TABLES, (".md", ".txt", ".log", ".out"))


def _member(name: str, model: str, baseline: float = 0.0, shots: int | None = None) -> Member:
    return Member(name, GAUNTLET_METRIC, None, model, baseline, shots)


@dataclass
class _Tables:
    claims: dict[tuple[str, str], Claim] = field(default_factory=dict)
    """By name and model."""
    tasks: list[TaskRun] = field(default_factory=list)
    models: dict[str, None] = field(default_factory=dict)
    """Those that have rows for their benchmarks."""

    def claim(self, name: str, model: str, cell: str, place: Location) -> bool:
        """Whether it is new: a model's rows may be printed twice."""
        _, value, tolerance = read_figure(cell, place)
        key = ScoreKey(name, GAUNTLET_METRIC, None, model)
        claim = Claim(key=key, value=value, tolerance=min(tolerance, _TOLERANCE), location=place)
        first = self.claims.setdefault((name, model), claim)
        if first.value != value:
            raise InputError(f"{key} has another value at {first.location}", place, "keep one of the two rows")
        return first is claim

    def define(self, name: str, model: str, average: Average, place: Location) -> None:
        unclaimed = Claim(key=ScoreKey(name, GAUNTLET_METRIC, None, model), value=None, location=place)
        claim = self.claims.get((name, model), unclaimed)
        self.claims[name, model] = replace(claim, average=average, tolerance=_TOLERANCE, reason=None)

    def add_benchmarks(self, lines: list[_Line]) -> None:
        """A row with no benchmark is a sub-category of the `Average` row above it."""
        parts: dict[tuple[str, str, Location], list[Member]] = {}
        label, parent_place = "", lines[0].place
        for cells, place in lines:
            model, shots = cells["Model"], int(cells["Number few shot"])
            if cells["Benchmark"]:
                label, parent_place = cells["Benchmark"], place
            parent = benchmark_name(label, shots)
            name = parent if cells["Benchmark"] else f"{parent}/{cells['Subtask']}"
            self.models[model] = None
            if self.claim(name, model, cells["Accuracy"], place) and not (cells["Benchmark"] and cells["Subtask"]):
                setup = Setup(model=ModelSetup(model), shots=ShotsSetup(shots))
                self.tasks.append(TaskRun(name=name, split=model, setup=setup, config=place, absent=_NO_ITEMS))
                if name != parent:
                    parts.setdefault((parent, model, parent_place), []).append(_member(name, model))
        for (name, model, place), members in parts.items():
            self.define(name, model, Average(tuple(members)), place)

    def add_aggregates(self, lines: list[_Line], reason: str) -> None:
        """`reason` stands for those that no definition is then given for."""
        for cells, place in lines:
            model = cells.pop("model_name")
            for name, cell in cells.items():
                if cell not in ("", "nan") and self.claim(name, model, cell, place):
                    self.claims[name, model].reason = reason if model in self.models else "its benchmarks have no rows"

    def apply(self, gauntlet: GauntletFile, place: Location) -> None:
        for model in self.models:
            for name, benchmarks in gauntlet.categories.items():
                members = [_member(benchmark_name(b.label, b.shots), model, b.baseline, b.shots) for b in benchmarks]
                self.define(name, model, Average(tuple(members), gauntlet.weighting, gauntlet.baselines), place)
            for name, categories in gauntlet.averages.items():
                older_name = name == "default_average" and ("average", model) in self.claims
                average = Average(tuple(_member(category, model) for category in categories))
                self.define("average" if older_name else name, model, average, place)


@register_reader
class GauntletReader(Reader):
    tool = "llm-foundry"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        if _TABLES.search(candidate.head):
            return candidate.path
        is_gauntlet = candidate.named and _GAUNTLET.search(candidate.head)
        return candidate.path if is_gauntlet else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        if _TABLES.search(read_head(path)):
            results, gauntlets = [path], _beside(path, _GAUNTLET, (".yaml", ".yml"))
        else:
            results, gauntlets = _tables_beside(path), [path]
        if len(results) != 1:
            message = f"{len(results)} files of llm-foundry's result tables lie beside the gauntlet file"
            raise InputError(message, at(path), "put it in a folder with the one that it should average")
        lines, tables = list(_lines(results[0])), _Tables()
        tables.add_benchmarks([line for line in lines if "Benchmark" in line.cells])
        gauntlet = read_gauntlet(gauntlets[0]) if len(gauntlets) == 1 else None
        tables.add_aggregates(
            [line for line in lines if "model_name" in line.cells], _NO_COUNTS if gauntlet else _UNDEFINED
        )
        if gauntlet and gauntlet.weighting == "equal":
            tables.apply(gauntlet, at(gauntlets[0]))
        results += gauntlets if gauntlet else []
        claims = list(tables.claims.values())
        return Run(name=shown_path(path), path=path, tool=self.tool, tasks=tables.tasks, claims=claims, files=results)
