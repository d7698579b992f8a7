"""Chooses each item's demonstrations. None ever gives the item away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice
from random import Random

from evalrepro.contract.task import Shots
from evalrepro.errors import InputError
from evalrepro.tasks.example import Example


def _shuffled(size: int, seed: str) -> Iterator[int]:
    """A lazy permutation, so that 5 shots are the first of 32. Python keeps `random()` the same in every release."""
    generator = Random(seed)
    moved: dict[int, int] = {}
    for position in range(size):
        drawn = position + int(generator.random() * (size - position))
        yield moved.get(drawn, drawn)
        moved[drawn] = moved.get(position, position)


def _as_llm_foundry(generator: Random, size: int, count: int, own: int) -> list[int]:
    """The order is that of a CPython set, as it is there."""
    drawn = set(generator.sample(range(size), min(count, size - 1)))
    if own in drawn:
        drawn.remove(own)
        while (replacement := generator.choice(range(size))) in drawn or replacement == own:
            pass
        drawn.add(replacement)
    return list(drawn)


def _in_turn(shots: Shots, generator: Random, size: int, position: int) -> list[int]:
    """Another tool's draw, from one generator that the items use in turn."""
    from_items = not (shots.pool or shots.samples)
    if shots.sampler == "gauntlet":
        return _as_llm_foundry(generator, size, shots.count, position if from_items else -1)
    has_spare = from_items or shots.sampler == "lm_eval_spare"
    return generator.sample(range(size), min(shots.count + has_spare, size))


def _candidates(shots: Shots, items: Sequence[Example], size: int) -> Iterator[Iterable[int]]:
    """For each item, every index of the pool in order of preference."""
    shared = Random(shots.seed)
    for position, item in enumerate(items):
        own_order = _shuffled(size, f"{shots.seed}/{item.id}")
        if shots.sampler == "first_n":
            yield range(size)
        elif shots.sampler == "per_task":
            yield _shuffled(size, str(shots.seed))
        elif shots.sampler == "per_item":
            yield own_order
        else:
            drawn = _in_turn(shots, shared, size, position)
            # Stand-ins for a draw that gives the item away must not disturb the shared generator.
            yield chain(drawn, filterfalse(drawn.__contains__, own_order))


def draw_shots(
    shots: Shots, items: Sequence[Example], pool: Sequence[Example], at_most: bool
) -> Iterator[list[Example]]:
    """The demonstrations of each item. `items` start at the task's first. With `at_most`, a small pool gives fewer."""
    for item, indices in zip(items, _candidates(shots, items, len(pool)), strict=True):
        chosen = list(islice((pool[index] for index in indices if not pool[index].gives_away(item)), shots.count))
        if len(chosen) < shots.count and not at_most:
            raise InputError(
                f"{shots.count} shots are asked for, but only {len(chosen)} rows can be shown with item {item.id}",
                fix="ask for fewer shots, or name a larger file as `data.shots`",
            )
        yield chosen
