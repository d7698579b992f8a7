"""The ranks that several models may have, from comparisons of every pair on the same items."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from evalrepro.scoring.estimates import Sample

if TYPE_CHECKING:
    import numpy as np

_SEED = 0
_DRAWS = 4000
_CELLS_AT_ONCE = 4_000_000
_GROUPS = 20
_DUST = 1e-9


class Contender(NamedTuple):
    value: float
    """Higher is better."""
    terms: Sequence[tuple[float, Sample]]
    """The item scores whose weighted sum it is, up to a constant."""


def rank_ranges(contenders: Sequence[Contender]) -> list[tuple[int, int]]:
    """The best and the worst rank of each. All of them hold together with 95% confidence.

    A pair is told apart if its gap is larger than the largest gap of any pair in 95% of random sign flips of the
    clusters, each gap in its own standard errors. For two models on right-or-wrong items that is McNemar's exact test.
    """
    if len(contenders) < 2:
        return [(1, 1)] * len(contenders)
    import numpy as np

    parts = _contributions(contenders)
    parts -= parts.mean(axis=0)  # gaps stay as they are, and less cancels below
    gram = parts @ parts.T
    squares = np.diag(gram)[:, None] + np.diag(gram) - 2 * gram
    errors = np.where(squares > _DUST**2 + 1e-12 * gram.max(), np.sqrt(np.abs(squares)), np.inf)

    def gaps(totals: np.ndarray) -> np.ndarray:
        return cast("np.ndarray", (totals[..., :, None] - totals[..., None, :]) / errors)

    random, step = np.random.default_rng(_SEED), max(_CELLS_AT_ONCE // max(parts.shape[1], errors.size), 1)
    largest = [
        gaps((random.integers(0, 2, (min(step, _DRAWS - done), parts.shape[1])) * 2.0 - 1) @ parts.T).max(axis=(1, 2))
        for done in range(0, _DRAWS, step)
    ]
    beats = gaps(parts.sum(axis=1)) > np.quantile(np.concatenate(largest), 0.95, method="higher") + _DUST
    return [
        (1 + int(above), len(contenders) - int(below)) for above, below in zip(beats.sum(0), beats.sum(1), strict=True)
    ]


def _contributions(contenders: Sequence[Contender]) -> np.ndarray:
    """What each cluster adds to each one's score. A cluster that it lacks adds its share of that score."""
    import numpy as np

    columns: dict[Hashable, int] = {}
    found = [[np.array(each) for each in zip(*_residuals(each.terms, columns), strict=True)] for each in contenders]
    parts, shares = np.zeros((len(contenders), len(columns))), np.zeros(len(columns))
    for row, (places, residuals, weights) in zip(parts, found, strict=True):
        row += np.bincount(places, residuals, len(columns))
        shares += np.bincount(places, weights, len(columns))
    return parts + np.outer([each.value for each in contenders], shares / shares.sum())


def _residuals(
    terms: Sequence[tuple[float, Sample]], columns: dict[Hashable, int]
) -> Iterator[tuple[int, float, float]]:
    """Each item's column, how far it moves the score, and its weight."""
    for weight, (metric, values, clusters, scale) in terms:
        places = [columns.setdefault(cluster, len(columns)) for cluster in clusters]
        if metric.is_mean:
            mean, factor = metric.combine(values), weight * scale / len(values)
            for place, value in zip(places, cast("Sequence[float]", values), strict=True):
                yield place, factor * (value - mean), abs(weight) / len(values)
            continue
        # A total that is no mean: the jackknife, over groups of clusters.
        groups = sorted({place % _GROUPS for place in places})
        rests = [[value for place, value in zip(places, values, strict=True) if place % _GROUPS != g] for g in groups]
        totals = [metric.combine(rest or values) * weight * scale for rest in rests]
        for group, total in zip(groups, totals, strict=True):
            moved = (sum(totals) / len(groups) - total) * (len(groups) - 1) / len(groups)
            yield columns.setdefault(("group", group), len(columns)), moved, abs(weight) / len(groups)
