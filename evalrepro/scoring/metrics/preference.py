"""Scores from a judge. An item without a verdict leaves the total, as in AlpacaEval and MT-Bench."""

from __future__ import annotations

from dataclasses import dataclass

from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.parsers.verdicts import TIE


@METRICS.register
@dataclass(frozen=True)
class WinRate(Metric):
    """The judge's mean preference for the model: a tie is half a win, and a soft verdict counts as it is."""

    id = "win_rate@1"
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
class DiscreteWinRate(WinRate):
    """Wins plus half the ties, as a share. A soft verdict counts wholly for the side that it leans to."""

    id = "discrete_win_rate@1"

    def credit(self, judged: float) -> float:
        return TIE if judged == TIE else float(judged > TIE)


@METRICS.register
@dataclass(frozen=True)
class WinShare(WinRate):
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
class MeanRating(WinRate):
    """The judge's mean rating, out of 10."""

    id = "rating@1"
    bounds = (0.0, 10.0)
