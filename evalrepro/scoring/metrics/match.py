"""Whether the answer equals a reference."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.rouge import f_measure
from evalrepro.scoring.text import NO_PUNCTUATION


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


ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def _bag(text: str) -> Counter[str]:
    return Counter(ARTICLES.sub(" ", " ".join(plain_words(text))).split())


def _f1(prediction: Counter[str], reference: Counter[str]) -> float:
    if not (prediction or reference):
        return 1.0
    return f_measure((prediction & reference).total(), prediction.total(), reference.total())


@METRICS.register
@dataclass(frozen=True)
class SquadF1(Metric):
    """F1 of the shared words, without case, ASCII punctuation or articles, for the best reference.

    As in SQuAD 2.0, an item without references is unanswerable, and only an empty answer is right.
    """

    id = "squad_f1@1"
    family = Family.TEXT_OVERLAP

    def score(self, case: Case) -> float:
        prediction = _bag(case.text)
        references = [bag for bag in map(_bag, case.targets) if bag] or [Counter()]
        return max(_f1(prediction, reference) for reference in references)
