"""Pairs each score of one run with its counterpart in the other."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from evalrepro.comparison.matching import TaskPair
from evalrepro.runs.identity import same_metric, same_parser
from evalrepro.runs.scored import Result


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
    def same_metric(self) -> bool | None:
        """With custom code, other names show other metrics, but one name does not show one metric."""
        x, y = self.a.claim.method, self.b.claim.method
        if x is None or y is None:
            return None if same_metric(self.a.claim.key.metric, self.b.claim.key.metric) else False
        return same_metric(x.metric, y.metric)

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
