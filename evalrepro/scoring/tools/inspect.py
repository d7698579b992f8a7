"""The answers that Inspect's built-in scorers extract, faults included.

Inspect changes these without a version of their own, so `release` says whose behaviour is meant: N for 0.3.N.
"""

from __future__ import annotations

import math
import re
import string
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from evalrepro.guards.patterns import compile_pattern
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import METRICS, Case, Family, Metric
from evalrepro.scoring.metrics.match import ARTICLES
from evalrepro.scoring.metrics.rouge import f_measure
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.parsers.judge import JudgeParser
from evalrepro.scoring.text import NO_PUNCTUATION

LATEST = 298
EDGE_PUNCTUATION = string.whitespace + string.punctuation

_AROUND_NUMBERS = "!?:;()[]{}'\"`！？：；（）［］｛｝＇＂｀。「」『』【】"
_LETTERS = r"[A-Za-z\d](?:[A-Za-z\d ,]*[A-Za-z\d,])?"
_WRAPPED_LETTERS = (rf"\$\s*({_LETTERS})\s*\$", rf"\*\*\s*({_LETTERS})\s*\*\*")
_BRACKETED_LETTER = re.compile(r"(^|[:,])(\s*+)\(([A-Za-z\d])\)(?=\s*+(?:[,.]|\Z)|[^\S\n]*+\n)")
_LEADING_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_GRADE_WORDS = {"correct": "C", "incorrect": "I", "partial": "P"}


def finite_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def rounded(text: str) -> str:
    """Inspect compares numbers by five significant digits."""
    number = finite_number(text)
    return text if number is None else f"{number:.5g}"


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class MatchedText(Parser):
    """Inspect's `match` and `includes`: the reply, case folded and with punctuation at its ends removed."""

    id = "inspect_text@1"
    natural_metric = "inspect_match"
    ignore_case: bool = True
    strip: bool = True

    def _folded(self, text: str) -> str:
        return text.casefold() if self.ignore_case else text

    def target(self, reference: str, item: Item) -> str:
        return self._folded(reference.strip()).strip(EDGE_PUNCTUATION) if self.strip else self._folded(reference)

    def parse(self, reply: str, item: Item) -> Parsed:
        return Answer(self.target(reply, item), (0, len(reply)), reply.strip() if self.strip else None)


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class MatchedNumber(MatchedText):
    """Inspect's `match(numeric=True)`: the first or last word that is a number, if the targets are numbers."""

    id = "inspect_number@1"
    location: str = "end"
    release: int = LATEST

    def _bare(self, text: str) -> str:
        text = self._folded(text.strip())
        if self.release >= 260:
            text = re.sub(r"\\([$,£€*_])", r"\1", text)
        return re.sub(r"\.(?!\d)", "", re.sub("[$,£€*_]" if self.release >= 140 else "[$,£€]", "", text))

    def _number(self, word: str) -> str | None:
        if self.release < 260:
            return word if (word.replace(".", "") if self.release >= 60 else word).isnumeric() else None
        word = word.strip(_AROUND_NUMBERS) if self.release >= LATEST else word
        return None if finite_number(word) is None else word

    def is_numeric(self, item: Item) -> bool:
        """Whether the targets are numbers. Other targets are matched as text."""
        if self.release < 260:
            return self.release < 60 or all(target.strip().isnumeric() for target in item.targets)
        return all(self._number(self._bare(target)) for target in item.targets)

    def target(self, reference: str, item: Item) -> str:
        if not self.is_numeric(item):
            return super().target(self._bare(reference) if self.release >= 260 else reference, item)
        return self._normalized(self._bare(reference))

    def _normalized(self, word: str) -> str:
        number = self._number(word)
        if number is None or self.release >= LATEST:
            return number or word
        leading = _LEADING_NUMBER.match(number) if self.release < 260 else None
        return rounded(leading[0] if leading else number)

    def parse(self, reply: str, item: Item) -> Parsed:
        if not self.is_numeric(item):
            return Answer(super().target(reply, item), (0, len(reply)), reply.strip())
        bare = self._bare(reply)
        if self.location == "any":
            return Answer(" ".join(map(self._normalized, bare.split())) if self.release >= 260 else bare)
        if self.location == "exact":
            return Answer(bare if self.release >= LATEST else self._normalized(bare))
        words = re.split(r"\s+" if self.release >= 60 else " ", bare)[:: -1 if self.location == "end" else 1]
        number = next(filter(self._number, words), None)
        if number is None:
            return NoAnswer("no number") if self.release >= 260 else Answer(words[0])
        text = self._normalized(number)
        return Answer(text, None, rounded(text) if self.release >= LATEST else None)


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class MatchedPattern(Parser):
    """Inspect's `pattern` and `answer`: of the first match's groups, one that equals a target, or else the first.

    With `match_all`, one that equals no target, if there is one.
    """

    id = "inspect_pattern@1"
    pattern: str
    ignore_case: bool = True
    match_all: bool = False

    def __post_init__(self) -> None:
        compile_pattern(self.pattern, self.ignore_case)

    def target(self, reference: str, item: Item) -> str:
        return reference.lower() if self.ignore_case else reference

    def parse(self, reply: str, item: Item) -> Parsed:
        match = compile_pattern(self.pattern, self.ignore_case).search(reply)
        if match is None:
            return NoAnswer(f"no match for {self.pattern}")
        groups = [group for group in range(1, len(match.groups()) + 1) or [0] if match[group] is not None]
        targets = [self.target(target, item) for target in item.targets]
        deciding = (group for group in groups if (self.target(match[group], item) in targets) != self.match_all)
        group = next(deciding, groups[0] if groups else None)
        if group is None or not match[group]:
            return NoAnswer(f"{self.pattern} captured nothing")
        return Answer(self.target(match[group], item), match.span(group), match[group])


def choice_label(index: int) -> str:
    """A to Z, and then 1, 2, 3."""
    return string.ascii_uppercase[index] if index < 26 else str(index - 25)


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class AnswerLetters(Parser):
    """Inspect's `multiple_choice` with `choice`: the letters after `ANSWER:`."""

    id = "inspect_choice@1"
    multiple_correct: bool = False
    release: int = LATEST

    def target(self, reference: str, item: Item) -> str:
        labels = re.findall(r"\d+|[^\s,]", "".join(item.targets).upper())
        return ", ".join(sorted(labels, key=lambda label: (label.isdigit(), len(label), label)))

    def _stated(self, reply: str) -> str | None:
        if self.release >= LATEST:
            for wrapped in _WRAPPED_LETTERS:
                reply = re.sub(wrapped, r"\1", reply)
            reply = _BRACKETED_LETTER.sub(r"\1\2\3", reply)
        letters = r"ANSWER\s*:\s*([A-Za-z\d ,]+)" if self.release >= 100 else r"ANSWER\s*:\s*([A-Za-z ,]+)"
        own_line = rf"(?m)^{letters}\s*(?:$|\n|\.)" if self.release >= 140 else rf"(?m)^{letters}\s*(?:$|\n)"
        anywhere = rf"{letters}(?:\W|$)"
        for source in (own_line, anywhere) if self.release >= 60 else (anywhere,):
            if matches := compile_pattern(source, True).matches(reply):
                return matches[-1][1].upper() if self.release >= 260 else matches[0][1]
        return None

    def _labels(self, stated: str, offered: list[str]) -> set[str]:
        if self.release < 140:
            return set(stated.upper()).intersection(offered)
        if self.multiple_correct:
            stated = stated.replace(" AND ", ",").replace(" and ", "").replace(" ", "")
        parts = [part for part in stated.split(",") if part or self.release < 260]
        readings = [parts, list(stated)] if self.multiple_correct else [parts] if len(parts) == 1 else []
        return next((set(reading) for reading in readings if set(reading) <= set(offered)), set())

    def parse(self, reply: str, item: Item) -> Parsed:
        offered = [choice_label(index) for index in range(len(item.choices))]
        labels = self._labels((self._stated(reply) or "").strip(), offered)
        if not labels:
            return NoAnswer("no `ANSWER:` with the letter of a choice")
        return Answer(", ".join(label for label in offered if label in labels))


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Grade(JudgeParser):
    """Inspect's model-graded scorers: the `GRADE: C`, `P` or `I` in the text of judgment number `position`."""

    id = "inspect_grade@1"
    natural_metric = "inspect_grade"
    grade_pattern: str | None = None
    offered: tuple[str, ...] = ()
    """The grades that Inspect's own instructions offered; none if the task wrote its own."""
    position: int = 0
    release: int = LATEST

    def _default_grade(self, text: str) -> str | None:
        if self.release < 260:
            match = compile_pattern(r"GRADE\s*:\s*([CPI]).*$", True).search(text)
            return match[1] if match else None
        source = r"\bGRADE\s*:\s*(?=(\w*))" if self.offered else r"\bGRADE\s*:\s*([CPI])"
        if self.release >= LATEST:
            source = r"(?<![^\W_])GRADE[*_`]*\s*[:=：][*_`]*\s*[*_`\[(]*(?=(\w*))"
        words = [match[1].strip("_") for match in compile_pattern(source, True).matches(text)]
        if not words:
            return None
        grade = _GRADE_WORDS.get(words[-1].lower(), words[-1]) if self.release >= LATEST else words[-1][:1]
        return grade.upper() if len(grade) == 1 and grade.upper() in (self.offered or "CPI") else None

    def read_with_care(self, reply: Reply) -> Parsed:
        """The last grade that stands as words of its own, and not in `upgrade: Include` or `grade: I think`."""
        text = (reply.judgments[self.position].text or "") if self.position < len(reply.judgments) else ""
        grades = _PLAIN_GRADE.findall(text) if self.grade_pattern is None else []
        is_offered = grades and grades[-1] in (self.offered or "CPI")
        return Answer(grades[-1]) if is_offered else NoAnswer("the grader gave no grade")

    def judged(self, reply: Reply) -> Parsed:
        text = (reply.judgments[self.position].text or "") if self.position < len(reply.judgments) else ""
        if self.grade_pattern is None:
            grade = self._default_grade(text)
        else:
            match = compile_pattern(self.grade_pattern).search(text)
            grade = match[1] if match and match.groups() else None
        if grade is None:
            return NoAnswer("the grader gave no grade", "I" if self.release < 260 else None)
        return Answer(grade)


_PLAIN_GRADE = re.compile(r"(?<![^\W_])(?i:grade)[*_ ]{0,4}:[*_\s]{0,6}([CPI])(?![^\W_]|['’]| [a-z])")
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
    normalizes = True
    named_by_aggregation = True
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
    normalizes = True
    named_by_aggregation = True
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
