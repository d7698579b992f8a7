"""The careful parser of numeric answers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice, pairwise

from evalrepro.scoring.boxes import Box, last_box
from evalrepro.scoring.items import Item
from evalrepro.scoring.numbers import Number, canonical, find_numbers, fold, spelled_at
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import own_turns, visible_part
from evalrepro.scoring.scanning import matches_from_end, put_off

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
_CALCULATION = re.compile(r"(?: [a-z]{1,20})? ?[=+*×] ?[$<(\d]")
_LIST_ITEM = re.compile(r"(?:(?<=####)|[:*]{0,3} ?\n)\s*+\**\d\d?[.)] [*A-Z][^\n]{0,200}\n\s*+\S")
_EQUALS = re.compile(r"[=≈]|\\approx")
_ALTERNATIVE = re.compile(r"\** or (?:maybe |perhaps )?\**")
_RANGE = re.compile(r" to \$?\d[\d.,]*+(?! (?:decimal|significant|sig\b|[ds]\.?[pf]\b))")
_BETWEEN = re.compile(r"\bbetween \Z", re.IGNORECASE)
_DENIED = re.compile(
    r"(?:\bnot|n['’]t|\brather than|\binstead of|\b(?:is|are) (?:less|fewer|more|greater) than|\S [<>])"
    r"(?: be| equal(?: to)?)? \**\Z",
    re.IGNORECASE,
)
_CIRCUMSTANCE = re.compile(r"[^,;:]* (?:for|in|after|over|within|during|from) ")
_RESULT = re.compile(r"(?:= ?|>>)\**\Z")
_BOLD = re.compile(r"\*\*(?=\S)[^*\n]{1,60}(?<=[^\s:])\*\*(?!:)")
_OPENING = re.compile(r"\W*+(?:(?:After|In|For|With|On|At|Over) )?")
_REASON = re.compile(r"\b(?:because|since|as|which)\b|[(\[—;]")
_WORKING = re.compile(r"=|., (?:so|then|leaving) ")
_SENTENCE_END = re.compile(r"[.!?。]\s|\n")
_BLANK_LINES = "\n" * 64
"""They stand for reasoning, which may be long."""
_ASIDE = re.compile(r"(?<!\\)[(\[][^()\[\]]{0,200}[)\]]")
_GIVEN = re.compile(r"\b(?:the|these|those|(?<!in )all|per|every|each) \Z")
_UNIT = re.compile(
    r"\\(?:text|mathrm|mbox|operatorname)\{[^{}]{0,60}\}|\\[a-z]{2,}|[A-Za-z]{2,}|[ /][mgslhLCFK]\b|°[CF]"
)


def _preceded_by(words: re.Pattern[str], text: str, number: Number) -> bool:
    return bool(words.search(text, max(number.start - 30, 0), number.start))


def _hedge(text: str, first: Number, second: Number) -> Number | None:
    """`5 or 6` or `between 5 and 7` as one number without a value. `0.5 or 50%` says one thing twice."""
    if text[first.end : second.start] == " and " and _preceded_by(_BETWEEN, text, first):
        return Number(None, first.start, second.end)
    if first.value == second.value or not _ALTERNATIVE.fullmatch(text, first.end, second.start):
        return None
    return None if text.startswith("%", second.end) else Number(None, first.start, second.end)


def _starts_calculation(text: str, number: Number) -> bool:
    """Whether the sentence goes on to work something out, as in `16 eggs less 3 is 16 - 3 = 13`."""
    rest = _SENTENCE_END.split(text[number.end : number.end + 300], maxsplit=1)[0]
    working = _WORKING.search(_REASON.split(rest, maxsplit=1)[0])
    return bool(working and next(find_numbers(rest, working.end()), None))


def _stated_at(text: str, position: int) -> Number | None:
    """The number that directly follows a marker, unless it begins a calculation."""
    lead_in = _LEAD_IN.match(text, position)
    start = lead_in.end() if lead_in else position
    if spelled := spelled_at(text, start):
        return spelled
    numbers = find_numbers(text, position, start + 1000)
    number = next(numbers, None)
    if number is None or number.start > start or _CALCULATION.match(text, number.end):
        return None
    is_range = _RANGE.match(text, number.end)
    following = next(numbers, None) if is_range or _ALTERNATIVE.match(text, number.end) else None
    if following and is_range:
        return Number(None, number.start, following.end)
    return (following and _hedge(text, number, following)) or number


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
    markers = islice(matches_from_end(_MARKER, text, box.end if box else 0, ("answer", "####", "答案")), MAX_MARKERS)
    for marker in put_off(markers, lambda marker: not marker["final"]):
        if (box and not marker["final"]) or _LIST_ITEM.match(text, marker.end()):
            continue
        number = _stated_at(text, marker.end())
        # `Answer:` may head a whole solution, whose first number is then no answer.
        if number and not (marker[0].endswith(":") and _starts_calculation(text, number)):
            return number
    return _boxed(text, box) if box else None


def _last_sentence(text: str) -> tuple[int, list[Number]]:
    """Where the last sentence that holds a number starts, and its last few numbers."""
    start, end, numbers = 0, len(text), list[Number]()
    while end > 0 and not numbers:
        start = text.rfind("\n", 0, end) + 1
        numbers, end = list(find_numbers(text, start, end))[-10:], start - 1
        while end > len(_BLANK_LINES) and text.endswith(_BLANK_LINES, 0, end):
            end -= len(_BLANK_LINES)
    if numbers:
        start = max((stop.end() for stop in _SENTENCE_END.finditer(text, start, numbers[-1].start)), default=start)
    return start, [number for number in numbers if number.start >= start]


def _within(spans: list[tuple[int, int]], number: Number) -> bool:
    return any(opening <= number.start < closing for opening, closing in spans)


def _main_number(text: str, start: int, numbers: list[Number]) -> Number:
    """The number that a sentence is about: the last, apart from asides, givens and circumstances, or the bold one."""
    if len(numbers) == 1:
        return numbers[0]
    window = max(start, numbers[-1].end - 1000), numbers[-1].end + 201
    asides = [aside.span() for aside in _ASIDE.finditer(text, *window)]
    kept = [n for n in numbers if not _within(asides, n) and not _preceded_by(_GIVEN, text, n)] or numbers
    # Bold that opens the sentence is a heading or a circumstance.
    bold = [b.span() for b in _BOLD.finditer(text, *window) if not _OPENING.fullmatch(text, start, b.start())]
    stressed = [number for number in kept if _within(bold, number)]
    if len(stressed) == 1 and "=" not in text[stressed[0].end : kept[-1].start]:
        return stressed[0]
    result = len(kept) - 1
    while result > 0 and _CIRCUMSTANCE.fullmatch(text, kept[result - 1].end, kept[result].start):
        result -= 1
    return kept[result] if _preceded_by(_RESULT, text, kept[result]) else kept[-1]


def last_stated_number(text: str) -> Number | None:
    """What the last sentence with a number states. It has no value if that is denied, hedged or a range."""
    start, numbers = _last_sentence(text)
    if not numbers:
        return None
    affirmed = [number for number in numbers if not _preceded_by(_DENIED, text, number)]
    if not affirmed:
        return Number(None, start, numbers[-1].end)
    chosen = _main_number(text, start, affirmed)
    for first, second in pairwise(affirmed):
        if chosen in (first, second) and (hedge := _hedge(text, first, second)):
            return hedge
    return chosen


def _final_number(text: str) -> Number | None:
    for turn in own_turns(text):
        if number := _marked(turn) or last_stated_number(turn):
            return number
    spelled = spelled_at(text, len(text) - len(text.lstrip()))
    return spelled if spelled and not text[spelled.end :].strip(".! \n") else None


@PARSERS.register
@dataclass(frozen=True)
class NumberParser(Parser):
    """The final number outside reasoning blocks, written so that numbers of equal value are equal as text."""

    id = "number@1"
    canonical = True

    def parse(self, reply: str, item: Item) -> Parsed:
        skipped, visible = visible_part(reply)
        number = _final_number(fold(visible))
        if number is None:
            return NoAnswer("no number" if visible == reply else "no number outside the reasoning")
        start, end = skipped + number.start, skipped + number.end
        written = reply[start:end]
        if number.value is None:
            return NoAnswer(f"{written[:40]!r} is not one finished number")
        return Answer(canonical(number.value), (start, end), written)

    def target(self, reference: str, item: Item) -> str:
        answer = self.parse(reference, item)
        return answer.text if isinstance(answer, Answer) else reference
