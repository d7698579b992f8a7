"""Finds the final answer of a worked solution: in a box, after a phrase that announces it, or in the last sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalrepro.scoring.boxes import Box, last_box
from evalrepro.scoring.maths.equality import read
from evalrepro.scoring.maths.notation import FUNCTIONS
from evalrepro.scoring.numbers import canonical, fold, spelled_at
from evalrepro.scoring.parsers.number import last_stated_number

CLOSING_CHARACTERS = 3000
"""Without a box, the answer is looked for in so much of the end."""
_MAX_BOXES = 12
_BARE_CHARACTERS = 400

_FORMULA = re.compile(
    r"""(?<!\\) (?: \$\$ (?P<a>[^$]{1,1500}) \$\$ | \\\[ (?P<b>(?:[^\\]|\\[^\[\]]){1,1500}+) \\\]
                  | \\\( (?P<c>(?:[^\\]|\\[^()]){1,1500}+) \\\) | \$ (?P<d>(?:[^$\\\n]|\\.){1,600}+) \$ (?!\d) )""",
    re.VERBOSE,
)
_MARKER = re.compile(
    r"""(?P<final> \bfinal[ ]answer\b (?:[ ]is\b)? | (?<!\#)\#{4}(?=[ ]*[^\sA-Za-z\#*]) | <answer> )
      | \banswer (?: \*{0,2}[ ]?[:=] | [ ](?:is|(?:would|should|must|will)[ ]be)\b ) | 答案[是为]?""",
    re.VERBOSE | re.IGNORECASE,
)
_LEAD_IN = re.compile(r"""(?:[\s:*"'`]|\\"|(?:approximately|about|exactly|therefore|thus|simply)\b,?){0,40}+""")
_AND = re.compile(r"""[\s"]*+(?:,|,?\s*(?:and|or))[\s"]*+""")
_SEPARATES_BOXES = re.compile(r"\b(?:and|or)\b|[,;]")
_MOVES_ON = re.compile(
    r"(?i)\b(?:so|thus|therefore|hence|answer|then|gives?|but|wait|actually|not|no|final|instead|correct\w*)\b|\.\s"
    r"|\\(?:implies|Rightarrow|to|approx|cdot|times)\b"
)
_SENTENCE_END = re.compile(r"(?<![ap]\.m)[.!?。](?=\s|\Z)|\n|</answer>")
_COMMANDS = re.compile(r"\\(?:text|mbox|math|begin|end|operator)[a-z]* ?\{[^{}]*\}|\\[A-Za-z]+")
_NOT_PROSE = {*FUNCTIONS, "and", "or", "sqrt", "pi", "pct", "percent", "inf", "infinity"}
_SHORT_WORDS = {"is", "it", "of", "to", "be", "so", "we", "if", "in", "as", "at", "by", "no", "on"}
_PERCENT = re.compile(r"[\s$}]{0,4}(?:\\[)\]])?\s?(?:\\?%|percent|pct)")
_MATHS_WORD = re.compile(r"[^\s]*[\d\\=+^/<>π√∞][^\s]*|[-*×·(\[]|[b-zB-HJ-Z]")


class Found(NamedTuple):
    latex: str
    start: int
    end: int


def final_answer(text: str) -> Found | str:
    """The answer, or the reason why there is none."""
    box = last_box(text)
    if box and not box.closed and not re.fullmatch(r"[^\n{}]{1,40}\$\.?\s*", text[box.start :][:99]):
        return "the last box is never closed"
    start = max(box.end if box else 0, len(text) - CLOSING_CHARACTERS)
    if not box and len(text) <= _BARE_CHARACTERS and (bare := _bare(text, 0, len(text))):
        return bare
    if not box and start:
        start = text.find("\n\n", start, len(text) - CLOSING_CHARACTERS // 2) + 1 or start
    found = _announced(text, start, only_final=box is not None)
    if found is None:
        found = _boxes(text, box) if box else _in_sentence(text, start, len(text))
    if found and "%" not in found.latex and _PERCENT.match(text, found.end) and not found.latex.endswith("percent"):
        return found._replace(latex=found.latex + "%")
    return found or "no final answer is stated"


def is_prose(text: str) -> bool:
    """Whether it holds words, other than a unit after a number."""
    words = re.findall(r"(?<![A-Za-z])(?:[A-Z]?[a-z]{2,}|I(?= ))(?![A-Za-z])", _COMMANDS.sub(" ", text))
    words = [word for word in words if word not in _NOT_PROSE and (len(word) > 2 or word.lower() in _SHORT_WORDS)]
    words = [
        word for word in words if re.search("[aeiouyI]", word[1:] or word) or word in _SHORT_WORDS or word == "and"
    ]
    if (
        words
        and re.search(rf"\d ?{' '.join(words[:2])}\W*\Z", text)
        and len(words) < 3
        and words[0] not in _SHORT_WORDS
    ):
        return False
    return bool(words)


def _bare(text: str, start: int, end: int) -> Found | None:
    """That part of the text, if it is one formula or a word or two, and nothing else."""
    piece = text[start:end]
    start, piece = start + len(piece) - len(piece.lstrip()), piece.strip()
    if len(formulas := list(formulas_in(piece, 0, len(piece)))) > 1 and "\n" in piece:
        return None
    is_whole = len(formulas) == 1 and not piece[: formulas[0].start].strip("$\\[( \n") + piece[formulas[0].end :].strip(
        "$\\]). \n"
    )
    is_word = re.fullmatch(r"[^\W\d]+\.?", piece)
    if (spelled := spelled_at(piece, 0)) and spelled.value is not None and not piece[spelled.end :].strip(".!"):
        return Found(canonical(spelled.value), start, start + spelled.end)
    if not piece or not (
        is_whole or is_word or (not is_prose(piece) and read(piece).readings) or read(piece).too_large
    ):
        return None
    return Found(piece, start, start + len(piece))


def _boxes(text: str, box: Box) -> Found:
    """The last box, with those before it that it is listed with."""
    if not box.closed:
        box = Box(box.start, text.index("$", box.start))
    contents, start = [text[box.start : box.end]], box.start
    while len(contents) < _MAX_BOXES:
        opening = text.rfind("\\", 0, start)
        window = max(opening - 1000, 0)
        earlier = last_box(text[window : max(opening, 0)])
        if earlier is None or not earlier.closed:
            break
        gap = text[window + earlier.end + 1 : opening]
        plain = re.sub(r"\\(?:q?quad|text|[ ,;()\[\]])|[\s${}]", " ", gap)
        size = len("".join(plain.split()))
        is_listed = (
            size < 30 and _SEPARATES_BOXES.search(plain)
            if size > 6
            else "\n" not in gap or _SEPARATES_BOXES.search(plain)
        )
        if not is_listed or _MOVES_ON.search(gap) or plain.strip() == "=":
            break
        start = window + earlier.start
        contents.append(text[start : window + earlier.end])
    return Found(" , ".join(dict.fromkeys(reversed(contents))), start, box.end)


def formulas_in(text: str, start: int, end: int) -> Iterator[Found]:
    while found := _FORMULA.search(text, start, end):
        name = found.lastgroup or 0
        if name == "d" and found[name][0].isdigit() and is_prose(found[name] + " x"):  # from one price to the next
            start = found.start() + 1
            continue
        start = found.end()
        if found[name].strip():
            yield Found(found[name], *found.span(name))


def _gap(text: str, first: Found, second: Found) -> str:
    return re.sub(r"\$|\\[()\[\]]", "", text[first.end : second.start])


def _listed(text: str, formulas: list[Found]) -> Found:
    """The first formula, and those that follow it after `and`, `or` or a comma."""
    kept = formulas[:1]
    for formula in formulas[1:]:
        if not _AND.fullmatch(_gap(text, *sorted((kept[-1], formula), key=lambda each: each.start))):
            break
        kept.append(formula)
    kept.sort(key=lambda each: each.start)
    joiner = " or " if len(kept) > 1 and "or" in _gap(text, *kept[-2:]) else " , "
    return Found(joiner.join(each.latex for each in kept), kept[0].start, kept[-1].end)


def _announced(text: str, start: int, only_final: bool) -> Found | None:
    markers = list(_MARKER.finditer(text, start))[-10:]
    for marker in sorted(markers, key=lambda marker: (not marker["final"], -marker.start())):
        if only_final and not marker["final"]:
            break
        lead_in = _LEAD_IN.match(text, marker.end())
        position = lead_in.end() if lead_in else marker.end()
        formulas = list(formulas_in(text, position, len(text)))
        end = _sentence_end(text, position, formulas)
        # `Answer:` may head a whole solution.
        if not marker["final"] and marker[0].endswith(":") and len(text[end:].split()) > 20:
            continue
        if formulas and formulas[0].start <= position + 2 and not _is_only_a_name(text, formulas[0], end):
            return _listed(text, formulas)
        if found := _bare(text, position, end):
            return found
        if not only_final and (found := _opening_number(text, position, end) or _in_sentence(text, position, end)):
            return found
    return None


def _is_only_a_name(text: str, formula: Found, end: int) -> bool:
    """As in `$n$ is 34`."""
    return bool(re.fullmatch(r"\s*[A-Za-z]+\s*", formula.latex) and re.search(r"[\d$]", text[formula.end + 2 : end]))


def _sentence_end(text: str, start: int, formulas: list[Found]) -> int:
    for stop in _SENTENCE_END.finditer(text, start):
        if not any(formula.start - 2 <= stop.start() < formula.end for formula in formulas):
            return stop.start()
    return len(text)


def _opening_number(text: str, start: int, end: int) -> Found | None:
    """As in `the answer is 12 because 3 were lost`."""
    words = re.compile(r" (?:because|since|as|which|when|for|if|with|after|in)\b| \((?=[a-z]{2})").search(
        text, start, end
    )
    return _bare(text, start, words.start()) if words and re.search(r"\d", text[start : words.start()]) else None


def _in_sentence(text: str, start: int, end: int) -> Found | None:
    """The last formula or number. A formula that only names something gives way to what comes before it."""
    formulas = list(formulas_in(text, start, end))
    prose = fold(text[start:end])
    for formula in formulas:
        prose = prose[: formula.start - start] + "\0" * len(formula.latex) + prose[formula.end - start :]
    prose = re.sub(r"<\|[^<>]{0,30}\|>|</?\w{1,12}>", lambda tag: "\0" * len(tag[0]), prose)
    stated = [formula for formula in formulas if not re.fullmatch(r"\s*\\?[A-Za-z]+\s*", formula.latex)]
    after = stated[-1].end - start if stated else 0
    number = last_stated_number("\0" * after + prose[after:])
    if number is None:
        last = (stated or formulas)[-1:]
        return _listed(text, formulas[formulas.index(last[0]) :: -1]) if last else None
    if number.value is not None and not re.match(r"[a-z](?![a-z²³])|\\|[,)\]] ?[-\d]|\)", prose[number.end :]):
        return Found(canonical(number.value), start + number.start, start + number.end)
    first, last_ = _run_around(prose, number.start, number.end)
    found = _bare(text, start + first, start + last_)
    if found is None and number.value is not None:
        return Found(canonical(number.value), start + number.start, start + number.end)
    return found


def _run_around(prose: str, start: int, end: int) -> tuple[int, int]:
    """The words around a place that are mathematics without delimiters, such as `2x + 1` or `(3, 4)`."""
    line = prose.rfind("\n", 0, start) + 1
    words = list(re.compile(r"[^\s\0]+").finditer(prose, line, (prose + "\n").index("\n", end)))
    inside = [index for index, word in enumerate(words) if word.end() > start and word.start() < end]
    if not inside:
        return start, end
    first, last = inside[0], inside[-1]
    while first and _MATHS_WORD.fullmatch(words[first - 1][0]) and words[first - 1][0][-1] not in ".:":
        first -= 1
    while last + 1 < len(words) and _MATHS_WORD.fullmatch(words[last + 1][0]) and words[last][0][-1] != ".":
        last += 1
    return words[first].start(), words[last].end()
