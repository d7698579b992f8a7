"""A rule about a harness's own scorer: it was applied as written, and a careful reading gives another mark."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Thresholds, rule
from evalrepro.findings.wording import number, quoted
from evalrepro.rules.cases import Cases, generating_tasks, sample_size
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.numbers import Number, find_numbers, fold
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.judge import JudgeParser
from evalrepro.scoring.scorer import Method, Tally, score_items

_TAIL = 400
_PROBES = (("We had 3 and now have 7", 1.0), ("We had 7 and now have 3", 0.0), ("It is 7 in all", 1.0))
_BARE_NUMBER = re.compile(r"[\W\d]{0,12}\d[\W\d]{0,12}")


@rule("scorer-misreads", Severity.WARNING, thresholds={"sample": 10_000})
def scorer_misreads(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The harness's scorer misreads a grader's verdict, or an output's last number.

    The claim follows from the scorer, faults included, so it keeps its status. But a grader that wrote `GRADE: C` and
    then "upgrade: Include" was stored as I, or a reply whose last number is right was marked wrong because a comma
    follows it. A `sample` of the items is read.
    """
    sample = sample_size(scored, thresholds)
    for task in generating_tasks(scored):
        read = []
        for result in scored.results_of(task):
            tally = result.tally
            if tally and isinstance(tally.method.parser, JudgeParser) and tally.method.parser not in read:
                read.append(tally.method.parser)
                yield from _verdicts(result, task, tally.method.parser, sample)
            elif tally and _takes_last_number(tally.method):
                yield from _last_numbers(result, task, tally, sample)


def _verdicts(result: Result, task: TaskRun, parser: JudgeParser, sample: int) -> Iterator[Seen]:
    cases = Cases(task, sample)
    for item in islice(task.items, sample):
        for reply in item.replies:
            if not isinstance(careful := parser.read_with_care(reply), Answer):
                continue
            if not (isinstance(taken := parser.judged(reply), Answer) and taken.text == careful.text):
                stored = quoted(taken.shown, 20) if isinstance(taken, Answer) else "no verdict"
                text = quoted((reply.judgments[0].text or "")[-100:], 100)
                cases.add(item, f"{text} is taken as {stored}, but says {quoted(careful.shown, 20)}")
                break
    if cases:
        message = f"{result.claim.key}: for {cases}, the grader's text says another verdict than the scorer took"
        yield cases.seen(message, "read those verdicts, and score the run again with a pattern that fits them")


def _takes_last_number(method: Method) -> bool:
    """Tried out, so that it holds for any scorer."""
    metric = method.metric
    if (
        not (metric.binary and metric.needs_target and metric.reads == "text")
        or metric.columns_read() != ()
        or method.parser.takes_vote()
    ):
        return False
    (tally,) = score_items(
        [Item("", [Reply(text)], ("7",)) for text, _ in _PROBES], [Method(method.parser, method.metric)]
    )
    return tally.values == [mark for _, mark in _PROBES]


def _last_number(text: str) -> Number | None:
    return next(reversed(list(find_numbers(fold(text[-_TAIL:])))), None)


def _last_numbers(result: Result, task: TaskRun, tally: Tally, sample: int) -> Iterator[Seen]:
    cases = Cases(task, sample)
    for item, value, answers in zip(islice(task.items, sample), tally.values, tally.answers, strict=False):
        text = item.replies[0].text if value == 0 and len(item.replies) == 1 and len(item.targets) == 1 else None
        # A number that was found, but compared in another form, is `equivalent-answer-rejected`.
        if not text or _BARE_NUMBER.fullmatch(answers[0] or ""):
            continue
        given, wanted = _last_number(text), _last_number(item.targets[0])
        if given and wanted and given.value is not None and given.value == wanted.value:
            cases.add(item, f"{quoted(text[-80:], 80)} for {quoted(item.targets[0][-40:], 40)}")
    if cases:
        yield cases.seen(
            f"{result.claim.key}: the last number of {cases} is right, but the scorer took something else for it",
            "score the outputs again with `evalrepro rescore RUN parser=number`",
            f"they are worth {number(len(cases) / cases.read * result.claim.scale)} of the score",
        )
