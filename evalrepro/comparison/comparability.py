"""The one test of whether two scores may stand side by side. It reads no output, so a run's outline is enough."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from evalrepro.comparison.changes import FieldChange, Observation, Unknown, is_varied
from evalrepro.comparison.matching import TaskPair
from evalrepro.comparison.methods import compare_judges
from evalrepro.comparison.prompts import compare_prompts
from evalrepro.comparison.settings import compare_settings, compare_versions
from evalrepro.comparison.setups import compare_decoding, compare_items, compare_models
from evalrepro.findings.report import Finding, Severity
from evalrepro.findings.settings import Settings


def compare_tasks(pair: TaskPair) -> Iterator[Observation]:
    """What differs, or is unknown, apart from the scoring. That is each score's own: see `methods`."""
    yield from compare_models(pair)
    asked = [*compare_items(pair), *compare_prompts(pair)]
    yield from asked
    explained = any(isinstance(seen, FieldChange) and seen.severity is Severity.ERROR for seen in asked)
    yield from compare_versions(pair, explained=explained)
    yield from compare_decoding(pair)
    yield from compare_judges(pair)
    yield from compare_settings(pair)


@dataclass
class Verdict:
    drift: list[FieldChange] = field(default_factory=list)
    """The differences for which the scores are not comparable."""
    doubts: list[Unknown] = field(default_factory=list)
    """What would have to be known to call them comparable."""

    @property
    def comparable(self) -> bool | None:
        return False if self.drift else None if self.doubts else True


def give_verdict(observations: Iterable[Observation], varied: Collection[str], settings: Settings, run: str) -> Verdict:
    """`varied` names the fields that are meant to differ. A waiver's scope is matched against `run`."""
    verdict = Verdict()
    for seen in observations:
        if is_varied(seen.field, varied):
            continue
        if isinstance(seen, Unknown):
            verdict.doubts += [seen] if seen.decisive else []
        elif seen.rule and seen.severity is Severity.ERROR:
            finding = Finding(rule=seen.rule, severity=seen.severity, message="", fix="", run=run, task=seen.task)
            if not any(waiver.covers(finding) for waiver in settings.declared.waivers):
                verdict.drift.append(seen)
    return verdict
