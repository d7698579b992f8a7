"""Accuracy from log-likelihoods."""

from __future__ import annotations

import math
from dataclasses import dataclass

from evalrepro.scoring.metric import METRICS, Case, Metric

UNCONDITIONAL = "unconditional_logprobs"
"""The key in `Reply.extra` of each choice's log-likelihood after an empty context."""


def likeliest(scores: list[float]) -> int:
    """As NumPy's `argmax`: the first of the greatest, and NaN beats all."""
    if math.isnan(sum(scores)) and any(map(math.isnan, scores)):
        return [math.isnan(score) for score in scores].index(True)
    return scores.index(max(scores)) if scores else -1


def probabilities(case: Case) -> list[float]:
    """Each choice's share of the probability that all the choices have."""
    logprobs = case.reply.logprobs or ()
    greatest = max(logprobs)
    weights = [math.exp(logprob - greatest) for logprob in logprobs]
    total = sum(weights)
    return [weight / total for weight in weights]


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

    def merits(self, case: Case) -> list[float]:
        pairs = zip(case.reply.logprobs or (), self.lengths(case), strict=False)
        return [logprob / length if length else -math.inf for logprob, length in pairs]

    def chosen(self, case: Case) -> int:
        return likeliest(self.merits(case))

    def score(self, case: Case) -> float | None:
        if not case.item.choices and case.reply.greedy:
            return 1.0 if case.reply.greedy[0] else 0.0
        return 1.0 if self.chosen(case) in case.item.gold else 0.0


@METRICS.register
@dataclass(frozen=True)
class AccuracyByCharacters(Accuracy):
    """Accuracy with each log-likelihood divided by the choice's characters, the delimiter aside."""

    id = "acc_norm@1"
    output_type = "multiple_choice"

    def lengths(self, case: Case) -> list[int]:
        return [len(choice) for choice in case.item.choices]


@METRICS.register
@dataclass(frozen=True)
class AccuracyByBytes(Accuracy):
    """Accuracy with each log-likelihood divided by the choice's UTF-8 bytes, the delimiter aside."""

    id = "acc_bytes@1"
    output_type = "multiple_choice"

    def lengths(self, case: Case) -> list[int]:
        return [len(choice.encode(errors="replace")) for choice in case.item.choices]


@METRICS.register
@dataclass(frozen=True)
class AccuracyByTokens(Accuracy):
    """Accuracy by mean log-likelihood for each token, as the Eval Gauntlet chooses."""

    id = "acc_per_token@1"
    output_type = "multiple_choice"

    def lengths(self, case: Case) -> list[int]:
        return list(case.reply.token_counts or ())


@METRICS.register
@dataclass(frozen=True)
class AccuracyByMutualInformation(Accuracy):
    """Accuracy by how much the context raises each choice's log-likelihood. It needs those without a context."""

    id = "acc_mutual_info@1"

    def merits(self, case: Case) -> list[float]:
        pairs = zip(case.reply.logprobs or (), (case.reply.extra or {})[UNCONDITIONAL], strict=False)
        return [logprob - alone for logprob, alone in pairs]

    def score(self, case: Case) -> float | None:
        return super().score(case) if UNCONDITIONAL in (case.reply.extra or ()) else None


@dataclass(frozen=True)
class Untied(Accuracy):
    """A wrong option that is as likely as a right one is chosen, so that their order plays no part."""

    def chosen(self, case: Case) -> int:
        merits, item = self.merits(case), case.item
        first = likeliest(merits)
        if first in item.gold and merits.count(merits[first]) > 1:
            right = {item.choices[index] for index in item.gold if index < len(item.choices)}
            tied = (index for index, merit in enumerate(merits) if merit == merits[first] and index not in item.gold)
            return next((index for index in tied if right.isdisjoint(item.choices[index : index + 1])), first)
        return first


@METRICS.register
class UntiedAccuracy(Untied):
    id, but_for_ties = "acc@2", Accuracy.id


@METRICS.register
class UntiedByCharacters(Untied, AccuracyByCharacters):
    id, but_for_ties = "acc_norm@2", AccuracyByCharacters.id


@METRICS.register
class UntiedByBytes(Untied, AccuracyByBytes):
    id, but_for_ties = "acc_bytes@2", AccuracyByBytes.id


@METRICS.register
class UntiedByTokens(Untied, AccuracyByTokens):
    id, but_for_ties = "acc_per_token@2", AccuracyByTokens.id


@METRICS.register
class UntiedByMutualInformation(Untied, AccuracyByMutualInformation):
    id, but_for_ties = "acc_mutual_info@2", AccuracyByMutualInformation.id


@METRICS.register
@dataclass(frozen=True)
class GreedyMatch(Metric):
    """Share of items in which greedy decoding would write a right choice: lm-eval's multiple-choice `exact_match`."""

    id = "greedy_match@1"
    output_type = "multiple_choice"
    reads = "logprobs"
    binary = True

    def score(self, case: Case) -> float | None:
        if case.reply.greedy is None:
            return None
        return float(any(greedy for index, greedy in enumerate(case.reply.greedy) if index in case.item.gold))
