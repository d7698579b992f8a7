"""Finds the parts of a reply that are not its answer: reasoning blocks, and problems that the model went on to pose."""

from __future__ import annotations

import re

Span = tuple[int, int]

_NAME = "(?:think|thinking|thought|reasoning|scratchpad|reflection|seed:think)"
_TAG = re.compile(
    rf"""(?P<open> <{_NAME}> | \[THINK\] | ◁think▷ | <\|begin_of_thought\|> | <\|channel\|>analysis )
       | </{_NAME}> | \[/THINK\] | ◁/think▷ | <\|end_of_thought\|> | <\|channel\|>final(?:<\|message\|>)?""",
    re.VERBOSE | re.IGNORECASE,
)
_IN_EVERY_TAG = ("think", "thought", "reasoning", "scratchpad", "reflection", "<|channel|>")
_NEXT_PROBLEM = re.compile(r"\n[ *#\[]{0,6}(?:Question|Problem|Q|User|Human)(?: ?\d{1,4})?\*{0,2}[:\]]")


def reasoning_spans(reply: str) -> list[Span]:
    """The reasoning blocks, tags included.

    One that is never closed runs to the end. One that is never opened runs from the start, because chat templates
    put the opening tag in the prompt.
    """
    lowered = reply.lower()
    if not any(word in lowered for word in _IN_EVERY_TAG):  # far cheaper than the pattern
        return []
    spans: list[Span] = []
    opened: list[str] = []
    start = 0
    for tag in _TAG.finditer(reply):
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


def without_reasoning(reply: str) -> str:
    """`reply` with line breaks in place of its reasoning, so that positions stay as they were."""
    pieces, position = [], 0
    for start, end in reasoning_spans(reply):
        pieces += [reply[position:start], "\n" * (end - start)]
        position = end
    return "".join(pieces) + reply[position:]


def own_turns(reply: str) -> list[str]:
    """Where to look for the answer, in order: up to the first new `Question:`, and then anywhere."""
    first_line = len(reply) - len(reply.lstrip())
    posed = _NEXT_PROBLEM.search(reply, first_line)
    return [reply[: posed.start()], reply] if posed else [reply]
