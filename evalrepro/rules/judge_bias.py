"""Rules about what sways a pairwise judge, other than the answers' quality."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import counted
from evalrepro.rules.cases import Cases, no_items, title
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.parsers.judge import TIE, VerdictParser
from evalrepro.scoring.statistics import wilson_interval


def _pairwise_tasks(scored: ScoredRun) -> list[TaskRun]:
    return [task for task in scored.tasks() if task.setup.judge and task.setup.judge.pairwise]


def _verdict_parser(results: list[Result]) -> VerdictParser | None:
    parsers = (result.claim.method.parser for result in results if result.claim.method)
    return next((parser for parser in parsers if isinstance(parser, VerdictParser)), None)


@rule("judge-order-bias", Severity.WARNING, thresholds={"share": 0.1})
def judge_order_bias(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """Only one order was judged, or verdicts flip on a swap.

    Judges tend to favour a position. Judging each pair once in a random order, as AlpacaEval does, turns that into
    noise which cannot be measured. A flip is a pair that each answer wins once. It fires when the `share` of the pairs
    was judged in one order only, or flips.
    """
    for task in _pairwise_tasks(scored):
        parser = _verdict_parser(scored.results_of(task))
        if parser and task.items:
            yield from _order_effects(task, parser, thresholds["share"])
        else:
            yield Skipped("the judge's replies are not stored") if task.items else no_items(task)


def _order_effects(task: TaskRun, parser: VerdictParser, share: float) -> Iterator[Seen]:
    once, flips = Cases(task), Cases(task)
    shown_first = favour_first = 0
    for item in task.items:
        for reply in item.replies[:1]:
            orders = {judgment.target_first for judgment in reply.judgments}
            if orders in ({True}, {False}):
                once.add(item, f"the judged answer was shown only {'first' if True in orders else 'second'}")
                shown_first += True in orders
            elif orders == {True, False} and {"win", "loss"} <= set(verdicts := parser.verdicts(reply)):
                first = bool(reply.judgments[verdicts.index("win")].target_first)
                flips.add(item, f"whichever answer is shown {'first' if first else 'second'} wins")
                favour_first += first
    if once.reach(share):
        yield once.seen(
            f"{title(task)}: {once} were judged in one order only",
            "judge each pair in both orders",
            f"the judged answer came first in {shown_first:,} of them",
        )
    if flips.reach(share):
        yield flips.seen(
            f"{title(task)}: the verdicts of {flips} flip when the answers swap places",
            "count such pairs as ties and report their share, or use a steadier judge",
            f"{favour_first:,} favour the first position, {len(flips) - favour_first:,} the second",
        )


@rule("judge-length-bias", Severity.WARNING, thresholds={"share": 0.65})
def judge_length_bias(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The longer answer wins far more often than chance.

    It fires when the longer answer, in characters, wins the `share` of the decided pairs, and the 95% interval of
    that share lies above a half. The longer answers may truly be better, so the finding also gives the model's win
    rate where its answer is the longer and where it is the shorter.
    """
    for task in _pairwise_tasks(scored):
        rates = [r for r in scored.results_of(task) if r.values and r.metric and r.metric.is_preference]
        if rates:
            yield from _length_effect(task, rates[0], thresholds["share"])
        else:
            yield Skipped("no preference is stored for each pair") if task.items else no_items(task)


def _length_effect(task: TaskRun, result: Result, share: float) -> Iterator[Seen | Skipped]:
    longer_wins, texts_stored = Cases(task), False
    pairs: Counter[tuple[bool, bool]] = Counter()  # by whether the model's answer is the longer, and whether it won
    for item, value in zip(task.items, result.values or (), strict=False):
        own, other = (item.replies[0].text, item.replies[0].baseline) if item.replies else (None, None)
        if own is None or other is None:
            continue
        texts_stored = True
        if isinstance(value, int | float) and value != TIE and len(own) != len(other):
            pairs[len(own) > len(other), value > TIE] += 1
            if (len(own) > len(other)) == (value > TIE):
                sizes = len(own), len(other)
                longer_wins.add(item, "" if longer_wins else f"{max(sizes):,} characters win over {min(sizes):,}")
    decided = pairs.total()
    if not texts_stored:
        yield Skipped("the judged answers are not stored")
    elif decided and (rate := len(longer_wins) / decided) >= share and wilson_interval(rate, decided)[0] > TIE:
        yield longer_wins.seen(
            f"{title(task)}: the longer answer wins {len(longer_wins):,} of {counted(decided, 'decided pair')}",
            "report a length-controlled win rate beside it, or compare answers of like length",
            *(
                f"the model wins {pairs[longer, True]:,} of {pairs[longer, True] + pairs[longer, False]:,} "
                f"where its answer is the {'longer' if longer else 'shorter'}"
                for longer in (True, False)
            ),
        )
