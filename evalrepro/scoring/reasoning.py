"""Finds the parts of a reply that are not its answer: reasoning blocks, and problems that the model went on to pose."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import chain

Span = tuple[int, int]

_NAME = "(?:think|thinking|thought|reasoning|scratchpad|reflection|seed:think)"
_TAG = re.compile(
    rf"""(?P<open> <{_NAME}> | \[THINK\] | ◁think▷ | <\|begin_of_thought\|> | <\|channel\|>analysis )
       | </{_NAME}> | \[/THINK\] | ◁/think▷ | <\|end_of_thought\|> | <\|channel\|>final(?:<\|message\|>)?""",
    re.VERBOSE | re.IGNORECASE,
)
_MAYBE_TAG = {
    first: re.compile(re.escape(first) + rest, re.IGNORECASE)
    for first, rest in (("<", "(?=[/|]|[trs][hec])"), ("[", "(?=/?TH)"), ("◁", ""))
}
"""A search for one fixed character is many times as fast as one for the whole pattern."""
_IN_EVERY_TAG = ("think", "thought", "reasoning", "scratchpad", "reflection", "<|channel|>")
_BARE_ANALYSIS = re.compile(r"\s*(?:assistant)?analysis(?:(?=[A-Z])|(?=.*?assistantfinal))", re.DOTALL)
_NEXT_PROBLEM = re.compile(r"\n[ *#\[]{0,6}(?:Question|Problem|Q|User|Human)(?: ?\d{1,4})?\*{0,2}[:\]]")


def _tags(reply: str) -> list[re.Match[str]]:
    starts = [found.start() for first, each in _MAYBE_TAG.items() if first in reply for found in each.finditer(reply)]
    if not starts:
        return []
    tags = [tag for start in sorted(starts) if (tag := _TAG.match(reply, start))]
    # The pattern also takes letters that only fold to these words.
    texts = chain((tag[0] for tag in tags), [reply] if tags else ())
    return tags if any(word in lowered for lowered in map(str.lower, texts) for word in _IN_EVERY_TAG) else []


def reasoning_spans(reply: str) -> list[Span]:
    """The reasoning blocks, tags included.

    One that is never closed runs to the end. One that is never opened runs from the start, because chat templates
    put the opening tag in the prompt.
    """
    if "<" not in reply and "[" not in reply and "◁" not in reply:
        return []
    spans: list[Span] = []
    opened: list[str] = []
    start = 0
    for tag in _tags(reply):
        if tag["open"]:
            if not opened:
                start = tag.start()
            if tag[0] not in opened:
                opened.append(tag[0])
        elif not opened:
            spans = [(0, tag.end())]
        else:
            opened.pop()
            if not opened:
                spans.append((start, tag.end()))
    return [*spans, (start, len(reply))] if opened else spans


def opens_reasoning(prompt: str | None) -> bool:
    """Whether a chat template has put the opening tag at the end of the prompt."""
    tags = list(_TAG.finditer(ending := (prompt or "")[-60:].rstrip().removesuffix("<|message|>")))
    return bool(tags and tags[-1]["open"] and tags[-1].end() == len(ending))


def all_reasoning(reply: str, prompt: str | None = None) -> list[Span]:
    """`reasoning_spans`, on which released parsers rest, and two kinds that show no tag.

    gpt-oss's channel markers are special tokens, so its decoded outputs read `analysis...assistantfinal...`. And
    where the prompt opened a block, a reply that never closes it is all reasoning.
    """
    if _BARE_ANALYSIS.match(reply):
        before, marker, _ = reply.rpartition("assistantfinal")
        if marker or not reasoning_spans(reply):
            return [(0, len(before) + len(marker) if marker else len(reply))]
    return reasoning_spans(reply) or ([(0, len(reply))] if reply and prompt and opens_reasoning(prompt) else [])


def is_unfinished(reply: str, spans: list[Span]) -> bool:
    """Whether the reply ends inside its last block."""
    if not spans or spans[-1][1] < len(reply) or reply.endswith("assistantfinal"):
        return False
    tags = list(_TAG.finditer(reply, max(len(reply) - 40, 0)))
    return not (tags and not tags[-1]["open"] and tags[-1].end() == len(reply))


def answer_start(reply: str, prompt: str | None = None) -> int:
    """Where the text after the last reasoning block starts, white space aside. 0 if there is no block."""
    spans = all_reasoning(reply, prompt)
    return len(reply) - len(reply[spans[-1][1] :].lstrip()) if spans else 0


def without_reasoning(reply: str, find: Callable[[str], list[Span]] = reasoning_spans) -> str:
    """`reply` with line breaks in place of its reasoning, so that positions stay as they were."""
    pieces, position = [], 0
    for start, end in find(reply):
        pieces += [reply[position:start], "\n" * (end - start)]
        position = end
    return "".join(pieces) + reply[position:]


def visible_part(reply: str, find: Callable[[str], list[Span]] = reasoning_spans) -> tuple[int, str]:
    """`without_reasoning`, but a block that opens the reply is one line break; and where in the reply that starts.

    A reply that was cut off in its reasoning is then no longer to search than an empty one.
    """
    spans = find(reply)
    skipped = spans[0][1] - 1 if spans and not reply[: spans[0][0]].strip() else 0
    rest = [(max(start - skipped, 0), end - skipped) for start, end in spans]
    return skipped, without_reasoning(reply[skipped:], lambda _: rest)


def own_turns(reply: str) -> list[str]:
    """Where to look for the answer, in order: up to the first new `Question:`, and then anywhere."""
    first_line = len(reply) - len(reply.lstrip())
    posed = _NEXT_PROBLEM.search(reply, first_line)
    return [reply[: posed.start()], reply] if posed else [reply]
