"""One model's entry on a board, from its scores under each set-up."""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Mapping

from evalrepro.comparison.boards.report import Board, Entry
from evalrepro.comparison.boards.samples import Aligner
from evalrepro.comparison.groups import Candidate
from evalrepro.findings.report import Status
from evalrepro.findings.wording import listed
from evalrepro.scoring.estimates import Estimate, reclustered
from evalrepro.scoring.ranks import Contender


def entry_of(
    board: Board, model: str, setups: Mapping[Candidate, str], aligner: Aligner, *, is_alone: bool
) -> tuple[Entry, Contender | None]:
    """With what its rank rests on, if it can have one. Each set-up weighs the same, however many runs it has."""
    entry = Entry(model=model, value=None, runs=len(setups), scores=[each.score for each in setups])
    entry.reason = next(filter(None, map(_unsound, setups)), None)
    if not all(each.recomputed is not None and math.isfinite(each.recomputed) for each in entry.scores):
        return entry, None
    counts = Counter(setups.values())
    weights = {each: _factor(board, each) / len(counts) / counts[setup] for each, setup in setups.items()}
    total = _mean(weights)
    sound = () if entry.reason else setups
    terms = [term for each in sound for term in aligner.terms(each, weights[each], is_alone=is_alone)]
    known = [(weight, sample) for weight, sample in terms if sample]
    if len(setups) > 1 and known and len(known) == len(terms):
        total = reclustered(total, known)
    entry.value, (entry.ci_low, entry.ci_high) = total.value, total.interval or (None, None)
    if board.setups:
        _add_spread(entry, board, setups)
    if lacking := [f"[{name}]" for name in board.setups if name not in counts]:
        entry.reason = entry.reason or f"it lacks {listed(lacking, 3)}"
    if len(known) < len(terms):
        entry.reason = entry.reason or "its item scores are not at hand"
    sign = 1 if board.higher_is_better else -1
    return entry, None if entry.reason else Contender(sign * total.value, [(sign * w, each) for w, each in known])


def _unsound(score: Candidate) -> str | None:
    """Why it cannot be ranked. A score that nobody claims can."""
    own = score.score
    if own.status is Status.DIFFERS:
        return "its outputs do not give the score that it claims"
    is_unclaimed = own.claimed is None and not any(leaf.result.is_damaged for leaf in score.leaves)
    holds = own.status in (Status.REPRODUCED, Status.CONSISTENT) or is_unclaimed
    if holds and own.recomputed is not None and math.isfinite(own.recomputed) and all(score.result.members):
        return None
    return own.reason or "its score could not be recomputed"


def _factor(board: Board, score: Candidate) -> float:
    """One tool gives a share as a fraction, and the next in percent."""
    return board.full_marks / score.full_marks if board.full_marks and score.full_marks else 1.0


def _mean(weights: Mapping[Candidate, float]) -> Estimate:
    """With the mean of the intervals, which holds however the runs depend on each other."""

    def of(name: str) -> float:
        return math.fsum(weight * getattr(each.score, name) for each, weight in weights.items())

    has_intervals = all(each.score.ci_low is not None for each in weights)
    count = max(each.score.n or 1 for each in weights)
    return Estimate(of("recomputed"), count, None, (of("ci_low"), of("ci_high")) if has_intervals else None)


def _add_spread(entry: Entry, board: Board, setups: Mapping[Candidate, str]) -> None:
    by_setup: dict[str, list[float]] = {}
    for score, setup in setups.items():
        by_setup.setdefault(setup, []).append((score.score.recomputed or 0.0) * _factor(board, score))
    values = [value for own in by_setup.values() for value in own]
    entry.by_setup = {setup: statistics.fmean(own) for setup, own in by_setup.items()}
    if values[1:]:
        entry.sd, entry.low, entry.high = statistics.stdev(values), min(values), max(values)
