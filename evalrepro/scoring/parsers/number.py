"""The careful parser of numeric answers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

from evalrepro.scoring.boxes import Box, last_box
from evalrepro.scoring.items import Item
from evalrepro.scoring.numbers import SCALES, Number, canonical, find_numbers, fold
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import own_turns, without_reasoning

MAX_MARKERS = 50
"""Only so many of the last markers are tried, which bounds the work on a reply that loops."""

_MARKER = re.compile(
    r"""(?=[\#<fa答]) (?: (?P<final> (?<!\#)\#{4}(?!\#) | <answer> | \bfinal[ ]answer\b (?:[ ]is\b)? )
        | \banswer (?: [*"]{0,2}[ ]?[:=] | [ ](?:is|was|(?:would|should|must|will)[ ]be)\b ) | 答案[是为]? )""",
    re.VERBOSE | re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"""(?: [\s:*_`"'$(\[{~≈=,] | \\[(\[$] | \\(?:text|math)[a-z]{0,2}\{ | \\approx | [a-z][ ]?=
          | (?:about|approximately|around|exactly|therefore|thus|then)\b ){0,40}+""",
    re.VERBOSE | re.IGNORECASE,
)
_CALCULATION = re.compile(r"(?: [a-z]{1,20})? ?[=+*×] ?[$<\d]")
_LIST_ITEM = re.compile(r"(?:(?<=####)|[:*]{0,3} ?\n)\s*+\**\d\d?[.)] [*A-Z][^\n]{0,200}\n\s*+\S")
_EQUALS = re.compile(r"[=≈]|\\approx")
_ALTERNATIVE = re.compile(r" or (?:maybe |perhaps )?")
_SENTENCE_END = re.compile(r"[.!?。]\s|\n")
_ASIDE = re.compile(r"(?<!\\)[(\[][^()\[\]]{0,200}[)\]]")
_GIVEN = re.compile(r"\b(?:the|these|those|all|per|every|each) \Z")
_UNIT = re.compile(
    r"\\(?:text|mathrm|mbox|operatorname)\{[^{}]{0,60}\}|\\[a-z]{2,}|[A-Za-z]{2,}|[ /][mgslhLCFK]\b|°[CF]"
)

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_WORD = rf"(?:{'|'.join(_WORD_VALUES | SCALES)})\b"
_SPELLED = re.compile(
    rf"(?:(?:negative|minus) )?{_WORD}(?:(?:[- ]| and ){_WORD}){{0,20}}+"
    r"(?!-| (?:of|that|and|point|half|\w+(?:rd|th)s?|quarters?)\b)",
    re.IGNORECASE | re.ASCII,
)


def _spelled(text: str, start: int) -> Number | None:
    """A whole number in English words, at `start`."""
    found = _SPELLED.match(text, start)
    if not found:
        return None
    words = re.split("[- ]", found[0].lower())
    total = group = 0
    for word in words:
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += _WORD_VALUES.get(word, 0)
    return Number(Fraction(-(total + group) if words[0] in ("negative", "minus") else total + group), *found.span())


def _unless_hedged(text: str, first: Number, second: Number) -> Number | None:
    """`5 or 6` as one number without a value. `0.5 or 50%` says one thing twice."""
    if first.value == second.value or not _ALTERNATIVE.fullmatch(text, first.end, second.start):
        return None
    return None if text.startswith("%", second.end) else Number(None, first.start, second.end)


def _stated_at(text: str, position: int) -> Number | None:
    """The number that directly follows a marker, unless it begins a calculation."""
    lead_in = _LEAD_IN.match(text, position)
    start = lead_in.end() if lead_in else position
    if spelled := _spelled(text, start):
        return spelled
    numbers = find_numbers(text, position, start + 1000)
    number = next(numbers, None)
    if number is None or number.start > start or _CALCULATION.match(text, number.end):
        return None
    following = next(numbers, None) if _ALTERNATIVE.match(text, number.end) else None
    return (following and _unless_hedged(text, number, following)) or number


def _boxed(text: str, box: Box) -> Number:
    """The one number in a box, after any `x =`. Units may accompany it; variables may not."""
    start = max((sign.end() for sign in _EQUALS.finditer(text, box.start, box.end)), default=box.start)
    numbers = list(find_numbers(text, start, box.end))
    if len(numbers) == 1 and box.closed:
        rest = text[start : numbers[0].start] + text[numbers[0].end : box.end]
        if not re.search("[A-Za-z<>≤≥]", _UNIT.sub("", rest)):
            return numbers[0]
    return Number(None, box.start, box.end)


def _marked(text: str) -> Number | None:
    """The last box, `####` or `final answer`; failing those, the last `answer is`."""
    box = last_box(text)
    markers = list(_MARKER.finditer(text, box.end if box else 0))[-MAX_MARKERS:]
    for marker in sorted(markers, key=lambda marker: (not marker["final"], -marker.start())):
        if (box and not marker["final"]) or _LIST_ITEM.match(text, marker.end()):
            continue
        if number := _stated_at(text, marker.end()):
            return number
    return _boxed(text, box) if box else None


def _last(text: str) -> Number | None:
    """The last number, passing over asides in brackets and givens (`over the 2 days`) within its sentence."""
    end, numbers = len(text), list[Number]()
    while end > 0 and not numbers:
        start = text.rfind("\n", 0, end) + 1
        numbers, end = list(find_numbers(text, start, end)), start - 1
    if len(numbers) < 2:
        return numbers[0] if numbers else None
    last = numbers[-1]
    start = max((stop.end() for stop in _SENTENCE_END.finditer(text, start, last.start)), default=start)
    asides = [aside.span() for aside in _ASIDE.finditer(text, max(start, last.start - 1000), last.end + 201)]
    for number in reversed(numbers[-10:]):
        aside = any(opening < number.start < closing for opening, closing in asides)
        if number.start >= start and not aside and not _GIVEN.search(text[max(number.start - 8, 0) : number.start]):
            return _unless_hedged(text, numbers[-2], last) or number
    return last


def _final_number(text: str) -> Number | None:
    for turn in own_turns(text):
        if number := _marked(turn) or _last(turn):
            return number
    spelled = _spelled(text, len(text) - len(text.lstrip()))
    return spelled if spelled and not text[spelled.end :].strip(".! \n") else None


@PARSERS.register
@dataclass(frozen=True)
class NumberParser(Parser):
    """The final number outside reasoning blocks, written so that numbers of equal value are equal as text."""

    id = "number@1"

    def parse(self, reply: str, item: Item) -> Parsed:
        visible = without_reasoning(reply)
        number = _final_number(fold(visible))
        if number is None:
            return NoAnswer("no number" if visible == reply else "no number outside the reasoning")
        written = reply[number.start : number.end]
        if number.value is None:
            return NoAnswer(f"{written[:40]!r} is not one finished number")
        return Answer(canonical(number.value), (number.start, number.end), written)

    def target(self, reference: str, item: Item) -> str:
        answer = self.parse(reference, item)
        return answer.text if isinstance(answer, Answer) else reference
