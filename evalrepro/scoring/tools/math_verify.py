"""Math-Verify's choice of an answer, faults included. Our own reader of formulas stands in for its SymPy parser."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evalrepro.scoring.boxes import all_boxes
from evalrepro.scoring.items import Item
from evalrepro.scoring.maths.equality import approximate, equal, expression, read
from evalrepro.scoring.maths.finding import Found, formulas_in
from evalrepro.scoring.maths.grader import Grader
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed

_PLAIN = re.compile(
    r"""(?: (?<![^\s=]) | (?<=\*\*) )
        (?: (?P<sum> -?\(?-?\d [\d.\s]{0,40}+ [-+*×/^÷] [-+*×/^÷()\d.\s]{0,200} [\d)] ) (?=\*\*|[.,:\s)$]|\Z)
          | [$€£¥₹]? (?P<number> (?: -?[1-9]\d{0,2}(?:[ ,]\d{3})+(?:\.\d+)? | -?\d+(?:[.,]\d+)? | \.\d+ )
                                 (?:\s*(?:%|[Pp]ercent))? ) )
      | (?P<fraction> -?\\frac\{-?[\d.]+\}\{-?[\d.]+\} )""",
    re.VERBOSE,
)
_JOINED = re.compile(r"\s*(?:,?and|,?or|,)\s*")
_DELIMITERS = re.compile(r"\$|\\[()\[\]]")
_CUES = (
    re.compile(r"(?i:final answer).{0,100}?\s+is:?[\s$*]*(?:\\[(\[])?\Z", re.DOTALL),
    re.compile(r"(?i:answer):.{0,52}\Z", re.DOTALL),
    re.compile(r"(?i:answer).{0,52}\Z", re.DOTALL),
)
_PLAIN_CUES = tuple(re.compile(rf"(?i:answer){colon}(?:.{{0,100}}=\s*|.{{0,51}})\s?\Z") for colon in (":", ""))
_HOPE = re.compile(r"(?:\$+|\\[)\]])?\s*\.?\s?I hope")
_MAX_TRIED = 40


def _boxed(latex: str) -> str:
    boxes = [latex[box.start : box.end] for box in all_boxes(latex)]
    return ",".join(dict.fromkeys(boxes)) if boxes else latex


def _formulas(reply: str) -> list[Found]:
    """Formulas that only `and`, `or` or a comma part are one answer."""
    found: list[Found] = []
    for each in formulas_in(reply, 0, len(reply)):
        each = each._replace(latex=_boxed(each.latex))
        if found and _JOINED.fullmatch(_DELIMITERS.sub("", reply[found[-1].end : each.start])):
            each = Found(f"{found[-1].latex},{each.latex}", found.pop().start, each.end)
        found.append(each)
    return found


def _last_boxes(reply: str) -> Iterator[Found]:
    """Its pattern runs from the first box to the last brace. It keeps the last box and those listed with it."""
    boxes = all_boxes(reply)
    kept = boxes[-1:]
    for box in reversed(boxes[:-1]):
        gap = reply[box.end + 1 : kept[0].start].rpartition("\\")[0]
        if len(gap) > 70 or not re.search(r"\b(?:and|or)\b|[,;]", gap):
            break
        kept.insert(0, box)
    if kept:
        latex = ",".join(dict.fromkeys(reply[box.start : box.end] for box in kept))
        yield Found(latex, boxes[0].start, reply.rindex("}") + 1)


def _by_priority(reply: str) -> Iterator[list[Found]]:
    formulas = _formulas(reply)
    if "\\boxed" in reply:
        boxed = [each for each in formulas if "\\boxed" in reply[each.start : each.end]]
        boxed = [each._replace(end=each.end + 1) for each in boxed] + list(_last_boxes(reply))
    else:
        boxed = []
    plain = [Found(found[found.lastgroup or 0], *found.span()) for found in _PLAIN.finditer(reply)]

    def after(cue: re.Pattern[str], candidates: list[Found]) -> list[Found]:
        """The first candidate after each mention."""
        firsts = {}
        for each in reversed(candidates):
            if found := cue.search(reply, max(each.start - 130, 0), each.start):
                firsts[found.start()] = each
        return list(firsts.values())

    final = after(_CUES[0], formulas) + after(_CUES[0], plain)
    yield [each for each in final if _HOPE.match(reply, each.end)]
    yield final + boxed
    results = [each for each in plain if not reply[each.end : each.end + 9].lstrip().startswith("=")]
    for cue, plain_cue in zip(_CUES[1:], _PLAIN_CUES, strict=True):
        yield after(cue, formulas) + after(plain_cue, results)
    yield formulas + plain


def _extracted(reply: str) -> Found | None:
    """Of the best kind, the one that ends last and can be read. Failing that, the first that was tried, as text."""
    first = None
    for group in _by_priority(reply):
        for each in sorted(group, key=lambda each: (-each.end, each.start))[:_MAX_TRIED]:
            if read(each.latex).readings:
                return each
            first = first or each
    return first


@PARSERS.register
@dataclass(frozen=True)
class MathVerify(Grader):
    """A stated final answer or box, then what follows the word `answer`, then the last formula or number."""

    id = "math_verify@1"

    def find(self, reply: str) -> Parsed:
        found = _extracted(reply)
        return Answer(found.latex, (found.start, min(found.end, len(reply)))) if found else NoAnswer("no formula")

    def target(self, reference: str, item: Item) -> str:
        found = _extracted(reference) if "$" in reference or "\\boxed" in reference else None
        return found.latex if found else reference.rpartition("####")[2].strip()

    def same(self, answer: str, reference: str) -> bool:
        """Decimals are compared at six places."""
        if equal(read(answer), read(reference)):
            return True
        trees = [expression(text) for text in (answer, reference)]
        x, y = (approximate(tree) if tree else None for tree in trees)
        return "." in answer + reference and x is not None and y is not None and round(x, 6) == round(y, 6)
