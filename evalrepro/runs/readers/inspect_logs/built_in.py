"""Inspect's own scorers, as each release applies them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from evalrepro.runs.readers.values import Json
from evalrepro.scoring.metrics.match import ExactMatch
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.scorer import Method
from evalrepro.scoring.tools.inspect import (
    LATEST,
    AnswerLetters,
    Grade,
    MatchAt,
    MatchedNumber,
    MatchedPattern,
    MatchedText,
    MeanGrade,
    SameWords,
    WordF1,
)

_STUDIED = (20, 60, 100, 140, 180, 220, 260, LATEST)
"""The releases whose scorers are reproduced. One in between behaves like either neighbour, or like a mix."""
GRADERS = ("model_graded_qa", "model_graded_fact")
_ANSWER_PATTERNS = {
    "letter": {
        20: r"ANSWER\s*:\s*([A-Za-z])(?:\W|$)",
        260: r"(?s)ANSWER\s*:\s*([A-Za-z])(?:\W|$)(?!.*ANSWER\s*:)",
        LATEST: r"(?s)ANSWER\s*:\s*([A-Za-z])(?![ \t]*(?:[/&;+|,]|or |and )[ \t]*(?!\1)[A-Za-z]\.?(?:\n|$))"
        r"(?:\W|$)(?!.*ANSWER\s*:)",
    },
    "word": {
        20: r"ANSWER\s*:\s*(\w+)(?:\n|$)",
        220: r"ANSWER\s*:\s*(\S+?)(?=[.,;:!?]?\s*(?:\n|$))",
        260: r"(?s)ANSWER\s*:\s*(\S+?)(?=[.,;:!?]?\s*(?:\n|$))(?!.*ANSWER\s*:)",
    },
    "line": {
        20: r"ANSWER\s*:\s*([^\n]+)",
        180: r"ANSWER\s*:\s*([^\n]+)\s*\Z",
        LATEST: r"ANSWER\s*+:\s*+(\S[^\n]*+)\s*+\Z",
    },
}


def _match(options: Json, release: int) -> Method:
    location, ignore_case = options.get("location", "end"), options.get("ignore_case", True)
    if not options.get("numeric"):
        return Method(MatchedText(ignore_case=ignore_case), MatchAt(location=location))
    parser = MatchedNumber(ignore_case=ignore_case, location=location, release=_era(release, 60, 140, 260))
    return Method(parser, MatchAt(location=location, numeric=True, release=_era(release, 260)))


def _includes(options: Json, release: int) -> Method:
    return Method(MatchedText(ignore_case=options.get("ignore_case", True), strip=False), MatchAt(location="any"))


def _pattern(options: Json, release: int) -> Method:
    return Method(MatchedPattern(**options), ExactMatch())


def _answer(options: Json, release: int) -> Method:
    patterns = _ANSWER_PATTERNS[options.get("pattern") or options["type"]]
    return Method(MatchedPattern(pattern=patterns[max(first for first in patterns if first <= release)]), ExactMatch())


def _choice(options: Json, release: int) -> Method:
    multiple = bool(options.get("multiple_correct"))
    return Method(AnswerLetters(multiple_correct=multiple, release=_era(release, 60, 100, 140, 260)), ExactMatch())


def _exact(options: Json, release: int) -> Method:
    return Method(WholeReply(), SameWords(release=_era(release, 260)))


def _f1(options: Json, release: int) -> Method:
    return Method(WholeReply(), WordF1(stop_words=tuple(options.get("stop_words") or ()), release=_era(release, 260)))


def _graded(options: Json, release: int) -> Method:
    grades = ("C", "P", "I") if options.get("partial_credit") else ("C", "I")
    offered = () if options.get("instructions") or release < 260 else grades
    pattern, position = options.get("grade_pattern") or None, options["position"]
    parser = Grade(grade_pattern=pattern, offered=offered, position=position, release=_era(release, 260))
    return Method(parser, MeanGrade())


def _era(release: int, *changes: int) -> int:
    """The first release that behaves like this one, so that equal behaviour makes equal parsers."""
    return max(first for first in (_STUDIED[0], *changes, LATEST) if first <= release)


@dataclass(frozen=True)
class _BuiltIn:
    method: Callable[[Json, int], Method]
    options: tuple[str, ...]
    echo: str = "explanation"
    """The field of a score in which the scorer repeats the output."""


_GRADER_OPTIONS = ("template", "instructions", "grade_pattern", "include_history", "partial_credit", "model")
BUILT_IN = {
    "match": _BuiltIn(_match, ("location", "ignore_case", "numeric")),
    "includes": _BuiltIn(_includes, ("ignore_case",)),
    "pattern": _BuiltIn(_pattern, ("pattern", "ignore_case", "match_all")),
    "answer": _BuiltIn(_answer, ("pattern", "type")),
    "choice": _BuiltIn(_choice, ()),
    "exact": _BuiltIn(_exact, (), "answer"),
    "f1": _BuiltIn(_f1, ("stop_words",), "answer"),
    **dict.fromkeys(GRADERS, _BuiltIn(_graded, (*_GRADER_OPTIONS, "model_role", "reducer"), "answer")),
}


def kind_of(name: str) -> str:
    """A second scorer of one kind is numbered: `match1`, `f11`."""
    return next((kind for kind in BUILT_IN if re.fullmatch(rf"{kind}\d*", name)), name)


def nearest_releases(version: str | None) -> tuple[list[int], bool]:
    """The studied releases nearest to a version, newest first, and whether it lies within their range."""
    match = re.match(r"0\.3\.(\d{1,6})(\.dev)?", version or "")
    if not match:
        return list(reversed(_STUDIED)), False
    number = int(match[1]) - (0.5 if match[2] else 0)
    nearest = {max((r for r in _STUDIED if r <= number), default=_STUDIED[0])}
    nearest.add(min((r for r in _STUDIED if r >= number), default=LATEST))
    return sorted(nearest, reverse=True), _STUDIED[0] <= number <= LATEST
