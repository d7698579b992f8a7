"""Tells whether a scorer is one of Inspect's own, and how the release that wrote the log applied it.

A log names a scorer without its package, and Inspect changes its scorers from release to release. So a scorer counts
as built in only if its scores hold the fields that Inspect's own write, and a stored score is disputed only where no
doubt is left.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from evalrepro.errors import InputError
from evalrepro.harnesses.inspect.log import Log, Sample
from evalrepro.runs.kit import Json
from evalrepro.scoring.items import Judgment, Reply
from evalrepro.scoring.metric import METRICS, Value
from evalrepro.scoring.metrics.match import ExactMatch
from evalrepro.scoring.metrics.stored import same_score
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.parsers.extract import WholeReply
from evalrepro.scoring.scorer import Method, score_items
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
    grade_value,
)

_KNOWN_RELEASES = (20, 60, 100, 140, 180, 220, 260, LATEST)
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
    parser = MatchedNumber(ignore_case=ignore_case, location=location, release=_first_alike(release, 60, 140, 260))
    return Method(parser, MatchAt(location=location, numeric=True, release=_first_alike(release, 260)))


def _includes(options: Json, release: int) -> Method:
    return Method(MatchedText(ignore_case=options.get("ignore_case", True), strip=False), MatchAt(location="any"))


def _pattern(options: Json, release: int) -> Method:
    return Method(MatchedPattern(**options), ExactMatch())


def _answer(options: Json, release: int) -> Method:
    patterns = _ANSWER_PATTERNS[options.get("pattern") or options["type"]]
    return Method(MatchedPattern(pattern=patterns[max(first for first in patterns if first <= release)]), ExactMatch())


def _choice(options: Json, release: int) -> Method:
    multiple = bool(options.get("multiple_correct"))
    return Method(
        AnswerLetters(multiple_correct=multiple, release=_first_alike(release, 60, 100, 140, 260)), ExactMatch()
    )


def _exact(options: Json, release: int) -> Method:
    return Method(WholeReply(), SameWords(release=_first_alike(release, 260)))


def _f1(options: Json, release: int) -> Method:
    return Method(
        WholeReply(), WordF1(stop_words=tuple(options.get("stop_words") or ()), release=_first_alike(release, 260))
    )


def _graded(options: Json, release: int) -> Method:
    grades = ("C", "P", "I") if options.get("partial_credit") else ("C", "I")
    offered = () if options.get("instructions") or release < 260 else grades
    pattern, position = options.get("grade_pattern") or None, options["position"]
    parser = Grade(grade_pattern=pattern, offered=offered, position=position, release=_first_alike(release, 260))
    return Method(parser, MeanGrade())


def _first_alike(release: int, *changes: int) -> int:
    """The first release that behaves like this one, so that equal behaviour makes equal parsers."""
    return max(first for first in (_KNOWN_RELEASES[0], *changes, LATEST) if first <= release)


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
    """The known releases nearest to a version, newest first, and whether it lies within their range."""
    match = re.match(r"0\.3\.(\d{1,6})(\.dev)?", version or "")
    if not match:
        return list(reversed(_KNOWN_RELEASES)), False
    number = int(match[1]) - (0.5 if match[2] else 0)
    nearest = {max((r for r in _KNOWN_RELEASES if r <= number), default=_KNOWN_RELEASES[0])}
    nearest.add(min((r for r in _KNOWN_RELEASES if r >= number), default=LATEST))
    return sorted(nearest, reverse=True), _KNOWN_RELEASES[0] <= number <= LATEST


_FAILURE_PREFIX = re.compile(r"\A(?:Scoring pattern not matched in output|Grade not found in model output): ")
_GROUP = re.compile(r"\((?!\?)|\(\?P?<\w")
_LETTER_LIST = re.compile(r"(?i)ANSWER\s*+:[^\n]{0,12}(?:[/&;+|,]|\b(?:or|and)\b)")
_UNUSUAL_NUMBER = re.compile(r"[-+]{2}\$?\d|\d['’]\d")
_UNUSUAL_GRADE = re.compile(r"(?im)^[^\w\n]{0,12}(?:<\w+>)?GRADE\b(?!: [CPI]$)|[\u200b-\u200f\u2060\u2063\ufeff]")

Reading = tuple[Value | None, str | None]
"""One reply's score and answer."""


def graded_scorers(log: Log) -> list[str]:
    """The scorers that stored a grader's messages, in the order of each reply's judgments."""
    return sorted({name for s in log.samples() for name, score in s.scores.items() if "grader_prompt" in score})


def attach_judgments(log: Log) -> None:
    graded = graded_scorers(log)
    for sample in log.samples() if graded else ():
        scores = [sample.scores.get(name, {}) for name in graded]
        sample.reply.judgments = tuple(
            Judgment(_repeated_text(s, "explanation"), prompt=s.get("grader_prompt")) for s in scores
        )


def _repeated_text(score: Json, field: str) -> str | None:
    return _FAILURE_PREFIX.sub("", score[field]) if field in score else None


@dataclass(frozen=True)
class ScorerFit:
    """How a scorer's scores can be recomputed, or why they cannot."""

    method: Method | None = None
    reason: str | None = None
    keeps_answers: bool = False
    """Its stored answers are what the method's parser extracts."""

    def stored_answer(self, score: Json) -> str | None:
        assert self.method is not None
        if isinstance(self.method.parser, Grade):
            failed = "Grade not found" in score.get("explanation", "")[:20]
            return None if failed else str(score["value"])
        answer: str | None = score.get("answer")
        return answer or None

    def stored(self, score: Json) -> Reading:
        value = grade_value(score["value"]) or 0.0
        return None if math.isnan(value) else value, self.stored_answer(score) if self.keeps_answers else None

    def read(self, samples: list[Sample]) -> list[Reading]:
        assert self.method is not None
        (tally,) = score_items((sample.item for sample in samples), [self.method])
        answers = ((answer or None) if self.keeps_answers else None for (answer,) in tally.answers)
        return list(zip(tally.values, answers, strict=True))


def _same(a: Reading, b: Reading) -> bool:
    return same_score(a[0], b[0]) and a[1] == b[1]


def fit_scorer(log: Log, name: str, params: Json) -> ScorerFit:
    kind = kind_of(name)
    options = {key: value for key, value in params.items() if value is not None}
    samples = [sample for sample in log.samples() if name in sample.scores]
    if reason := _not_built_in(log, name, options, samples):
        return ScorerFit(reason=reason)
    releases, is_known = nearest_releases(log.version)
    if kind in GRADERS:
        options["position"] = graded_scorers(log).index(name)
    solver = next((step for step in log.steps[-1:] if step["solver"] == "multiple_choice"), None)
    variants = [options]
    if kind == "choice":
        variants = [solver.get("params") or {}] if solver else [{}, {"multiple_correct": True}]
    try:
        methods = dict.fromkeys(BUILT_IN[kind].method(each, release) for release in releases for each in variants)
        for method in methods:  # the catalogues check the types of options
            PARSERS.build(method.parser.spec())
            METRICS.build(method.metric.spec())
    except (KeyError, TypeError, ValueError, InputError):
        return ScorerFit(reason=f"the scorer `{name}` has other options than Inspect's own, so it is custom code")
    fits = [ScorerFit(method, keeps_answers=_keeps_answers(kind, options, samples)) for method in methods]
    if not any(_stores_builtin_fields(fit, name, BUILT_IN[kind].echo, samples, releases[-1]) for fit in fits):
        return ScorerFit(reason=f"the scorer `{name}` does not store what Inspect's own does, so it may be custom code")
    return _best_fit(fits, name, samples, is_known and (kind != "choice" or solver is not None))


def _not_built_in(log: Log, name: str, options: Json, samples: list[Sample]) -> str | None:
    kind = kind_of(name)
    if kind not in BUILT_IN or not samples or not set(options) <= set(BUILT_IN[kind].options):
        return f"the scorer `{name}` is custom code, or has options that are"
    if any(sample.scores[name]["edited"] for sample in samples):
        return "some scores were edited in Inspect after scoring"
    values = [grade_value(sample.scores[name]["value"]) for sample in samples]
    if kind in GRADERS:
        if isinstance(options.get("model"), list) or name not in graded_scorers(log):
            return "the replies of the graders are not all stored"
        if any(value is not None and (value < 0 or value > 1) for value in values):
            return "the grades are on a scale of the task's own"
    elif None in values:
        return f"the scorer `{name}` gives other values than Inspect's own, so it is custom code"
    return None


def _keeps_answers(kind: str, options: Json, samples: list[Sample]) -> bool:
    """Where the stored answer depends on which target matched, or on how many groups did, it is not compared."""
    if kind == "match" and options.get("numeric"):
        return options.get("location", "end") in ("begin", "end") and all(len(s.item.targets) == 1 for s in samples)
    return kind != "pattern" or (len(_GROUP.findall(options["pattern"])) == 1 and not options.get("match_all"))


def _stores_builtin_fields(fit: ScorerFit, name: str, field: str, samples: list[Sample], release: int) -> bool:
    """Built-in scorers repeat the output. If every output was replaced since, what they repeat gives their scores."""
    scores = [sample.scores[name] for sample in samples]
    # Early releases left out an explanation that equalled the answer.
    echoes = [_repeated_text(score, field if field in score or release >= 100 else "answer") for score in scores]
    if field == "answer" and kind_of(name) not in GRADERS and any("explanation" in score for score in scores):
        return False
    if kind_of(name) in GRADERS or any(echo == sample.reply.text for echo, sample in zip(echoes, samples, strict=True)):
        return True
    as_scored = [
        replace(sample, item=msgspec.structs.replace(sample.item, replies=[Reply(echo)]))
        for echo, sample in zip(echoes, samples, strict=True)
    ]
    return None not in echoes and all(map(_same, fit.read(as_scored), map(fit.stored, scores)))


def _best_fit(fits: list[ScorerFit], name: str, samples: list[Sample], is_certain: bool) -> ScorerFit:
    stored = [fits[0].stored(sample.scores[name]) for sample in samples]
    readings = [fit.read(samples) for fit in fits]
    misses = [[index for index, reading in enumerate(each) if not _same(reading, stored[index])] for each in readings]
    best = min(range(len(fits)), key=lambda index: len(misses[index]))

    def is_certain_mismatch(index: int) -> bool:
        agreed = all(_same(each[index], readings[best][index]) for each in readings)
        return agreed and not _has_special_rule(fits[best], samples[index])

    if not misses[best] or (is_certain and any(map(is_certain_mismatch, misses[best]))):
        return fits[best]
    ids = ", ".join(samples[index].item.id for index in misses[best][:3])
    return ScorerFit(
        reason=f"this release or solver may read some outputs in another way than is known here (items {ids})"
    )


def _has_special_rule(fit: ScorerFit, sample: Sample) -> bool:
    """Whether Inspect has special rules for this reply, which the parsers here do not follow."""
    parser, text = fit.method.parser if fit.method else None, sample.reply.text or ""
    if isinstance(parser, Grade):
        verdict = sample.reply.judgments[parser.position].text or ""
        return parser.release >= 260 and _UNUSUAL_GRADE.search(verdict) is not None
    if isinstance(parser, MatchedNumber):
        targets = sample.item.targets
        has_exotic_digits = any(char.isnumeric() for char in "".join((text, *targets)) if not char.isascii())
        is_spaced = parser.location == "exact" and len(text.split()) > 1 and not any(map(str.isalpha, text))
        is_mixed = len({target.strip().isdigit() for target in targets}) > 1
        return has_exotic_digits or is_spaced or is_mixed or _UNUSUAL_NUMBER.search(text) is not None
    if isinstance(parser, MatchedPattern) and not _GROUP.search(parser.pattern):
        return True  # older releases marked every reply wrong
    return isinstance(parser, AnswerLetters | MatchedPattern) and _LETTER_LIST.search(text) is not None
