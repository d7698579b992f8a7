"""Whether the answer equals a reference."""

from __future__ import annotations

from dataclasses import dataclass

from evalrepro.scoring.metric import METRICS, Case, Metric
from evalrepro.scoring.punctuation import NO_PUNCTUATION


@METRICS.register
@dataclass(frozen=True)
class ExactMatch(Metric):
    """Share of answers equal to a reference, after the parser's normalisation and no other."""

    id = "exact_match@1"
    binary = True

    def score(self, case: Case) -> float:
        return 1.0 if case.text in case.targets else 0.0


@METRICS.register
@dataclass(frozen=True)
class NormalizedMatch(Metric):
    """Share of answers equal to a reference, ignoring case, ASCII punctuation and spacing. Articles count."""

    id = "normalized_match@1"
    binary = True

    def score(self, case: Case) -> float:
        return 1.0 if plain_words(case.text) in map(plain_words, case.targets) else 0.0


def plain_words(text: str) -> list[str]:
    return text.lower().translate(NO_PUNCTUATION).split()


@METRICS.register
@dataclass(frozen=True)
class PrefixMatch(Metric):
    """Share of answers that start with a reference, as the Eval Gauntlet counts: `180` passes for `18`."""

    id = "prefix_match@1"
    binary = True

    def score(self, case: Case) -> float:
        return 1.0 if case.text.startswith(tuple(case.targets)) else 0.0
