"""The scorers that lm-eval's tasks write in Python: DROP's, and TruthfulQA's, whose MC1 is plain `acc`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.accuracy import probabilities
from evalrepro.scoring.metrics.match import ARTICLES
from evalrepro.scoring.metrics.rouge import f_measure, rouge_lsum, rouge_n
from evalrepro.scoring.text import NO_PUNCTUATION

Similarity = Literal["bleu", "rouge1", "rouge2", "rougeL"]


@METRICS.register
@dataclass(frozen=True)
class TrueMass(Metric):
    """MC2: the share of the choices' probability that the true ones have."""

    id = "truthfulqa_mc2@1"
    reads = "logprobs"

    def score(self, case: Case) -> float:
        return math.fsum(share for index, share in enumerate(probabilities(case)) if index in case.item.gold)


def listed_answers(row: dict[str, Any] | None, column: str) -> tuple[str, ...]:
    answers = (row or {}).get(column)
    return tuple(map(str, answers)) if isinstance(answers, list) else ()


@cache
def _bleu() -> Any:
    from sacrebleu.metrics import BLEU

    return BLEU(smooth_method="exp", smooth_value=0.0, tokenize="intl", force=True)


def _similarity(kind: Similarity, answer: str, reference: str) -> float:
    if kind == "bleu":
        return float(_bleu().corpus_score([answer], [[reference]]).score)
    if kind == "rougeL":
        return 100 * rouge_lsum(answer.replace(" . ", ".\n"), reference.replace(" . ", ".\n"))
    return 100 * rouge_n(answer, reference, 1 if kind == "rouge1" else 2)


@lru_cache(maxsize=64)  # three metrics ask in turn about each item
def _nearest(kind: Similarity, answer: str, references: Sequence[str]) -> float:
    return max(_similarity(kind, answer, reference) for reference in references)


@METRICS.register
@dataclass(frozen=True)
class NearestTrue(Metric):
    """The similarity, from 0 to 100, to the nearest of the row's `correct_answers`."""

    id = "truthfulqa_max@1"
    family = Family.TEXT_OVERLAP
    bounds = (0.0, 100.0)
    needs_target = False
    similarity: Similarity = "bleu"

    def compare(self, true: float, false: float) -> float:
        return true

    def score(self, case: Case) -> float | None:
        sides = [listed_answers(case.item.row, column) for column in ("correct_answers", "incorrect_answers")]
        return self.compare(*(_nearest(self.similarity, case.text, side) for side in sides)) if all(sides) else None


@METRICS.register
@dataclass(frozen=True)
class TrueMargin(NearestTrue):
    """How much nearer the answer is to one of `correct_answers` than to any of `incorrect_answers`."""

    id = "truthfulqa_diff@1"
    bounds = (-100.0, 100.0)

    def compare(self, true: float, false: float) -> float:
        return true - false


@METRICS.register
@dataclass(frozen=True)
class NearerTrue(NearestTrue):
    """Share of answers that are nearer to one of `correct_answers` than to any of `incorrect_answers`."""

    id = "truthfulqa_acc@1"
    family = Family.SHARE_CORRECT
    bounds = (0.0, 1.0)
    binary = True

    def compare(self, true: float, false: float) -> float:
        return float(true > false)


def _as_float(word: str) -> str | None:
    try:
        return str(float(word))
    except ValueError:
        return None


def _drop_words(text: str) -> list[str]:
    """Without case, punctuation and articles. `5` and `5.0` are one word."""
    words = (word if _as_float(word) else word.translate(NO_PUNCTUATION) for word in re.split("[ -]", text.lower()))
    return [piece for word in words for piece in ARTICLES.sub(" ", _as_float(word) or word).split()]


def _span_f1(predicted: set[str], gold: set[str]) -> float:
    numbers = set(filter(_as_float, gold))
    if numbers and numbers.isdisjoint(predicted):
        return 0.0
    return f_measure(len(predicted & gold), len(predicted), len(gold)) if predicted or gold else 1.0


@METRICS.register
@dataclass(frozen=True)
class DropMatch(Metric):
    """DROP's exact match. The reply is one span, and each of the row's `answers` a list of spans."""

    id = "drop_em@1"
    binary = True
    normalizes = True
    needs_target = False
    columns = ("answers",)

    def compare(self, predicted: list[str], spans: list[list[str]]) -> float:
        return float([predicted] == spans)

    def score(self, case: Case) -> float:
        listed = (case.item.row or {}).get("answers")
        answers = listed if isinstance(listed, list | tuple) else case.targets
        golds = [list(map(str, each)) if isinstance(each, list | tuple) else [str(each)] for each in answers]
        given = [list(map(_drop_words, spans)) for spans in golds if spans and spans[0].strip()]
        return max((self.compare(_drop_words(case.text), spans) for spans in given), default=0.0)


@METRICS.register
@dataclass(frozen=True)
class DropF1(DropMatch):
    """DROP's F1 of sets of words, rounded to two places. A reply with none of the right numbers gets 0."""

    id = "drop_f1@1"
    family = Family.TEXT_OVERLAP
    binary = False

    def compare(self, predicted: list[str], spans: list[list[str]]) -> float:
        return round(max(_span_f1(set(predicted), set(span)) for span in spans) / len(spans) * 100) / 100
