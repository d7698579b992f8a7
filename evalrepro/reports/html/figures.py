"""A run's scores with what decides where they may stand, so that the run itself need not be kept."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from evalrepro.comparison.comparability import Footing, task_footing
from evalrepro.findings.report import Score
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun


@dataclass(eq=False)
class Figure:
    score: Score
    model: str | None
    footing: Footing | None
    """Figures with one footing are comparable. None if the run's files do not show enough."""
    is_share: bool
    """It lies between 0 and the score's scale."""
    definition: str = ""
    """How an average combines its members."""
    members: list[Figure] = field(default_factory=list)
    is_member: bool = False
    weights: str = ""
    """The whole set-up of the model, of which `model` is only the label."""

    @property
    def value(self) -> float | None:
        return self.score.claimed if self.score.recomputed is None else self.score.recomputed


def model_label(task: TaskRun | None) -> str | None:
    if task is None or task.setup.model.name is None:
        return None
    model = task.setup.model
    extras = {"adapter": model.adapter, "soft prompts": model.soft_prompts, "chat": task.setup.chat.used}
    return " + ".join([str(model.name), *(name for name, present in extras.items() if present)])


def figures_of(scored: ScoredRun) -> list[Figure]:
    footings = {id(task): task_footing(task) for task in scored.run.tasks}
    model = next(filter(None, map(model_label, scored.run.tasks)), None)
    made: dict[int, Figure] = {}

    def figure(result: Result) -> Figure:
        if id(result) not in made:
            score = scored.score(result)
            if result.claim.average:
                made[id(result)] = _average(result, score, model, [figure(each) for each in result.members if each])
            else:
                footing = footings.get(id(result.task))
                is_share = bool(result.metric and result.metric.bounds == (0, 1))
                scoring = footing and footing.scored_by(result.claim)
                weights = repr(result.task and result.task.setup.model)
                made[id(result)] = Figure(score, model_label(result.task), scoring, is_share, weights=weights)
        return made[id(result)]

    return [figure(result) for result in scored.results]


def _average(result: Result, score: Score, model: str | None, members: list[Figure]) -> Figure:
    average = result.claim.average
    assert average
    for member in members:
        member.is_member = True
    footing = None
    if len(members) == len(average.members) and all(member.footing for member in members):
        parts = frozenset(
            zip((member.footing for member in members), (m.baseline for m in average.members), strict=True)
        )
        definition: Hashable = (parts, len(members), average.weighting, average.baselines, result.claim.scale)
        footing = Footing(asked=hash(definition))
    weights = {"equal": "plain mean", "size": "weighted by size", "log_size": "weighted by log size"}
    baselines = {"ignore": "", "subtract": ", less the baseline", "rescale": ", rescaled above the baseline"}
    is_share = all(member.is_share and member.score.scale == 1 for member in members)
    return Figure(score, model, footing, is_share, weights[average.weighting] + baselines[average.baselines], members)
