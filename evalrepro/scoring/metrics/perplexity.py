"""Perplexity and bits for each byte, from log-likelihoods."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Family, Metric, Value

_SPACES = re.compile(r"\s+")


def _exp(power: float) -> float:
    try:
        return math.exp(power)
    except OverflowError:
        return math.inf


@METRICS.register
@dataclass(frozen=True)
class Perplexity(Metric):
    """exp(-mean log-likelihood) of the whole target, or of the right choice. It is not divided by length."""

    id = "perplexity@1"
    output_type = "loglikelihood"
    family = Family.LIKELIHOOD
    reads = "logprobs"
    higher_is_better = False
    bounds = (1.0, math.inf)
    is_mean = False

    def score(self, case: Case) -> Value | None:
        logprobs = case.reply.logprobs or ()
        index = next(iter(case.item.gold), len(logprobs)) if case.item.choices else 0
        return logprobs[index] if index < len(logprobs) else None

    def miss(self, item: Item) -> None:
        return None

    def combine(self, values: Sequence[Value]) -> float:
        return _exp(-super().combine(values))


@METRICS.register
@dataclass(frozen=True)
class WordPerplexity(Perplexity):
    """exp(-total log-likelihood / total words). As in lm-eval, whitespace at either end adds an empty word."""

    id = "word_perplexity@1"

    def length(self, text: str) -> int:
        return len(_SPACES.split(text))

    def score(self, case: Case) -> Value | None:
        logprob = super().score(case)
        if not isinstance(logprob, int | float) or not case.item.targets:
            return None
        return logprob, self.length(case.item.targets[0])

    def nats(self, values: Sequence[Value]) -> float:
        """For each unit of length."""
        logprobs, lengths = zip(*cast("Sequence[tuple[float, float]]", values), strict=True)
        return -math.fsum(logprobs) / math.fsum(lengths) if any(lengths) else math.nan

    def combine(self, values: Sequence[Value]) -> float:
        return _exp(self.nats(values))


@METRICS.register
@dataclass(frozen=True)
class BytePerplexity(WordPerplexity):
    """exp(-total log-likelihood / total UTF-8 bytes)."""

    id = "byte_perplexity@1"

    def length(self, text: str) -> int:
        return len(text.encode(errors="replace"))


@METRICS.register
@dataclass(frozen=True)
class BitsPerByte(BytePerplexity):
    """The base-2 logarithm of the byte perplexity."""

    id = "bits_per_byte@1"
    bounds = (0.0, math.inf)

    def combine(self, values: Sequence[Value]) -> float:
        return self.nats(values) / math.log(2)
