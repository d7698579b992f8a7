"""Metrics over a judge's verdicts: win rates, mean ratings, and measures of the judge's own biases."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.judge import TIE


def _preference(case: Case) -> float | None:
    """The verdict parser's number; None if the verdict could not be read."""
    try:
        return float(case.text) if isinstance(case.answer, Answer) else None
    except ValueError:
        return None


@dataclass(frozen=True)
class JudgedShare(Metric):
    family: ClassVar[Family | None] = Family.PREFERENCE
    reads = "judgments"
    binary = True
    needs_target = False


@METRICS.register
@dataclass(frozen=True)
class PreferenceRate(JudgedShare):
    """Wins over all prompts: ties and unreadable verdicts are not wins."""

    id = "preference_rate@1"

    def score(self, case: Case) -> float:
        return float((_preference(case) or 0.0) > TIE)


@METRICS.register
@dataclass(frozen=True)
class TieRate(JudgedShare):
    """Ties over all prompts."""

    id = "tie_rate@1"
    family = None

    def score(self, case: Case) -> float:
        return float(_preference(case) == TIE)


@METRICS.register
@dataclass(frozen=True)
class UnreadableRate(JudgedShare):
    """Share of prompts for which the judge, in either order, gave no verdict."""

    id = "unreadable_rate@1"
    family = None
    higher_is_better = False

    def score(self, case: Case) -> float:
        return float(_preference(case) is None)


@METRICS.register
@dataclass(frozen=True)
class SwapConsistency(JudgedShare):
    """Of the pairs with readable verdicts, the share that got the same verdict in both orders."""

    id = "swap_consistency@1"
    family = None

    def score(self, case: Case) -> float | None:
        verdicts = case.answer.shown.split(", ") if isinstance(case.answer, Answer) else []
        return float(len(set(verdicts)) == 1) if len(verdicts) > 1 else None

    def miss(self, item: Item) -> None:
        return None


@METRICS.register
@dataclass(frozen=True)
class LongerWins(JudgedShare):
    """Of the pairs with a winner and answers of different lengths, the share won by the longer."""

    id = "longer_wins@1"
    family = None

    def score(self, case: Case) -> float | None:
        preference, lead = _preference(case), len(case.reply.text or "") - len(case.reply.baseline or "")
        return None if preference is None or preference == TIE or not lead else float((preference > TIE) == (lead > 0))

    def miss(self, item: Item) -> None:
        return None


@dataclass(frozen=True)
class JudgedMean(Metric):
    """The mean of the numbers that the parser read from the judge. An item without one leaves the total."""

    family = Family.PREFERENCE
    reads = "judgments"
    needs_target = False

    def credit(self, judged: float) -> float:
        """An item's score, from the number that the parser read."""
        return judged

    def score(self, case: Case) -> float | None:
        try:
            return self.credit(float(case.text))
        except ValueError:
            return None

    def miss(self, item: Item) -> None:
        return None


@METRICS.register
@dataclass(frozen=True)
class WinRate(JudgedMean):
    """The judge's mean preference for the model: a tie is half a win, and a soft verdict counts as it is."""

    id = "win_rate@1"
    is_preference = True


@METRICS.register
@dataclass(frozen=True)
class DiscreteWinRate(JudgedMean):
    """Wins plus half the ties, as a share. A soft verdict counts wholly for the side that it leans to."""

    id = "discrete_win_rate@1"

    def credit(self, judged: float) -> float:
        return TIE if judged == TIE else float(judged > TIE)


@METRICS.register
@dataclass(frozen=True)
class WinShare(JudgedMean):
    """Share of pairs won outright, which MT-Bench calls `win_rate`."""

    id = "win_share@1"
    binary = True

    def credit(self, judged: float) -> float:
        return float(judged > TIE)


@METRICS.register
@dataclass(frozen=True)
class LossShare(WinShare):
    """Share of pairs lost outright."""

    id = "loss_share@1"
    higher_is_better = False

    def credit(self, judged: float) -> float:
        return float(judged < TIE)


@METRICS.register
@dataclass(frozen=True)
class MeanRating(JudgedMean):
    """The judge's mean rating, out of 10."""

    id = "rating@1"
    bounds = (0.0, 10.0)
