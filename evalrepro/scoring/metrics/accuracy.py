"""Accuracy from log-likelihoods."""

from __future__ import annotations

import math
from dataclasses import dataclass

from evalrepro.scoring.metric import METRICS, Case, Metric


@METRICS.register
@dataclass(frozen=True)
class Accuracy(Metric):
    """Share of items whose likeliest choice is right; the first wins ties.

    With one continuation and no choices, the share in which every token was the likeliest.
    """

    id = "acc@1"
    reads = "logprobs"
    binary = True

    def lengths(self, case: Case) -> list[int]:
        """What each choice's log-likelihood is divided by."""
        return [1] * len(case.reply.logprobs or ())

    def chosen(self, case: Case) -> int:
        pairs = zip(case.reply.logprobs or (), self.lengths(case), strict=False)
        scores = [logprob / length if length else -math.inf for logprob, length in pairs]
        return max(range(len(scores)), key=scores.__getitem__, default=-1)

    def score(self, case: Case) -> float:
        if not case.item.choices and case.reply.greedy:
            return 1.0 if case.reply.greedy[0] else 0.0
        return 1.0 if self.chosen(case) in case.item.gold else 0.0


@METRICS.register
@dataclass(frozen=True)
class AccuracyByCharacters(Accuracy):
    """Accuracy with each log-likelihood divided by the choice's characters, the delimiter aside."""

    id = "acc_norm@1"

    def lengths(self, case: Case) -> list[int]:
        return [len(choice) for choice in case.item.choices]


@METRICS.register
@dataclass(frozen=True)
class AccuracyByBytes(Accuracy):
    """Accuracy with each log-likelihood divided by the choice's UTF-8 bytes, the delimiter aside."""

    id = "acc_bytes@1"

    def lengths(self, case: Case) -> list[int]:
        return [len(choice.encode(errors="replace")) for choice in case.item.choices]


@METRICS.register
@dataclass(frozen=True)
class AccuracyByTokens(Accuracy):
    """Accuracy by mean log-likelihood for each token, as the Eval Gauntlet chooses."""

    id = "acc_per_token@1"

    def lengths(self, case: Case) -> list[int]:
        return list(case.reply.token_counts or ())
