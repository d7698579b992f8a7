"""The MATH data set's own grader, `is_equiv`, faults included: it compares text and does no arithmetic."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed

_BRACE = re.compile(r"[{}]")
_FIRST = (
    *(("\n", ""), (r"\!", ""), ("\\\\", "\\"), ("tfrac", "frac"), ("dfrac", "frac"), (r"\left", ""), (r"\right", "")),
    *((r"^{\circ}", ""), (r"^\circ", ""), (r"\$", "")),
)


def replaced(text: str, pairs: tuple[tuple[str, str], ...]) -> str:
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def closing_brace(text: str, start: int) -> int | None:
    """Where the first group from `start` on ends. An escaped brace counts like any other."""
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 and brace[0] == "}":
            return brace.start()
    return None


def boxed_text(text: str) -> Answer | None:
    """A `\\boxed` that is followed by a space wins over any later box, and runs to the next dollar sign."""
    if (start := text.rfind("\\boxed ")) >= 0:
        contents = text[start + 7 :].partition("$")[0]
        return Answer(contents, (start + 7, start + 7 + len(contents)))
    start = text.rfind("\\boxed")
    end = closing_brace(text, start) if start >= 0 and text.startswith("{", start + 6) else None
    return None if end is None else Answer(text[start + 7 : end], (start + 7, end))


def braced_fractions(text: str) -> str:
    """`\\frac12` as `\\frac{1}{2}`. One fraction that is cut short leaves all as they were."""
    head, *tails = text.split(r"\frac")
    if any(len(tail) < 2 and tail != "{" for tail in tails):
        return text
    for tail in tails:
        if tail[0] != "{":
            tail = f"{{{tail[0]}}}" + (tail[1:] if tail[1] == "{" else f"{{{tail[1]}}}{tail[2:]}")
        head += rf"\frac{tail}"
    return head


def without_short_name(text: str) -> str:
    """`.5` as `0.5`, and `x=3` as `3`."""
    text = "0" + text if text.startswith(".") else text
    sides = text.split("=")
    return sides[1] if len(sides) == 2 and len(sides[0]) <= 2 else text


def _normal_form(text: str) -> str | None:
    """None where the original raises an exception, after which it compares the texts as they are."""
    text, *units = replaced(text, _FIRST).split("\\text{ ")
    text = without_short_name(replaced(text, ((r"\%", ""), (r"\%", ""), (" .", " 0."), ("{.", "{0."))))
    head, *roots = text.split(r"\sqrt")
    if len(units) > 1 or "" in roots:
        return None
    text = head + "".join(rf"\sqrt{tail}" if tail[0] == "{" else rf"\sqrt{{{tail[0]}}}{tail[1:]}" for tail in roots)
    text = text.replace(" ", "")
    if "" in text.split(r"\frac")[1:]:
        return None
    text = braced_fractions(text)
    if text.count("/") != 1:
        return r"\frac{1}{2}" if text == "0.5" else text
    try:
        over, under = map(int, text.split("/"))
    except ValueError:
        return None
    return rf"\frac{{{over}}}{{{under}}}" if text == f"{over}/{under}" else text


def is_equivalent(answer: str, reference: str) -> bool:
    forms = _normal_form(answer), _normal_form(reference)
    return answer == reference if None in forms else forms[0] == forms[1]


@PARSERS.register
@dataclass(frozen=True)
class Hendrycks(Grader):
    """Hendrycks' `is_equiv`, on the last box or on what lm-eval's `hendrycks_math` and `aime` tasks take."""

    id = "hendrycks@1"
    take: Literal["box", "dollars", "box_or_dollars"] = "box"
    """`dollars` is all between the first and the last dollar sign, or else the whole reply."""

    def find(self, reply: str) -> Parsed:
        box = None if self.take == "dollars" else boxed_text(reply)
        if box or self.take == "box":
            return box or NoAnswer("no box")
        start, end = (reply.index("$") + 1, reply.rindex("$")) if reply.count("$") > 1 else (0, len(reply))
        return Answer(reply[start:end], (start, end))

    def target(self, reference: str, item: Item) -> str:
        box = boxed_text(reference)
        return box.text if box else reference

    def same(self, answer: str, reference: str) -> bool:
        return is_equivalent(answer, reference)

    def vote_for(self, answer: str) -> str:
        return _normal_form(answer) or answer
