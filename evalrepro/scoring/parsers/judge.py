"""The verdicts of our own pairwise judge."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evalrepro.scoring.items import Item, Judgment, Reply
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser

Verdict = Literal["win", "loss", "tie"]
TIE = 0.5

_RATINGS = (re.compile(r"\[\[(\d+(?:\.\d*)?)\]\]", re.ASCII), re.compile(r"\[(\d+(?:\.\d*)?)\]", re.ASCII))
_RATING_TIE = 0.1
_ENTRY = re.compile(r"\{[^{}]*\}")
_MODEL = re.compile(r"""["']model["']\s*:\s*["'](\w+)["']""")
_RANK = re.compile(r"""["']rank["']\s*:\s*(\d+)""")


def verdict_of(share: float) -> Verdict:
    return "tie" if share == TIE else "win" if share > TIE else "loss"


@dataclass(frozen=True)
class JudgeParser(Parser, ABC):
    """Reads a reply's judgments, not its text. `Answer.text` is a number, for the metrics in `preference`."""

    @abstractmethod
    def judged(self, reply: Reply) -> Parsed: ...

    def answers(self, item: Item) -> list[Parsed]:
        return [self.judged(reply) for reply in item.replies]

    def parse(self, reply: str, item: Item) -> Parsed:
        """`reply` as the judge's only text, with the judged answer shown first."""
        return self.judged(Reply(judgments=(Judgment(reply, target_first=True),)))


@dataclass(frozen=True, kw_only=True)
class VerdictParser(JudgeParser, ABC):
    """A pairwise judge's preference for the judged answer: 1 for a win, 0 for a loss, 0.5 for a tie, or between.

    A pair has no answer if any of its judgments has no verdict. Equal answers that were never judged tie.
    """

    natural_metric = "win_rate"
    games: Literal["unanimous", "mean"] = "unanimous"
    """How several judgments of one pair combine: a tie unless all agree, as in MT-Bench, or their mean."""

    @abstractmethod
    def first_share(self, judgment: Judgment) -> float | None:
        """The preference for the answer that was shown first. None if the judgment holds no verdict."""

    def shares(self, reply: Reply) -> list[float | None]:
        """For each judgment, the preference for the judged model's answer."""
        firsts = ((self.first_share(j) if j.error is None else None, j.target_first) for j in reply.judgments)
        return [share if share is None or target_first else 1 - share for share, target_first in firsts]

    def verdicts(self, reply: Reply) -> list[Verdict | None]:
        """For each judgment, its verdict from the judged model's side."""
        return [None if share is None else verdict_of(share) for share in self.shares(reply)]

    def judged(self, reply: Reply) -> Parsed:
        if not reply.judgments and reply.text is not None and reply.text == reply.baseline:
            return self.combined([TIE])
        return self.combined(self.shares(reply))

    def combined(self, shares: Sequence[float | None]) -> Parsed:
        """The answer for one pair. It shows each judgment's verdict, such as `win, tie`."""
        known = [share for share in shares if share is not None]
        if not shares or len(known) < len(shares):
            return NoAnswer("the judge gave no verdict")
        verdicts = list(map(verdict_of, known))
        split = self.games == "unanimous" and len(set(verdicts)) > 1
        return Answer(repr(TIE if split else math.fsum(known) / len(known)), None, ", ".join(verdicts))


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class MarkedVerdict(VerdictParser):
    """MT-Bench's verdicts: `[[A]]`, else `[[B]]`, else `[[C]]` for a tie, wherever they stand in the text."""

    id = "verdict_marks@1"
    first: str = "[[A]]"
    second: str = "[[B]]"
    tie: str = "[[C]]"

    def marks(self, judgment: Judgment) -> list[float]:
        """The share that each mark in the text stands for, by priority."""
        meanings = ((self.first, 1.0), (self.second, 0.0), (self.tie, TIE))
        return [share for mark, share in meanings if mark in (judgment.text or "")]

    def first_share(self, judgment: Judgment) -> float | None:
        return next(iter(self.marks(judgment)), None)


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class LikelihoodVerdict(VerdictParser):
    """AlpacaEval 2's soft verdict: the first label's share of the two labels' probability."""

    id = "verdict_logprobs@1"
    first: str = "m"
    second: str = "M"
    discrete: bool = False
    """The likelier label wins outright, and the second wins ties."""

    def first_share(self, judgment: Judgment) -> float | None:
        first, second = ((judgment.logprobs or {}).get(label, -math.inf) for label in (self.first, self.second))
        best = max(first, second)
        if not math.isfinite(best) or math.isnan(first + second):
            return None
        if self.discrete:
            return float(first > second)
        return math.exp(first - best) / (math.exp(first - best) + math.exp(second - best))


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class RankingVerdict(VerdictParser):
    """AlpacaEval 1's verdict: the rank, 1 or 2, that a list of `{"model": ..., "rank": ...}` gives the first label."""

    id = "verdict_ranking@1"
    first: str = "model_1"

    def first_share(self, judgment: Judgment) -> float | None:
        for entry in _ENTRY.findall(judgment.text or ""):
            model, rank = _MODEL.search(entry), _RANK.search(entry)
            if model and rank and model[1] == self.first:
                return {"1": 1.0, "2": 0.0}.get(rank[1])
        return None


def ratings_in(judgment: Judgment) -> list[float]:
    """Each `[[7]]` in the judge's text, or failing that each `[7]`."""
    found = (pattern.findall(judgment.text or "") for pattern in _RATINGS)
    return [float(rating) for rating in next(filter(None, found), [])]


@PARSERS.register
@dataclass(frozen=True)
class Rating(JudgeParser):
    """MT-Bench's grade for one answer: the first `[[7]]`, or failing that the first `[7]`."""

    id = "rating@1"
    natural_metric = "rating"

    def judged(self, reply: Reply) -> Parsed:
        ratings = ratings_in(reply.judgments[0]) if reply.judgments else []
        return Answer(f"{ratings[0]:.12g}") if ratings else NoAnswer("the judge gave no rating")


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class RatingsVerdict(VerdictParser):
    """Two answers rated apart, the judged model's first. Ratings within 0.1 tie, and no rating counts as -1."""

    id = "verdict_ratings@1"

    def first_share(self, judgment: Judgment) -> float | None:
        """One rating alone is no verdict."""
        return None

    def shares(self, reply: Reply) -> list[float | None]:
        if len(reply.judgments) != 2:
            return [None] * len(reply.judgments)
        own, other = (next(iter(ratings_in(judgment)), -1.0) for judgment in reply.judgments)
        share = TIE if abs(own - other) <= _RATING_TIE else float(own > other)
        return [share, share]


_SHARES = (1.0, 0.0, TIE)


def defuse(text: str, labels: tuple[str, ...]) -> str:
    """`text` with any verdict label broken up, so that a judge that quotes it has not given a verdict."""
    for label in labels:
        text = text.replace(label, " ".join(label))
    return text


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class JudgeVerdict(VerdictParser):
    """The likeliest label; or, in a text, its only label or else the only one on its last line.

    A text that names several and ends on none of them has no verdict, and labels that are equally likely tie.
    """

    id = "judge@1"
    labels: tuple[str, ...] = ("[[A]]", "[[B]]", "[[C]]")
    """For the first answer, the second and, if there is a third, a tie."""

    def first_share(self, judgment: Judgment) -> float | None:
        meanings = dict(zip(self.labels, _SHARES, strict=False))
        if judgment.logprobs:
            best = max(judgment.logprobs.values())
            likeliest = [meanings.get(label) for label, logprob in judgment.logprobs.items() if logprob == best]
            return likeliest[0] if len(likeliest) == 1 else TIE if likeliest else None
        text = (judgment.text or "").rpartition("</think>")[2].strip()
        for part in (text, text.rpartition("\n")[2]):
            found = [share for label, share in meanings.items() if label in part]
            if len(found) == 1:
                return found[0]
        return None
