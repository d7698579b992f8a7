"""Reads whole numbers that are spelled out in English."""

from __future__ import annotations

import re
from fractions import Fraction

from evalrepro.scoring.numbers import SCALES, Number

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


def spelled_at(text: str, start: int) -> Number | None:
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
