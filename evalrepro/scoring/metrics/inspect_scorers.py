"""How Inspect's built-in scorers compare an answer with the targets. `release` is N for Inspect 0.3.N."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from evalrepro.scoring.items import Item
from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.rouge import f_measure
from evalrepro.scoring.metrics.squad import ARTICLES
from evalrepro.scoring.parsers.inspect_scorers import EDGE_PUNCTUATION, LATEST, MatchedNumber, finite_number, rounded
from evalrepro.scoring.punctuation import NO_PUNCTUATION

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SIGNED = re.compile(r"[(\[{]*-\.?\d")


def grade_value(value: object) -> float | None:
    """An Inspect score as a number; NaN if the sample is unscored, and None if Inspect knows no number for it."""
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), finite_number(value)))
    return math.nan if value is None else float(value) if isinstance(value, int | float) else None


@METRICS.register
@dataclass(frozen=True)
class MeanGrade(Metric):
    """A grader's mean grade: 1 for C, 0.5 for P and 0 for I. A reply without a grade leaves the total."""

    id = "inspect_grade@1"
    reads = "judgments"

    def score(self, case: Case) -> float | None:
        return (grade_value(case.text) or 0.0) if case.text else None

    def miss(self, item: Item) -> None:
        return None


@METRICS.register
@dataclass(frozen=True, kw_only=True)
class MatchAt(Metric):
    """Share of answers that begin with, end with, hold or equal a target."""

    id = "inspect_match@1"
    binary = True
    location: Literal["begin", "end", "any", "exact"] = "end"
    numeric: bool = False
    """From 0.3.260, numbers are compared whole, so that 118 does not end with 18."""
    release: int = LATEST

    def _holds(self, answer: str, target: str) -> bool:
        guarded = self.numeric and self.release >= LATEST
        before = r"(?<!\d)(?<!\d[.,])" if guarded and target[:1].isdigit() else ""
        after = r"(?![.,]?\d)" if guarded and target[-1:].isdigit() else ""
        start = r"\A" if self.location in ("begin", "exact") else before
        end = r"\Z" if self.location in ("end", "exact") else after
        return re.search(start + re.escape(target) + end, answer) is not None

    def _equal(self, word: str, target: str) -> bool:
        numbers = (finite_number(word), finite_number(target))
        if self.release >= LATEST and all(number is not None and number.is_integer() for number in numbers):
            return Decimal(word) == Decimal(target)
        return None not in numbers and rounded(word) == rounded(target)

    def score(self, case: Case) -> float:
        if self.numeric and self.release >= 260 and MatchedNumber(release=self.release).is_numeric(case.item):
            words = case.text.split() if self.location == "any" else [case.text]
            return float(any(self._equal(word, target) for word in words for target in case.targets))
        return float(any(self._holds(case.text, target) for target in case.targets))


@dataclass(frozen=True, kw_only=True)
class _Words(Metric):
    """Compares words without case, punctuation or articles, and numbers by value."""

    stop_words: tuple[str, ...] = ()
    release: int = LATEST

    def _tokens(self, text: str) -> list[str]:
        if self.release < LATEST:
            return re.split("[ -]", text)
        tokens = []
        for word in text.split():
            sign = word.index("-") + 1 if _SIGNED.match(word) else 0
            first, *rest = word[sign:].split("-")
            tokens += [word[:sign] + first, *rest]
        return tokens

    def _normalized(self, token: str, keep_articles: bool) -> str:
        token = token.casefold()
        if finite_number(token) is None:
            core = token.strip(EDGE_PUNCTUATION)
            if self.release >= 260 and finite_number(core) is not None:
                token = f"-{core}" if f"-{core}" in token else core
            else:
                token = token.translate(NO_PUNCTUATION)
        if (number := finite_number(token)) is not None:
            token = str(number)
        return " ".join((token if keep_articles else ARTICLES.sub(" ", token)).split())

    def words(self, text: str, keep_articles: bool = False) -> list[str]:
        stops = {self._normalized(word, keep_articles) for word in self.stop_words}
        tokens = (self._normalized(token, keep_articles) for token in self._tokens(text))
        return " ".join(token for token in tokens if token not in stops).split()

    def pairs(self, case: Case) -> list[tuple[list[str], list[str]]]:
        """The answer's words beside each target's. Lately, a target of only articles, such as `A`, keeps them."""
        answer, pairs = self.words(case.text), []
        for target in case.targets:
            words = self.words(target)
            if self.release >= LATEST and not words:
                if not answer and (articles := self.words(target, keep_articles=True)):
                    pairs.append((self.words(case.text, keep_articles=True), articles))
            elif (target if self.release >= 260 else target[:1]).strip():
                pairs.append((answer, words))
        return pairs


@METRICS.register
@dataclass(frozen=True, kw_only=True)
class SameWords(_Words):
    """Inspect's `exact`: share of answers with a target's normalised words; before 0.3.260, in any order."""

    id = "inspect_exact@1"
    binary = True

    def score(self, case: Case) -> float:
        return float(any(a == b if self.release >= 260 else set(a) == set(b) for a, b in self.pairs(case)))


@METRICS.register
@dataclass(frozen=True, kw_only=True)
class WordF1(_Words):
    """Inspect's `f1`: the best F1 of normalised words, rounded to two decimals for each reply."""

    id = "inspect_f1@1"
    family = Family.TEXT_OVERLAP

    def _f1(self, answer: list[str], target: list[str]) -> float:
        if not answer or not target:
            return float(answer == target)
        given, wanted = (Counter(words if self.release >= LATEST else set(words)) for words in (answer, target))
        return f_measure((given & wanted).total(), given.total(), wanted.total())

    def score(self, case: Case) -> float:
        return round(max((self._f1(*pair) for pair in self.pairs(case)), default=0.0), 2)
