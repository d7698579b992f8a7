"""Rules about how much a score owes to its parser."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import number, quoted
from evalrepro.rules.cases import Cases, generating_tasks, no_items, sample_size, title
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.metric import Case, Value
from evalrepro.scoring.parser import Answer, NoAnswer, Parser
from evalrepro.scoring.scorer import Extracted, Method, Tally, score_items
from evalrepro.scoring.tools.lm_eval import Flexible, Strict

CUSTOM_SCORER = Skipped("the scorer is custom code")
_TRIM = "only spaces around the answer differ: use parser=trim"


def _one_for_each_parser(results: Sequence[Result]) -> list[Result]:
    return list({result.claim.key.parser: result for result in reversed(results)}.values())[::-1]


def graded_by_match(scored: ScoredRun) -> Iterator[tuple[Result, TaskRun, Method] | Skipped]:
    """For each task and parser, a score that marks parsed text right or wrong by the references."""
    for task in generating_tasks(scored):
        results = [result for result in scored.results_of(task) if result.tally]
        if not results and scored.results_of(task):
            yield CUSTOM_SCORER if task.items else no_items(task)
        metrics = ((result, result.metric) for result in results if result.metric)
        matches = [r for r, metric in metrics if metric.binary and metric.reads == "text" and metric.needs_target]
        for result in _one_for_each_parser(matches):
            assert result.tally
            yield result, task, result.tally.method


@rule("extraction-failure-rate", Severity.WARNING, thresholds={"share": 0.05})
def extraction_failure_rate(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """No answer or verdict could be parsed from too many outputs.

    It fires from the `share` of items on. Such items count as wrong or drop out, so the score then measures the
    answer's format as much as the answer. A failed request is not counted here, but by `items-missing`.
    """
    for task in generating_tasks(scored):
        results = scored.results_of(task)
        parsed = [result for result in results if result.tally]
        if results and not parsed and task.setup.judge and task.items:
            yield from _left_out(results[0], task, thresholds["share"])
        elif results and not parsed:
            yield CUSTOM_SCORER if task.items else no_items(task)
        reported: list[list[str]] = []
        for result in _one_for_each_parser(parsed):
            assert result.tally
            if result.tally.unparsed and result.tally.unparsed >= thresholds["share"] * len(task.items):
                cases = _unparsed(task, result.tally)
                if cases and cases.ids not in reported:  # outputs that no parser can read are one cause
                    reported.append(cases.ids)
                    wanted = "verdict" if result.tally.method.metric.reads == "judgments" else "answer"
                    yield cases.seen(
                        f"{result.claim.key}: no {wanted} could be parsed for {cases}",
                        "ask for the format that the parser expects, or use a parser that reads these outputs",
                    )


def _left_out(result: Result, task: TaskRun, share: float) -> Iterator[Seen]:
    cases = Cases(task)
    for item, value in zip(task.items, result.values or (), strict=False):
        if value is None and all(reply.error is None for reply in item.replies):
            cases.add(item, "no verdict is stored")
    if cases.reach(share):
        kept = f"{len(task.items) - len(cases):,} of {len(task.items):,}"
        message = f"{result.claim.key}: the judge failed on {cases}, so the score rests on {kept}"
        yield cases.seen(message, "judge those items again")


def _unparsed(task: TaskRun, tally: Tally) -> Cases:
    cases = Cases(task)
    for item, extracted in zip(task.items, tally.answers, strict=True):
        pairs = zip(item.replies, extracted, strict=False)
        if reply := next((reply for reply, answer in pairs if answer is None and reply.error is None), None):
            text = (
                reply.judgments[0].text if tally.method.metric.reads == "judgments" and reply.judgments else reply.text
            )
            cases.add(item, "" if cases else quoted(text, 120))
    return cases


@dataclass(frozen=True)
class _ParserScore:
    """One parser's score of a task's outputs."""

    parser: str
    total: float
    """As a fraction."""
    values: Sequence[Value | None] | None
    answers: Sequence[Extracted | None] | None


@rule("parser-sensitive", Severity.WARNING, thresholds={"gap": 0.02, "sample": 20_000})
def parser_sensitive(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """Strict and flexible scores lie far apart.

    It fires where two parsers' scores of the same outputs differ by more than `gap`, and shows an item on which they
    disagree. A run with only one of `strict` and `flexible` has a `sample` of its items scored by the other as well;
    `strict` is left out if no output has its marker. Votes over repeats are not compared.
    """
    sample = sample_size(scored, thresholds)
    for task in generating_tasks(scored):
        by_metric: dict[str, list[Result]] = {}
        for result in scored.results_of(task):
            method = result.claim.method
            if (task.setup.decoding.repeats or 1) == 1 or (method and not method.parser.takes_vote()):
                by_metric.setdefault(result.claim.key.metric, []).append(result)
        for metric, results in by_metric.items():
            results = [result for result in results if _reads_the_answer(result)] or results[:1]
            scores = _stored(results) if len(results) > 1 else _rescored(results[0], task, sample)
            scores.sort(key=lambda score: score.total)
            if scores and scores[-1].total - scores[0].total > thresholds["gap"] + 1e-9:
                yield _disagreement(task, metric, scores[0], scores[-1], results[0])


def _reads_the_answer(result: Result) -> bool:
    """A tool's custom scorers may share a metric's name, such as `accuracy`, and measure different things."""
    method = result.claim.method
    return method.metric.reads == "text" if method else not result.claim.names_its_scorer


def _stored(results: list[Result]) -> list[_ParserScore]:
    scores = []
    for result in results:
        claim = result.claim
        total = result.estimate.value if result.estimate else claim.value
        if total is not None and 0 <= total <= claim.scale:
            answers = result.tally.answers if result.tally else claim.stored_answers
            scores.append(_ParserScore(str(claim.key.parser), total / claim.scale, result.values, answers))
    return scores


def _counterpart(parser: Parser) -> Parser | None:
    pairs = ((Strict(), Flexible()), (Flexible(), Strict()))
    return next((other for known, other in pairs if known.meaning() == parser.meaning()), None)


def _rescored(result: Result, task: TaskRun, sample: int) -> list[_ParserScore]:
    own = result.tally
    if not own or not (other := _counterpart(own.method.parser)) or not own.method.metric.binary:
        return []
    [tally] = score_items(islice(task.items, sample), [replace(own.method, parser=other)])
    count = len(tally.values)
    if tally.unparsed == count:
        return []
    names = ("strict", "flexible") if isinstance(other, Flexible) else ("flexible", "strict")
    return [
        _ParserScore(
            name, sum(v for v in each.values[:count] if isinstance(v, float)) / count, each.values, each.answers
        )
        for name, each in zip(names, (own, tally), strict=True)
    ]


def _disagreement(task: TaskRun, metric: str, low: _ParserScore, high: _ParserScore, result: Result) -> Seen:
    message = (
        f"{title(task)} {metric}: the same outputs score {number(low.total)} under {low.parser} "
        f"and {number(high.total)} under {high.parser}"
    )
    fix = "name the parser beside the score, and compare only scores that share it"
    pairs = enumerate(zip(low.values or (), high.values or (), strict=False))
    positions = [position for position, (a, b) in pairs if a != b]
    if not positions:
        return Seen(message, fix, result.claim.location, task.name)
    item = task.items[positions[0]]
    read = [
        f"{each.parser} reads {quoted(answers[0], 40)}"
        for each in (low, high)
        if each.answers and (answers := each.answers[positions[0]])
    ]
    example = "; ".join([f"item {item.id}: {quoted(item.replies[0].text if item.replies else None)}", *read])
    return Seen(message, fix, task.locate(item.line), task.name, [task.items.ids[p] for p in positions], [example])


@rule("gold-fails-own-parser", Severity.WARNING, thresholds={"sample": 10_000})
def gold_fails_own_parser(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The reference answer, in the demonstrations' format, does not get full marks.

    A model that answers exactly as shown would then be marked wrong. The references of a `sample` of the items are
    scored as if they were outputs, after the target delimiter where a plain prompt's output starts with it. Where the
    parser finds an answer in no reference, it fires only if the demonstrations hold none either: bare references
    beside worked demonstrations, or beside an instruction about the format, are not checked.
    """
    sample = sample_size(scored, thresholds)
    for graded in graded_by_match(scored):
        if isinstance(graded, Skipped):
            yield graded
        else:
            yield from _gold_failures(*graded, sample)


def _gold_failures(result: Result, task: TaskRun, method: Method, sample: int) -> Iterator[Seen | Skipped]:
    parser, metric = method.parser, method.metric
    failures, read_any, only_spaces = Cases(task, sample), False, True
    for item in islice(task.items, sample):
        if not item.targets or not item.targets[0].strip() or not item.replies or item.choices:
            continue
        reply, targets = Reply(_as_output(item, task)), [parser.target(target, item) for target in item.targets]
        if metric.score(Case(item, reply, Answer(targets[0]), targets[0], targets)) != metric.bounds[1]:
            continue  # the metric does not compare with the reference
        answer = parser.answers(Item(item.id, [reply] * len(item.replies), item.targets, row=item.row))[0]
        read_any = read_any or isinstance(answer, Answer)
        if isinstance(answer, NoAnswer):
            only_spaces = False
            failures.add(item, f"no answer is found in {quoted(reply.text)}")
        elif metric.score(Case(item, reply, answer, answer.text, targets)) != metric.bounds[1]:
            only_spaces = only_spaces and answer.text.strip() == targets[0].strip()
            failures.add(item, f"{quoted(reply.text)} is read as {quoted(answer.text)}, not {quoted(targets[0])}")
    if failures and (read_any or _demonstrations_unreadable(task, parser)):
        message = f"{result.claim.key}: the reference answer of {failures} does not get full marks"
        yield failures.seen(message, _TRIM if only_spaces else "make the parser and the format of the references agree")
    elif failures:
        yield Skipped("the references are bare answers, and their form in a full reply is not known")


def _as_output(item: Item, task: TaskRun) -> str:
    delimiter = "" if task.setup.chat.used else task.setup.prompt.target_delimiter or ""
    leads = (item.replies[0].text or "").startswith(delimiter) and not item.targets[0].startswith(delimiter)
    return (delimiter if leads else "") + item.targets[0]


def _demonstrations_unreadable(task: TaskRun, parser: Parser) -> bool:
    item = task.items[0]
    if not task.setup.shots.count or item.prompt is None:
        return False
    return isinstance(parser.parse(item.prompt, item), NoAnswer)
