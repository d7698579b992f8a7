"""Rules about items that were marked as declared, but wrongly."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import islice

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import listed, number, quoted
from evalrepro.rules.cases import Cases, as_remark_if, generating_tasks, no_items, sample_size, title
from evalrepro.rules.parsing import graded_by_match
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.candidates import BARE_LETTER
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import Case, Family, Metric
from evalrepro.scoring.numbers import Number, find_numbers, fold, number_value
from evalrepro.scoring.parser import Answer, Parser
from evalrepro.scoring.parsers.choice import Choice
from evalrepro.scoring.reducer import Mean
from evalrepro.scoring.traits import traits_by_name

_SAMPLE = {"sample": 10_000}
_CONTEXT = 24  # characters around an answer that can belong to its number, as in `-\frac{1}{2}`
_PROBE = "река замёрзла этой долгой ночью"
_WORD = re.compile(r"[^\W\d_]{2}")
_value_of = lru_cache(maxsize=4096)(number_value)  # each rule reads each reference for each parser

_MarkCheck = Callable[[Item, str, Answer], str | None]
"""Says what is wrong with the mark that an item got for a reply's text and its answer."""


def _last_span(text: str, answer: Answer) -> tuple[int, int] | None:
    """For a parser that does not say where its answer stood."""
    start = text.rfind(answer.shown)
    return (start, start + len(answer.shown)) if start >= 0 else None


def answer_span(text: str, answer: Answer) -> tuple[int, int] | None:
    return answer.span or _last_span(text, answer)


def _numbers_at(text: str, answer: Answer) -> list[Number]:
    """The numbers, read with care, that the extracted answer holds or is a part of. All, if its place is unclear."""
    only_place = text.count(answer.shown) == 1 and _last_span(text, answer)
    start, end = answer.span or only_place or (0, len(text))
    around = find_numbers(fold(text), max(start - _CONTEXT, 0), min(end + _CONTEXT, len(text)))
    return [found for found in around if found.start < end and start < found.end]


def _reference_values(item: Item) -> set[Fraction]:
    """Empty unless every reference is a number. A worked solution gives its result after `####`."""
    values = [_value_of(target.rpartition("####")[2]) for target in item.targets]
    return set() if None in values else {value for value in values if value is not None}


def _misgraded(
    scored: ScoredRun, mark: float, check: _MarkCheck, thresholds: Thresholds, *, wrongly: str, fix: str
) -> Iterator[Seen | Skipped]:
    sample = sample_size(scored, thresholds)
    for graded in graded_by_match(scored):
        if isinstance(graded, Skipped):
            yield graded
            continue
        result, task, method = graded
        if method.parser.takes_vote() or (method.reducer != Mean() and (task.setup.decoding.repeats or 1) > 1):
            continue
        if cases := _with_mark(result, task, method.parser, mark, check, sample):
            worth = f"they are worth {number(len(cases) / cases.read * result.claim.scale)} of the score"
            message = f"{result.claim.key}: the answers of {cases} are marked {wrongly} the reference"
            yield as_remark_if(cases.is_slight, cases.seen(message, fix, worth))


def _with_mark(result: Result, task: TaskRun, parser: Parser, mark: float, check: _MarkCheck, sample: int) -> Cases:
    cases = Cases(task, sample)
    for item, value in zip(islice(task.items, sample), result.values or (), strict=False):
        # Over repeats, a mean of 0 or 1 is every reply's mark. The first reply stands for them.
        text = item.replies[0].text if value == mark and item.replies and item.targets else None
        answer = parser.read(text, item) if text else None
        if text and isinstance(answer, Answer) and (problem := check(item, text, answer)):
            cases.add(item, problem)
    return cases


@rule("equivalent-answer-rejected", Severity.WARNING, thresholds=_SAMPLE)
def equivalent_answer_rejected(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """An answer is marked wrong though it is equal in value, such as `18.00` for 18.

    The number is read where the parser found its answer, so a lost sign or a split `12 500` shows too. A text answer
    counts if it differs from a reference only in outer spaces or in its Unicode form. The first replies of a
    `sample` of the items are read. Votes over repeats are not.
    """
    fix = "score with a parser that compares values, such as `number`, or one that trims, such as `trim`"
    return _misgraded(scored, 0, _equal_after_all, thresholds, wrongly="wrong though equal to", fix=fix)


def _equal_after_all(item: Item, text: str, answer: Answer) -> str | None:
    shown = unicodedata.normalize("NFC", answer.shown.strip())
    if shown and any(shown == unicodedata.normalize("NFC", target.strip()) for target in item.targets):
        return f"{quoted(answer.shown)} for {quoted(item.targets[0])}"
    if len(shown) > _CONTEXT or _WORD.search(shown) or not (references := _reference_values(item)):
        return None
    found = _numbers_at(text, answer)
    if len(found) > 1 and number_value(shown) in references:
        found = [each for each in found if each.value in references][:1]
    return _misread(item, text, answer, found[0]) if len(found) == 1 and found[0].value in references else None


def _misread(item: Item, text: str, answer: Answer, found: Number) -> str:
    written, reference = text[found.start : found.end], item.targets[0].rpartition("####")[2].strip()
    read_as = "" if written == answer.shown else f", read as {quoted(answer.shown, 40)},"
    return f"{quoted(written, 40)}{read_as} for {quoted(reference, 40)}"


@rule("spurious-match", Severity.WARNING, thresholds=_SAMPLE)
def spurious_match(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """An answer is marked right though it is unequal: a lost sign, `180` for 18, or a denominator.

    For a numeric reference, the number is read with care where the parser found its answer. The first replies of a
    `sample` of the items are read. Votes over repeats are not.
    """
    fix = "score with a parser that compares values, such as `number`"
    return _misgraded(scored, 1, _unequal_after_all, thresholds, wrongly="right though unequal to", fix=fix)


def _unequal_after_all(item: Item, text: str, answer: Answer) -> str | None:
    references = _reference_values(item)
    in_text = references and not item.choices and (answer.span or answer.shown in text)
    found = _numbers_at(text, answer) if in_text else []
    if not found or any(each.value in references for each in found):
        return None
    return _misread(item, text, answer, found[-1])


@rule("letter-rejected", Severity.WARNING, thresholds={"share": 0.02, "sample": 10_000})
def letter_rejected(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """A reply names the right option, and is marked wrong for its form, as `A. 18` or `ANSWER: B` may be.

    Where the reference is a letter, the first replies of a `sample` of the items are read by the parser `choice`. It
    fires from the `share` of items on. Votes over repeats are not read.
    """
    sample, careful = sample_size(scored, thresholds), Choice()
    for graded in graded_by_match(scored):
        if isinstance(graded, Skipped) or graded[2].parser.takes_vote() or graded[2].reducer != Mean():
            continue
        (result, task, _), cases = graded, Cases(graded[1], sample)
        for item, value in zip(islice(task.items, sample), result.values or (), strict=False):
            text = item.replies[0].text if value == 0 and item.replies and len(item.targets) == 1 else None
            answer = careful.parse(text, item) if text and BARE_LETTER.fullmatch(item.targets[0]) else None
            if text and isinstance(answer, Answer) and answer.text == careful.target(item.targets[0], item):
                cases.add(item, f"{quoted(text[-80:], 80)} for {quoted(item.targets[0])}")
        if cases:
            seen = cases.seen(
                f"{result.claim.key}: the replies of {cases} name the right option, but are marked wrong",
                "score the outputs again with `evalrepro rescore RUN parser=choice`",
                f"they are worth {number(len(cases) / cases.read * result.claim.scale)} of the score",
            )
            yield as_remark_if(not cases.reach(thresholds["share"]), seen)


@rule("tied-options", Severity.WARNING, thresholds={"share": 0.02})
def tied_options(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The right option's log-likelihood ties exactly with a wrong one's, so the order of the options decides.

    Half precision does this, and so do options that are cut off or that share their tokens. It fires where the
    `share` of items have such a tie for the first place. Options with the same text are left aside.
    """
    for task in (task for task in scored.tasks() if task.setup.output_type in (None, "multiple_choice")):
        cases = Cases(task)
        for item in task.items:
            values = item.replies[0].logprobs if item.replies and item.gold else None
            if values and values.count(best := max(values)) > 1:
                tied = [index for index, value in enumerate(values) if value == best]
                texts = {item.choices[index] if any(item.choices[index:]) else index for index in tied}
                if len({index in item.gold for index in tied}) > 1 and len(texts) > 1:
                    cases.add(item, f"options {listed([str(index + 1) for index in tied])} all have {best}")
        if cases:
            seen = cases.seen(
                f"{title(task)}: the right option of {cases} ties exactly with a wrong one",
                "run the model in float32, and check that the options differ within the context window",
                f"up to {number(len(cases) / cases.read)} of an accuracy rests on the order of the options",
            )
            yield as_remark_if(not cases.reach(thresholds["share"]), seen)


@rule("tokenizer-drops-text", Severity.WARNING, thresholds={"share": 0.1, "sample": 10_000})
def tokenizer_drops_text(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The metric discards much of the text.

    Standard ROUGE keeps only `a-z0-9`, so identical Japanese texts score 0, and two Russian texts that share a digit
    score 1. It fires where the references of a `sample` of the items lose more than the `share` of their letters and
    digits. If ROUGE came from custom code, whose tokenizer is unknown, such references are not checked.
    """
    sample = sample_size(scored, thresholds)
    for task in generating_tasks(scored):
        rouge = [result for result in scored.results_of(task) if _may_keep_only_ascii(result)]
        if rouge and not task.items:
            yield no_items(task)
        elif rouge:
            yield from _dropped_text(task, rouge, sample, thresholds["share"])


def _may_keep_only_ascii(result: Result) -> bool:
    method = result.claim.method
    return _keeps_only_ascii(method.metric) if method else traits_by_name(result.claim.key.metric).may_drop_text


def _keeps_only_ascii(metric: Metric) -> bool:
    """Tried out, so that it holds for any metric: a text in another script should match itself."""
    if metric.family is not Family.TEXT_OVERLAP or not metric.is_mean or metric.reads != "text":
        return False
    item = Item("", [Reply(_PROBE)], (_PROBE,))
    return metric.score(Case(item, item.replies[0], Answer(_PROBE), _PROBE, item.targets)) == 0


def _dropped_text(task: TaskRun, results: list[Result], sample: int, share: float) -> Iterator[Seen | Skipped]:
    cases, letters, lost = Cases(task, sample), 0, 0
    for item in islice(task.items, sample):
        reference = item.targets[0] if item.targets else ""
        held = sum(map(str.isalnum, reference))
        dropped = 0 if reference.isascii() else sum(c.isalnum() and not c.isascii() for c in reference)
        letters, lost = letters + held, lost + dropped
        if dropped > share * held:
            cases.add(item, f"{quoted(reference)} loses {dropped:,} of its {held:,} letters and digits")
    if lost <= share * letters:
        return
    known = [result for result in results if result.claim.method]
    if known:
        message = f"{known[0].claim.key}: the metric discards {lost / letters:.0%} of the references' text"
        yield cases.seen(message, "use `rouge_l_unicode`, which reads every script")
    else:
        yield Skipped("the references are not in ASCII, and the tokenizer of a custom ROUGE is not known")
