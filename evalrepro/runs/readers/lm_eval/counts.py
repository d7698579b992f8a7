"""How many items a task should have. Releases before 0.4.3 do not log it, and some later ones log it wrongly."""

from __future__ import annotations

import math

from evalrepro.runs.readers.lm_eval.defects import hash_matches
from evalrepro.runs.readers.lm_eval.results import Reported, Results, as_number, whole_number
from evalrepro.runs.readers.lm_eval.samples import Samples, Stored

_LEAST_STDERR = 1e-6


def _count_behind(score: Reported, stored: Stored) -> int:
    """For right and wrong answers whose rows do not give the standard error: the count that does. Otherwise 0."""
    marks = list(map(as_number, stored.scores.get(score.key.metric, {}).values()))
    share, stderr = score.value or 0, score.stderr or 0
    if not (marks and set(marks) <= {0, 1} and 0 < share < 1 and _LEAST_STDERR < stderr < 1):
        return 0
    own_share = marks.count(1) / len(marks)
    if len(marks) > 1 and math.isclose(own_share * (1 - own_share) / (len(marks) - 1), stderr**2):
        return 0
    count = share * (1 - share) / stderr**2 + 1
    return round(count) if all(abs(n - round(n)) < 1e-7 for n in (count, count * share)) else 0


def declared_count(results: Results, logged: int | None, samples: Samples, recorded_hash: str | None) -> int | None:
    count = len(samples.items)
    by_ids = max((whole_number(item) or 0 for item in samples.items.ids), default=0) + 1
    if logged is None:  # documents are numbered from 0, so a gap shows lost rows; an error bar shows a lost end
        scores = results.reported(samples.builder.config.name)
        by_errors = [_count_behind(score, samples.stored.get(str(score.key.parser), Stored())) for score in scores]
        implied = max([by_ids, *by_errors])
        return implied if implied > count and results.document else None
    # With `--samples`, releases before 0.4.12 log the size of the whole data set. The task hash shows what was run.
    was_chosen = count < min(by_ids, logged) and results.release < (0, 4, 12)
    return count if was_chosen and recorded_hash and hash_matches(samples, recorded_hash) else logged
