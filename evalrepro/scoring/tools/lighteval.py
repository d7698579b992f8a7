"""lighteval's metrics over text, faults included."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.accuracy import Accuracy
from evalrepro.scoring.metrics.match import ARTICLES
from evalrepro.scoring.text import NO_PUNCTUATION
from evalrepro.scoring.tools.helm import word_set_f1

_MARKED_NUMBER = re.compile(r"#### (-?[0-9.,]+)")


def _plain(text: str) -> str:
    return text.lower().translate(NO_PUNCTUATION)


def _helm_words(text: str) -> str:
    words = []
    for token in map(_plain, re.split("[ -]", text)):
        with suppress(ValueError):
            token = str(float(token))
        words += ARTICLES.sub(" ", token).split()
    return " ".join(words)


def _marked_number(text: str) -> str:
    match = _MARKED_NUMBER.search(text)
    return match[1].replace(",", "") if match else "[invalid]"


Normalizer = Literal[
    "None", "helm_normalizer", "harness_triviaqa_normalizer", "gsm8k_normalizer", "bigbench_normalizer"
]
NORMALIZERS: dict[str, Callable[[str], str]] = {
    "None": str,
    "helm_normalizer": _helm_words,
    "harness_triviaqa_normalizer": _plain,
    "gsm8k_normalizer": _marked_number,
    "bigbench_normalizer": lambda text: text.replace(" . ", ".\n"),
}


@METRICS.register
@dataclass(frozen=True, kw_only=True)
class LightevalMatch(Metric):
    """lighteval's `ExactMatches`, with its options and the names of its normalisers. An empty output is wrong."""

    id = "lighteval_match@1"
    normalizes = True
    binary = True
    normalize_gold: Normalizer = "None"
    normalize_pred: Normalizer = "None"
    strip_strings: bool = True
    type_exact_match: Literal["full", "prefix", "suffix"] = "full"

    def _matches(self, prediction: str, gold: str) -> bool:
        if self.strip_strings:
            prediction, gold = prediction.strip(), gold.strip()
        prediction, gold = NORMALIZERS[self.normalize_pred](prediction), NORMALIZERS[self.normalize_gold](gold)
        if self.type_exact_match == "full":
            return prediction == gold
        return prediction.startswith(gold) if self.type_exact_match == "prefix" else prediction.endswith(gold)

    def score(self, case: Case) -> float:
        return float(bool(case.text) and any(self._matches(case.text, gold) for gold in case.targets))


@METRICS.register
@dataclass(frozen=True, kw_only=True)
class LightevalF1(Metric):
    """lighteval's `F1_score`: F1 of the sets of words, for the best reference."""

    id = "lighteval_f1@1"
    family = Family.TEXT_OVERLAP
    normalize_gold: Normalizer = "None"
    normalize_pred: Normalizer = "None"

    def score(self, case: Case) -> float:
        prediction = NORMALIZERS[self.normalize_pred](case.text)
        golds = map(NORMALIZERS[self.normalize_gold], case.targets)
        return max((word_set_f1(prediction, gold) for gold in golds), default=0.0)


@METRICS.register
@dataclass(frozen=True)
class AccuracyByContinuation(Accuracy):
    """Accuracy with each log-likelihood divided by the continuation's characters, its leading space included."""

    id = "acc_norm_spaced@1"

    def lengths(self, case: Case) -> list[int]:
        return [len(continuation) for continuation in case.item.continuations or case.item.choices]
