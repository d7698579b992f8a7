"""Counts the worked examples that a task writes into its template or description, which no shot count declares."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice, pairwise
from os.path import commonprefix

from evalrepro.runs.setup import Setup
from evalrepro.scoring.items import Item

_PROMPTS = 20
_LABEL = re.compile(r"(?:^|(?<=\|>))[ \t]{0,8}[#*]{0,4} ?([^\W\d][\w ]{0,24}?)\*{0,2}[:：]", re.MULTILINE)
_ARROW = re.compile(r"(?:=>|->|→|=)\Z")
_BLANK = re.compile(r"[\s*]*(?:[<$\[{_…]|\.\.\.|\Z)")
"""How an instruction shows the form of an answer without giving one, as in `Answer: <letter>`."""
_EXPRESSION = re.compile(r"\{[{%]")


def _text(item: Item) -> str:
    return "\n".join(message.content for message in item.messages) or item.prompt or ""


def _labelled(text: str) -> list[tuple[str, bool]]:
    """Each label that opens a line, such as `Question`, and whether real text follows it."""
    labels = list(_LABEL.finditer(text))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    return [(label[1], not _BLANK.match(text, label.end(), end)) for label, end in zip(labels, ends, strict=False)]


def _count(fixed: str, own_parts: list[str]) -> int:
    """`fixed` is what every prompt starts with, and `own_parts` is the rest of some of them."""
    labels = _labelled(fixed)
    cues = {next((label for label, _ in reversed(_labelled(f"-{part}"))), None) for part in own_parts}
    cue = cues.pop() if len(cues) == 1 else None
    opening = labels[-1][0] if labels and labels[-1][0] != cue else None
    answers = labels[:-1].count((cue, True)) + (labels[-1:] == [(cue, True)]) if cue else 0
    if opening:
        asked = [first for first, second in pairwise(labels) if first == (opening, True) and second[0] != opening]
        if asked and (answers or not cue):
            return min(len(asked), answers) if cue else len(asked)
    if cue:
        return answers if answers > 1 else 0
    arrows = {found[0] if (found := _ARROW.search(part.rstrip())) else None for part in own_parts}
    arrow = arrows.pop() if len(arrows) == 1 else None
    shown = [line for line in fixed.split("\n")[:-1] if arrow and not _BLANK.match(line.partition(arrow)[2])]
    return len(shown) if len(shown) > 1 else 0


def written_shots(setup: Setup, items: Iterable[Item]) -> int:
    """An example counts if it has the labels of the item's own question and answer, with text after both."""
    declared = setup.shots.count
    if declared is None:
        return 0
    prompts = [text for item in islice(items, _PROMPTS) if (text := _text(item))]
    if not declared and len(set(prompts)) > 1:
        fixed = commonprefix(prompts)  # noqa: RUF071 - of text, not paths; it also shows what a task's code wrote
        return _count(fixed, [prompt[len(fixed) :] for prompt in prompts])
    # Drawn demonstrations may be the same in every prompt, so only the config tells what is written.
    template = setup.prompt.template or ""
    start = found.start() if (found := _EXPRESSION.search(template)) else 0
    fixed = "\n".join([setup.chat.system_prompt or "", setup.prompt.description or "", template[:start]])
    count = _count(fixed, prompts or [template[start:]])
    # Some tasks declare the number that their template spells out.
    return 0 if declared and count == declared and _count(prompts[0] if prompts else fixed, prompts) <= count else count
