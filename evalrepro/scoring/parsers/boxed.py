"""Boxed mathematics, compared by value where exact arithmetic can tell."""

from __future__ import annotations

import re
from dataclasses import dataclass

from evalrepro.scoring.boxes import last_box
from evalrepro.scoring.items import Item
from evalrepro.scoring.latex import normal_form
from evalrepro.scoring.numbers import canonical, fold, number_value
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import own_turns, without_reasoning

_MAX_CHARACTERS = 1000
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:left|right|displaystyle)\b|\\?[$%]|\^\{?\\circ\}?|°|(?<!\\)\\[,;!]|\{(?=,\})|(?<=\{,)\}", ""),
        (r"\\[dtc]frac", r"\\frac"),
        ("π", r"\\pi "),
        (r"√(\d+)", r"\\sqrt{\1}"),
        (r"(?<=[\d}]) ?\\(?:text|mbox)\{ (?![a-z]+illion|thousand)[A-Za-z ]+\}(?:\^\{?\d\}?)?$", ""),  # a unit
        (r"\\(?:text|textbf|mathbf|mathrm|boldsymbol|mbox)\{([^{}]*)\}", r" \1 "),
        (r"^\s*[A-Za-z]\s*=(?=[^=]*$)|\.\s*$", ""),
    ]
)
_BRACKETED = re.compile(r"(\\\{|[(\[])(.*)(\\\}|[)\]])", re.DOTALL)
_ONE_NUMBER_WITH_COMMAS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def _members(text: str) -> list[str]:
    """The parts between commas that no bracket encloses. Empty if the brackets do not balance."""
    members, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if depth < 0:
            return []
        if character == "," and not depth:
            members.append("")
        else:
            members[-1] += character
    return members


def _form(text: str) -> str:
    """Tuples and intervals keep their order and brackets; sets and bare lists have no order."""
    text = text.strip()
    if len(members := _members(text)) > 1 and not _ONE_NUMBER_WITH_COMMAS.fullmatch(text):
        return ",".join(sorted(map(_form, members)))
    bracketed = _BRACKETED.fullmatch(text)
    if bracketed and len(members := _members(bracketed[2])) > 1 and text.count(",") < 100:
        forms = list(map(_form, members))
        return bracketed[1] + ",".join(sorted(forms) if bracketed[1] == r"\{" else forms) + bracketed[3]
    if (value := number_value(text)) is not None:
        return canonical(value)
    return normal_form(text) or "".join(text.split())


def _normalized(latex: str) -> str:
    if len(latex) > _MAX_CHARACTERS:
        return latex
    latex = fold(latex).strip()
    for pattern, replacement in _REWRITES:
        latex = pattern.sub(replacement, latex)
    return _form(latex)


@PARSERS.register
@dataclass(frozen=True)
class Boxed(Parser):
    """The last `\\boxed{...}` outside reasoning blocks, in a normal form."""

    id = "boxed@1"
    canonical = True

    def parse(self, reply: str, item: Item) -> Parsed:
        visible = without_reasoning(reply)
        box = next(filter(None, map(last_box, own_turns(visible))), None)
        if box is None:
            # A reply that is one formula and nothing else needs no box.
            formula = re.fullmatch(r"\s*+\$\$?([^$]+)\$\$?\.?\s*+", visible)
            return Answer(_normalized(formula[1]), formula.span(1), formula[1]) if formula else NoAnswer("no box")
        if not box.closed:
            return NoAnswer("the last box is never closed")
        written = reply[box.start : box.end]
        return Answer(_normalized(written), (box.start, box.end), written)

    def target(self, reference: str, item: Item) -> str:
        box = last_box(reference)
        return _normalized(reference[box.start : box.end] if box else reference)
