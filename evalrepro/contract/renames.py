"""Tells a part of a contract that was renamed from one that changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from evalrepro.contract.contract import Contract
from evalrepro.contract.spec import identity
from evalrepro.contract.task import NamedAverage, TaskScoring

T = TypeVar("T")


def _renames(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """Only a name that went counts, for one that came: parts that swap names do change what each name means."""
    came = {identity(part): name for name, part in new.items() if name not in old}
    return {name: came.pop(key) for name, part in old.items() if name not in new and (key := identity(part)) in came}


def _renamed(parts: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    return {names.get(name, name): part for name, part in parts.items()}


def with_names_of(new: Contract, old: Contract) -> Contract:
    """`old`, with each task, parser and metric that `new` only renames under its new name."""
    # A sampled task's name goes into its seeds.
    greedy = {name: task for name, task in old.generation.tasks.items() if not task.decoding.temperature}
    tasks, parsers, metrics = _renames(greedy, new.generation.tasks), dict[str, str](), dict[str, str]()

    def scoring(name: str, task: TaskScoring) -> TaskScoring:
        other = new.scoring.tasks.get(name, task)
        parsers.update(own_parsers := _renames(task.parsers, other.parsers))
        metrics.update(own_metrics := _renames(task.measures, other.measures))
        return replace(task, parsers=_renamed(task.parsers, own_parsers), measures=_renamed(task.measures, own_metrics))

    def keyed(part: T) -> T:
        named: Any = part
        return replace(  # type: ignore[no-any-return]
            named, parser=parsers.get(named.parser, named.parser), metric=metrics.get(named.metric, named.metric)
        )

    def average(named: NamedAverage) -> NamedAverage:
        members = tuple(replace(keyed(each), task=tasks.get(each.task, each.task)) for each in named.average.members)
        return replace(keyed(named), average=replace(named.average, members=members))

    scored = {name: scoring(name, task) for name, task in _renamed(old.scoring.tasks, tasks).items()}
    return replace(
        old,
        generation=replace(old.generation, tasks=_renamed(old.generation.tasks, tasks)),
        scoring=replace(old.scoring, tasks=scored, averages=tuple(map(average, old.scoring.averages))),
    )
