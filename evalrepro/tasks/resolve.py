"""Resolves a composed config's task or suite into the tasks' part of a contract."""

from __future__ import annotations

from dataclasses import dataclass

from evalrepro.contract.compose import Config
from evalrepro.contract.resolving import Resolving
from evalrepro.contract.task import NamedAverage, TaskGeneration, TaskScoring
from evalrepro.files.typed import convert
from evalrepro.tasks.averages import AverageTree, in_canonical_order
from evalrepro.tasks.generation import Settings, resolve_generation
from evalrepro.tasks.schema import TaskFile
from evalrepro.tasks.scoring import Parsers, resolve_scoring
from evalrepro.tasks.suites import Suite, draft_of


@dataclass(frozen=True)
class ResolvedTasks:
    generation: dict[str, TaskGeneration]
    scoring: dict[str, TaskScoring]
    averages: tuple[NamedAverage, ...]
    """Members come before the averages that take them in."""


def resolve_tasks(config: Config, resolving: Resolving) -> ResolvedTasks:
    given = {key: config.values[key] for key in Settings.__struct_fields__ if config.values.get(key) is not None}
    settings = convert(given, Settings, "the config", config.locate)
    suite, parsers = Suite(config), Parsers(config)
    suite.add(draft_of(config.section("task")))
    generation, scoring = {}, {}
    for name, draft in suite.tasks.items():
        file = draft.read(TaskFile)
        scoring[name] = resolve_scoring(draft, file, parsers)
        generation[name] = resolve_generation(draft, file, settings, resolving)
    tree = AverageTree(scoring)
    for entry, locate in suite.averages:
        tree.add(entry, locate)
    return ResolvedTasks(generation, scoring, in_canonical_order(tree.averages))
