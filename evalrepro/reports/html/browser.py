"""Chooses the items that the page holds, within a budget that the runs share."""

from __future__ import annotations

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from evalrepro.errors import InputError
from evalrepro.files.digests import short_digest
from evalrepro.names import numbered
from evalrepro.reports.html.records import FLAGS, Reading, flags_of, item_record
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import ScoredRun
from evalrepro.scoring.scorer import Method, score_items

MAX_ITEMS = 10_000
_BYTES_PER_ITEM = 1200

Flips = Mapping[tuple[str, str], int]
"""A number for each flipped item, by task and id. Its counterpart in the other run has the same."""
_Place = tuple[int, int]


class _Record(NamedTuple):
    place: _Place
    record: dict[str, Any]
    cost: int


class _Scorer(NamedTuple):
    task: int
    parser: str
    measure: str
    method: Method


@dataclass
class _OutputSet:
    """The items of one set of outputs. Runs that only score them differently share it, so that parsers can disagree."""

    runs: list[str]
    scorers: list[_Scorer]
    parsers: list[str]
    counts: Counter[str]
    total: int
    entries: list[_Record] = field(default_factory=list)
    """In the order of priority."""
    cost: int = 0


class ItemSample:
    def __init__(self, max_items: int = MAX_ITEMS) -> None:
        self._budget = max_items * _BYTES_PER_ITEM
        self._sets: dict[int, _OutputSet] = {}

    def add(self, scored: ScoredRun, flips: Flips) -> None:
        tasks = [task for task in scored.tasks() if task.items]
        if not tasks:
            return
        key = _outputs_digest(scored, tasks)
        earlier = self._sets.pop(key, None)
        scorers = earlier.scorers if earlier else []
        readings = [_readings(scored, task, [s for s in scorers if s.task == n]) for n, task in enumerate(tasks)]
        flags = {
            (number, position): flags_of(item, position, readings[number], flipped=(task.name, item.id) in flips)
            for number, task in enumerate(tasks)
            for position, item in enumerate(task.items)
        }
        group = _OutputSet(
            [*(earlier.runs if earlier else []), scored.run.name],
            [_Scorer(n, r.parser, r.measure, r.method) for n, each in enumerate(readings) for r in each if r.method],
            _name_parsers(readings),
            Counter(chain.from_iterable(flags.values())),
            len(flags),
        )
        spent = sum(other.cost for other in self._sets.values())
        allowance = max(self._budget - spent, self._budget // (len(self._sets) + 1))
        rank = {place: n for n, place in enumerate(_by_priority(flags)[: allowance // _BYTES_PER_ITEM])}
        for entry in _entries(tasks, rank, readings, group.parsers):
            name = tasks[entry.place[0]].name
            entry.record.update(task=name, flags=flags[entry.place], pair=flips.get((name, entry.record["id"])))
            group.entries.append(entry)
            group.cost += entry.cost
        group.entries.sort(key=lambda entry: rank[entry.place])
        self._sets[key] = group
        self._trim()

    def _trim(self) -> None:
        """Take from whichever group has most, until all fit."""
        excess = sum(group.cost for group in self._sets.values()) - self._budget
        while excess > 0:
            fullest = max(self._sets.values(), key=lambda group: group.cost)
            cost = fullest.entries.pop().cost
            fullest.cost -= cost
            excess -= cost

    @property
    def total(self) -> int:
        return sum(group.total for group in self._sets.values())

    @property
    def held(self) -> int:
        return sum(len(group.entries) for group in self._sets.values())

    def data(self, names: Mapping[str, str]) -> list[dict[str, Any]]:
        """What the page's script reads. `names` gives each run's short name."""
        return [
            {
                "runs": [names[run] for run in group.runs],
                "parsers": group.parsers,
                "total": group.total,
                "counts": group.counts,
                "items": [entry.record for entry in sorted(group.entries, key=lambda entry: entry.place)],
            }
            for group in self._sets.values()
        ]


def _outputs_digest(scored: ScoredRun, tasks: list[TaskRun]) -> int:
    """Item scores that cannot be recomputed count as outputs, since another run could not supply them."""

    def content(task: TaskRun) -> Iterator[int]:
        yield short_digest((task.name, *(repr(r.values) for r in scored.results_of(task) if r.tally is None)))
        for item in task.items:
            replies = tuple((reply.text, reply.logprobs, repr(reply.judgments)) for reply in item.replies)
            yield short_digest((item.id, item.prompt, item.targets, item.gold, replies))

    return short_digest(tuple(chain.from_iterable(map(content, tasks))))


def _readings(scored: ScoredRun, task: TaskRun, inherited: list[_Scorer]) -> list[Reading]:
    """The ways in which earlier runs scored these outputs, then this run's own."""
    own = []
    for result in scored.results_of(task):
        parser, measure = result.claim.key.parser or "none", result.claim.key.metric
        if result.tally:
            own.append(Reading.of(parser, measure, result.tally))
        elif result.values and len(result.values) == len(task.items):
            own.append(Reading(parser, measure, result.metric, result.values))
    others = [scorer for scorer in inherited if all(scorer.method != reading.method for reading in own)]
    try:
        tallies = score_items(task.items, [scorer.method for scorer in others]) if others else []
    except InputError:  # the other run's metric needs columns that this run's rows lack
        return own
    return [Reading.of(s.parser, s.measure, tally) for s, tally in zip(others, tallies, strict=True)] + own


def _name_parsers(readings: list[list[Reading]]) -> list[str]:
    """The names of the parsers that read text. Where two have one name, their readings are renamed."""
    parsing = [(reading, repr(reading.method.parser)) for reading in chain(*readings) if reading.method]
    keys = list(dict.fromkeys((reading.parser, parser) for reading, parser in parsing if reading.parses_text))
    names = dict(zip(keys, numbered([name for name, _ in keys]), strict=True))
    for reading, parser in parsing:
        reading.parser = names.get((reading.parser, parser), reading.parser)
    return list(names.values())


def _by_priority(flags: dict[_Place, list[str]]) -> list[_Place]:
    """Every item, taken in turn from each filter and from those that pass none, in a seeded order."""
    places = list(flags)
    random.Random(0).shuffle(places)
    queues = [[place for place in places if flag in flags[place]] for flag in FLAGS]
    queues.append([place for place in places if not flags[place]])
    return [place for place in dict.fromkeys(chain.from_iterable(zip_longest(*queues))) if place]


def _entries(
    tasks: list[TaskRun], chosen: Mapping[_Place, int], readings: list[list[Reading]], parsers: list[str]
) -> Iterator[_Record]:
    for number, task in enumerate(tasks):
        for position, item in enumerate(task.items):
            if (number, position) in chosen:
                record = item_record(item, position, readings[number], parsers)
                yield _Record((number, position), record, max(len(json.dumps(record)), _BYTES_PER_ITEM))
