"""The rule that a benchmark's held-out tasks and categories really are held out."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from evalrepro.contract.contract import Contract
from evalrepro.contract.task import Placement
from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.names import fold_name
from evalrepro.runs.scored import ScoredRun


class _Trained(NamedTuple):
    task: str | None
    category: str | None
    evidence: str


_fold = partial(fold_name, punctuation=True)


def _declared(contract: Contract) -> Iterator[_Trained]:
    if training := contract.scoring.training:
        for task, category in training.tasks.items():
            yield _Trained(task, category, f"`{task}` is among the training tasks")
        for category in training.categories:
            yield _Trained(None, category, f"`{category}` is among the training categories")
    if data := contract.generation.model.training_data:
        for source in data.sources:  # a template's name starts with its data set's
            for task in {source, source.partition("/")[0]}:
                yield _Trained(task, None, f"`{source}` is among the model's sources")


def _implied(placements: dict[str, Placement]) -> Iterator[_Trained]:
    """What the suite's other levels say was trained on."""
    for name, placement in placements.items():
        if placement.level == "supervised":
            yield _Trained(placement.source, placement.category, f"`{name}` is declared to be supervised")


@rule("split-leak", Severity.ERROR)
def split_leak(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """A held-out task or category is among the training or source tasks.

    A task at the level `held_out_task` may not have been trained on; at `held_out_category`, nor may any task of its
    category. Training is what the suite declares under `training`, the model under `training_data.sources`, and the
    suite's `supervised` tasks. Names are compared without case, spacing or punctuation, so one data set under two
    names is not noticed.
    """
    contract = scored.run.contract
    if contract is None:
        return
    placements = {name: task.placement for name, task in contract.scoring.tasks.items() if task.placement}
    held_out = {name: one for name, one in placements.items() if one.level in ("held_out_task", "held_out_category")}
    if not held_out:
        return
    declared = list(_declared(contract))
    if not declared:
        yield Skipped("neither the suite nor the model declares what was trained on")
    trained = [*declared, *_implied(placements)]
    tasks = {_fold(one.task): one.evidence for one in trained if one.task}
    categories = {_fold(one.category): one.evidence for one in trained if one.category}
    places = {task.name: task.config for task in scored.tasks()}
    for name, placement in held_out.items():
        whole_category = placement.level == "held_out_category"
        if evidence := tasks.get(_fold(placement.source or "")) or tasks.get(_fold(name)):
            message, level = f"{name}: a held-out task was trained on", "supervised"
        elif whole_category and (evidence := categories.get(_fold(placement.category or ""))):
            message, level = f"{name}: the held-out category `{placement.category}` was trained on", "held_out_task"
        else:
            if whole_category and declared and not any(one.category for one in declared):
                yield Skipped("the training tasks' categories are not declared")
            continue
        fix = f"take it out of the training set, or report the task at `level: {level}`"
        yield Seen(message, fix, places.get(name), name, evidence=[evidence])
