"""The members of a registered sweep: their overrides, and the names that they go by."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from evalrepro.config.overrides import expand_sweep, is_for_hydra, normalize, parse_override
from evalrepro.config.tree import ConfigTree
from evalrepro.errors import InputError, at, suggest
from evalrepro.project.layout import Project
from evalrepro.project.registry import Entry, find_entry, is_selected, member_names, split_name

MAX_MEMBERS = 10_000
_QUOTE = 'in a [list], put a sweep in quotes: overrides: ["model=small,big", task=sums]'


def members_of(entry: Entry, tree: ConfigTree) -> list[Entry]:
    """One entry for each run of a sweep, in the order of `run -m`. Any other entry is its own only member."""
    try:
        axes = [_choices(text, tree) for text in entry.experiment.overrides]
    except InputError as error:
        raise error.placed(entry.locate("overrides")) from None
    if (count := math.prod(map(len, axes))) > MAX_MEMBERS:
        problem = f"the sweep has {count:,} members, and the limit is {MAX_MEMBERS:,}"
        raise InputError(problem, entry.locate("overrides"), "split it into several experiments")
    combinations = list(itertools.product(*axes))
    swept = [{key: value for _, chosen in each for key, value in chosen.items()} for each in combinations]
    if not swept[0]:
        return [entry]
    return [
        replace(
            entry,
            name=f"{entry.name}/{name}",
            experiment=structs.replace(entry.experiment, overrides=tuple(text for text, _ in combination)),
            swept=values,
        )
        for name, combination, values in zip(member_names(swept), combinations, swept, strict=True)
    ]


def select(members: Sequence[Entry], name: str) -> list[Entry]:
    """The members that `name` stands for: all of an experiment's, or those with the values that it gives."""
    chosen = [each for each in members if each.name == name] or [e for e in members if is_selected(e.name, name)]
    if not chosen:
        fix = suggest(name, [each.name for each in members])
        raise InputError(f"`{split_name(name)[0]}` has no member `{split_name(name)[1]}`", at(members[0].path), fix)
    return chosen


def find_members(project: Project, name: str, tree: ConfigTree) -> list[Entry]:
    name = name.replace("#", "/", 1)
    return select(members_of(find_entry(project, split_name(name)[0]), tree), name)


def _choices(text: str, tree: ConfigTree) -> list[tuple[str, dict[str, str]]]:
    """Each override that `text` stands for, with its key and value if `text` sweeps."""
    if "=" not in text and not text.startswith("~"):
        raise InputError(f"the override `{text}` has no value", fix=_QUOTE)
    override = parse_override(text)
    if not override.is_sweep_override():
        return [(text, {})]
    key, sweep = override.key_or_group, override.value()
    if is_for_hydra(text) or key in ("name", "shard", "shards"):
        raise InputError(f"`{key}` cannot be swept", fix="give it one value")
    if getattr(sweep, "shuffle", False):
        raise InputError(f"`{text}` would give the members another order each time", fix="leave `shuffle` out")
    if override.is_range_sweep() and next(itertools.islice(sweep.range(), MAX_MEMBERS, None), None) is not None:  # type: ignore[union-attr]
        raise InputError(f"`{text}` has more than {MAX_MEMBERS:,} values", fix="split it into several experiments")
    values = [job[0].partition("=")[2] for job in expand_sweep([normalize(text, tree)], tree)]
    shown = [value.strip("'\"") for value in values]
    if not values or len(set(shown)) < len(shown):
        raise InputError(f"`{text}` {'lists a value twice' if values else 'has no values'}", fix="list each value once")
    written = shown if key == "shots" else values
    return [(f"{text.partition('=')[0]}={value}", {key: name}) for value, name in zip(written, shown, strict=True)]
