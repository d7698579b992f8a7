"""Pairs each task and score of one run with its counterpart in the other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from evalrepro.comparison.changes import stable
from evalrepro.comparison.fingerprints import Fingerprint
from evalrepro.comparison.matching import Side, TaskPair
from evalrepro.runs.identity import same_metric, same_parser
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.scorer import Method, score_items

_Name = tuple[str, str | None]


def with_members(results: Iterable[Result]) -> list[Result]:
    """The results and all that they rest on: an average that `--metric` selects brings its members along."""
    found = {id(result): result for result in results}
    waiting = list(found.values())
    while waiting:
        for member in waiting.pop().members:
            if member and id(member) not in found:
                found[id(member)] = member
                waiting.append(member)
    return list(found.values())


def sides_of(scored: ScoredRun) -> dict[_Name, Side]:
    sides = {(task.name, task.split): Side(task, scored.run.tool) for task in scored.run.tasks}
    for result in with_members(scored.results):
        if result.claim.average is None:
            name, split = result.claim.key.task, result.claim.key.split
            if (name, split) not in sides:
                sides[name, split] = Side(TaskRun(name=name, split=split), scored.run.tool)
            sides[name, split].results.append(result)
    return sides


def pair_tasks(a: ScoredRun, b: ScoredRun) -> tuple[list[TaskPair], list[Side], list[Side]]:
    """The pairs, and the tasks that only A and only B have. Names come first, then content."""
    left, right = sides_of(a), sides_of(b)
    pairs = [TaskPair(left.pop(name), right.pop(name)) for name in list(left) if name in right]
    for name_a, name_b in _renamed(left, right, alone=not pairs):
        pairs.append(TaskPair(left.pop(name_a), right.pop(name_b)))
    for name_a, name_b in _other_splits(left, right):
        pairs.append(TaskPair(left.pop(name_a), right.pop(name_b)))
    new_name = {pair.name: pair.b.task.name for pair in pairs}
    for name, split in list(left):  # slices follow their task
        if (counterpart := (new_name.get(name, name), split)) in right:
            pairs.append(TaskPair(left.pop((name, split)), right.pop(counterpart)))
    return pairs, list(left.values()), list(right.values())


def _other_splits(left: dict[_Name, Side], right: dict[_Name, Side]) -> list[tuple[_Name, _Name]]:
    """A task's test split in one run and its validation split in the other would be read as one score."""
    in_a, in_b = ({name[0]: name for name, side in sides.items() if not side.task.is_slice} for sides in (left, right))
    return [(in_a[task], in_b[task]) for task in in_a if task in in_b and left[in_a[task]].task.items]


def _renamed(left: dict[_Name, Side], right: dict[_Name, Side], *, alone: bool) -> list[tuple[_Name, _Name]]:
    """The tasks that share most of their items. With `alone`, a run's only task pairs with the other's."""
    whole_a, whole_b = ([name for name, side in sides.items() if not side.task.is_slice] for sides in (left, right))
    if alone and len(whole_a) == len(whole_b) == 1:
        return [(whole_a[0], whole_b[0])]
    if not (whole_a and whole_b):
        return []
    # Templates over one data set share rows; the last owner of a prompt or question tells them apart.
    owners: dict[int | None, _Name] = {}
    for name in whole_b:
        owners |= {key: name for item in right[name].fingerprints for key in _content(item)}
    votes: Counter[tuple[_Name, _Name]] = Counter()
    for name in whole_a:
        for item in left[name].fingerprints:
            votes.update([(name, owners[key]) for key in _content(item) if key in owners][:1])
    found: dict[_Name, _Name] = {}
    taken = set()
    for (name_a, name_b), count in votes.most_common():
        smaller = min(len(left[name_a].task.items), len(right[name_b].task.items))
        if name_a not in found and name_b not in taken and 2 * count >= smaller:
            found[name_a] = name_b
            taken.add(name_b)
    return list(found.items())


def _content(item: Fingerprint) -> list[int]:
    return [key for key in (item.question, item.prompt, item.row, item.core) if key is not None]


@dataclass(eq=False)
class ScorePair:
    a: Result
    b: Result
    tasks: TaskPair | None = None
    """None for two averages."""

    @property
    def same_parser(self) -> bool | None:
        """None where either side's scoring is custom code."""
        x, y = self.a.claim.method, self.b.claim.method
        if x is None or y is None:
            return None
        unused = "logprobs" in (x.metric.reads, y.metric.reads)
        return unused or same_parser(x.parser, y.parser)

    @property
    def same_code(self) -> bool | None:
        """For two custom scorers: whether all that their logs record of them is equal."""
        x, y = self.a.claim.code, self.b.claim.code
        return None if x is None or y is None else stable(x) == stable(y)

    @cached_property
    def same_metric(self) -> bool | None:
        """With custom code, other names show other metrics, but one name does not show one metric."""
        x, y = self.a.claim.method, self.b.claim.method
        if x is None or y is None:
            return None if same_metric(self.a.claim.key.metric, self.b.claim.key.metric) else False
        if not same_metric(x.metric, y.metric):
            return False
        return x.metric.but_for_ties == y.metric.but_for_ties or not self._ties_matter(x, y)

    def _ties_matter(self, *methods: Method) -> bool:
        tallies = (score_items(side.task.items, methods) for side in (self.a, self.b) if side.task)
        return any(first.values != second.values for first, second in tallies)

    @property
    def same_reducer(self) -> bool:
        x, y = self.a.claim.method, self.b.claim.method
        return x is None or y is None or x.reducer == y.reducer or x.reducer.meaning() == y.reducer.meaning()


def _words(name: str | None) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", (name or "").lower()))


def _affinity(pair: ScorePair) -> tuple[bool | int, ...]:
    """What the two scores compute counts before their names. The first entry says that the metric is the same."""
    x, y = pair.a.claim.key, pair.b.claim.key
    one_metric, one_parser = pair.same_metric is True and pair.same_reducer, pair.same_parser is True
    same_family = bool(pair.a.metric and pair.b.metric and pair.a.metric.family == pair.b.metric.family)
    return (
        one_metric or x.metric == y.metric,
        one_metric and one_parser,
        x.metric == y.metric,
        x.parser == y.parser,
        one_parser,
        len(_words(x.parser) & _words(y.parser)),
        same_family,
        len(_words(x.metric) & _words(y.metric)),
    )


def _one_each(ranked: Iterable[ScorePair]) -> list[ScorePair]:
    """The best pairs, so that no score is in two."""
    chosen: list[ScorePair] = []
    taken_a: set[int] = set()
    taken_b: set[int] = set()
    for pair in ranked:
        if id(pair.a) not in taken_a and id(pair.b) not in taken_b:
            chosen.append(pair)
            taken_a.add(id(pair.a))
            taken_b.add(id(pair.b))
    return chosen


def pair_scores(tasks: TaskPair) -> list[ScorePair]:
    """Scores of different metrics are paired only where the runs have no metric in common."""
    candidates = [ScorePair(a, b, tasks) for a, b in product(tasks.a.results, tasks.b.results)]
    affinity = {pair: _affinity(pair) for pair in candidates}
    alike = [pair for pair in candidates if affinity[pair][0]] or candidates
    chosen = set(_one_each(sorted(alike, key=affinity.__getitem__, reverse=True)))
    return [pair for pair in candidates if pair in chosen]


def pair_averages(a: Sequence[Result], b: Sequence[Result], scores: Sequence[ScorePair]) -> list[ScorePair]:
    """By name; failing that, averages that have most of their members in common."""
    left = {result.claim.key: result for result in a if result.claim.average}
    right = {result.claim.key: result for result in b if result.claim.average}
    pairs = [ScorePair(left.pop(key), right.pop(key)) for key in list(left) if key in right]
    counterpart = {id(pair.a): id(pair.b) for pair in scores}
    containing: dict[int | None, list[Result]] = {}
    for result in right.values():
        for leaf in result.leaves():
            containing.setdefault(id(leaf), []).append(result)
    sizes = {key: sum(1 for _ in result.leaves()) for key, result in right.items()}
    ranked = []
    for result in left.values():
        leaves = [counterpart.get(id(leaf)) for leaf in result.leaves()]
        for key, common in Counter(other.claim.key for leaf in leaves for other in containing.get(leaf, ())).items():
            overlap = common / (len(leaves) + sizes[key] - common)
            if (named_alike := key.task == result.claim.key.task) or overlap >= 0.5:
                ranked.append(((named_alike, overlap), ScorePair(result, right[key])))
    return pairs + _one_each(pair for _, pair in sorted(ranked, key=lambda entry: entry[0], reverse=True))
