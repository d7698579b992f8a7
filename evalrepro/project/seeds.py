"""The mean and the spread of a sweep's scores over its seeds."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Mapping

from evalrepro.findings.wording import number
from evalrepro.scoring.averages import ScoreKey

Member = tuple[Mapping[str, str], Mapping[ScoreKey, float | None]]
"""Its swept values, and its scores."""
_MAX_SCORES = 3


def is_seed(key: str) -> bool:
    return key.rpartition(".")[2] == "seed"


def spread_lines(members: Iterable[Member]) -> Iterator[str]:
    """One for each score and each group of members that differ only in seeds. A suite keeps its top averages."""
    groups: dict[tuple[str, ScoreKey], list[float | None]] = {}
    for swept, scores in members:
        rest = " ".join(f"{key}={value}" for key, value in swept.items() if not is_seed(key))
        whole = [key for key in scores if key.split is None]
        for key in whole[-_MAX_SCORES:] if any(map(is_seed, swept)) else ():
            groups.setdefault((rest, key), []).append(scores[key])
    for (rest, key), values in groups.items():
        known = [value for value in values if value is not None]
        if len(known) > 1:
            count = f"{len(known)}" + (f" of {len(values)}" if len(known) < len(values) else "")
            spread = f"sd {number(statistics.stdev(known))}, from {number(min(known))} to {number(max(known))}"
            yield f"{rest} {key}: mean {number(statistics.fmean(known))} over {count} seeds, {spread}".lstrip()
