"""The item scores behind a board's figures, with each item in the cluster that it has in the other runs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import count

from evalrepro.comparison.groups import Candidate, Group, Grouping
from evalrepro.comparison.matching import TaskPair
from evalrepro.scoring.estimates import Sample


class Aligner:
    def __init__(self, grouping: Grouping) -> None:
        self._grouping = grouping
        self._first: dict[Group, Candidate] = {}

    def terms(self, score: Candidate, weight: float, *, is_alone: bool) -> Iterator[tuple[float, Sample | None]]:
        """The score as a weighted sum of samples. None stands for a task whose item scores are not at hand.

        A score that `is_alone` on its board is held against nothing, so its items need not be matched.
        """
        result = score.result
        if average := result.claim.average:
            factors = average.factors([each.result.estimate for each in score.members])
            for member, factor in zip(score.members, factors, strict=True):
                yield from self.terms(member, weight * factor * result.claim.scale, is_alone=is_alone)
            return
        pairs = zip(result.values or (), count() if is_alone else self._clusters(score), strict=False)
        present = [(value, cluster) for value, cluster in pairs if value is not None]
        if not (result.metric and present):
            yield weight, None
            return
        values, clusters = zip(*present, strict=True)
        yield weight, Sample(result.metric, values, clusters, result.claim.scale)

    def _clusters(self, score: Candidate) -> list[Hashable]:
        first = self._first.setdefault(self._grouping.group_of(score), score)
        assert first.side and score.side
        return TaskPair(first.side, score.side).clusters[1]
