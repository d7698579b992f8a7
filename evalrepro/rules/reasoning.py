"""Rules about reasoning that was taken for the answer, or that never ended."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import listed, quoted
from evalrepro.rules.cases import Cases, as_remark_if, generating_tasks, no_items, title
from evalrepro.rules.grading import answer_span
from evalrepro.rules.parsing import CUSTOM_SCORER
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import Result, ScoredRun
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.parser import Answer, Parser
from evalrepro.scoring.reasoning import Span, all_reasoning, is_unfinished, opens_reasoning, reasoning_spans

_LETTER = re.compile(r"[^\W_]")
_MARKUP = re.compile(r"<[^<>]*>|\[/?THINK\]|\A\s*analysis|assistantfinal")


def _keeps_reasoning(task: TaskRun) -> bool:
    """Whether a reply with no closing tag is unfinished, where the prompt opened a block. lm-eval may strip it."""
    if not opens_reasoning(task.items[0].prompt):
        return False
    strips = any("think_end_token" in key and value for key, value in (task.setup.settings or {}).items())
    return not strips or any(reasoning_spans(reply.text or "") for item in task.items for reply in item.replies)


def _with_reasoning(task: TaskRun) -> Iterator[tuple[int, Item, list[tuple[Reply, list[Span]]]]]:
    opened = _keeps_reasoning(task)
    for position, item in enumerate(task.items):
        blocks = []
        for reply in item.replies:
            text = reply.text if reply.reasoning is None else None
            if text and (spans := all_reasoning(text, item.prompt if opened else None)):
                blocks.append((reply, spans))
        if blocks:
            yield position, item, blocks


def _parser_of(result: Result) -> Parser | None:
    if result.tally:
        return result.tally.method.parser
    return result.look.method.parser if result.look and result.look.reproduces else None


@rule("reasoning-scored", Severity.WARNING)
def reasoning_scored(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The graded answer came from inside a reasoning block.

    What a model tries out between `<think>` and `</think>` is not its answer, and neither is the last number of a
    block that the token limit left open. The prompt may have opened the block, and `[THINK]` and gpt-oss's channels
    count too. So does a parser that takes the whole reply, if the block holds any text; and, where the scorer is
    custom code, a reply that is marked right though its reasoning never ends.
    """
    for task in generating_tasks(scored):
        results = [r for r in scored.results_of(task) if r.metric is None or r.metric.reads == "text"]
        if not task.items:
            yield no_items(task)
        elif results:
            ranked = sorted(results, key=lambda result: _parser_of(result) is not None)
            yield from _graded_reasoning(task, {result.claim.key.parser: result for result in ranked})


def _graded_reasoning(task: TaskRun, results: dict[str | None, Result]) -> Iterator[Seen | Skipped]:
    found, is_custom = {name: Cases(task) for name in results}, False
    for position, item, blocks in _with_reasoning(task):
        for name, result in results.items():
            if parser := _parser_of(result):
                taken = (_from_reasoning(parser, item, reply.text or "", spans) for reply, spans in blocks)
                shown = next(filter(None, taken), None)
            else:
                is_custom = True
                unfinished = sum(is_unfinished(reply.text or "", spans) for reply, spans in blocks) == len(item.replies)
                is_right = result.look and result.values and result.values[position] == 1
                shown = "it is marked right, and its reasoning never ends" if unfinished and is_right else None
            if shown:
                found[name].add(item, shown)
    for name, cases in found.items():
        if cases:
            yield cases.seen(
                f"{title(task)}{f' ({name})' if name else ''}: the graded answer of {cases} lies in a reasoning block",
                "set the parser's `after_reasoning`, and leave room for the block to end",
            )
    if is_custom and not any(found.values()):
        yield CUSTOM_SCORER


def _from_reasoning(parser: Parser, item: Item, text: str, blocks: list[Span]) -> str | None:
    answer = parser.read(text, item)
    if not isinstance(answer, Answer) or not (span := answer_span(text, answer)):
        return None
    for start, end in blocks:
        if _LETTER.search(_MARKUP.sub("", text[max(start, span[0]) : min(end, span[1])])):
            return f"{quoted(answer.shown, 40)} is taken from {quoted(text[start:end])}"
    return None


@rule("reasoning-cut-off", Severity.WARNING, thresholds={"share": 0.01})
def reasoning_cut_off(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """Replies end inside their reasoning, so they never came to an answer.

    It fires from the `share` of items on. A stop string such as a blank line does this, and so does the token limit.
    Where the log says that the limit ended a reply, `output-truncated` counts that reply instead.
    """
    for task in (task for task in generating_tasks(scored) if task.items):
        cases = Cases(task)
        for _, item, blocks in _with_reasoning(task):
            cut = (reply for reply, spans in blocks if is_unfinished(reply.text or "", spans))
            if reply := next((reply for reply in cut if reply.finish_reason != "length" or reply.uncut), None):
                cases.add(item, f"it ends with {quoted((reply.text or '')[-60:], 60)}")
        if cases:
            stops = [quoted(stop) for stop in task.setup.decoding.stops or () if not re.fullmatch(r"<.*>", stop)]
            fix = f"remove the stop strings {listed(stops)}, or " if stops else ""
            seen = cases.seen(f"{title(task)}: the reasoning of {cases} never ends", f"{fix}raise the token budget")
            yield as_remark_if(not cases.reach(thresholds["share"]), seen)
