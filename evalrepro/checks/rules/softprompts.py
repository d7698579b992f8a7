"""The check that no target task is a source of the soft prompts."""

from __future__ import annotations

from evalrepro.checks.rule import Outcomes, Seen, Thresholds, extra_check
from evalrepro.checks.rules.splits import split_leak
from evalrepro.checks.scored import ScoredRun
from evalrepro.contract.softprompts import FIX, leaks


@extra_check(split_leak, "run")
def target_among_sources(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    contract = scored.run.contract
    if contract and (soft_prompts := contract.generation.model.soft_prompts):
        places = {task.name: task.config for task in scored.tasks()}
        for name, problem in leaks(soft_prompts.sources, contract.generation.tasks, contract.scoring.tasks):
            yield Seen(problem, FIX, places.get(name), name)
