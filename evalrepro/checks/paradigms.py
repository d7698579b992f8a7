"""Benchmark accuracy beside a judge's preference, for several models: do the two rank them alike?"""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from evalrepro.checks.checker import Checker
from evalrepro.findings.report import Report, Score, Status
from evalrepro.runs.reader import NO_OPTIONS, ReadOptions
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.metric import Family

_PREFERRED_METRICS = ("preference_rate", "win_rate")


class Standing(Struct):
    model: str
    accuracy: Score
    preference: Score

    @property
    def figures(self) -> tuple[float, float]:
        return self.accuracy.recomputed or 0.0, self.preference.recomputed or 0.0


class Disagreement(Struct):
    more_accurate: str
    preferred: str
    beyond_noise: bool
    """Neither the two accuracies' intervals overlap, nor the two preferences'."""


class Ranking(Struct):
    """Models that took the same benchmark the same way, and faced the same judge, prompts and baseline."""

    standings: list[Standing]
    """The most accurate first."""
    rank_correlation: float | None
    """Spearman's. None where one side ranks all models equal."""
    disagreements: list[Disagreement]


class ParadigmReport(Report, kw_only=True):
    rankings: list[Ranking] = []

    def all_checked(self, allow: Collection[str]) -> bool:
        return bool(self.rankings) and super().all_checked(allow)


def _ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values]


def rank_correlation(a: Sequence[float], b: Sequence[float]) -> float | None:
    try:
        return statistics.correlation(_ranks(a), _ranks(b))
    except statistics.StatisticsError:
        return None


def _apart(low: Score, high: Score) -> bool:
    return low.ci_high is not None and high.ci_low is not None and low.ci_high < high.ci_low


def _ranking(standings: list[Standing]) -> Ranking:
    standings.sort(key=lambda standing: -standing.figures[0])
    disagreements = [
        Disagreement(a.model, b.model, _apart(b.accuracy, a.accuracy) and _apart(a.preference, b.preference))
        for a, b in itertools.combinations(standings, 2)
        if a.figures[0] > b.figures[0] and a.figures[1] < b.figures[1]
    ]
    accuracies, preferences = zip(*(standing.figures for standing in standings), strict=True)
    return Ranking(standings, rank_correlation(accuracies, preferences), disagreements)


def _family(result: Result) -> Family | None:
    families = {leaf.metric.family if leaf.metric else None for leaf in result.leaves()}
    return families.pop() if len(families) == 1 else None


def _headlines(scored: ScoredRun) -> Iterator[Result]:
    """The figures that no average takes in; of a judge's, only the one that says best how often it was won over."""
    inner = {id(member) for result in scored.results for member in result.members}
    tops = [result for result in scored.results if id(result) not in inner and result.claim.key.split is None]
    metrics = {result.claim.key.metric for result in tops}
    chosen = next((name for name in _PREFERRED_METRICS if name in metrics), None)
    for result in tops:
        family = _family(result)
        if family is Family.SHARE_CORRECT or (family is Family.PREFERENCE and result.claim.key.metric == chosen):
            yield result


def _footing(result: Result) -> Hashable:
    """What must be equal for two models' figures to be ranked together."""
    parts = [
        (leaf.claim.key, leaf.claim.method, setup.shots, setup.prompt, setup.decoding, setup.judge, len(task.items))
        for leaf in result.leaves()
        if (task := leaf.task) and (setup := task.setup)
    ]
    revisions = [leaf.task.setup.data.revision for leaf in result.leaves() if leaf.task]
    return repr((result.claim.key, result.claim.scale, result.claim.average, parts, revisions))


@dataclass
class Paradigms:
    """Collects runs as they are checked. Only figures that were recomputed, and do not differ, are ranked."""

    _figures: dict[Family | None, dict[Hashable, dict[tuple[str, ...], Score]]] = field(default_factory=dict)

    def observe(self, scored: ScoredRun) -> None:
        model = scored.run.tasks[0].setup.model if scored.run.tasks else None
        for result in _headlines(scored) if model and model.name else ():
            if model and result.status in (Status.REPRODUCED, Status.CONSISTENT):
                who = (str(model.name), model.adapter or "", model.revision or "")
                groups = self._figures.setdefault(_family(result), {})
                groups.setdefault(_footing(result), {}).setdefault(who, scored.score(result))

    def rankings(self) -> list[Ranking]:
        """One for each benchmark and judge that two or more models share."""
        accuracies, preferences = (self._figures.get(f, {}).values() for f in (Family.SHARE_CORRECT, Family.PREFERENCE))
        rankings = []
        for accuracy, preference in itertools.product(accuracies, preferences):
            models = [who for who in accuracy if who in preference]
            if len(models) > 1:
                rankings.append(
                    _ranking([Standing(_name(who, models), accuracy[who], preference[who]) for who in models])
                )
        return rankings


def _name(who: tuple[str, ...], among: Sequence[tuple[str, ...]]) -> str:
    name, adapter, revision = who
    needs_revision = sum(other[:2] == who[:2] for other in among) > 1
    return name + (f"+{adapter}" if adapter else "") + (f"@{revision[:15]}" if needs_revision else "")


def paradigms(
    *paths: str | Path,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
    options: ReadOptions = NO_OPTIONS,
) -> ParadigmReport:
    """Verify runs, and rank their models by benchmark accuracy and by a judge's preference."""
    found, report = Paradigms(), ParadigmReport()
    checker = Checker(
        report, strict=strict, allow=allow, metrics=metrics, settings=settings, options=options, observer=found.observe
    )
    checker.check(paths)
    report.rankings = found.rankings()
    if not report.rankings:
        report.notes.append("no two models have both an accuracy and a judge's preference under the same set-up")
    checker.conclude()
    return report
