"""How MT-Bench reads its judge's verdicts and ratings."""

from __future__ import annotations

import re
from dataclasses import dataclass

from msgspec import structs

from evalrepro.scoring.items import Judgment, Reply
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed
from evalrepro.scoring.parsers.judge import TIE, JudgeParser, VerdictParser

_RATINGS = (re.compile(r"\[\[(\d+(?:\.\d*)?)\]\]", re.ASCII), re.compile(r"\[(\d+(?:\.\d*)?)\]", re.ASCII))
_CALLED_RATING = re.compile(r"Rating[*: ]{1,6}\[\[?(\d{1,3}(?:\.\d{1,9})?)\]", re.ASCII)
_RATING_TIE = 0.1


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

    def read_with_care(self, reply: Reply) -> Parsed:
        """A judge that names several marks ends on its verdict."""
        marks = (self.first, self.second, self.tie)
        last = [structs.replace(each, text=_last_of(marks, each.text or "")) for each in reply.judgments]
        return self.judged(structs.replace(reply, judgments=tuple(last)))


def _last_of(marks: tuple[str, ...], text: str) -> str:
    return text[max(*map(text.rfind, marks), 0) :]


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

    def read_with_care(self, reply: Reply) -> Parsed:
        """The last that is called a rating, and not an index such as `[0]` or a rating that the judge quotes."""
        found = _CALLED_RATING.findall(reply.judgments[0].text or "") if reply.judgments else []
        return Answer(f"{float(found[-1]):.12g}") if found else NoAnswer("the judge gave no rating")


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
