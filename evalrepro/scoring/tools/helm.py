"""HELM's metrics over references, faults included. Each takes the best reference."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

from evalrepro.guards.patterns import compile_pattern
from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.match import ARTICLES, plain_words
from evalrepro.scoring.metrics.rouge import RougeN, f_measure  # noqa: F401
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser

_NUMBER = re.compile(r"-?[\d,]+(?:.\d+)?")  # HELM's dot is not escaped
_Normalization = Literal["strip", "quasi", "keep_articles", "last_word", "final_number"]


def _normalized(text: str, how: _Normalization) -> str:
    if how == "final_number":
        return "".join(_NUMBER.findall(text)[-1:]).replace(",", "").strip()
    if how in ("strip", "last_word"):
        return (text if how == "strip" else text.rpartition(" ")[2]).strip()
    words = " ".join(plain_words(text))
    return words if how == "keep_articles" else " ".join(ARTICLES.sub(" ", words).split())


def word_set_f1(prediction: str, reference: str) -> float:
    """Unlike in SQuAD's F1, a word counts once however often it occurs."""
    given, wanted = set(prediction.split()), set(reference.split())
    return f_measure(len(given & wanted), len(given), len(wanted))


@dataclass(frozen=True)
class _BestReference(Metric, ABC):
    @abstractmethod
    def compare(self, prediction: str, reference: str) -> float: ...

    def score(self, case: Case) -> float:
        return max((self.compare(case.text, reference) for reference in case.targets), default=0.0)


@METRICS.register
@dataclass(frozen=True)
class HelmMatch(_BestReference):
    """HELM's exact-match family. `quasi` drops case, punctuation and articles. An empty prediction is wrong."""

    id = "helm_match@1"
    normalizes = True
    binary = True
    normalize: _Normalization = "strip"
    prefix: bool = False

    def compare(self, prediction: str, reference: str) -> float:
        given, wanted = _normalized(prediction, self.normalize), _normalized(reference, self.normalize)
        if not prediction or (not given and self.normalize in ("last_word", "final_number")):
            return 0.0
        return float(given.startswith(wanted) if self.prefix else given == wanted)


@METRICS.register
@dataclass(frozen=True)
class HelmF1(_BestReference):
    """F1 of the sets of words, without case, punctuation or articles."""

    id = "helm_f1@1"
    family = Family.TEXT_OVERLAP

    def compare(self, prediction: str, reference: str) -> float:
        return word_set_f1(_normalized(prediction, "quasi"), _normalized(reference, "quasi"))


@METRICS.register
@dataclass(frozen=True)
class HelmChoice(Metric):
    """Share of items whose best choice, by mean log-likelihood for each token, is right. Tied choices share."""

    id = "helm_choice@1"
    reads = "logprobs"

    def score(self, case: Case) -> float:
        logprobs = case.reply.logprobs or ()
        counts = case.reply.token_counts or [1] * len(logprobs)
        scores = [logprob / max(count, 1) for logprob, count in zip(logprobs, counts, strict=False)]
        best = [index for index, score in enumerate(scores) if score >= max(scores)]
        return sum(index in case.item.gold for index in best) / max(len(best), 1)


OUTPUT_MAPPING = "output_mapping"
"""The field of an item's row that gives the reference text for each letter."""


@PARSERS.register
@dataclass(frozen=True)
class Prediction(Parser):
    """The stripped completion; for lettered choices, the text of the choice that it names, found by `pattern`."""

    id = "helm@1"
    pattern: str | None = None

    def parse(self, reply: str, item: Item) -> Parsed:
        text, start = reply.strip(), len(reply) - len(reply.lstrip())
        mapping = (item.row or {}).get(OUTPUT_MAPPING)
        if not isinstance(mapping, dict):
            return Answer(text, (start, start + len(text)))
        span = (0, len(text))
        if self.pattern:
            match = compile_pattern(self.pattern).search(text)
            span = match.span(1 if match.groups() else 0) if match else (0, 0)
        letter = text[slice(*span)]
        if letter not in mapping:
            return NoAnswer("no letter of a choice")
        return Answer(str(mapping[letter]), (start + span[0], start + span[1]), letter)
