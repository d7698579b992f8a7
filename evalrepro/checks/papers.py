"""Holds the tables of papers, READMEs and leaderboards to the runs that were checked."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from evalrepro.descriptions.labels import BENCHMARK, MODEL_FAMILY
from evalrepro.errors import InputError, shown_path
from evalrepro.findings.report import PassedOver, Report, Score, Status, note_unreadable, noting_unreadable
from evalrepro.findings.rule import Rule, Seen, Skipped, record
from evalrepro.findings.wording import counted, listed
from evalrepro.rules.project import TABLE_MISMATCH
from evalrepro.runs.identity import same_metric
from evalrepro.runs.run import Run, RunRef
from evalrepro.runs.summary import RunSummary
from evalrepro.scoring.scorer import Method, score_items
from evalrepro.tables.cells import Checked
from evalrepro.tables.matching import RunScore
from evalrepro.tables.papers.aliases import IGNORED, Aliases, draft
from evalrepro.tables.papers.averages import check_averages
from evalrepro.tables.papers.candidates import Index, candidates_of
from evalrepro.tables.papers.documents import read_document_at
from evalrepro.tables.papers.figures import Figure, figures_of
from evalrepro.tables.papers.grid import Document, Grid
from evalrepro.tables.papers.matching import Matcher
from evalrepro.tables.papers.verdicts import TableCheck, Verdict
from evalrepro.tables.papers.wording import metric_mentions
from evalrepro.tables.table import Table

_HOLDING = (Status.REPRODUCED, Status.CONSISTENT)
_SETTING = re.compile(r"learning rate|batch size|random seed|max(?:imum|\.)? (?:new )?tokens", re.IGNORECASE)


@dataclass
class PaperCheck:
    """Adds an entry of `scores` to `report` for each figure."""

    report: Report
    runs: Sequence[RunSummary]
    open_run: Callable[[RunRef], Run]
    aliases: Aliases = field(default_factory=Aliases)
    metrics: Collection[str] = ()
    matched: dict[tuple[object, ...], Score] = field(default_factory=dict)
    """By the run's name and the score's key: the entry that was held to it."""
    read: set[Path] = field(default_factory=set)
    _labels: set[str] = field(default_factory=set)
    _unsettled: dict[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._index = Index(candidates_of(self.runs))
        self._open = lru_cache(maxsize=1)(self.open_run)

    def check_named(self, path: Path) -> None:
        """Every table in it is a claim."""
        with noting_unreadable(self.report):
            document = read_document_at(path)
            if not sum(self._check_grid(grid, document, keeps=lambda *_: True) for grid in document.grids):
                reason = "no table of figures was read in it"
                self.report.scores.append(
                    Score(run=shown_path(path), task="-", metric="-", status=Status.UNCHECKED, reason=reason)
                )
            self._note_passed_over(document, is_named=True)

    def check_found(self, paths: Iterable[Path], *, needs_a_run: bool) -> None:
        """A table counts if a cell names a run; or, unless `needs_a_run`, if it speaks of models and scores."""
        for path in paths:
            if path.resolve() in self.read:
                continue
            try:
                document = read_document_at(path)
            except InputError as error:
                self.report.passed_over.append(PassedOver(path=shown_path(path), reason=error.message))
                continue

            def keeps(grid: Grid, verdicts: Sequence[Verdict], is_json: bool = path.suffix == ".json") -> bool:
                figures = (each.match.figure for each in verdicts)
                return any(each.found for each in verdicts) or (
                    not (needs_a_run or is_json) and _shows_results(grid, figures)
                )

            for grid in document.grids:
                grid.is_found = True
                self._check_grid(grid, document, keeps=keeps)
            self._note_passed_over(document, is_named=False)

    def finish(self) -> None:
        for mistake in self.aliases.mistakes(self._index, self._labels):
            note_unreadable(self.report, mistake)
        self.report.aliases = draft(self._unsettled, self._index)

    def _note_passed_over(self, document: Document, *, is_named: bool) -> None:
        self.read |= document.included
        for place, what in document.passed_over:
            self.report.passed_over.append(PassedOver(path=str(place), reason=what))
            self.report.notes += [f"{place}: {what} was passed over"] * (is_named or "input" not in what)

    def _rescore(self, score: RunScore, method: Method) -> float | None:
        assert score.run
        tasks = (
            each
            for each in self._open(score.run.ref).tasks
            if (each.name, each.split) == (score.key.task, score.key.split)
        )
        tallies = (score_items(task.items, [method])[0] for task in tasks if task.items)
        return next((each.estimate.value for each in tallies if each.estimate and not each.lacking), None)

    def _check_grid(self, grid: Grid, document: Document, keeps: Callable[[Grid, Sequence[Verdict]], bool]) -> bool:
        figures, asides = figures_of(grid)
        self._labels.update(label for figure in figures for label in figure.labels)
        figures = [each for each in figures if all(self.aliases.meaning(label) != IGNORED for label in each.labels)]
        if not figures:
            return False
        table = Table(name=shown_path(document.path), path=document.path, cells=[])
        matcher = Matcher(grid, document.path, self._index, self.aliases)
        verdicts = TableCheck(
            table, grid, matcher, matcher.match_all(figures), self._index, self.aliases, self._rescore
        ).verdicts()
        if not keeps(grid, verdicts):
            reason = f"a table of {counted(len(figures), 'figure')}, none of which names a run"
            self.report.passed_over += [PassedOver(path=str(grid.location), reason=reason)] * (
                document.path.suffix in (".md", ".tex")
            )
            return False
        self.read.add(document.path.resolve())
        if document.path.suffix == ".json":  # a summary holds all kinds of statistics
            others = {id(each): each for each in verdicts if not (each.match.options or each.match.figure.metric)}
            asides += list(dict.fromkeys(each.match.figure.column for each in others.values()))
            verdicts = [each for each in verdicts if id(each) not in others]
            figures = [each.match.figure for each in verdicts]
        means = check_averages(table, [each for each in figures if each.averages], verdicts)
        outcomes: dict[str, tuple[Rule, list[Seen | Skipped]]] = {}
        if asides:
            outcomes[TABLE_MISMATCH.name] = TABLE_MISMATCH, [Skipped(f"these are no exact scores: {listed(asides)}")]
        for verdict in verdicts:
            checked = self._entry(verdict, means.get(verdict.match.figure))
            if not self.metrics or any(same_metric(metric, checked.score.metric) for metric in self.metrics):
                self.report.scores.append(checked.score)
                for rule, outcome in checked.outcomes:
                    outcomes.setdefault(rule.name, (rule, []))[1].append(outcome)
        for rule, seen in outcomes.values():
            record(self.report, rule, seen, table.name)
        return True

    def _entry(self, verdict: Verdict, mean: Checked | None) -> Checked:
        """An average that a run gives itself, as a pooled total, need not be the mean of the figures beside it."""
        checked, match, found = verdict.checked, verdict.match, verdict.found
        is_pooled = found is not None and checked.score.status in _HOLDING
        if mean and not (is_pooled and mean.score.status not in _HOLDING):
            checked, found = mean, None
        checked.score.location = match.figure.location
        if found and found.seeds:
            self.matched |= {(name,): checked.score for name in found.seeds}
        elif found:
            self.matched.setdefault((found.run.name, *found.score.key), checked.score)
        elif checked.score.status is Status.UNCHECKED and not mean:
            near = [each.run.name for each in (match.near or match.options)]
            for label in match.unknown or match.figure.row_labels[:1] * bool(near and match.has_metric):
                self._unsettled.setdefault(label, [] if match.unknown else list(dict.fromkeys(near)))
        return checked


def _shows_results(grid: Grid, figures: Iterable[Figure]) -> bool:
    """Whether it speaks of models and of scores, as a table of data sets or of settings does not."""
    labels = " | ".join(dict.fromkeys(label for figure in figures for label in figure.labels))
    text = f"{labels} {grid.caption} {' '.join(grid.headings[:1])}"
    has_models = MODEL_FAMILY.search(labels) or "ours" in labels.lower()
    return bool(has_models and (BENCHMARK.search(text) or metric_mentions(text)) and not _SETTING.search(labels))
